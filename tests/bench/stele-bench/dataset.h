// The benchmark's keys and values, and how rows are chosen.
#pragma once

#include "common/base/bytes.h"
#include "common/base/random.h"

#define MAX_BENCH_ROWS UINT64_C(2000000000)
#define MAX_BENCH_VALUE_BYTES (16 * MIB)

enum { KEY_BYTES = 16, VALUE_HEADER_BYTES = 16 };

// "user" and twelve digits, so that keys sort as their numbers do.
bytes key_of_row(uint64_t row, uint8_t space[KEY_BYTES]);
// Visits each of `rows` once as `index` counts up to it, in an order that looks random.
uint64_t scatter(uint64_t index, uint64_t rows);

// A value is its row's number, an offset into a pool of random bytes, and the pool from there on.
// So it does not compress, and any version of it can be checked.
typedef struct value_source {
  uint8_t *pool;
  size_t value_bytes;
} value_source;

value_source value_source_new(size_t value_bytes);
void value_source_free(value_source *values);
// `space` has room for a value.
bytes value_make(const value_source *values, uint64_t row, rng *source, uint8_t *space);
bool value_is_of_row(const value_source *values, uint64_t row, bytes value);

// Ranks with YCSB's skew (theta 0.99), by the method of Gray et al., SIGMOD 1994.
typedef struct zipfian {
  uint64_t items;
  double zeta, eta;
} zipfian;

zipfian zipfian_new(uint64_t items);
uint64_t zipfian_next(const zipfian *ranks, rng *source);
