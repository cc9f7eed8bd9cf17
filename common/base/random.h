#pragma once

#include <stdint.h>

// From the kernel; never 0.
uint64_t random_id(void);

// A seeded generator (SplitMix64). Any state is valid. Not for secrets.
typedef struct rng {
  uint64_t state;
} rng;

static inline uint64_t rng_next(rng *source) {
  uint64_t mixed = source->state += UINT64_C(0x9e3779b97f4a7c15);
  mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
  mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
  return mixed ^ (mixed >> 31);
}

// In [0, bound).
static inline uint64_t rng_below(rng *source, uint64_t bound) {
  return (uint64_t)(((unsigned __int128)rng_next(source) * bound) >> 64);
}

// In [0, 1).
static inline double rng_fraction(rng *source) {
  return (double)(rng_next(source) >> 11) * 0x1p-53;
}
