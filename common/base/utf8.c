#include "common/base/utf8.h"

bool utf8_is_valid(bytes text) {
  static const uint32_t least_of_length[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
  for (size_t i = 0; i < text.size;) {
    uint8_t lead = text.data[i++];
    if (lead < 0x80) continue;
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || text.size - i < length - 1) return false;
    uint32_t point = lead & (0x7fu >> length);
    for (size_t end = i + length - 1; i < end; i++) {
      if ((text.data[i] & 0xc0) != 0x80) return false;
      point = point << 6 | (text.data[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    if (point < least_of_length[length] || point > 0x10ffff || surrogate) return false;
  }
  return true;
}
