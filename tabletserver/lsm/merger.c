#include "tabletserver/lsm/merger.h"

#include "tabletserver/lsm/bloom.h"

void merger_start(merger *merge, merge_input *inputs, size_t count, row_range rows, bool reversed,
                  arena *pool) {
  merge_input **lists = arena_allocate(pool, 2 * count * sizeof(merge_input *));
  *merge = (merger){.inputs = inputs,
                    .input_count = count,
                    .waiting = lists,
                    .members = lists + count,
                    .rows = rows,
                    .reversed = reversed,
                    .one_row = rows.start.size && row_range_is_single(rows),
                    .pool = pool};
}

void merger_close(merger *merge) {
  for (size_t i = 0; i < merge->input_count; i++) {
    merge->inputs[i].at->methods->close(merge->inputs[i].at);
  }
  merge->input_count = 0;
}

void merge_input_postpone(merge_input *input, cell_key newest) {
  input->is_postponed = true;
  input->at->current = (record){.key = newest, .sequence = UINT64_MAX};
}

static status *find_row_in(merger *merge, merge_input *input) {
  TRY(input->at->methods->find_row(input->at, merge->row.key, merge->row_hash));
  input->had_row = input->in_row = input->at->valid;
  return NULL;
}

static status *advance_member(merger *merge, merge_input *member, const cell_key *key) {
  if (!member->in_row || cell_key_compare(&member->at->current.key, key) >= 0) return NULL;
  TRY(member->at->methods->advance(member->at, merge->row.key, key));
  merger_note_row(merge, member);
  return NULL;
}

static status *open_postponed(merger *merge, merge_input *member) {
  cell_key newest = member->at->current.key;
  member->is_postponed = false;
  TRY(find_row_in(merge, member));
  return advance_member(merge, member, &newest);
}

static merge_input *least_member(const merger *merge) {
  merge_input *top = NULL;
  for (size_t i = 0; i < merge->member_count; i++) {
    merge_input *member = merge->members[i];
    if (!member->in_row) continue;
    if (top) {
      const record *least = &top->at->current, *other = &member->at->current;
      int order = cell_key_compare(&other->key, &least->key);
      if (order > 0 || (order == 0 && other->sequence <= least->sequence)) continue;
    }
    top = member;
  }
  return top;
}

status *merger_choose_top(merger *merge) {
  while ((merge->top = least_member(merge)) && merge->top->is_postponed) {
    TRY(open_postponed(merge, merge->top));
  }
  return NULL;
}

static status *seek_member(merger *merge, merge_input *member, const cell_key *key) {
  INVARIANT(!member->is_postponed);
  TRY(member->at->methods->seek(member->at, merge->row.key, key));
  member->at->same_row = false;
  member->behind = NOT_BEHIND;
  merger_note_row(merge, member);
  return NULL;
}

status *merger_seek(merger *merge, const cell_key *key) {
  for (size_t i = 0; i < merge->member_count; i++) TRY(seek_member(merge, merge->members[i], key));
  return merger_choose_top(merge);
}

static status *advance_postponed(merger *merge, merge_input *member, const cell_key *key) {
  const cell_key *newest = &member->at->current.key;
  cell_key end = column_end_key(newest->family_id, newest->qualifier);
  member->in_row = cell_key_compare(key, &end) < 0;
  return member->in_row && cell_key_compare(newest, key) < 0 ? open_postponed(merge, member) : NULL;
}

status *merger_advance(merger *merge, const cell_key *key) {
  for (size_t i = 0; i < merge->member_count; i++) {
    merge_input *member = merge->members[i];
    if (member->is_postponed && member->in_row) TRY(advance_postponed(merge, member, key));
    TRY(advance_member(merge, member, key));
  }
  return merger_choose_top(merge);
}

static status *look_before(merger *merge, merge_input *member, const cell_key *key) {
  cursor *at = member->at;
  member->in_row = false;
  if (member->behind == BEHIND_NOTHING ||
      (member->behind == BEHIND_RECORD && cell_key_compare(&at->current.key, key) < 0)) {
    return NULL;
  }
  TRY(at->methods->seek_before(at, merge->row.key, key));
  bool found = at->valid && key_bytes_equal(at->current.row, merge->row.key);
  member->behind = found ? BEHIND_RECORD : BEHIND_NOTHING;
  return NULL;
}

status *merger_look_before(merger *merge, const cell_key *key, const cell_key **found) {
  *found = NULL;
  merge->top = NULL;
  merge->members_scattered = true;
  for (size_t i = 0; i < merge->member_count; i++) {
    merge_input *member = merge->members[i];
    TRY(look_before(merge, member, key));
    const cell_key *last = &member->at->current.key;
    if (member->behind == BEHIND_RECORD && (!*found || cell_key_compare(last, *found) > 0)) {
      *found = last;
    }
  }
  return NULL;
}

status *merger_enter_column(merger *merge, uint32_t family_id, bytes qualifier) {
  cell_key start = column_start_key(family_id, qualifier);
  for (size_t i = 0; i < merge->member_count; i++) {
    merge_input *member = merge->members[i];
    if (member->behind == BEHIND_RECORD &&
        key_is_in_column(&member->at->current.key, family_id, qualifier)) {
      TRY(seek_member(merge, member, &start));
    }
  }
  return merger_choose_top(merge);
}

// ---- From row to row

static inline bool is_past(const merger *merge, bytes row, row_range rows) {
  if (merge->reversed) return rows.start.size && key_bytes_compare(row, rows.start) < 0;
  return rows.end.size && key_bytes_compare(row, rows.end) >= 0;
}

static inline void add_waiting(merger *merge, merge_input *input) {
  if (!input->at->valid || is_past(merge, input->at->current.row, input->rows)) return;
  bytes row = input->at->current.row;
  size_t place = merge->waiting_count++;
  for (; place > 0; place--) {
    int order = key_bytes_compare(merge->waiting[place - 1]->at->current.row, row);
    if (merge->reversed ? order <= 0 : order >= 0) break;
    merge->waiting[place] = merge->waiting[place - 1];
  }
  merge->waiting[place] = input;
}

static status *find_only_row(merger *merge) {
  merge->row.key = merge->rows.start;
  merge->row_hash = bloom_row_hash(merge->row.key);
  for (size_t i = 0; i < merge->input_count; i++) {
    merge_input *input = &merge->inputs[i];
    input->in_row = input->is_postponed;
    if (!input->is_postponed) TRY(find_row_in(merge, input));
    if (input->in_row) merge->members[merge->member_count++] = input;
  }
  return NULL;
}

static status *find_first_rows(merger *merge) {
  cell_key start = ROW_START_KEY;
  for (size_t i = 0; i < merge->input_count; i++) {
    cursor *at = merge->inputs[i].at;
    row_range rows = row_range_intersect(merge->rows, merge->inputs[i].rows);
    TRY(merge->reversed ? at->methods->seek_before(at, rows.end, &start)
                        : at->methods->seek(at, rows.start, &start));
    add_waiting(merge, &merge->inputs[i]);
  }
  return NULL;
}

static status *leave_row(merger *merge) {
  cell_key edge = merge->reversed ? ROW_START_KEY : ROW_END_KEY;
  for (size_t i = 0; i < merge->member_count; i++) {
    cursor *at = merge->members[i]->at;
    if (merge->reversed) {
      TRY(at->methods->seek_before(at, merge->row.key, &edge));
    } else if (merge->members_scattered) {
      TRY(at->methods->seek(at, merge->row.key, &edge));
    } else if (merge->members[i]->in_row) {
      TRY(at->methods->advance(at, merge->row.key, &edge));
    }
    add_waiting(merge, merge->members[i]);
  }
  merge->member_count = 0;
  merge->members_scattered = false;
  return NULL;
}

static status *enter_nearest_row(merger *merge) {
  if (merge->waiting_count == 0) return NULL;
  bytes row = merge->waiting[merge->waiting_count - 1]->at->current.row;
  if (is_past(merge, row, merge->rows)) return NULL;
  key_copy_set(&merge->row, row, merge->pool);
  do {
    merge_input *member = merge->waiting[--merge->waiting_count];
    merge->members[merge->member_count++] = member;
    member->in_row = true;
    member->behind = NOT_BEHIND;
  } while (merge->waiting_count > 0 &&
           key_bytes_equal(merge->waiting[merge->waiting_count - 1]->at->current.row, row));
  cell_key start = ROW_START_KEY;
  return merge->reversed ? merger_seek(merge, &start) : NULL;
}

status *merger_next_row(merger *merge, bytes *row) {
  *row = NO_BYTES;
  bool first = !merge->started;
  merge->started = true;
  if (merge->one_row) {
    merge->member_count = 0;
    if (first) TRY(find_only_row(merge));
  } else {
    TRY(first ? find_first_rows(merge) : leave_row(merge));
    TRY(enter_nearest_row(merge));
  }
  TRY(merger_choose_top(merge));
  // A scan goes on past a row that turns out to have nothing published.
  if (merge->one_row ? merge->top != NULL : merge->member_count > 0) *row = merge->row.key;
  return NULL;
}
