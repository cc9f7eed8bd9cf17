#include "common/base/buffer.h"

void buffer_printf(buffer *out, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = string_format_list(format, arguments);
  va_end(arguments);
  buffer_append(out, bytes_of_string(text));
  free(text);
}

const char *buffer_string(buffer *in) {
  *buffer_reserve(in, 1) = '\0';
  return (const char *)in->data;
}
