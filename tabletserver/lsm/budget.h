// One server's memory, and the pace of its writers. Thread-safe.
//
// Memtables that wait for a flush may take half of the budget. The cache gets whatever nothing else
// is using, and gives it up as the rest grows.
#pragma once

#include "tabletserver/lsm/cache.h"

typedef struct memory_budget {
  size_t total_bytes;
  block_cache *cache;
  _Atomic int64_t used_bytes;      // By all but the cache.
  _Atomic int64_t accounted_bytes; // What `used_bytes` was when the cache was last sized.
  _Atomic int64_t unflushed_bytes; // The part of `used_bytes` that writers can be slowed for.
  atomic_size_t deepest_backlog;   // The most files in a group that compaction has yet to merge.
  _Atomic int64_t owed_delay_ns;
  int64_t overhead_bytes; // The part of `used_bytes` that only measuring finds. The scheduler's.
} memory_budget;

// If it is to be `measured`, the cache starts small.
void budget_start(memory_budget *budget, size_t total_bytes, bool measured);
void budget_stop(memory_budget *budget);
void budget_charge(memory_budget *budget, int64_t size_bytes);

// Above this, the allocator should keep no free pages.
size_t budget_resident_limit(const memory_budget *budget);
// Charges what is resident and was never charged: the program, buffers, and the allocator's waste.
void budget_reconcile(memory_budget *budget, size_t resident_bytes);

// One memtable is flushed at this size.
size_t budget_memtable_limit(const memory_budget *budget);
// When the memtables that still take writes hold this much together, the largest is flushed.
size_t budget_flush_threshold(const memory_budget *budget);

bool budget_is_full(const memory_budget *budget);
// From 0 while background work keeps up, to 1.
double budget_pressure(const memory_budget *budget);
int64_t budget_write_delay_us(memory_budget *budget, size_t written_bytes);
