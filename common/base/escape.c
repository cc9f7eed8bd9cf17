#include "common/base/escape.h"

#include <stdio.h>

void escape_append(buffer *out, bytes raw) {
  static const char digits[] = "0123456789abcdef";
  for (size_t i = 0; i < raw.size; i++) {
    uint8_t byte = raw.data[i];
    if (byte == '\\') {
      buffer_append(out, LITERAL("\\\\"));
    } else if (byte >= ' ' && byte <= '~') {
      buffer_append_byte(out, byte);
    } else {
      const char code[] = {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
      buffer_append(out, bytes_of(code, sizeof code));
    }
  }
}

const char *printable_into(char text[PRINTABLE_BYTES], bytes raw) {
  const size_t room = PRINTABLE_BYTES - sizeof "\\x00...";
  buffer escaped = {0};
  size_t shown = 0;
  while (shown < raw.size && escaped.size < room) {
    escape_append(&escaped, bytes_of(raw.data + shown++, 1));
  }
  snprintf(text, PRINTABLE_BYTES, "%s%s", buffer_string(&escaped), shown < raw.size ? "..." : "");
  buffer_free(&escaped);
  return text;
}
