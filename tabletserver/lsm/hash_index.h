// A hash table of pointers, for one writer and any number of readers, who take no lock. Nothing is
// ever removed. A table that fills is replaced by a larger copy, and must outlive its readers.
//
// A byte of each hash lies apart from the pointers, so that looking for what is absent touches one
// cache line.
#pragma once

#include "common/base/thread.h"

#include <string.h>

typedef struct hash_index {
  size_t capacity; // A power of two.
  const void **items;
  _Atomic uint8_t marks[]; // 0 for an empty place.
} hash_index;

static inline size_t hash_index_bytes(size_t capacity) {
  return sizeof(hash_index) + capacity * (1 + sizeof(void *));
}

// `capacity` is at least 8.
static inline hash_index *hash_index_over(void *space, size_t capacity) {
  hash_index *index = memset(space, 0, sizeof *index + capacity);
  index->capacity = capacity;
  index->items = (const void **)((char *)(index + 1) + capacity);
  return index;
}

static inline bool hash_index_has_room(const hash_index *index, size_t count) {
  return count <= index->capacity / 4 * 3;
}

static inline uint8_t hash_mark(uint64_t hash) {
  uint8_t mark = (uint8_t)(hash >> 56);
  return mark ? mark : 1;
}

// Shows a finished item to readers.
static inline void hash_index_add(hash_index *index, uint64_t hash, const void *item) {
  size_t mask = index->capacity - 1, at = hash & mask;
  while (atomic_load_explicit(&index->marks[at], memory_order_relaxed)) at = (at + 1) & mask;
  index->items[at] = item;
  atomic_store_explicit(&index->marks[at], hash_mark(hash), memory_order_release);
}

// Inlined so that `matches` is too.
static inline __attribute__((always_inline)) const void *
hash_index_find(const hash_index *index, uint64_t hash,
                bool matches(const void *item, const void *wanted), const void *wanted) {
  size_t mask = index->capacity - 1;
  __builtin_prefetch(&index->items[hash & mask]);
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    uint8_t mark = atomic_load_explicit(&index->marks[at], memory_order_acquire);
    if (mark == 0) return NULL;
    if (mark == hash_mark(hash) && matches(index->items[at], wanted)) return index->items[at];
  }
}
