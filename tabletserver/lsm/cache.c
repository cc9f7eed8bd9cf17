#include "tabletserver/lsm/cache.h"

#include "common/base/random.h"

#include <string.h>

enum { SHARD_BITS = 4, SHARDS = 1 << SHARD_BITS };
// When this many items in a row are pinned or hot, the cache stays too large until the next try.
enum { MAX_CANDIDATES = 256 };

TAILQ_HEAD(item_queue, cache_item);

// An item shares a shard with its parent, so one lock covers both when the item goes.
typedef struct shard {
  alignas(64) mutex lock; // Guards the rest; `tier_bytes` may be read without it.
  struct item_queue queues[CACHE_TIERS];
  atomic_size_t tier_bytes[CACHE_TIERS];
  uint32_t item_count, evictions;
} shard;

struct block_cache {
  shard shards[SHARDS];
  atomic_size_t capacity_bytes, tier_bytes[CACHE_TIERS], draws, misses;
};

block_cache *block_cache_new(size_t capacity_bytes) {
  block_cache *cache = aligned_alloc(alignof(block_cache), sizeof *cache);
  INVARIANT(cache);
  memset(cache, 0, sizeof *cache);
  for (size_t i = 0; i < SHARDS; i++) {
    for (size_t tier = 0; tier < CACHE_TIERS; tier++) {
      TAILQ_INIT(&cache->shards[i].queues[tier]);
    }
  }
  cache->capacity_bytes = capacity_bytes;
  return cache;
}

void block_cache_free(block_cache *cache) {
  INVARIANT(!cache || block_cache_bytes(cache) == 0);
  free(cache);
}

size_t block_cache_bytes(const block_cache *cache) {
  return cache->tier_bytes[CACHE_PROBATION] + cache->tier_bytes[CACHE_PROVEN] +
         cache->tier_bytes[CACHE_IN_MEMORY];
}

uint64_t block_cache_misses(const block_cache *cache) {
  return cache->misses;
}

static size_t in_memory_share(const block_cache *cache) {
  return cache->capacity_bytes / 8 * 7;
}

bool block_cache_has_room_in_memory(const block_cache *cache) {
  return cache->tier_bytes[CACHE_IN_MEMORY] < in_memory_share(cache) / 16 * 15;
}

static shard *shard_of(block_cache *cache, const cache_slot *parent, const cache_slot *slot) {
  uint64_t address = (uintptr_t)(parent ? parent : slot);
  return &cache->shards[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SHARD_BITS)];
}

static void enqueue(block_cache *cache, shard *owner, cache_item *item, cache_tier tier) {
  item->tier = tier;
  TAILQ_INSERT_TAIL(&owner->queues[tier], item, link);
  owner->tier_bytes[tier] += item->size_bytes;
  cache->tier_bytes[tier] += item->size_bytes;
}

static void dequeue(block_cache *cache, shard *owner, cache_item *item) {
  TAILQ_REMOVE(&owner->queues[item->tier], item, link);
  owner->tier_bytes[item->tier] -= item->size_bytes;
  cache->tier_bytes[item->tier] -= item->size_bytes;
}

// For an item that is in no queue and whose slot has been emptied.
static void forget(shard *owner, const cache_item *item) {
  owner->item_count--;
  item->slot->evicted_at = ++owner->evictions;
  if (item->parent) cache_unpin(item->parent);
}

// Looks at the tier's oldest item. One that is pinned or has been used goes round again.
static bool try_to_evict(block_cache *cache, shard *owner, cache_tier tier) {
  mutex_lock(&owner->lock);
  cache_item *item = TAILQ_FIRST(&owner->queues[tier]);
  unsigned state = SLOT_FILLED;
  bool evicted = item && atomic_compare_exchange_strong(&item->slot->state, &state, 0);
  if (item) dequeue(cache, owner, item);
  if (evicted) {
    forget(owner, item);
  } else if (item) {
    atomic_fetch_and(&item->slot->state, ~(unsigned)SLOT_USED);
    enqueue(cache, owner, item, MAX_OF(tier, CACHE_PROVEN));
  }
  mutex_unlock(&owner->lock);
  if (evicted) item->destroy(item);
  return evicted;
}

static cache_tier tier_to_shrink(const block_cache *cache, unsigned failures) {
  size_t waiting = cache->tier_bytes[CACHE_PROBATION], proven = cache->tier_bytes[CACHE_PROVEN];
  bool desperate = failures >= MAX_CANDIDATES / 2 && failures % 2 == 0;
  if (cache->tier_bytes[CACHE_IN_MEMORY] > in_memory_share(cache) && !desperate) {
    return CACHE_IN_MEMORY;
  }
  return waiting * 9 > proven || (waiting && desperate) ? CACHE_PROBATION : CACHE_PROVEN;
}

// Drawn by their shares of the tier, so that together their queues move like a single one.
static shard *draw_shard(block_cache *cache, cache_tier tier) {
  rng source = {atomic_fetch_add_explicit(&cache->draws, 1, memory_order_relaxed)};
  size_t point = rng_below(&source, cache->tier_bytes[tier]);
  shard *owner = cache->shards;
  for (size_t size; owner + 1 < cache->shards + SHARDS && point >= (size = owner->tier_bytes[tier]);
       owner++) {
    point -= size;
  }
  return owner;
}

static void trim(block_cache *cache) {
  for (unsigned failures = 0;
       block_cache_bytes(cache) > cache->capacity_bytes && failures < MAX_CANDIDATES;) {
    cache_tier tier = tier_to_shrink(cache, failures);
    failures = try_to_evict(cache, draw_shard(cache, tier), tier) ? 0 : failures + 1;
  }
}

void block_cache_resize(block_cache *cache, size_t capacity_bytes) {
  cache->capacity_bytes = capacity_bytes;
  trim(cache);
}

cache_item *block_cache_add(block_cache *cache, cache_slot *slot, cache_item *item,
                            cache_tier tier) {
  atomic_fetch_add_explicit(&cache->misses, 1, memory_order_relaxed);
  shard *owner = shard_of(cache, item->parent, slot);
  mutex_lock(&owner->lock);
  cache_item *earlier = cache_pin(slot, true);
  if (!earlier) {
    bool left_lately = slot->evicted_at && owner->evictions - slot->evicted_at < owner->item_count;
    enqueue(cache, owner, item, left_lately ? MAX_OF(tier, CACHE_PROVEN) : tier);
    owner->item_count++;
    if (item->parent) atomic_fetch_add(&item->parent->state, SLOT_PIN);
    item->slot = slot;
    slot->item = item;
    atomic_store_explicit(&slot->state, SLOT_FILLED | SLOT_PIN, memory_order_release);
  }
  mutex_unlock(&owner->lock);
  if (earlier) {
    item->destroy(item);
    return earlier;
  }
  trim(cache);
  return item;
}

void block_cache_clear(block_cache *cache, cache_slot *parent, cache_slot *slots, size_t count) {
  shard *owner = shard_of(cache, parent, slots);
  mutex_lock(&owner->lock);
  for (size_t i = 0; i < count; i++) {
    unsigned state = atomic_exchange(&slots[i].state, 0);
    INVARIANT(state < SLOT_PIN);
    if (!(state & SLOT_FILLED)) continue;
    cache_item *item = slots[i].item;
    dequeue(cache, owner, item);
    forget(owner, item);
    item->destroy(item);
  }
  mutex_unlock(&owner->lock);
}
