// The versions of one column that a write has to keep track of, by timestamp. Every operation
// takes logarithmic time.
#pragma once

#include "common/base/arena.h"
#include "common/base/random.h"
#include "common/model/mutation.h"

typedef struct version {
  int64_t timestamp_us;
  int64_t amount; // In an aggregate family.
  // Private.
  struct version *older, *newer;
  uint32_t priority, count;
} version;

typedef struct version_set {
  arena *pool;
  rng priorities;
  version *root;
} version_set;

size_t version_set_count(const version_set *versions);
// Both are NULL if there is none.
version *version_set_find(const version_set *versions, int64_t timestamp_us);
version *version_set_oldest(const version_set *versions);
// Returns the version that is there already, if there is one.
version *version_set_add(version_set *versions, int64_t timestamp_us);
void version_set_remove(version_set *versions, time_range times);
