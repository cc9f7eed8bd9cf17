// The thread that decides which trees to flush and compact, and the threads that do it. Flushes
// have threads of their own, so they never wait for a compaction. Thread-safe.
#pragma once

#include "tabletserver/lsm/tree.h"

typedef struct scheduler scheduler;

scheduler *scheduler_new(lsm_engine *engine);
void scheduler_free(scheduler *background);

void scheduler_add_tree(scheduler *background, lsm_tree *tree);
// No task of the tree starts after this.
void scheduler_remove_tree(scheduler *background, lsm_tree *tree);

size_t scheduler_running_tasks(const scheduler *background);

// Both may be called under any lock.
void scheduler_wake(scheduler *background);
// Also plans afresh for the trees that have not changed.
void scheduler_review_all(scheduler *background);
