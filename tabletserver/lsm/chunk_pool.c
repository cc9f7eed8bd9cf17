#include "tabletserver/lsm/chunk_pool.h"

#include <sys/mman.h>

static void *take_spare_above(chunk_pool *pool, size_t keep_bytes, size_t *spare_bytes) {
  mutex_lock(&pool->lock);
  *spare_bytes = pool->spare.count * CHUNK_BYTES;
  void *chunk = *spare_bytes > keep_bytes ? pool->spare.items[--pool->spare.count] : NULL;
  mutex_unlock(&pool->lock);
  return chunk;
}

void *chunk_pool_take(chunk_pool *pool) {
  size_t spare_bytes;
  void *chunk = take_spare_above(pool, 0, &spare_bytes);
  if (chunk) return chunk;
  chunk = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  INVARIANT(chunk && chunk != MAP_FAILED);
  return chunk;
}

void chunk_pool_give(chunk_pool *pool, void *const *chunks, size_t count) {
  mutex_lock(&pool->lock);
  for (size_t i = 0; i < count; i++) ARRAY_PUSH(&pool->spare, chunks[i]);
  mutex_unlock(&pool->lock);
}

size_t chunk_pool_trim(chunk_pool *pool, size_t keep_bytes) {
  size_t spare_bytes;
  for (void *chunk; (chunk = take_spare_above(pool, keep_bytes, &spare_bytes));) {
    munmap(chunk, CHUNK_BYTES);
  }
  return spare_bytes;
}

void chunk_pool_free(chunk_pool *pool) {
  chunk_pool_trim(pool, 0);
  ARRAY_FREE(&pool->spare);
}
