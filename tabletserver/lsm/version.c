#include "tabletserver/lsm/version.h"

#include "tabletserver/lsm/sstable_cursor.h"

void waste_meter_add(waste_meter *meter, uint64_t lost_ns, lsm_engine *engine) {
  uint64_t before = atomic_fetch_add_explicit(meter, lost_ns, memory_order_relaxed);
  uint64_t after = before + lost_ns;
  bool passed_power_of_two = (before ^ after) > before;
  if (passed_power_of_two && after >= LEAST_REWRITE_NS) scheduler_review_all(engine->background);
}

tree_memtable *tree_memtable_new(lsm_engine *engine) {
  tree_memtable *memory = NEW(tree_memtable);
  memory->engine = engine;
  memory->entries = memtable_new(&engine->chunks);
  memory->created_us = lsm_engine_time_us(engine);
  memory->log_pin = NO_LOG_POSITION;
  memory->first_delete_us = INT64_MAX;
  return memory;
}

static void tree_memtable_release(tree_memtable *memory) {
  if (!reference_drop(&memory->references)) return;
  budget_charge(&memory->engine->budget, -(int64_t)memtable_bytes(memory->entries));
  memtable_free(memory->entries);
  free(memory);
}

// ---- Files

// Falls back on `estimate` if the index cannot be read: the reads that need it will say so.
static uint64_t bytes_within(sstable *reader, row_range rows, uint64_t estimate) {
  uint64_t start = 0, end;
  status *failure = sstable_offset_of(reader, rows.end, &end);
  if (!failure && rows.start.size) failure = sstable_offset_of(reader, rows.start, &start);
  uint64_t size = failure ? estimate : end > start ? end - start : 0;
  status_free(failure);
  return size;
}

static row_range cut_of(const sstable_summary *summary, row_range rows) {
  if (bytes_compare(rows.start, summary->first_row) <= 0) rows.start = NO_BYTES;
  if (row_is_before_end(summary->last_row, rows.end)) rows.end = NO_BYTES;
  return rows;
}

status *tree_file_open(lsm_engine *engine, held_file *held, const file_ref *ref,
                       row_range tree_range, tree_file **out) {
  status *failure = file_table_open(&engine->files, held);
  if (failure) {
    file_table_release(&engine->files, held, true);
    return failure;
  }
  tree_file *file = *out = NEW(tree_file);
  const sstable_summary *summary = &held->reader->summary;
  file->references = 1;
  file->engine = engine;
  file->held = held;
  file->reader = held->reader;
  row_range rows = row_range_copy(&file->pool, row_range_intersect(ref->range, tree_range));
  file->cut = cut_of(summary, rows);
  file->ref = (file_ref){held->name, rows, bytes_within(file->reader, file->cut, ref->bytes),
                         ref->sequence};
  file->bytes_in_tree = bytes_within(file->reader, cut_of(summary, tree_range), ref->bytes);
  file->min_sequence = ref->sequence ? ref->sequence : summary->min_sequence;
  file->max_sequence = ref->sequence ? ref->sequence : summary->max_sequence;
  return NULL;
}

static void tree_file_release(tree_file *file) {
  if (!reference_drop(&file->references)) return;
  file_table_release(&file->engine->files, file->held, file->replaced);
  arena_free(&file->pool);
  free(file);
}

bool tree_file_may_hold_rows(const tree_file *file, row_range rows) {
  const sstable_summary *summary = &file->reader->summary;
  if (file->cut.start.size || file->cut.end.size) rows = row_range_intersect(rows, file->cut);
  return !row_range_is_empty(rows) && key_bytes_compare(rows.start, summary->last_row) <= 0 &&
         row_is_before_end(summary->first_row, rows.end);
}

bool tree_file_may_hold_row(const tree_file *file, bytes row) {
  const sstable_summary *summary = &file->reader->summary;
  bytes first = file->cut.start.size ? file->cut.start : summary->first_row;
  return key_bytes_compare(row, first) >= 0 &&
         (file->cut.end.size ? key_bytes_compare(row, file->cut.end) < 0
                             : key_bytes_compare(row, summary->last_row) <= 0);
}

merge_input tree_file_input(const tree_file *file, bytes end, read_mode mode, arena *pool) {
  if (file->cut.end.size && row_is_before_end(file->cut.end, end)) end = file->cut.end;
  return (merge_input){.at = sstable_cursor(file->reader, file->ref.sequence, end, mode, pool),
                       .rows = file->cut};
}

bool file_list_has(const file_list *files, const tree_file *file) {
  for (size_t i = 0; i < files->count; i++) {
    if (files->items[i] == file) return true;
  }
  return false;
}

file_list file_list_hold(const file_list *files) {
  file_list held = {0};
  for (size_t i = 0; i < files->count; i++) {
    reference_add(&files->items[i]->references);
    ARRAY_PUSH(&held, files->items[i]);
  }
  return held;
}

void file_list_release(file_list *files) {
  for (size_t i = 0; i < files->count; i++) tree_file_release(files->items[i]);
  ARRAY_FREE(files);
}

// ---- Versions

static int compare_files(const void *left, const void *right) {
  const tree_file *a = *(tree_file *const *)left, *b = *(tree_file *const *)right;
  uint32_t a_group = a->reader->summary.group_id, b_group = b->reader->summary.group_id;
  if (a_group != b_group) return a_group < b_group ? -1 : 1;
  if (a->max_sequence != b->max_sequence) return a->max_sequence > b->max_sequence ? -1 : 1;
  if (a->reader != b->reader) return strcmp(a->ref.name, b->ref.name);
  return bytes_compare(a->ref.range.start, b->ref.range.start);
}

static void add_memtable(tree_version *state, tree_memtable *memory) {
  reference_add(&memory->references);
  ARRAY_PUSH(&state->memtables, memory);
}

static void add_files(tree_version *state, const file_list *files, const file_list *removed) {
  for (size_t i = 0; i < files->count; i++) {
    if (file_list_has(removed, files->items[i])) continue;
    reference_add(&files->items[i]->references);
    ARRAY_PUSH(&state->files, files->items[i]);
  }
}

tree_version *version_new(const tree_version *base, const version_edit *edit) {
  static const tree_version empty;
  if (!base) base = &empty;
  tree_version *state = NEW(tree_version);
  state->references = 1;
  state->table = schema_hold(edit->table ? edit->table : base->table);
  for (size_t i = edit->flushed_memtables; i < base->memtables.count; i++) {
    add_memtable(state, base->memtables.items[i]);
  }
  if (edit->added_memtable) add_memtable(state, edit->added_memtable);
  add_files(state, &base->files, &edit->removed_files);
  add_files(state, &edit->added_files, &edit->removed_files);
  if (state->files.count > 1) {
    qsort(state->files.items, state->files.count, sizeof(tree_file *), compare_files);
  }
  return state;
}

void version_release(tree_version *state) {
  if (!state || !reference_drop(&state->references)) return;
  for (size_t i = 0; i < state->memtables.count; i++) {
    tree_memtable_release(state->memtables.items[i]);
  }
  ARRAY_FREE(&state->memtables);
  file_list_release(&state->files);
  schema_release(state->table);
  free(state);
}
