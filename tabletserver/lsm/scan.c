// Turns the merged records of a row into its live cells: finds each wanted column, gathers the
// deletes that lead it, and ranks the versions that they leave.
#include "tabletserver/lsm/delete_set.h"
#include "tabletserver/lsm/scan_sources.h"

// Passing this many dead records takes about as long as a poller thread may be kept.
enum { MAX_INLINE_DEAD_RECORDS = 4096 };
#define NO_TIMESTAMP INT64_MIN

typedef enum column_state {
  BETWEEN_COLUMNS,
  AT_VERSION,    // The merger stands at a record that has not been looked at.
  PAST_VERSION,  // It stands at the cell that was returned last.
  COLUMN_IS_DONE // It may still stand in the column.
} column_state;

struct lsm_scan {
  const lsm_view *view;
  lsm_selection selection;
  arena *pool;
  scan_sources sources;
  bool opened;
  status *failure;
  uint64_t dead_records;

  // The family. Its spans are those from `family_begin` up to `family_end`.
  const family *family;
  size_t family_begin, family_end, spans_done;
  bool in_family, in_span;
  uint64_t family_delete_sequence;

  // The column.
  column_state state;
  key_copy qualifier;
  delete_set deletes;
  uint64_t rank, returned;
  int64_t last_timestamp_us, newest_wanted_us;
  lsm_cell found;
};

lsm_scan *lsm_scan_open(lsm_view *view, const lsm_selection *selection, arena *pool) {
  lsm_scan *scan = arena_allocate(pool, sizeof *scan);
  *scan = (lsm_scan){
      .view = view, .selection = *selection, .pool = pool, .family_end = selection->column_count};
  return scan;
}

void lsm_scan_close(lsm_scan *scan) {
  if (!scan) return;
  scan_sources_close(&scan->sources, scan->view);
  delete_set_free(&scan->deletes);
  status_free(scan->failure);
}

static status *count_dead(lsm_scan *scan) {
  scan->sources.merge.top->dead_records++;
  bool too_many = ++scan->dead_records > MAX_INLINE_DEAD_RECORDS && scan->selection.must_not_block;
  return too_many ? status_would_block() : NULL;
}

static status *pass_dead(lsm_scan *scan) {
  TRY(count_dead(scan));
  return merger_step(&scan->sources.merge);
}

static inline status *advance_to(lsm_scan *scan, cell_key key) {
  return merger_advance(&scan->sources.merge, &key);
}

static inline const record *record_in_family(const lsm_scan *scan) {
  const record *top = merger_record(&scan->sources.merge);
  return top && top->key.family_id == scan->family->id ? top : NULL;
}

static inline const record *record_in_column(const lsm_scan *scan) {
  const record *top = record_in_family(scan);
  return top && key_bytes_equal(top->key.qualifier, scan->qualifier.key) ? top : NULL;
}

// ---- Versions

static status *advance_to_time(lsm_scan *scan, int64_t timestamp_us) {
  return advance_to(scan,
                    (cell_key){scan->family->id, ENTRY_CELL, scan->qualifier.key, timestamp_us});
}

static inline bool is_condemned(const lsm_scan *scan, uint64_t rank, int64_t timestamp_us) {
  const gc_rule *rule = &scan->family->gc;
  if (rule->kind == GC_KEEP_ALL) return false;
  return gc_rule_condemns(rule, rank, timestamp_us, scan->view->time_us);
}

static const lsm_cell *return_version(lsm_scan *scan, const record *top) {
  scan->found = (lsm_cell){scan->family, scan->qualifier.key, top->key.timestamp_us, top->value,
                           .new_column = scan->returned++ == 0};
  bool was_last =
      scan->returned == scan->selection.versions ||
      (scan->family->gc.kind == GC_MAX_VERSIONS && scan->rank >= scan->family->gc.max_versions);
  scan->state = was_last ? COLUMN_IS_DONE : PAST_VERSION;
  return &scan->found;
}

// Leaves `*found` alone if the column has no more.
static status *next_version(lsm_scan *scan, const lsm_cell **found) {
  if (scan->state == PAST_VERSION) TRY(merger_step(&scan->sources.merge));
  scan->state = COLUMN_IS_DONE;
  if (scan->newest_wanted_us < (scan->returned ? scan->last_timestamp_us : INT64_MAX) &&
      !ranks_matter(scan->view, scan->family)) {
    TRY(advance_to_time(scan, scan->newest_wanted_us));
  }
  for (const record *top; (top = record_in_column(scan));) {
    INVARIANT(scan->sources.merge.top);
    int64_t timestamp_us = top->key.timestamp_us;
    if (timestamp_us < scan->selection.times.start_us) return NULL;
    if (timestamp_us == scan->last_timestamp_us) {
      TRY(count_dead(scan));
      TRY(advance_to_time(scan, timestamp_us - 1));
      continue;
    }
    scan->last_timestamp_us = timestamp_us;
    if (delete_set_covers(&scan->deletes, top)) {
      TRY(pass_dead(scan));
    } else if (is_condemned(scan, scan->rank++, timestamp_us)) {
      return scan->returned ? NULL : count_dead(scan);
    } else if (timestamp_us > scan->newest_wanted_us) {
      // Alive, so no compaction would help; but it is work all the same.
      if (++scan->dead_records > MAX_INLINE_DEAD_RECORDS && scan->selection.must_not_block) {
        return status_would_block();
      }
      TRY(merger_step(&scan->sources.merge));
    } else {
      *found = return_version(scan, top);
      return NULL;
    }
  }
  scan->state = BETWEEN_COLUMNS;
  return NULL;
}

// The merger stands at the start of the column that `scan->qualifier` names.
static inline status *enter_column(lsm_scan *scan) {
  scan->state = AT_VERSION;
  scan->rank = scan->returned = 0;
  scan->last_timestamp_us = NO_TIMESTAMP;
  scan->newest_wanted_us = time_range_last_us(scan->selection.times);
  delete_set_reset(&scan->deletes, scan->family_delete_sequence);
  const record *top;
  while ((top = merger_record(&scan->sources.merge)) && top->key.kind == ENTRY_DELETE_COLUMN &&
         record_in_column(scan)) {
    delete_set_add(&scan->deletes, top);
    TRY(pass_dead(scan));
  }
  return NULL;
}

// ---- Columns. Each of these enters one, or finishes a span.

static inline status *enter_next_column(lsm_scan *scan) {
  const column_span *span = &scan->selection.columns[scan->family_begin + scan->spans_done];
  bool was_in_column = scan->state == COLUMN_IS_DONE;
  scan->state = BETWEEN_COLUMNS;
  const record *top = NULL;
  if (!scan->in_span) {
    if (span->start.size) TRY(advance_to(scan, column_start_key(span->family_id, span->start)));
    top = record_in_family(scan);
  } else if (!span_is_one_column(span)) {
    if (was_in_column) TRY(advance_to(scan, column_end_key(span->family_id, scan->qualifier.key)));
    top = record_in_family(scan);
  }
  scan->in_span = top && row_is_before_end(top->key.qualifier, span->end);
  if (!scan->in_span) {
    scan->spans_done++;
    return NULL;
  }
  key_copy_set(&scan->qualifier, top->key.qualifier, scan->pool);
  return enter_column(scan);
}

static status *enter_previous_column(lsm_scan *scan) {
  const column_span *span = &scan->selection.columns[scan->family_end - 1 - scan->spans_done];
  scan->state = BETWEEN_COLUMNS;
  cell_key bound = scan->in_span    ? column_start_key(span->family_id, scan->qualifier.key)
                   : span->end.size ? column_start_key(span->family_id, span->end)
                                    : family_start_key(span->family_id + 1);
  const cell_key *last;
  TRY(merger_look_before(&scan->sources.merge, &bound, &last));
  scan->in_span = last && last->family_id == span->family_id && last->kind != ENTRY_DELETE_FAMILY &&
                  key_bytes_compare(last->qualifier, span->start) >= 0;
  if (!scan->in_span) {
    scan->spans_done++;
    return NULL;
  }
  key_copy_set(&scan->qualifier, last->qualifier, scan->pool);
  TRY(merger_enter_column(&scan->sources.merge, span->family_id, scan->qualifier.key));
  return enter_column(scan);
}

// ---- Families

// Only the newest of a family's deletes matters, and it comes first.
static status *pass_family_deletes(lsm_scan *scan, const record *top) {
  scan->family_delete_sequence = 0;
  if (top->key.kind != ENTRY_DELETE_FAMILY) return NULL;
  scan->family_delete_sequence = top->sequence;
  TRY(count_dead(scan));
  return advance_to(scan, column_start_key(scan->family->id, NO_BYTES));
}

// Goes on to the next selected family, and enters it if the row has it.
static inline status *try_next_family(lsm_scan *scan) {
  const column_span *spans = scan->selection.columns;
  merger *merge = &scan->sources.merge;
  uint32_t id = spans[scan->family_end].family_id;
  scan->family_begin = scan->family_end;
  while (scan->family_end < scan->selection.column_count &&
         spans[scan->family_end].family_id == id) {
    scan->family_end++;
  }
  cell_key start = family_start_key(id);
  if (merge->members_scattered) {
    TRY(merger_seek(merge, &start));
  } else if (merge->top && merger_record(merge)->key.family_id < id) {
    TRY(merger_advance(merge, &start));
  }
  const record *top = merger_record(merge);
  if (!top) scan->family_end = scan->selection.column_count;
  if (!top || top->key.family_id != id) return NULL;

  if (!scan->family || scan->family->id != id) {
    scan->family = schema_family(scan->view->state->table, id);
    if (!scan->family) return NULL;
  }
  scan->in_family = true;
  scan->in_span = false;
  scan->spans_done = 0;
  return pass_family_deletes(scan, top);
}

static inline status *find_cell(lsm_scan *scan, const lsm_cell **found) {
  for (;;) {
    if (scan->state == AT_VERSION || scan->state == PAST_VERSION) {
      TRY(next_version(scan, found));
      if (*found) return NULL;
    }
    if (scan->in_family && scan->family_begin + scan->spans_done < scan->family_end) {
      TRY(scan->selection.reversed_columns ? enter_previous_column(scan) : enter_next_column(scan));
      continue;
    }
    scan->in_family = false;
    if (scan->family_end == scan->selection.column_count) return NULL;
    TRY(try_next_family(scan));
  }
}

// A scan that has failed stays failed, since its cursors are in no state to go on.
static status *keep_failure(lsm_scan *scan, status *failure) {
  if (failure && !scan->failure) scan->failure = status_copy(failure);
  return failure;
}

status *lsm_scan_next_cell(lsm_scan *scan, const lsm_cell **found) {
  *found = NULL;
  if (scan->failure) return status_copy(scan->failure);
  return keep_failure(scan, find_cell(scan, found));
}

void lsm_scan_skip_versions(lsm_scan *scan, int64_t end_us) {
  if (end_us <= scan->newest_wanted_us) scan->newest_wanted_us = MAX_OF(end_us, 0) - 1;
}

void lsm_scan_skip_column(lsm_scan *scan) {
  if (scan->state != BETWEEN_COLUMNS) scan->state = COLUMN_IS_DONE;
}

void lsm_scan_skip_family(lsm_scan *scan) {
  scan->state = BETWEEN_COLUMNS;
  scan->in_family = false;
}

static status *find_row(lsm_scan *scan, bytes *row) {
  if (!scan->opened) {
    if (scan->selection.column_count == 0 || row_range_is_empty(scan->selection.rows)) return NULL;
    scan->opened = true;
    TRY(scan_sources_open(&scan->sources, scan->view, &scan->selection, scan->pool));
  }
  lsm_scan_skip_family(scan);
  scan->family_end = 0;
  return merger_next_row(&scan->sources.merge, row);
}

status *lsm_scan_next_row(lsm_scan *scan, bytes *row) {
  *row = NO_BYTES;
  if (scan->failure) return status_copy(scan->failure);
  return keep_failure(scan, find_row(scan, row));
}
