// A key kept while the cursor it came from moves on. All zeroes is empty.
#pragma once

#include "common/base/arena.h"

typedef struct key_copy {
  bytes key;
  size_t capacity;
} key_copy;

static inline void key_copy_set(key_copy *copy, bytes key, arena *pool) {
  if (key.size > copy->capacity) {
    copy->capacity = MAX_OF(2 * key.size, 32);
    copy->key.data = arena_allocate(pool, copy->capacity);
  }
  if (key.size) memcpy((void *)copy->key.data, key.data, key.size);
  copy->key.size = key.size;
}
