#include "tabletserver/lsm/cache.h"

#include <string.h>

enum { SHARD_BITS = 4, SHARDS = 1 << SHARD_BITS };
// Bounds the time under a lock when nearly everything is pinned or hot.
enum { MAX_CANDIDATES = 256 };

TAILQ_HEAD(item_queue, cache_item);

// An item shares a shard with its parent, so one lock covers both when the item goes.
typedef struct shard {
  _Alignas(64) mutex lock; // Guards the rest; `size_bytes` may be read without it.
  struct item_queue queues[CACHE_TIERS];
  size_t tier_bytes[CACHE_TIERS];
  uint32_t item_count, evictions;
  atomic_size_t size_bytes;
} shard;

struct block_cache {
  shard shards[SHARDS];
  atomic_size_t capacity_bytes, size_bytes, in_memory_bytes;
  atomic_uint next_shard;
};

block_cache *block_cache_new(size_t capacity_bytes) {
  block_cache *cache = aligned_alloc(_Alignof(block_cache), sizeof *cache);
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
  INVARIANT(!cache || cache->size_bytes == 0);
  free(cache);
}

size_t block_cache_bytes(const block_cache *cache) {
  return cache->size_bytes;
}

static size_t in_memory_share(const block_cache *cache) {
  return cache->capacity_bytes / 8 * 7;
}

bool block_cache_has_room_in_memory(const block_cache *cache) {
  return cache->in_memory_bytes < in_memory_share(cache) / 16 * 15;
}

static shard *shard_of(block_cache *cache, const cache_slot *parent, const cache_slot *slot) {
  uint64_t address = (uintptr_t)(parent ? parent : slot);
  return &cache->shards[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SHARD_BITS)];
}

static void enqueue(shard *owner, cache_item *item, cache_tier tier) {
  item->tier = tier;
  TAILQ_INSERT_TAIL(&owner->queues[tier], item, link);
  owner->tier_bytes[tier] += item->size_bytes;
}

static void dequeue(shard *owner, cache_item *item) {
  TAILQ_REMOVE(&owner->queues[item->tier], item, link);
  owner->tier_bytes[item->tier] -= item->size_bytes;
}

// For an item that is in no queue and whose slot has been emptied.
static void forget(block_cache *cache, shard *owner, const cache_item *item) {
  owner->item_count--;
  owner->size_bytes -= item->size_bytes;
  cache->size_bytes -= item->size_bytes;
  if (item->tier == CACHE_IN_MEMORY) cache->in_memory_bytes -= item->size_bytes;
  item->slot->evicted_at = ++owner->evictions;
  if (item->parent) cache_unpin(item->parent);
}

static cache_item *next_candidate(const block_cache *cache, shard *owner, unsigned attempt) {
  cache_item *in_memory = TAILQ_FIRST(&owner->queues[CACHE_IN_MEMORY]);
  if (in_memory && cache->in_memory_bytes > in_memory_share(cache)) return in_memory;
  cache_item *waiting = TAILQ_FIRST(&owner->queues[CACHE_PROBATION]);
  cache_item *proven = TAILQ_FIRST(&owner->queues[CACHE_PROVEN]);
  bool probation_is_long = owner->tier_bytes[CACHE_PROBATION] * 9 > owner->tier_bytes[CACHE_PROVEN];
  return waiting && (probation_is_long || attempt >= MAX_CANDIDATES / 2) ? waiting : proven;
}

static bool evict_one(block_cache *cache, shard *owner) {
  cache_item *victim = NULL, *item;
  mutex_lock(&owner->lock);
  for (unsigned attempt = 0; !victim && attempt < MIN_OF(2 * owner->item_count, MAX_CANDIDATES) &&
                             (item = next_candidate(cache, owner, attempt));
       attempt++) {
    dequeue(owner, item);
    unsigned idle = SLOT_FILLED;
    if (atomic_compare_exchange_strong(&item->slot->state, &idle, 0)) {
      forget(cache, owner, victim = item);
    } else {
      atomic_fetch_and(&item->slot->state, ~(unsigned)SLOT_USED);
      enqueue(owner, item, MAX_OF(item->tier, CACHE_PROVEN));
    }
  }
  mutex_unlock(&owner->lock);
  if (victim) victim->destroy(victim);
  return victim != NULL;
}

// Evicting from the fuller of two shards keeps them about equal.
static void trim(block_cache *cache) {
  for (unsigned failures = 0; cache->size_bytes > cache->capacity_bytes && failures < 2 * SHARDS;) {
    unsigned turn = atomic_fetch_add_explicit(&cache->next_shard, 1, memory_order_relaxed);
    shard *victim = &cache->shards[turn % SHARDS];
    shard *rival = &cache->shards[turn / SHARDS % SHARDS];
    if (failures == 0 && rival->size_bytes > victim->size_bytes) victim = rival;
    failures = evict_one(cache, victim) ? 0 : failures + 1;
  }
}

void block_cache_resize(block_cache *cache, size_t capacity_bytes) {
  cache->capacity_bytes = capacity_bytes;
  trim(cache);
}

cache_item *block_cache_add(block_cache *cache, cache_slot *slot, cache_item *item,
                            cache_tier tier) {
  shard *owner = shard_of(cache, item->parent, slot);
  mutex_lock(&owner->lock);
  cache_item *earlier = cache_pin(slot, true);
  if (!earlier) {
    bool left_lately = slot->evicted_at && owner->evictions - slot->evicted_at < owner->item_count;
    enqueue(owner, item, left_lately ? MAX_OF(tier, CACHE_PROVEN) : tier);
    owner->item_count++;
    owner->size_bytes += item->size_bytes;
    cache->size_bytes += item->size_bytes;
    if (tier == CACHE_IN_MEMORY) cache->in_memory_bytes += item->size_bytes;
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
    dequeue(owner, item);
    forget(cache, owner, item);
    item->destroy(item);
  }
  mutex_unlock(&owner->lock);
}
