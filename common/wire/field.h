// Protocol buffer fields, written and read in place. This is for the messages of the shared stream,
// where protobuf-c would copy every value and spend longer on a read than the engine does.
#pragma once

#include "common/base/encoding.h"

// A field's key is its number and its wire type.
#define VARINT_FIELD(number) ((number) << 3 | 0)
#define FIXED64_FIELD(number) ((number) << 3 | 1)
#define SIZED_FIELD(number) ((number) << 3 | 2)
#define FIXED32_FIELD(number) ((number) << 3 | 5)

typedef struct wire_field {
  uint64_t key;
  uint64_t number; // The value of a varint or fixed field.
  bytes content;   // The value of a sized field.
} wire_field;

// False at the end, and with `in->failed` set at a malformed field.
static inline bool field_next(decoder *in, wire_field *out) {
  if (in->rest.size == 0) return false;
  *out = (wire_field){.key = decode_varint(in)};
  switch (out->key & 7) {
    case VARINT_FIELD(0):
      out->number = decode_varint(in);
      break;
    case FIXED64_FIELD(0):
      out->number = decode_u64(in);
      break;
    case SIZED_FIELD(0):
      out->content = decode_sized(in);
      break;
    case FIXED32_FIELD(0):
      out->number = decode_u32(in);
      break;
    default:
      decoder_fail(in);
  }
  return !in->failed;
}

// The writers take keys of one byte, and leave out a zero or empty value.

static inline void field_put_number(buffer *out, uint8_t key, uint64_t value) {
  if (value == 0) return;
  uint8_t *at = put_u8(buffer_reserve(out, 1 + MAX_VARINT_BYTES), key);
  at = (key & 7) == FIXED64_FIELD(0) ? put_u64(at, value) : put_varint(at, value);
  out->size = (size_t)(at - out->data);
}

static inline void field_put_bytes(buffer *out, uint8_t key, bytes value) {
  if (value.size == 0) return;
  uint8_t *at = put_u8(buffer_reserve(out, 1 + MAX_VARINT_BYTES + value.size), key);
  out->size = (size_t)(bytes_put(put_varint(at, value.size), value) - out->data);
}

// A nested message's length is a varint padded to this width, so it can be filled in afterwards.
enum { NESTED_LENGTH_BYTES = 5 };

// Returns what field_end_message takes.
static inline size_t field_begin_message(buffer *out, uint8_t key) {
  *buffer_extend(out, 1 + NESTED_LENGTH_BYTES) = key;
  return out->size;
}

static inline void field_end_message(buffer *out, size_t start) {
  uint8_t *at = out->data + start - NESTED_LENGTH_BYTES;
  size_t length = out->size - start;
  for (int i = 1; i < NESTED_LENGTH_BYTES; i++, length >>= 7) *at++ = (uint8_t)(length | 0x80);
  *at = (uint8_t)length;
}
