// Memory that is freed all at once; all zeroes is an empty arena. Not thread-safe.
#pragma once

#include "common/base/bytes.h"

typedef struct arena {
  uint8_t *next;
  size_t available;
  struct arena_chunk *chunks;
  size_t heap_bytes;
} arena;

enum { ARENA_ALIGNMENT = 8 };

// An arena that uses `space` (8-aligned, often on the stack) before it turns to the heap.
static inline arena arena_over(void *space, size_t size) {
  return (arena){.next = space, .available = size};
}

NEVER_NULL void *arena_allocate_chunk(arena *pool, size_t size);

static inline void *arena_allocate(arena *pool, size_t size) {
  size = (size + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
  if (size > pool->available || !pool->next) return arena_allocate_chunk(pool, size);
  void *block = pool->next;
  pool->next += size;
  pool->available -= size;
  return block;
}

// `count` zeroed objects.
#define ARENA_NEW(pool, type, count) ((type *)arena_allocate_zeroed((pool), (count), sizeof(type)))
NEVER_NULL void *arena_allocate_zeroed(arena *pool, size_t count, size_t size);
bytes arena_copy(arena *pool, bytes source);
// Adds a NUL.
NEVER_NULL char *arena_string_of(arena *pool, bytes source);
NEVER_NULL char *arena_copy_string(arena *pool, const char *text);
NEVER_NULL char *arena_format(arena *pool, const char *format, ...) PRINTF_LIKE(2);

// Leaves the arena empty and usable.
void arena_free(arena *pool);
