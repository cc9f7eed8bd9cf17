#include "tabletserver/lsm/maintenance.h"

#include "common/base/log.h"
#include "tabletserver/lsm/rewrite.h"

#define FIRST_RETRY_US (50 * MILLISECOND_US)
// A flush is tried often, since writers are waiting for it.
#define LONGEST_FLUSH_RETRY_US SECOND_US
#define LONGEST_COMPACTION_RETRY_US (30 * SECOND_US)
// A view that no write has followed for this long led to none.
#define LONGEST_RESOLVE_US MINUTE_US

static status *closing(void) {
  return status_new(STATUS_CANCELLED, "the tablet is closing");
}

// ---- One rewrite, from choosing its inputs to showing its outputs

static int64_t rank_time_locked(const lsm_tree *tree, size_t first_newer, int64_t now_us) {
  if (tree->replaying) return NO_RANK_TIME;
  int64_t time_us = tree->resolving_since_us;
  if (time_us < now_us - LONGEST_RESOLVE_US || time_us > now_us) time_us = now_us;
  for (size_t i = first_newer; i < tree->current->memtables.count; i++) {
    int64_t delete_us = tree->current->memtables.items[i]->first_delete_us;
    time_us = MIN_OF(time_us, delete_us);
  }
  return time_us;
}

// Returns the former version.
static tree_version *install_locked(lsm_tree *tree, const rewrite_job *job,
                                    const file_list *outputs) {
  lsm_engine *engine = tree->engine;
  for (size_t i = 0; i < job->memtable_count; i++) {
    const tree_memtable *flushed = job->state->memtables.items[i];
    engine->budget.unflushed_bytes -= (int64_t)memtable_bytes(flushed->entries);
    tree->flushed_sequence = flushed->last_sequence;
    tree->last_flush_us = job->now_us;
  }
  for (size_t i = 0; i < job->files.count; i++) job->files.items[i]->replaced = true;
  uint64_t stored_bytes = 0;
  for (size_t i = 0; i < outputs->count; i++) stored_bytes += outputs->items[i]->ref.bytes;
  *(job->memtable_count ? &engine->flushed_bytes : &engine->compacted_bytes) += stored_bytes;
  ++*(job->memtable_count ? &engine->flushes : &engine->compactions);
  tree->generation++;
  return tree_edit_locked(tree, &(version_edit){.flushed_memtables = job->memtable_count,
                                                .added_files = *outputs,
                                                .removed_files = job->files});
}

// Called with the tree's lock, which it lets go of while it works. The inputs cannot go meanwhile,
// since the caller's task is running.
static status *rewrite_locked(lsm_tree *tree, size_t memtable_count, file_list files) {
  status *failure = NULL;
  // What was judged under rules that have since changed is done again.
  for (bool installed = false; !installed && !failure;) {
    if (tree->cancelled) return closing();
    tree_version *state = tree_hold_locked(tree), *former = NULL;
    int64_t now_us = lsm_engine_time_us(tree->engine);
    rewrite_job job = {.engine = tree->engine,
                       .state = state,
                       .rows = tree->range,
                       .memtable_count = memtable_count,
                       .files = files,
                       .now_us = now_us,
                       .rank_time_us = rank_time_locked(tree, memtable_count, now_us),
                       .cancelled = &tree->cancelled};
    uint64_t rule_changes = tree->rule_changes;
    mutex_unlock(&tree->lock);
    file_list outputs = {0};
    failure = rewrite_run(&job, &outputs);

    mutex_lock(&tree->lock);
    installed = !failure && !tree->cancelled && rule_changes == tree->rule_changes;
    if (installed) former = install_locked(tree, &job, &outputs);
    mutex_unlock(&tree->lock);
    file_list_release(&outputs);
    version_release(state);
    version_release(former);
    if (installed && tree->on_change) tree->on_change(tree->context);
    mutex_lock(&tree->lock);
  }
  return failure;
}

// ---- Tasks

static void end_task_locked(lsm_tree *tree, task_kind kind) {
  tree->tasks[kind].running = false;
  tree->needs_review = true;
  condition_broadcast(&tree->changed);
  scheduler_wake(tree->engine->background);
}

static status *flush_ready_locked(lsm_tree *tree) {
  return rewrite_locked(tree, tree_flushable_locked(tree), (file_list){0});
}

static status *flush_through_locked(lsm_tree *tree, uint64_t sequence, int64_t deadline_us) {
  task_state *task = &tree->tasks[TASK_FLUSH];
  while (tree->flushed_sequence < sequence) {
    if (tree->cancelled) return closing();
    if (task->running || tree_flushable_locked(tree) == 0) {
      if (!condition_wait_until(&tree->changed, &tree->lock, deadline_us)) return NULL;
      continue;
    }
    task->running = true;
    status *failure = flush_ready_locked(tree);
    end_task_locked(tree, TASK_FLUSH);
    if (failure) return failure;
  }
  return NULL;
}

compaction_plan tree_plan_locked(lsm_tree *tree, uint64_t room_bytes) {
  int64_t now_us = lsm_engine_time_us(tree->engine);
  return plan_compaction(tree->current, now_us, now_us - tree->last_flush_us, room_bytes);
}

static status *load_into_cache(lsm_tree *tree, tree_file *file) {
  arena pool = {0};
  merge_input input = tree_file_input(file, NO_BYTES, READ_AND_CACHE, &pool);
  cursor *at = input.at;
  cell_key start = ROW_START_KEY;
  status *failure = at->methods->seek(at, input.rows.start, &start);
  while (!failure && at->valid && !tree->cancelled &&
         block_cache_has_room_in_memory(tree->engine->budget.cache)) {
    failure = at->methods->next(at);
  }
  at->methods->close(at);
  arena_free(&pool);
  file->preloaded = !failure;
  return failure;
}

// Lets go of the lock while it asks the store.
static compaction_plan plan_within_room_locked(lsm_tree *tree) {
  mutex_unlock(&tree->lock);
  uint64_t room_bytes = store_free_bytes(tree->engine->options.storage);
  mutex_lock(&tree->lock);
  return tree_plan_locked(tree, room_bytes);
}

static status *compact_as_planned_locked(lsm_tree *tree) {
  compaction_plan plan = plan_within_room_locked(tree);
  if (plan.flush_first && tree->current->memtables.count > 0) {
    mutex_unlock(&tree->lock);
    uint64_t applied = tree_freeze(tree);
    mutex_lock(&tree->lock);
    // The compaction is right without the flush, which is the flush task's to retry and report.
    status_free(flush_through_locked(tree, applied, deadline_after(SECOND_US)));
    ARRAY_FREE(&plan.files);
    plan = plan_within_room_locked(tree);
  }
  status *failure = NULL;
  if (plan.only_load) {
    mutex_unlock(&tree->lock);
    failure = load_into_cache(tree, plan.files.items[0]);
    mutex_lock(&tree->lock);
  } else if (plan.urgency > 0) {
    failure = rewrite_locked(tree, 0, plan.files);
  } else if (plan.lacks_room) {
    failure = status_new(STATUS_RESOURCE_EXHAUSTED, "the store has no room for the merged files");
  }
  ARRAY_FREE(&plan.files);
  return failure;
}

void tree_run_task(lsm_tree *tree, task_kind kind) {
  mutex_lock(&tree->lock);
  task_state *task = &tree->tasks[kind];
  status *failure = kind == TASK_FLUSH ? flush_ready_locked(tree) : compact_as_planned_locked(tree);
  task->failures = failure ? task->failures + 1 : 0;
  if (failure) {
    int64_t wait_us = FIRST_RETRY_US << MIN_OF(task->failures - 1, 20);
    int64_t longest_us = kind == TASK_FLUSH ? LONGEST_FLUSH_RETRY_US : LONGEST_COMPACTION_RETRY_US;
    task->retry_at_us = deadline_after(MIN_OF(wait_us, longest_us));
  }
  bool is_news = !tree->cancelled && (task->failures & (task->failures - 1)) == 0;
  schema *table = schema_hold(tree->current->table);
  end_task_locked(tree, kind);
  mutex_unlock(&tree->lock);
  if (is_news) {
    log_failure(failure, "%s of a tablet of %s", kind == TASK_FLUSH ? "flush" : "compaction",
                table->name);
  } else {
    status_free(failure);
  }
  schema_release(table);
}

// ---- On the caller's thread

static void begin_call(lsm_tree *tree) {
  mutex_lock(&tree->lock);
  tree->blocking_calls++;
}

static status *end_call(lsm_tree *tree, status *failure) {
  tree->blocking_calls--;
  condition_broadcast(&tree->changed);
  mutex_unlock(&tree->lock);
  return failure;
}

status *lsm_tree_flush(lsm_tree *tree) {
  uint64_t applied = tree_freeze(tree);
  begin_call(tree);
  return end_call(tree,
                  tree->cancelled ? closing() : flush_through_locked(tree, applied, NO_DEADLINE));
}

status *lsm_tree_compact_some(lsm_tree *tree, uint64_t choice) {
  begin_call(tree);
  task_state *task = &tree->tasks[TASK_COMPACTION];
  task->callers_waiting++;
  while (task->running && !tree->cancelled) condition_wait(&tree->changed, &tree->lock);
  task->callers_waiting--;
  if (tree->cancelled) return end_call(tree, closing());

  file_list chosen = {0};
  for (size_t i = 0; i < tree->current->files.count; i++) {
    if (choice >> i % 64 & 1) ARRAY_PUSH(&chosen, tree->current->files.items[i]);
  }
  task->running = true;
  status *failure = chosen.count ? rewrite_locked(tree, 0, chosen) : NULL;
  end_task_locked(tree, TASK_COMPACTION);
  ARRAY_FREE(&chosen);
  return end_call(tree, failure);
}

status *lsm_tree_compact(lsm_tree *tree) {
  return lsm_tree_compact_some(tree, UINT64_MAX);
}

status *lsm_tree_verify(lsm_tree *tree) {
  begin_call(tree);
  file_list files = file_list_hold(&tree->current->files);
  mutex_unlock(&tree->lock);
  status *failure = tree->cancelled ? closing() : NULL;
  for (size_t i = 0; !failure && i < files.count; i++) {
    if (i > 0 && files.items[i - 1]->reader == files.items[i]->reader) continue;
    failure =
        sstable_verify(tree->engine->options.storage, files.items[i]->reader, &tree->cancelled);
  }
  file_list_release(&files);
  mutex_lock(&tree->lock);
  return end_call(tree, failure);
}
