// The cache of decoded blocks and index sections. Thread-safe.
//
// It has no table of keys. Whatever points to a block on disk has a slot for it in memory, so a hit
// is one atomic operation on that slot. Only adding and evicting take a lock, that of one shard.
//
// Eviction follows S3-FIFO (Yang et al., SOSP 2023): a new block waits on probation and leaves from
// there unless it is used again, so that a long scan cannot push out what is hot.
#pragma once

#include "common/base/thread.h"

#include <sys/queue.h>

typedef struct block_cache block_cache;

typedef enum cache_tier {
  CACHE_PROBATION,
  CACHE_PROVEN,
  CACHE_IN_MEMORY, // Goes only when such blocks take more than their share of the cache.
  CACHE_TIERS,
} cache_tier;

// All zeroes is empty.
typedef struct cache_slot {
  atomic_uint state;
  uint32_t evicted_at; // Under the shard's lock.
  _Atomic(struct cache_item *) item;
} cache_slot;

// The head of whatever is cached. The owner fills in the first three fields.
typedef struct cache_item {
  size_t size_bytes;
  void (*destroy)(struct cache_item *item);
  cache_slot *parent; // The slot of the item that holds this one's slot, or NULL. Kept pinned.
  cache_slot *slot;
  cache_tier tier;
  TAILQ_ENTRY(cache_item) link;
} cache_item;

enum { SLOT_FILLED = 1, SLOT_USED = 2, SLOT_PIN = 4 };

block_cache *block_cache_new(size_t capacity_bytes);
// After every slot has been cleared.
void block_cache_free(block_cache *cache);
// Evicts at once what no longer fits, unless it is pinned.
void block_cache_resize(block_cache *cache, size_t capacity_bytes);
size_t block_cache_bytes(const block_cache *cache);
// How many items have been offered to it.
uint64_t block_cache_misses(const block_cache *cache);
bool block_cache_has_room_in_memory(const block_cache *cache);

// The slot's item, which stays until it is unpinned, or NULL.
static inline cache_item *cache_pin(cache_slot *slot, bool counts_as_use) {
  unsigned state = atomic_load_explicit(&slot->state, memory_order_relaxed);
  while (state & SLOT_FILLED) {
    unsigned pinned = (state + SLOT_PIN) | (counts_as_use ? SLOT_USED : 0);
    if (atomic_compare_exchange_weak_explicit(&slot->state, &state, pinned, memory_order_acquire,
                                              memory_order_relaxed)) {
      return slot->item;
    }
  }
  return NULL;
}

// Where the slot's item was last, for prefetching only.
static inline const void *cache_hint(const cache_slot *slot) {
  return atomic_load_explicit(&slot->item, memory_order_relaxed);
}

static inline void cache_unpin(cache_slot *slot) {
  atomic_fetch_sub_explicit(&slot->state, SLOT_PIN, memory_order_release);
}

// Takes `item`, whose parent the caller has pinned. Returns the slot's item, pinned, which is
// another one if another thread came first.
cache_item *block_cache_add(block_cache *cache, cache_slot *slot, cache_item *item,
                            cache_tier tier);
// Evicts the items of the `count` slots that `parent` holds, or, if it is NULL, of one slot that
// has no parent. Nobody may have them pinned, or add to them later.
void block_cache_clear(block_cache *cache, cache_slot *parent, cache_slot *slots, size_t count);
