#include "client/cli/text/numbers.h"

#include "client/cli/library.h"
#include "client/cli/text/quoting.h"
#include "common/base/clock.h"
#include "common/base/units.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>

// 10000-01-01T00:00:00Z, the first time that RFC 3339 cannot write.
#define END_OF_DATES_US (INT64_C(253402300800) * SECOND_US)

status *parse_integer(const char *text, int64_t *number) {
  char *end;
  errno = 0;
  *number = strtoll(text, &end, 10);
  if (end == text || *end || errno) {
    return BAD_INPUT("'%s' is not a whole number of at most 64 bits", SHOWN(text));
  }
  return NULL;
}

void format_integer(buffer *out, int64_t number) {
  char digits[20], *first = digits + sizeof digits;
  uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
  do *--first = (char)('0' + rest % 10);
  while (rest /= 10);
  if (number < 0) *--first = '-';
  buffer_append(out, bytes_of(first, (size_t)(digits + sizeof digits - first)));
}

static bool parse_date(const char *text, int64_t *time_us) {
  struct tm fields = {0};
  const char *rest = strptime(text, "%Y-%m-%d", &fields);
  if (rest && *rest && strchr("Tt ", *rest)) rest = strptime(rest + 1, "%H:%M", &fields);
  if (rest && *rest == ':') rest = strptime(rest + 1, "%S", &fields);
  if (!rest) return false;
  int64_t fraction_us = 0, digit_us = SECOND_US;
  if (*rest == '.') {
    for (rest++; isdigit((uint8_t)*rest); rest++) fraction_us += (*rest - '0') * (digit_us /= 10);
  }
  if (*rest) rest = equals_word(bytes_of_string(rest), " UTC") ? "" : strptime(rest, "%z", &fields);
  if (!rest || *rest) return false;
  long offset_seconds = fields.tm_gmtoff;
  int day = fields.tm_mday;
  *time_us = (timegm(&fields) - offset_seconds) * SECOND_US + fraction_us;
  return fields.tm_mday == day; // timegm turns February 30 into a day of March.
}

status *parse_time(const char *text, int64_t now_us, int64_t *time_us) {
  size_t length = strlen(text);
  if (length && strspn(text, "0123456789") == length) return parse_integer(text, time_us);
  if (strcmp(text, "now") == 0) {
    *time_us = now_us;
  } else if (length > 4 && bytes_has_suffix(bytes_of(text, length), LITERAL(" ago"))) {
    char *duration = string_format("%.*s", (int)length - 4, text);
    int64_t age_us = 0;
    status *failure = parse_duration(duration, &age_us);
    free(duration);
    TRY(failure);
    *time_us = now_us - age_us;
  } else if (!parse_date(text, time_us)) {
    return BAD_INPUT("'%s' is not a time; write it like 2026-03-01, 2026-03-01T12:30:00Z, "
                     "'2h ago', now, or as microseconds since 1970",
                     SHOWN(text));
  }
  return *time_us < 0 ? BAD_INPUT("'%s' is before 1970, where timestamps start", SHOWN(text))
                      : NULL;
}

int64_t typed_now_us(void) {
  return (wall_time_us() / MILLISECOND_US + 1) * MILLISECOND_US;
}

// printf would take longer than all the rest of a line of output.
static void append_digits(buffer *out, int number, size_t count, char after) {
  uint8_t *digits = buffer_extend(out, count + 1);
  digits[count] = (uint8_t)after;
  for (; count; number /= 10) digits[--count] = (uint8_t)('0' + number % 10);
}

void format_time(buffer *out, int64_t time_us) {
  if (time_us < 0 || time_us >= END_OF_DATES_US) {
    format_integer(out, time_us);
    return;
  }
  struct tm fields;
  gmtime_r(&(time_t){time_us / SECOND_US}, &fields);
  append_digits(out, fields.tm_year + 1900, 4, '-');
  append_digits(out, fields.tm_mon + 1, 2, '-');
  append_digits(out, fields.tm_mday, 2, 'T');
  append_digits(out, fields.tm_hour, 2, ':');
  append_digits(out, fields.tm_min, 2, ':');
  append_digits(out, fields.tm_sec, 2, '.');
  append_digits(out, (int)(time_us % SECOND_US), 6, 'Z');
}

const char *rounded_size_into(char text[ROUNDED_SIZE_BYTES], uint64_t size_bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = (double)size_bytes;
  size_t unit = 0;
  for (; amount >= 1024; unit++) amount /= 1024;
  snprintf(text, ROUNDED_SIZE_BYTES, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
  return text;
}
