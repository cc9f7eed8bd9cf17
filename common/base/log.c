#include "common/base/log.h"

#include "common/base/clock.h"
#include "common/base/escape.h"

#include <stdio.h>
#include <time.h>

__attribute__((format(printf, 3, 0))) static void log_line(const char *level, const status *cause,
                                                           const char *format, va_list arguments) {
  int64_t now_us = wall_time_us();
  time_t seconds = now_us / SECOND_US;
  struct tm fields;
  char stamp[32];
  strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&seconds, &fields));

  char *event = string_format_list(format, arguments);
  char *text = string_format("%s%s%s", event, cause ? ": " : "", status_message(cause));
  buffer line = {0};
  buffer_printf(&line, "%s.%06dZ %s ", stamp, (int)(now_us % SECOND_US), level);
  // Keys in the text are escaped already, so backslashes stay single.
  for (const char *at = text; *at; at++) {
    (*at == '\\' ? buffer_append : escape_append)(&line, bytes_of(at, 1));
  }
  buffer_append_byte(&line, '\n');
  fwrite(line.data, 1, line.size, stderr);
  buffer_free(&line);
  free(text);
  free(event);
}

void log_info(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  log_line("info", NULL, format, arguments);
  va_end(arguments);
}

void log_warning(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  log_line("warning", NULL, format, arguments);
  va_end(arguments);
}

void log_failure(status *failure, const char *format, ...) {
  if (!failure) return;
  va_list arguments;
  va_start(arguments, format);
  log_line("warning", failure, format, arguments);
  va_end(arguments);
  status_free(failure);
}
