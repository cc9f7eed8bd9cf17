// A server's one commit log. Writes join a pending batch, and a thread of its own appends each
// batch to the journal with a single sync. After any doubt about an append, the log fails for good.
// Thread-safe.
#pragma once

#include "common/base/metrics.h"
#include "common/store/store.h"
#include "tabletserver/log/record.h"
#include "tabletserver/lsm/engine.h"

typedef struct commit_log commit_log;

// Outlives a server's logs. All zeroes is ready.
typedef struct log_meter {
  latency_histogram syncs;
  _Atomic uint64_t appended_bytes, delay_us, free_bytes;
} log_meter;

typedef struct commit_log_options {
  store *storage;
  const char *name;
  lsm_engine *engine; // Paces the log, and is charged for its batches.
  size_t max_pending_bytes;
  log_meter *meter;
  // Runs once, when the log has failed. Must not block.
  void (*on_failure)(void *context);
  void *context;
} commit_log_options;

MUST_USE status *commit_log_create(const commit_log_options *options, commit_log **out);
// Makes the log fail, which answers every waiter. Does not block.
void commit_log_abandon(commit_log *log);
// Abandons it, and waits for its thread.
void commit_log_close(commit_log *log);

// RESOURCE_EXHAUSTED while the store is full.
MUST_USE status *commit_log_check_room(const commit_log *log);
// Why a new write should be turned away now, if it should: the store is full, or the backlog is.
MUST_USE status *commit_log_admit(commit_log *log);
// Whether writers are being slowed down.
bool commit_log_is_congested(commit_log *log);

// Runs in order, on the log's thread, and must not block. Takes `failure`, which is
// OUTCOME_UNKNOWN.
typedef void log_synced(void *context, status *failure);

// `synced` runs once `record`, and all that was added before it, is durable. With no record, it
// only waits.
void commit_log_add(commit_log *log, const log_record *record, log_synced *synced, void *context);
// Blocks until all that has been added is durable.
MUST_USE status *commit_log_sync(commit_log *log);

// The pending batch's number in the journal. No later write goes below it.
uint64_t commit_log_position(const commit_log *log);
// In all the batches before the pending one.
uint64_t commit_log_bytes(const commit_log *log);
// The catalog has recorded that no tablet needs a batch below `floor`.
void commit_log_trim(commit_log *log, uint64_t floor);
