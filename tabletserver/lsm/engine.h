// What the trees of one server share: the memory budget, the block cache, the open SSTables, and
// the threads that flush and compact. Thread-safe.
#pragma once

#include "common/store/store.h"

typedef struct lsm_engine lsm_engine;

typedef struct lsm_options {
  store *storage;
  uint64_t memory_bytes; // For memtables, cache, indexes and requests in flight together.
  // Optional: as heap_resident_bytes. With it the budget covers the whole process, since the cache
  // gives up whatever else turns out to be resident.
  size_t (*resident_bytes)(size_t limit_bytes);
  // Tests only.
  int64_t (*wall_time_us)(void); // NULL is the real clock.
  bool manual;                   // No flush or compaction unless asked for.
} lsm_options;

lsm_engine *lsm_engine_new(const lsm_options *options);
// After all its trees are closed, and their views and checkpoints released.
void lsm_engine_free(lsm_engine *engine);

// Wall time that never steps back: the clock of max-age rules.
int64_t lsm_engine_time_us(lsm_engine *engine);

// Counts memory held outside the engine against the budget; a negative amount gives it back.
void lsm_engine_charge(lsm_engine *engine, int64_t size_bytes);

// Backpressure. How long to hold off further writes after having applied `written_bytes`: 0 while
// flushes and compactions keep up, then rising smoothly as they fall behind.
int64_t lsm_engine_write_delay_us(lsm_engine *engine, size_t written_bytes);
// Memtables are at their hard limit: apply nothing more until this turns false.
bool lsm_engine_is_full(lsm_engine *engine);

// Adds every SSTable that is being written, or that a tree, view or checkpoint refers to. The
// engine never deletes a finished file: the master's collector does, once nobody holds it.
void lsm_engine_list_held_files(lsm_engine *engine, string_list *names);

// Has an SSTable that is written outside the engine listed as held. It need not exist yet.
typedef struct held_file lsm_file_hold;
lsm_file_hold *lsm_engine_hold_file(lsm_engine *engine, const char *name);
void lsm_engine_release_file(lsm_engine *engine, lsm_file_hold *hold);

typedef struct lsm_statistics {
  uint64_t cache_bytes, unflushed_bytes, other_bytes;            // In memory now.
  uint64_t flushes, compactions, flushed_bytes, compacted_bytes; // Finished, and stored by them.
  uint64_t running_tasks, cache_misses;
  uint64_t backlog_files; // The most in one group that compaction has yet to merge.
  double write_pressure;  // From 0 while background work keeps up, to 1.
} lsm_statistics;

lsm_statistics lsm_engine_statistics(lsm_engine *engine);
