// The integers and strings of Stele's binary formats. Fixed-width integers are little-endian
// unless named big; varints are LEB128; a sized string is a varint length and then its bytes.
#pragma once

#include "common/base/buffer.h"

#include <endian.h>

enum { MAX_VARINT_BYTES = 10 };

#define DEFINE_FIXED_WIDTH(name, type, to_stored, from_stored)                                     \
  static inline type load_##name(const uint8_t *at) {                                              \
    type value;                                                                                    \
    memcpy(&value, at, sizeof value);                                                              \
    return from_stored(value);                                                                     \
  }                                                                                                \
  static inline uint8_t *put_##name(uint8_t *at, type value) {                                     \
    value = to_stored(value);                                                                      \
    return bytes_put(at, bytes_of(&value, sizeof value));                                          \
  }                                                                                                \
  static inline void encode_##name(buffer *out, type value) {                                      \
    put_##name(buffer_extend(out, sizeof value), value);                                           \
  }                                                                                                \
  static inline type decode_##name(decoder *in) {                                                  \
    bytes raw = decode_raw(in, sizeof(type));                                                      \
    return raw.size == sizeof(type) ? load_##name(raw.data) : 0;                                   \
  }

// Reads untrusted bytes. A read past the end sets `failed` and gives zeroes, so a caller may check
// once, after a run of reads.
typedef struct decoder {
  bytes rest;
  bool failed;
} decoder;

static inline decoder decoder_of(bytes input) {
  return (decoder){input, false};
}

static inline void decoder_fail(decoder *in) {
  *in = (decoder){NO_BYTES, true};
}

static inline bytes decode_raw(decoder *in, uint64_t size) {
  if (size > in->rest.size) decoder_fail(in);
  if (in->failed || size == 0) return NO_BYTES;
  bytes raw = bytes_of(in->rest.data, size);
  in->rest = bytes_of(raw.data + size, in->rest.size - size);
  return raw;
}

// load_u32, put_u32, encode_u32, decode_u32, and the same for the others.
DEFINE_FIXED_WIDTH(u8, uint8_t, (uint8_t), (uint8_t))
DEFINE_FIXED_WIDTH(u32, uint32_t, htole32, le32toh)
DEFINE_FIXED_WIDTH(u64, uint64_t, htole64, le64toh)
DEFINE_FIXED_WIDTH(big_u32, uint32_t, htobe32, be32toh)
DEFINE_FIXED_WIDTH(big_u64, uint64_t, htobe64, be64toh)
#undef DEFINE_FIXED_WIDTH

static inline uint8_t *put_varint(uint8_t *at, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
  *at++ = (uint8_t)value;
  return at;
}

static inline void encode_varint(buffer *out, uint64_t value) {
  uint8_t *at = buffer_reserve(out, MAX_VARINT_BYTES);
  out->size += (size_t)(put_varint(at, value) - at);
}

static inline void encode_sized(buffer *out, bytes value) {
  encode_varint(out, value.size);
  buffer_append(out, value);
}

static inline uint64_t decode_varint(decoder *in) {
  uint64_t value = 0;
  for (size_t i = 0; i < in->rest.size && i < MAX_VARINT_BYTES; i++) {
    uint8_t byte = in->rest.data[i];
    value |= (uint64_t)(byte & 0x7f) << (7 * i);
    if (byte < 0x80) {
      in->rest = bytes_of(in->rest.data + i + 1, in->rest.size - i - 1);
      return value;
    }
  }
  decoder_fail(in);
  return 0;
}

static inline bytes decode_sized(decoder *in) {
  return decode_raw(in, decode_varint(in));
}
