// Composite keys. Applications store them, so these encodings never change:
//
//   string  its bytes, with 00 written as 00 ff, and then 00 01
//   uint64  8 bytes, big-endian
//   int64   the same with the sign bit flipped; a time is an int64
//   salt    one byte in front: XXH3-64 of the rest of the key, modulo the number of salts
//
// A descending field is the ascending one with every bit flipped.
#include "client/library/library.h"

#include "common/base/encoding.h"
#include "common/base/hash.h"

#define SIGN_BIT (UINT64_C(1) << 63)
enum { ESCAPED_ZERO = 0xff, END_OF_STRING = 0x01 };

struct stele_key {
  buffer encoded;
  arena range_pool;
};

static uint8_t mask_of(stele_order order) {
  return order == STELE_DESCENDING ? 0xff : 0;
}

stele_key *stele_key_new(void) {
  return NEW(stele_key);
}

void stele_key_clear(stele_key *key) {
  key->encoded.size = 0;
}

void stele_key_free(stele_key *key) {
  if (!key) return;
  buffer_free(&key->encoded);
  arena_free(&key->range_pool);
  free(key);
}

stele_bytes stele_key_bytes(const stele_key *key) {
  return to_public(buffer_bytes(&key->encoded));
}

void stele_key_raw(stele_key *key, stele_bytes raw) {
  buffer_append(&key->encoded, from_public(raw));
}

void stele_key_string(stele_key *key, stele_bytes value, stele_order order) {
  const uint8_t *data = value.data, mask = mask_of(order);
  for (size_t i = 0; i < value.size; i++) {
    buffer_append_byte(&key->encoded, data[i] ^ mask);
    if (data[i] == 0) buffer_append_byte(&key->encoded, ESCAPED_ZERO ^ mask);
  }
  buffer_append_byte(&key->encoded, mask);
  buffer_append_byte(&key->encoded, END_OF_STRING ^ mask);
}

void stele_key_uint64(stele_key *key, uint64_t value, stele_order order) {
  encode_big_u64(&key->encoded, mask_of(order) ? ~value : value);
}

void stele_key_int64(stele_key *key, int64_t value, stele_order order) {
  stele_key_uint64(key, (uint64_t)value ^ SIGN_BIT, order);
}

void stele_key_time(stele_key *key, int64_t time_us, stele_order order) {
  stele_key_int64(key, time_us, order);
}

void stele_key_salt(stele_key *key, unsigned salts) {
  INVARIANT(salts >= 1 && salts <= STELE_MAX_SALTS);
  uint8_t salt = (uint8_t)(hash_bytes(buffer_bytes(&key->encoded)) % salts);
  buffer_extend(&key->encoded, 1);
  memmove(key->encoded.data + 1, key->encoded.data, key->encoded.size - 1);
  key->encoded.data[0] = salt;
}

stele_range stele_key_prefix_range(stele_key *key) {
  arena_free(&key->range_pool);
  return range_to_public(row_range_prefix(&key->range_pool, buffer_bytes(&key->encoded)));
}

stele_range stele_key_row_range(stele_key *key) {
  arena_free(&key->range_pool);
  return range_to_public(row_range_single(&key->range_pool, buffer_bytes(&key->encoded)));
}

// Moves `*rest` to where `in` has got to, unless that failed.
static bool consume(stele_bytes *rest, decoder in) {
  if (!in.failed) *rest = to_public(in.rest);
  return !in.failed;
}

bool stele_key_read_string(stele_bytes *rest, stele_order order, stele_key *value) {
  decoder in = decoder_of(from_public(*rest));
  uint8_t mask = mask_of(order);
  buffer text = {0};
  while (!in.failed) {
    uint8_t byte = decode_u8(&in) ^ mask;
    uint8_t escape = byte ? ESCAPED_ZERO : decode_u8(&in) ^ mask;
    if (escape == END_OF_STRING) break;
    if (escape != ESCAPED_ZERO) decoder_fail(&in);
    buffer_append_byte(&text, byte);
  }
  if (!in.failed) buffer_assign(&value->encoded, buffer_bytes(&text));
  buffer_free(&text);
  return consume(rest, in);
}

bool stele_key_read_uint64(stele_bytes *rest, stele_order order, uint64_t *value) {
  decoder in = decoder_of(from_public(*rest));
  uint64_t stored = decode_big_u64(&in);
  if (!in.failed) *value = mask_of(order) ? ~stored : stored;
  return consume(rest, in);
}

bool stele_key_read_int64(stele_bytes *rest, stele_order order, int64_t *value) {
  uint64_t stored;
  if (!stele_key_read_uint64(rest, order, &stored)) return false;
  *value = (int64_t)(stored ^ SIGN_BIT);
  return true;
}

bool stele_key_read_time(stele_bytes *rest, stele_order order, int64_t *time_us) {
  return stele_key_read_int64(rest, order, time_us);
}

bool stele_key_read_salt(stele_bytes *rest) {
  decoder in = decoder_of(from_public(*rest));
  decode_u8(&in);
  return consume(rest, in);
}

int64_t stele_time_bucket(int64_t time_us, int64_t width_us) {
  INVARIANT(width_us > 0);
  int64_t into_us = time_us % width_us;
  if (into_us < 0) into_us += width_us;
  return time_us < INT64_MIN + into_us ? INT64_MIN : time_us - into_us;
}
