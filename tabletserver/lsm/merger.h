// Merges cursors a row at a time. Rows are compared once each; within a row only the cursors that
// have it take part, and they compare only cell keys.
#pragma once

#include "common/model/row_range.h"
#include "tabletserver/lsm/cursor.h"
#include "tabletserver/lsm/key_copy.h"

// What an input found when it last looked back in the row, unless it has moved since.
typedef enum behind_state { NOT_BEHIND, BEHIND_RECORD, BEHIND_NOTHING } behind_state;

typedef struct merge_input {
  cursor *at;
  row_range rows; // Rows outside it are left out. Unbounded wherever the source has no more.
  // The input has a record left in the current row, or may have if it is postponed.
  bool in_row;
  bool had_row;      // In a read of one row.
  bool is_postponed; // `at` has not moved, and its current key is only a bound.
  behind_state behind;
  uint64_t dead_records; // Counted by the merger's user.
} merge_input;

typedef struct merger {
  merge_input *top; // Has the least record that is left of the row; NULL if none is.
  key_copy row;

  uint64_t row_hash; // If there is only one.
  merge_input *inputs;
  size_t input_count;
  // Those with later rows, the nearest last; and those that have the current row.
  merge_input **waiting, **members;
  size_t waiting_count, member_count;
  row_range rows;
  bool reversed, one_row, started;
  bool members_scattered; // They have looked back in this row, so may stand before it.
  arena *pool;
} merger;

// For a forward read of one row, of which the input can give only cells of the column of `newest`,
// none before that key. The input is not touched unless the read gets that far, so a read of the
// latest version is spared the files that have older ones.
void merge_input_postpone(merge_input *input, cell_key newest);

// Takes the cursors. If `rows` is a single row, it lies within every input's range.
void merger_start(merger *merge, merge_input *inputs, size_t count, row_range rows, bool reversed,
                  arena *pool);
void merger_close(merger *merge);

// Stands at the start of the next row. `*row` is empty at the end.
MUST_USE status *merger_next_row(merger *merge, bytes *row);

// ---- Within the row

static inline const record *merger_record(const merger *merge) {
  return merge->top ? &merge->top->at->current : NULL;
}

MUST_USE status *merger_choose_top(merger *merge);

static inline void merger_note_row(const merger *merge, merge_input *input) {
  const cursor *at = input->at;
  input->in_row = at->valid && (at->same_row || key_bytes_equal(at->current.row, merge->row.key));
}

// Passes the least record.
static inline MUST_USE status *merger_step(merger *merge) {
  merge_input *top = merge->top;
  TRY(top->at->methods->next(top->at));
  merger_note_row(merge, top);
  if (merge->member_count > 1) return merger_choose_top(merge);
  if (!top->in_row) merge->top = NULL;
  return NULL;
}

// Passes all that is before `key`, which must not borrow from a record.
MUST_USE status *merger_advance(merger *merge, const cell_key *key);
// The same, but goes back too.
MUST_USE status *merger_seek(merger *merge, const cell_key *key);

// ---- Through a row's columns backwards. Until the next merger_seek, each `key` is at or before
// the last, and only inputs that have a column move for it.

// The key of the row's last record before `key`, or NULL. Leaves the merger at no record.
MUST_USE status *merger_look_before(merger *merge, const cell_key *key, const cell_key **found);
// Stands at the start of the column just found. What follows that column is incomplete.
MUST_USE status *merger_enter_column(merger *merge, uint32_t family_id, bytes qualifier);
