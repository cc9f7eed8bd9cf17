// The inside of a tree and of its views, for this folder only.
#pragma once

#include "tabletserver/lsm/scan.h"
#include "tabletserver/lsm/version.h"

// The two kinds of work that change a tree's files. One of each may run at a time.
typedef enum task_kind { TASK_FLUSH, TASK_COMPACTION, TASK_KINDS } task_kind;

typedef struct task_state {
  bool running;
  size_t callers_waiting; // They go before the scheduler.
  unsigned failures;      // In a row, in the background.
  int64_t retry_at_us;    // On the steady clock.
} task_state;

struct lsm_tree {
  lsm_engine *engine;
  row_range range;
  void (*on_change)(void *context);
  void *context;
  arena pool;

  atomic_bool cancelled, replaying;
  _Atomic uint64_t applied, published;
  _Atomic uint64_t awaited; // Publishing this sequence lets a frozen memtable be flushed.
  // The time of the view that a write yet to be applied may have been resolved on, or INT64_MAX.
  _Atomic int64_t resolving_since_us;

  mutex write_lock; // Held to add to `active`, and to change it.
  tree_memtable *active;

  mutex lock; // Guards what follows, down to the scheduler's part.
  condition changed;
  tree_version *current;
  uint64_t generation, flushed_sequence;
  uint64_t rule_changes;
  int64_t last_flush_us;
  task_state tasks[TASK_KINDS];
  size_t blocking_calls;
  bool needs_review;

  // Guarded by the scheduler's lock.
  TAILQ_ENTRY(lsm_tree) link;
  int64_t review_at_us;
  size_t urgency, backlog;
};

struct lsm_view {
  lsm_engine *engine;
  tree_version *state;
  uint64_t horizon;
  int64_t time_us;
};

// Counted. The caller has the tree's lock, or not.
tree_version *tree_hold_locked(lsm_tree *tree);
tree_version *tree_hold(lsm_tree *tree);
// Under the tree's lock. Returns the former version, to be released outside it.
MUST_USE tree_version *tree_edit_locked(lsm_tree *tree, const version_edit *edit);
// Sends further writes to a new memtable. Returns the last sequence applied.
uint64_t tree_freeze(lsm_tree *tree);
// Under the tree's lock: how many of the oldest memtables are frozen and published.
size_t tree_flushable_locked(const lsm_tree *tree);
