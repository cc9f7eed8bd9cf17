// Random valid requests, drawn from so few keys, times and values that they keep colliding.
#pragma once

#include "common/base/random.h"
#include "table.h"

typedef struct generator {
  rng source;
  arena *pool;      // Holds what is generated.
  bool millis;      // Timestamps suit a millisecond table.
  size_t key_count; // How many of the row keys and qualifiers are in use; 0 is all.
} generator;

// Three plain families, and then a sum, a minimum and a maximum.
enum { PLAIN_FAMILIES = 3, ALL_FAMILIES = 6 };

static inline size_t roll(generator *from, size_t bound) {
  return rng_below(&from->source, bound);
}

// With `collected`, they have GC rules.
const family *random_families(generator *from, bool collected);
bytes random_row(generator *from);
mutation random_set(generator *from);
write_request random_write(generator *from);
const row_filter *random_filter(generator *from);
read_request random_read(generator *from);
