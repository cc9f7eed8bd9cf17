#include "common/base/arena.h"

#include <stdckdint.h>

#define MIN_CHUNK_BYTES KIB
#define MAX_CHUNK_BYTES (64 * KIB)

struct arena_chunk {
  struct arena_chunk *previous;
  uint64_t space[];
};

void *arena_allocate_chunk(arena *pool, size_t size) {
  size_t usual = MIN_OF(MAX_OF(pool->heap_bytes, MIN_CHUNK_BYTES), MAX_CHUNK_BYTES);
  // A large block gets a chunk to itself, so that the current chunk's remainder is not wasted.
  bool dedicated = size > usual / 2;
  size_t capacity = dedicated ? size : usual;

  struct arena_chunk *chunk = allocate(sizeof *chunk + capacity);
  chunk->previous = pool->chunks;
  pool->chunks = chunk;
  pool->heap_bytes += capacity;
  if (!dedicated) {
    pool->next = (uint8_t *)chunk->space + size;
    pool->available = capacity - size;
  }
  return chunk->space;
}

void *arena_allocate_zeroed(arena *pool, size_t count, size_t size) {
  size_t total;
  INVARIANT(!ckd_mul(&total, count, size));
  return memset(arena_allocate(pool, total), 0, total);
}

bytes arena_copy(arena *pool, bytes source) {
  void *data = arena_allocate(pool, source.size);
  bytes_put(data, source);
  return bytes_of(data, source.size);
}

char *arena_string_of(arena *pool, bytes source) {
  char *text = arena_allocate(pool, source.size + 1);
  *bytes_put(text, source) = '\0';
  return text;
}

char *arena_copy_string(arena *pool, const char *text) {
  return arena_string_of(pool, bytes_of_string(text));
}

char *arena_format(arena *pool, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = string_format_list(format, arguments);
  va_end(arguments);
  char *copy = arena_copy_string(pool, text);
  free(text);
  return copy;
}

void arena_free(arena *pool) {
  // The arena may itself live in one of its chunks.
  struct arena_chunk *chunk = pool->chunks;
  *pool = (arena){0};
  while (chunk) {
    struct arena_chunk *previous = chunk->previous;
    free(chunk);
    chunk = previous;
  }
}
