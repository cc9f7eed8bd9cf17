// Large memtables take their memory in equal chunks, straight from the kernel. A chunk that comes
// back is reused or unmapped, so it leaves no hole in the heap. Thread-safe; all zeroes is empty.
#pragma once

#include "common/base/thread.h"

#define CHUNK_BYTES (256 * KIB)

typedef struct chunk_pool {
  mutex lock;
  ARRAY(void *) spare;
} chunk_pool;

NEVER_NULL void *chunk_pool_take(chunk_pool *pool);
void chunk_pool_give(chunk_pool *pool, void *const *chunks, size_t count);
// Unmaps spare chunks down to `keep_bytes`, and returns how many bytes are still spare.
size_t chunk_pool_trim(chunk_pool *pool, size_t keep_bytes);
void chunk_pool_free(chunk_pool *pool);
