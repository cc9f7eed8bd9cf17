// A tablet on the server that owns it, for one epoch.
//
//   LOADING <-> FAILED ----------------------.
//      |                                     v
//   SERVING <-> FLUSHING -> READ_ONLY -> RELEASING -> RELEASED        any state -> DISCARDED
//
// A failed final flush leads from READ_ONLY back to SERVING.
//
// Lock order: the tablet set's lock, `write_lock`, `lock`, then the log's and the engine's.
#pragma once

#include "common/base/worker_pool.h"
#include "common/lease/coordinator.h"
#include "tabletserver/log/commit_log.h"
#include "tabletserver/lsm/tree.h"
#include "tabletserver/tablet/activity.h"
#include "tabletserver/tablet/early_answers.h"
#include "tabletserver/tablet/retry_table.h"

// What the tablets of one incarnation share. It outlives their use.
typedef struct tablet_host {
  const char *name;
  store *storage;
  lsm_engine *engine;
  commit_log *log;
  lease *held;
  worker_pool *lifecycle; // Loads, releases and closes.
  event commit_needed;

  mutex lock; // Guards the count.
  condition all_closed;
  size_t open_tablets;
} tablet_host;

typedef enum tablet_state {
  TABLET_LOADING,
  TABLET_FAILED,
  TABLET_SERVING,
  TABLET_FLUSHING,  // Still serving, while it gets ready to be released.
  TABLET_READ_ONLY, // In its last flush.
  TABLET_RELEASING, // The catalog may already say that it is gone.
  TABLET_RELEASED,
  TABLET_DISCARDED,
} tablet_state;

typedef struct tablet_report {
  uint64_t stored_bytes, memtable_bytes;
  double reads_per_second, writes_per_second;
  activity_summary load;
  buffer size_split_key;
  uint64_t split_key_generation;
  uint64_t version, sent_version;
} tablet_report;

typedef struct tablet {
  // Fixed.
  tablet_host *host;
  uint64_t id, epoch, table_id;
  row_range range;
  manifest assigned;
  arena pool;

  reference_count users;      // Keep the tree open. The tablet set is one.
  reference_count references; // Keep only this struct. All users together are one.
  _Atomic tablet_state state; // Changed under `lock`.
  activity requests;

  early_answers unsynced;
  atomic_uint_fast64_t published_sequence;
  atomic_bool writer_is_reading; // `write_lock` is held across I/O: pollers should keep away.

  mutex write_lock; // Guards this group, which is the loader's alone while it loads.
  uint64_t last_sequence;
  uint64_t recovered_sequence; // The last that came from an earlier owner's log.
  int64_t last_timestamp_us;
  retry_table retries;

  mutex lock; // Guards the rest.
  condition committed;
  schema *table;  // Changed under both locks.
  lsm_tree *tree; // Users that have seen it serve need no lock.
  status *problem;
  bool release_wanted;
  bool has_committed;
  uint64_t committed_generation;
  tablet_report report;
} tablet;

typedef struct tablet_assignment {
  uint64_t id, epoch;
  schema *table;
  row_range range;
  manifest contents;
} tablet_assignment;

// Copies the assignment. The caller is the first user.
tablet *tablet_new(tablet_host *host, const tablet_assignment *assignment);
// Stops its service at once. It closes when the last user has left.
void tablet_discard(tablet *self);

// Only by a user.
tablet *tablet_enter(tablet *self);
void tablet_leave(tablet *self);
void tablet_hold(tablet *self);
void tablet_drop(tablet *self);

// False, with nothing changed, unless the state is `from`.
bool tablet_transition(tablet *self, tablet_state from, tablet_state to);
void tablet_set_schema(tablet *self, schema *table);
// Whether users may call into its tree.
bool tablet_is_loaded(const tablet *self);

// NOT_SERVING, or the reason why it failed to load. A read checks again once it has its view.
MUST_USE status *tablet_check_readable(tablet *self);
MUST_USE status *tablet_check_writable(tablet *self);

void tablet_publish(tablet *self, uint64_t sequence);
// Blocks until the catalog names the files that the tree has now.
MUST_USE status *tablet_await_commit(tablet *self, int64_t deadline_us);
