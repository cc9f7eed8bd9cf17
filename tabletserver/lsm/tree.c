// A tree's life, its writes and its state. What blocks is in maintenance.c.
#include "tabletserver/lsm/tree_state.h"

static status *open_files(lsm_engine *engine, const lsm_tree_options *options, file_list *files) {
  for (size_t i = 0; i < options->contents->file_count; i++) {
    const file_ref *ref = &options->contents->files[i];
    if (row_range_is_empty(row_range_intersect(ref->range, options->range))) continue;
    tree_file *file;
    TRY(tree_file_open(engine, file_table_hold(&engine->files, ref->name), ref, options->range,
                       &file));
    ARRAY_PUSH(files, file);
  }
  return NULL;
}

status *lsm_tree_open(lsm_engine *engine, const lsm_tree_options *options, lsm_tree **out) {
  version_edit edit = {.table = options->table};
  status *failure = open_files(engine, options, &edit.added_files);
  tree_version *state = failure ? NULL : version_new(NULL, &edit);
  file_list_release(&edit.added_files);
  if (failure) return failure;

  lsm_tree *tree = *out = NEW(lsm_tree);
  tree->engine = engine;
  tree->range = row_range_copy(&tree->pool, options->range);
  tree->on_change = options->on_change;
  tree->context = options->context;
  tree->replaying = options->replaying;
  tree->applied = tree->published = tree->flushed_sequence = options->contents->last_sequence;
  tree->awaited = UINT64_MAX;
  tree->resolving_since_us = INT64_MAX;
  tree->current = state;
  tree->last_flush_us = lsm_engine_time_us(engine);
  scheduler_add_tree(engine->background, tree);
  return NULL;
}

void lsm_tree_end_replay(lsm_tree *tree) {
  tree->replaying = false;
}

void lsm_tree_cancel(lsm_tree *tree) {
  mutex_lock(&tree->lock);
  tree->cancelled = true;
  condition_broadcast(&tree->changed);
  mutex_unlock(&tree->lock);
}

static uint64_t memtable_bytes_of(const tree_version *state) {
  uint64_t total = 0;
  for (size_t i = 0; i < state->memtables.count; i++) {
    total += memtable_bytes(state->memtables.items[i]->entries);
  }
  return total;
}

void lsm_tree_close(lsm_tree *tree) {
  if (!tree) return;
  lsm_tree_cancel(tree);
  scheduler_remove_tree(tree->engine->background, tree);
  mutex_lock(&tree->lock);
  while (tree->tasks[TASK_FLUSH].running || tree->tasks[TASK_COMPACTION].running ||
         tree->blocking_calls > 0) {
    condition_wait(&tree->changed, &tree->lock);
  }
  mutex_unlock(&tree->lock);
  tree->engine->budget.unflushed_bytes -= (int64_t)memtable_bytes_of(tree->current);
  version_release(tree->current);
  arena_free(&tree->pool);
  free(tree);
}

tree_version *tree_hold_locked(lsm_tree *tree) {
  reference_add(&tree->current->references);
  return tree->current;
}

tree_version *tree_hold(lsm_tree *tree) {
  mutex_lock(&tree->lock);
  tree_version *state = tree_hold_locked(tree);
  mutex_unlock(&tree->lock);
  return state;
}

tree_version *tree_edit_locked(lsm_tree *tree, const version_edit *edit) {
  tree_version *former = tree->current;
  tree->current = version_new(former, edit);
  tree->needs_review = true;
  return former;
}

static bool rules_differ(const schema *before, const schema *after) {
  for (size_t i = 0; i < after->family_count; i++) {
    const family *now = &after->families[i], *earlier = schema_family(before, now->id);
    if (earlier && gc_rule_hash(&earlier->gc, 0) != gc_rule_hash(&now->gc, 0)) return true;
  }
  return false;
}

// A delete that was resolved under the old rules does not say what the new ones push out.
static void distrust_deletes(lsm_tree *tree) {
  tree->rule_changes++;
  if (tree->resolving_since_us != INT64_MAX) tree->resolving_since_us = NO_RANK_TIME;
  for (size_t i = 0; i < tree->current->memtables.count; i++) {
    tree_memtable *memory = tree->current->memtables.items[i];
    if (memory->first_delete_us != INT64_MAX) memory->first_delete_us = NO_RANK_TIME;
  }
}

void lsm_tree_set_schema(lsm_tree *tree, schema *table) {
  mutex_lock(&tree->write_lock);
  mutex_lock(&tree->lock);
  if (rules_differ(tree->current->table, table)) distrust_deletes(tree);
  tree_version *former = tree_edit_locked(tree, &(version_edit){.table = table});
  mutex_unlock(&tree->lock);
  mutex_unlock(&tree->write_lock);
  version_release(former);
  scheduler_wake(tree->engine->background);
}

// ---- Writing

static void start_memtable(lsm_tree *tree) {
  tree_memtable *memory = tree_memtable_new(tree->engine);
  mutex_lock(&tree->lock);
  tree->active = memory;
  tree_version *former = tree_edit_locked(tree, &(version_edit){.added_memtable = memory});
  mutex_unlock(&tree->lock);
  version_release(former);
}

// Under the write lock.
static void freeze_active(lsm_tree *tree) {
  mutex_lock(&tree->lock);
  tree->active->last_sequence = tree->applied;
  if (tree->awaited > tree->applied) tree->awaited = tree->applied;
  tree->active = NULL;
  mutex_unlock(&tree->lock);
}

uint64_t tree_freeze(lsm_tree *tree) {
  mutex_lock(&tree->write_lock);
  if (tree->active) freeze_active(tree);
  uint64_t applied = tree->applied;
  mutex_unlock(&tree->write_lock);
  return applied;
}

static void note_deletes(lsm_tree *tree, const lsm_write *write) {
  for (size_t i = 0; tree->active->first_delete_us == INT64_MAX && i < write->count; i++) {
    if (write->entries[i].kind != ENTRY_DELETE_COLUMN) continue;
    int64_t now_us = lsm_engine_time_us(tree->engine), since_us = tree->resolving_since_us;
    tree->active->first_delete_us = tree->replaying ? NO_RANK_TIME : MIN_OF(now_us, since_us);
  }
  // Only now: a compaction reads this first, and then the memtables.
  if (tree->resolving_since_us != INT64_MAX) tree->resolving_since_us = INT64_MAX;
}

// Under the write lock. Returns whether the scheduler has something to do.
static bool account_for_growth(lsm_tree *tree, size_t grown) {
  memory_budget *budget = &tree->engine->budget;
  budget_charge(budget, (int64_t)grown);
  size_t unflushed = (size_t)atomic_fetch_add(&budget->unflushed_bytes, (int64_t)grown) + grown;
  if (tree->engine->options.manual) return false;
  if (memtable_bytes(tree->active->entries) >= budget_memtable_limit(budget)) {
    freeze_active(tree);
    return true;
  }
  // Below the threshold it still has the evicted blocks' memory to hand back to the kernel.
  size_t step = budget->total_bytes / (unflushed >= budget_flush_threshold(budget) ? 256 : 64) + 1;
  return unflushed / step != (unflushed - grown) / step;
}

void lsm_tree_apply(lsm_tree *tree, const lsm_write *write, uint64_t log_position) {
  if (write->count == 0) return;
  mutex_lock(&tree->write_lock);
  INVARIANT(write->first_sequence > tree->applied);
  if (!tree->active) start_memtable(tree);
  if (log_position < tree->active->log_pin) tree->active->log_pin = log_position;
  note_deletes(tree, write);
  size_t grown = memtable_add(tree->active->entries, write);
  atomic_store_explicit(&tree->applied, write->first_sequence + write->count - 1,
                        memory_order_release);
  bool needs_flush = grown > 0 && account_for_growth(tree, grown);
  mutex_unlock(&tree->write_lock);
  if (needs_flush) scheduler_wake(tree->engine->background);
}

size_t tree_flushable_locked(const lsm_tree *tree) {
  size_t count = 0;
  for (; count < tree->current->memtables.count; count++) {
    uint64_t last = tree->current->memtables.items[count]->last_sequence;
    if (last == 0 || last > tree->published) break;
  }
  return count;
}

void lsm_tree_publish(lsm_tree *tree, uint64_t sequence) {
  if (sequence > tree->published) tree->published = sequence;
  if (sequence < tree->awaited) return;
  mutex_lock(&tree->lock);
  size_t ready = tree_flushable_locked(tree);
  const tree_version *state = tree->current;
  uint64_t next = ready < state->memtables.count ? state->memtables.items[ready]->last_sequence : 0;
  tree->awaited = next ? next : UINT64_MAX;
  condition_broadcast(&tree->changed);
  scheduler_wake(tree->engine->background);
  mutex_unlock(&tree->lock);
}

void lsm_tree_request_flush(lsm_tree *tree) {
  tree_freeze(tree);
  scheduler_wake(tree->engine->background);
}

// ---- State

static lsm_progress progress_locked(const lsm_tree *tree) {
  const tree_version *state = tree->current;
  lsm_progress progress = {tree->generation, tree->flushed_sequence, NO_LOG_POSITION,
                           .memtable_bytes = memtable_bytes_of(state)};
  for (size_t i = 0; i < state->memtables.count; i++) {
    uint64_t pin = state->memtables.items[i]->log_pin;
    progress.log_pin = MIN_OF(progress.log_pin, pin);
  }
  for (size_t i = 0; i < state->files.count; i++) {
    progress.stored_bytes += state->files.items[i]->ref.bytes;
  }
  return progress;
}

lsm_progress lsm_tree_progress(lsm_tree *tree) {
  mutex_lock(&tree->lock);
  lsm_progress progress = progress_locked(tree);
  mutex_unlock(&tree->lock);
  return progress;
}

// Holds files but no memtable: it may wait a long time for a master.
typedef struct held_checkpoint {
  lsm_checkpoint contents;
  file_list files;
  file_ref refs[];
} held_checkpoint;

const lsm_checkpoint *lsm_tree_checkpoint(lsm_tree *tree) {
  mutex_lock(&tree->lock);
  const file_list *files = &tree->current->files;
  held_checkpoint *held = allocate_zeroed(1, sizeof *held + files->count * sizeof(file_ref));
  held->contents = (lsm_checkpoint){progress_locked(tree), held->refs, files->count};
  held->files = file_list_hold(files);
  for (size_t i = 0; i < files->count; i++) held->refs[i] = files->items[i]->ref;
  mutex_unlock(&tree->lock);
  return &held->contents;
}

void lsm_checkpoint_release(const lsm_checkpoint *checkpoint) {
  if (!checkpoint) return;
  held_checkpoint *held = (held_checkpoint *)checkpoint;
  file_list_release(&held->files);
  free(held);
}

// ---- Views

lsm_view *lsm_view_open(lsm_tree *tree, lsm_horizon horizon, arena *pool) {
  lsm_view *view = arena_allocate(pool, sizeof *view);
  view->engine = tree->engine;
  mutex_lock(&tree->lock);
  view->state = tree_hold_locked(tree);
  view->horizon = horizon == VIEW_APPLIED ? tree->applied : tree->published;
  if (horizon == VIEW_APPLIED) {
    tree->resolving_since_us = view->time_us = lsm_engine_time_us(tree->engine);
  }
  mutex_unlock(&tree->lock);
  // After the files were chosen, so that it is no earlier than the time they were compacted at.
  if (horizon != VIEW_APPLIED) view->time_us = lsm_engine_time_us(tree->engine);
  return view;
}

void lsm_view_close(lsm_view *view) {
  if (view) version_release(view->state);
}

const schema *lsm_view_schema(const lsm_view *view) {
  return view->state->table;
}

int64_t lsm_view_time_us(const lsm_view *view) {
  return view->time_us;
}
