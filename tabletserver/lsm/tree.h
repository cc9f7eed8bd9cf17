// One tablet's sorted data: memtables over SSTables. Thread-safe, with one writer at a time.
#pragma once

#include "common/model/operation.h"
#include "common/model/schema.h"
#include "common/model/tablet.h"
#include "tabletserver/lsm/engine.h"
#include "tabletserver/lsm/entry.h"

typedef struct lsm_tree lsm_tree;

typedef struct lsm_tree_options {
  schema *table;
  row_range range;
  const manifest *contents; // Only the files and the last sequence are used.
  // Runs on any thread after the set of files has changed. Must not block or call into the tree.
  void (*on_change)(void *context);
  void *context;
  bool replaying; // Writes from a log may follow, until lsm_tree_end_replay.
} lsm_tree_options;

// Copies or holds what it needs. Reads the store, unless the engine has the files open already.
MUST_USE status *lsm_tree_open(lsm_engine *engine, const lsm_tree_options *options, lsm_tree **out);
// Until this, compaction keeps the versions that a delete still in a log may have spared.
void lsm_tree_end_replay(lsm_tree *tree);
// Makes running and later flushes, compactions and verifications end with CANCELLED. Does not
// block.
void lsm_tree_cancel(lsm_tree *tree);
// Cancels, waits for background work, and drops unflushed writes. Views and checkpoints stay
// usable.
void lsm_tree_close(lsm_tree *tree);

// For all later views. Does not block.
void lsm_tree_set_schema(lsm_tree *tree, schema *table);

// ---- Writing. A write is applied, then synced in the log, then published. Neither call blocks.

#define NO_LOG_POSITION UINT64_MAX

// `write->first_sequence` is above every earlier sequence. `log_position` never falls, apart from
// NO_LOG_POSITION.
void lsm_tree_apply(lsm_tree *tree, const lsm_write *write, uint64_t log_position);
// Readers and flushes may now see the writes up to `sequence`. May run beside lsm_tree_apply.
void lsm_tree_publish(lsm_tree *tree, uint64_t sequence);

// ---- Maintenance. The engine does it unasked too.

// Starts a flush of what has been applied.
void lsm_tree_request_flush(lsm_tree *tree);
// Blocks until all that was applied before the call has been published and is in files.
MUST_USE status *lsm_tree_flush(lsm_tree *tree);
// Blocks until the present files have been rewritten without anything dead.
MUST_USE status *lsm_tree_compact(lsm_tree *tree);
// For tests: merges the files whose bit is set in `choice`, counting modulo 64 in the order of a
// checkpoint. No choice changes what reads return.
MUST_USE status *lsm_tree_compact_some(lsm_tree *tree, uint64_t choice);
// Blocks while it reads every file from the store. DATA_LOSS names the first damaged one.
MUST_USE status *lsm_tree_verify(lsm_tree *tree);

// ---- State. None of these reads the store, except lsm_tree_sample.

typedef struct lsm_progress {
  uint64_t generation;       // Rises whenever the set of files changes.
  uint64_t flushed_sequence; // The files hold every write up to here, and none later.
  uint64_t log_pin;          // The lowest log position of a write not in the files.
  uint64_t stored_bytes, memtable_bytes;
} lsm_progress;

lsm_progress lsm_tree_progress(lsm_tree *tree);

// The files at one moment, held until the checkpoint is released. Their `bytes` are measured
// afresh.
typedef struct lsm_checkpoint {
  lsm_progress progress;
  const file_ref *files;
  size_t file_count;
} lsm_checkpoint;

const lsm_checkpoint *lsm_tree_checkpoint(lsm_tree *tree);
void lsm_checkpoint_release(const lsm_checkpoint *checkpoint);

// Ascending rows, about `interval_bytes` apart, strictly inside the range, and then the range's end
// with the total. Counts memtables too.
MUST_USE status *lsm_tree_sample(lsm_tree *tree, uint64_t interval_bytes, arena *pool,
                                 key_sample **samples, size_t *count);
