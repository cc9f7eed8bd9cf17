// Flushes and compactions of one tree, as the scheduler runs them.
#pragma once

#include "tabletserver/lsm/planner.h"
#include "tabletserver/lsm/tree_state.h"

// Under the tree's lock. The plan borrows from the current version.
compaction_plan tree_plan_locked(lsm_tree *tree, uint64_t room_bytes);

// Does the task, which the caller has marked as running, and unmarks it; the tree may then be
// closed at any moment. A failure is logged, and puts off the next attempt.
void tree_run_task(lsm_tree *tree, task_kind kind);
