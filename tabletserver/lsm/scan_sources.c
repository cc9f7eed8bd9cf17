#include "tabletserver/lsm/scan_sources.h"

#include "tabletserver/lsm/bloom.h"
#include "tabletserver/lsm/sstable_cursor.h"

// Readers share the meters, so only one read in this many reports its extra seeks, for all.
enum { SEEK_SAMPLING = 16, NOTABLE_DEAD_RECORDS = 8 };

static uint64_t least_max_versions(const gc_rule *rule) {
  uint64_t least = rule->kind == GC_MAX_VERSIONS ? rule->max_versions : UINT64_MAX;
  for (size_t i = 0; i < rule->child_count; i++) {
    uint64_t child = least_max_versions(&rule->children[i]);
    least = MIN_OF(least, child);
  }
  return least;
}

bool ranks_matter(const lsm_view *view, const family *held) {
  uint64_t limit = least_max_versions(&held->gc), cells = 0;
  const tree_version *state = view->state;
  for (size_t i = 0; limit != UINT64_MAX && i < state->memtables.count; i++) {
    cells += memtable_entry_count(state->memtables.items[i]->entries);
  }
  for (size_t i = 0; limit != UINT64_MAX && cells <= limit && i < state->files.count; i++) {
    const family_summary *stored =
        sstable_summary_family(&state->files.items[i]->reader->summary, held->id);
    cells += stored ? stored->cells : 0;
  }
  return cells > limit;
}

// Cells outside the times can still matter: newer ones push wanted ones out.
static bool bears_on_times(const lsm_view *view, const family_summary *stored, time_range times) {
  if (stored->column_deletes || stored->family_deletes) return true;
  if (stored->max_timestamp_us < times.start_us) return false;
  if (stored->min_timestamp_us <= time_range_last_us(times)) return true;
  const family *held = schema_family(view->state->table, stored->id);
  return held && ranks_matter(view, held);
}

static read_mode mode_of(const lsm_selection *selection) {
  return selection->must_not_block ? READ_WITHOUT_WAITING : READ_AND_CACHE;
}

static status *check_file(const lsm_view *view, const lsm_selection *selection, bool one_row,
                          const tree_file *file, bool *needed) {
  *needed = false;
  bytes row = selection->rows.start;
  if (!(one_row ? tree_file_may_hold_row(file, row)
                : tree_file_may_hold_rows(file, selection->rows))) {
    return NULL;
  }
  const sstable_summary *summary = &file->reader->summary;
  for (size_t i = 0; !*needed && i < selection->column_count; i++) {
    const column_span *span = &selection->columns[i];
    const family_summary *stored = sstable_summary_family(summary, span->family_id);
    *needed = stored && bears_on_times(view, stored, selection->times);
    if (*needed && one_row && summary->bloom == BLOOM_ROW_COLUMN && !stored->family_deletes &&
        span_is_one_column(span)) {
      TRY(sstable_may_hold_column(file->reader, row, bloom_row_hash(row), span->family_id,
                                  span->start, mode_of(selection), needed));
    }
  }
  return NULL;
}

// False unless all that the file has for the read is cells of one column.
static bool find_only_column(const lsm_selection *selection, const sstable_summary *summary,
                             cell_key *newest) {
  bool found = false;
  for (size_t i = 0; i < selection->column_count; i++) {
    const column_span *span = &selection->columns[i];
    const family_summary *stored = sstable_summary_family(summary, span->family_id);
    if (!stored) continue;
    if (found || stored->column_deletes || stored->family_deletes) return false;
    if (!stored->has_one_column && !span_is_one_column(span)) return false;
    bytes qualifier = stored->has_one_column ? stored->qualifier : span->start;
    *newest = (cell_key){stored->id, ENTRY_CELL, qualifier, stored->max_timestamp_us};
    found = true;
  }
  return found;
}

status *scan_sources_open(scan_sources *sources, const lsm_view *view,
                          const lsm_selection *selection, arena *pool) {
  const tree_version *state = view->state;
  bool one_row = selection->rows.start.size && row_range_is_single(selection->rows);
  size_t count = state->memtables.count, file_count = 0;
  sources->files = arena_allocate(pool, state->files.count * sizeof(tree_file *));
  for (size_t i = 0; i < state->files.count; i++) {
    bool needed;
    TRY(check_file(view, selection, one_row, state->files.items[i], &needed));
    if (needed) sources->files[file_count++] = state->files.items[i];
  }

  merge_input *inputs = arena_allocate(pool, (count + file_count) * sizeof *inputs);
  for (size_t i = 0; i < count; i++) {
    inputs[i] = (merge_input){
        .at = memtable_cursor(state->memtables.items[i]->entries, view->horizon, pool)};
  }
  for (size_t i = 0; i < file_count; i++) {
    inputs[count + i] =
        tree_file_input(sources->files[i], selection->rows.end, mode_of(selection), pool);
    cell_key newest;
    if (one_row && !selection->reversed_columns && count + file_count > 1 &&
        find_only_column(selection, &sources->files[i]->reader->summary, &newest)) {
      merge_input_postpone(&inputs[count + i], newest);
    }
  }
  merger_start(&sources->merge, inputs, count + file_count, selection->rows,
               selection->reversed_rows, pool);
  return NULL;
}

static uint64_t seek_cost_ns(const merger *merge, const merge_input *input) {
  if (input->is_postponed) return 0;
  return merge->one_row && !input->had_row ? FILTER_CHECK_NS : EXTRA_SEEK_NS;
}

void scan_sources_close(scan_sources *sources, const lsm_view *view) {
  merger *merge = &sources->merge;
  size_t memtable_count = view->state->memtables.count;
  uint64_t newer_ns = 0; // Spent in the group's newer files.
  uint64_t seek_weight = view->time_us % SEEK_SAMPLING == 0 ? SEEK_SAMPLING : 0;
  for (size_t i = 0; i < merge->input_count; i++) {
    uint64_t dead = merge->inputs[i].dead_records;
    uint64_t lost_ns = dead >= NOTABLE_DEAD_RECORDS ? dead * DEAD_RECORD_NS : 0;
    if (i < memtable_count) {
      if (lost_ns) waste_meter_add(&view->state->memtables.items[i]->waste, lost_ns, view->engine);
      continue;
    }
    tree_file **file = &sources->files[i - memtable_count];
    bool same_group = i > memtable_count &&
                      file[-1]->reader->summary.group_id == file[0]->reader->summary.group_id;
    if (!same_group) newer_ns = 0;
    uint64_t own_ns = seek_cost_ns(merge, &merge->inputs[i]);
    if (own_ns) lost_ns += newer_ns * seek_weight;
    newer_ns += own_ns;
    if (lost_ns) waste_meter_add(&(*file)->waste, lost_ns, view->engine);
  }
  merger_close(merge);
}
