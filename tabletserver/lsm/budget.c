#include "tabletserver/lsm/budget.h"

#include <math.h>

#define MAX_MEMTABLE_BYTES (64 * MIB)
#define MIN_DELAY_NS INT64_C(200000)
#define MAX_DELAY_US (250 * MILLISECOND_US)
// Shares of the budget. What the cache leaves unclaimed is for what comes between two measurements.
enum { FLUSH_PERCENT = 30, SLOW_PERCENT = 36, FULL_PERCENT = 50, CLAIMED_PERCENT = 85 };
enum { PURGE_PERCENT = 88, FIRST_OVERHEAD_PERCENT = 30, OVERHEAD_DECAY = 128 };
enum { MIN_CACHE_PERCENT = 6, BACKLOG_SLOW_FILES = 20, BACKLOG_FULL_FILES = 64 };

static int64_t share(const memory_budget *budget, unsigned percent) {
  return (int64_t)(budget->total_bytes / 100 * percent);
}

void budget_start(memory_budget *budget, size_t total_bytes, bool measured) {
  budget->total_bytes = total_bytes;
  budget->cache = block_cache_new((size_t)share(budget, CLAIMED_PERCENT));
  budget->overhead_bytes = measured ? share(budget, FIRST_OVERHEAD_PERCENT) : 0;
  budget_charge(budget, budget->overhead_bytes);
}

void budget_stop(memory_budget *budget) {
  block_cache_free(budget->cache);
}

void budget_charge(memory_budget *budget, int64_t size_bytes) {
  int64_t used = atomic_fetch_add(&budget->used_bytes, size_bytes) + size_bytes;
  if (llabs(used - budget->accounted_bytes) < share(budget, 1) / 4) return;
  budget->accounted_bytes = used;
  int64_t left = share(budget, CLAIMED_PERCENT) - used, least = share(budget, MIN_CACHE_PERCENT);
  block_cache_resize(budget->cache, (size_t)MAX_OF(left, least));
}

size_t budget_resident_limit(const memory_budget *budget) {
  return (size_t)share(budget, PURGE_PERCENT);
}

// The overhead comes in bursts, so the charge follows it up at once and down slowly.
void budget_reconcile(memory_budget *budget, size_t resident_bytes) {
  int64_t charged = budget->used_bytes + (int64_t)block_cache_bytes(budget->cache);
  int64_t change = (int64_t)resident_bytes - charged;
  if (change < 0) change = MAX_OF(change, -budget->overhead_bytes) / OVERHEAD_DECAY;
  budget->overhead_bytes += change;
  budget_charge(budget, change);
}

size_t budget_memtable_limit(const memory_budget *budget) {
  return MIN_OF(budget->total_bytes / 8, MAX_MEMTABLE_BYTES);
}

size_t budget_flush_threshold(const memory_budget *budget) {
  return (size_t)share(budget, FLUSH_PERCENT);
}

bool budget_is_full(const memory_budget *budget) {
  return budget->unflushed_bytes >= share(budget, FULL_PERCENT);
}

double budget_pressure(const memory_budget *budget) {
  int64_t excess = budget->unflushed_bytes - share(budget, SLOW_PERCENT);
  int64_t files = (int64_t)budget->deepest_backlog - BACKLOG_SLOW_FILES;
  if (excess <= 0 && files <= 0) return 0;
  double memory = (double)excess / (double)(share(budget, FULL_PERCENT - SLOW_PERCENT) + 1);
  double backlog = (double)files / (BACKLOG_FULL_FILES - BACKLOG_SLOW_FILES);
  return fmin(fmax(memory, backlog), 1);
}

// The delay for a byte grows geometrically with the pressure, so that writers settle at the store's
// pace whether that is 4 MB/s or 4 GB/s. Delays too short to sleep for are saved up.
int64_t budget_write_delay_us(memory_budget *budget, size_t written_bytes) {
  double level = budget_pressure(budget);
  if (level <= 0) return 0;
  double ns_per_byte = (exp2(10 * level) - 1) / 4;
  int64_t delay_ns = (int64_t)(ns_per_byte * (double)written_bytes);
  if (atomic_fetch_add(&budget->owed_delay_ns, delay_ns) + delay_ns < MIN_DELAY_NS) return 0;
  int64_t delay_us = atomic_exchange(&budget->owed_delay_ns, 0) / 1000;
  return MIN_OF(delay_us, MAX_DELAY_US);
}
