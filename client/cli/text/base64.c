// RFC 4648's standard alphabet, with padding.
#include "client/cli/text/quoting.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_append(buffer *out, bytes raw) {
  uint8_t *to = buffer_extend(out, (raw.size + 2) / 3 * 4);
  for (size_t at = 0; at < raw.size; at += 3) {
    size_t left = raw.size - at;
    uint32_t group = (uint32_t)raw.data[at] << 16 | (left > 1 ? raw.data[at + 1] << 8 : 0) |
                     (left > 2 ? raw.data[at + 2] : 0);
    *to++ = (uint8_t)alphabet[group >> 18];
    *to++ = (uint8_t)alphabet[group >> 12 & 63];
    *to++ = left > 1 ? (uint8_t)alphabet[group >> 6 & 63] : '=';
    *to++ = left > 2 ? (uint8_t)alphabet[group & 63] : '=';
  }
}

bool base64_decode(buffer *out, bytes encoded) {
  if (encoded.size % 4) return false;
  uint8_t digit_plus_one[256] = {0};
  for (uint8_t i = 0; i < 64; i++) digit_plus_one[(uint8_t)alphabet[i]] = i + 1;
  size_t padding = 0;
  while (padding < MIN_OF(encoded.size, 2) && encoded.data[encoded.size - padding - 1] == '=') {
    padding++;
  }
  uint8_t *to = buffer_extend(out, encoded.size / 4 * 3);
  out->size -= padding;
  for (size_t at = 0; at < encoded.size; at += 4) {
    uint32_t group = 0;
    for (size_t i = at; i < at + 4; i++) {
      uint32_t digit = i < encoded.size - padding ? digit_plus_one[encoded.data[i]] : 1;
      if (!digit) return false;
      group = group << 6 | (digit - 1);
    }
    *to++ = (uint8_t)(group >> 16);
    *to++ = (uint8_t)(group >> 8);
    *to++ = (uint8_t)group;
  }
  return true;
}
