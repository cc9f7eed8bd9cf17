#include "common/base/hash.h"

#include <xxhash.h>

uint64_t hash_bytes(bytes input) {
  return XXH3_64bits(input.data, input.size);
}

uint64_t hash_bytes_seeded(bytes input, uint64_t seed) {
  return XXH3_64bits_withSeed(input.data, input.size, seed);
}
