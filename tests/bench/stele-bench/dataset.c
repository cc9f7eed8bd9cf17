#include "tests/bench/stele-bench/dataset.h"

#include "common/base/encoding.h"

#include <math.h>

// Far larger than a compressor's window, so that neighbouring values seldom overlap.
#define POOL_BYTES (8 * MIB)
#define THETA 0.99

bytes key_of_row(uint64_t row, uint8_t space[KEY_BYTES]) {
  uint8_t *digits = bytes_put(space, LITERAL("user"));
  for (uint8_t *at = space + KEY_BYTES; at > digits; row /= 10) *--at = (uint8_t)('0' + row % 10);
  return bytes_of(space, KEY_BYTES);
}

uint64_t scatter(uint64_t index, uint64_t rows) {
  // A bijection on the next power of two, repeated until it lands inside.
  int bits = 64 - __builtin_clzll(rows | 2);
  uint64_t mask = (UINT64_C(1) << bits) - 1;
  do {
    for (int round = 0; round < 3; round++) {
      index = (index * UINT64_C(0x9e3779b97f4a7c15) + 1) & mask;
      index ^= index >> (bits / 2);
    }
  } while (index >= rows);
  return index;
}

value_source value_source_new(size_t value_bytes) {
  size_t words = (POOL_BYTES + value_bytes) / sizeof(uint64_t) + 1;
  value_source values = {allocate(words * sizeof(uint64_t)), value_bytes};
  rng source = {0};
  for (size_t i = 0; i < words; i++) put_u64(values.pool + i * sizeof(uint64_t), rng_next(&source));
  return values;
}

void value_source_free(value_source *values) {
  free(values->pool);
}

static bytes filling(const value_source *values, uint64_t offset) {
  return bytes_of(values->pool + offset % POOL_BYTES, values->value_bytes - VALUE_HEADER_BYTES);
}

bytes value_make(const value_source *values, uint64_t row, rng *source, uint8_t *space) {
  uint64_t offset = rng_next(source);
  bytes_put(put_u64(put_u64(space, row), offset), filling(values, offset));
  return bytes_of(space, values->value_bytes);
}

bool value_is_of_row(const value_source *values, uint64_t row, bytes value) {
  decoder in = decoder_of(value);
  uint64_t named_row = decode_u64(&in), offset = decode_u64(&in);
  return !in.failed && named_row == row && bytes_equal(in.rest, filling(values, offset));
}

zipfian zipfian_new(uint64_t items) {
  zipfian ranks = {.items = items};
  for (uint64_t i = 1; i <= items; i++) ranks.zeta += pow((double)i, -THETA);
  ranks.eta = (1 - pow(2.0 / (double)items, 1 - THETA)) / (1 - (1 + pow(2, -THETA)) / ranks.zeta);
  return ranks;
}

uint64_t zipfian_next(const zipfian *ranks, rng *source) {
  double draw = rng_fraction(source);
  if (draw * ranks->zeta < 1) return 0;
  if (draw * ranks->zeta < 1 + pow(2, -THETA)) return 1;
  double rank = (double)ranks->items * pow(ranks->eta * (draw - 1) + 1, 1 / (1 - THETA));
  return MIN_OF((uint64_t)rank, ranks->items - 1);
}
