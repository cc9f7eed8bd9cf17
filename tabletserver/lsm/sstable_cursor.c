#include "tabletserver/lsm/sstable_cursor.h"

#include "tabletserver/lsm/bloom.h"

// The struct of a block of a few rows, its tables and its first key.
enum { BLOCK_HEAD_BYTES = 320 };

typedef struct file_position {
  cursor base;
  sstable *file;
  uint64_t sequence;
  bytes end;
  read_mode mode;
  bool one_row;

  // The section at `in_root` and the block at `in_section` are held, or NULL.
  block_position in_root, in_section, in_block;
  section *held_section;
  data_block *held_block;
  read_window window;
} file_position;

static status *stand_nowhere(file_position *at) {
  at->base.valid = false;
  return NULL;
}

static inline status *stand_at(file_position *at, block_position position) {
  at->in_block = position;
  block_read(&at->held_block->records, position, &at->base.current);
  if (at->sequence) at->base.current.sequence = at->sequence;
  at->base.valid = true;
  return NULL;
}

static void release_block(file_position *at) {
  if (at->held_block) data_block_release(at->held_block);
  at->held_block = NULL;
}

static status *enter_section(file_position *at, block_position position) {
  if (at->held_section && at->in_root.record == position.record) return NULL;
  release_block(at);
  section_release(at->held_section);
  at->in_root = position;
  return sstable_section(at->file, position, at->mode, &at->held_section);
}

static void prefetch_block(const file_position *at, uint32_t index) {
  const void *block = cache_hint(&at->held_section->block_slots[index]);
  if (block) prefetch(block, BLOCK_HEAD_BYTES);
}

static status *enter_block(file_position *at, block_position position) {
  if (at->held_block && at->in_section.record == position.record) return NULL;
  release_block(at);
  at->in_section = position;
  prefetch_block(at, position.record);
  return sstable_block(at->file, at->held_section, position, at->mode, &at->window,
                       &at->held_block);
}

// Whether all that follows the held block is in rows that the reader does not want.
static bool wants_no_later_block(const file_position *at) {
  if (at->one_row) return at->held_block->ends_row;
  const record_block *index = &at->held_section->index;
  return at->end.size && key_bytes_compare(block_row_key(index, at->in_section.row), at->end) >= 0;
}

static status *enter_next_block(file_position *at) {
  at->base.same_row = false;
  if (wants_no_later_block(at)) return stand_nowhere(at);
  block_position next = block_next(&at->held_section->index, at->in_section);
  if (next.record == at->held_section->index.record_count) {
    next = block_next(&at->file->root, at->in_root);
    if (next.record == at->file->root.record_count) return stand_nowhere(at);
    TRY(enter_section(at, next));
    next = (block_position){0};
  }
  TRY(enter_block(at, next));
  block_prefetch_record(&at->held_block->records, 0);
  return stand_at(at, (block_position){0});
}

static block_position last_of(const record_block *in) {
  return block_previous(in, block_end(in));
}

// Stands at the last record before the block at `position` of the held section.
static status *stand_before_block(file_position *at, block_position position) {
  if (position.record == 0) {
    if (at->in_root.record == 0) return stand_nowhere(at);
    TRY(enter_section(at, block_previous(&at->file->root, at->in_root)));
    position = block_end(&at->held_section->index);
  }
  TRY(enter_block(at, block_previous(&at->held_section->index, position)));
  return stand_at(at, last_of(&at->held_block->records));
}

static inline void prefetch_after(const file_position *at, block_position position) {
  if (position.record + 1 < at->held_block->records.record_count) {
    block_prefetch_record(&at->held_block->records, position.record + 1);
  } else if (at->in_section.record + 1 < at->held_section->index.record_count) {
    prefetch_block(at, at->in_section.record + 1);
  }
}

static inline status *step_to(file_position *at, block_position position) {
  if (position.record == at->held_block->records.record_count) return enter_next_block(at);
  at->base.same_row = position.row == at->in_block.row;
  if (!at->one_row) prefetch_after(at, position);
  return stand_at(at, position);
}

static status *position_next(cursor *self) {
  file_position *at = (file_position *)self;
  return step_to(at, block_next(&at->held_block->records, at->in_block));
}

// An index's last key is at or after all that it covers, unless the file was made to mislead.
static block_position seek_in_index(const record_block *index, bytes row, const cell_key *key) {
  block_position position = block_seek(index, row, key);
  return position.record < index->record_count ? position : last_of(index);
}

static bool find_section(const sstable *file, bytes row, const cell_key *key, block_position *out) {
  if (file->root.record_count == 0) return false;
  *out = block_seek(&file->root, row, key);
  return out->record < file->root.record_count;
}

// Holds the first block that may have a record at or after the position, if there is one, and sets
// `*found` to that record or to the block's end.
static status *locate(file_position *at, bytes row, const cell_key *key, block_position *found,
                      bool *past_end) {
  if (at->held_block) {
    *found = block_seek(&at->held_block->records, row, key);
    if (found->record > 0 && found->record < at->held_block->records.record_count) return NULL;
  }
  block_position position;
  *past_end = !find_section(at->file, row, key, &position);
  if (*past_end) return NULL;
  TRY(enter_section(at, position));
  TRY(enter_block(at, seek_in_index(&at->held_section->index, row, key)));
  *found = block_seek(&at->held_block->records, row, key);
  return NULL;
}

static status *position_seek(cursor *self, bytes row, const cell_key *key) {
  file_position *at = (file_position *)self;
  block_position found;
  bool past_end = false;
  TRY(locate(at, row, key, &found, &past_end));
  TRY(past_end ? stand_nowhere(at) : step_to(at, found));
  self->same_row = false;
  return NULL;
}

static status *position_advance(cursor *self, bytes row, const cell_key *key) {
  file_position *at = (file_position *)self;
  const record_block *records = &at->held_block->records;
  block_position next = block_next(records, at->in_block);
  bool leaves_row = next.row != at->in_block.row &&
                    (next.record < records->record_count || at->held_block->ends_row);
  if (at->one_row && leaves_row) return stand_nowhere(at);
  record following;
  if (next.record < records->record_count) {
    following.row = block_row_key(records, next.row);
    block_read_key(records, next.record, &following.key);
  } else {
    block_read(&at->held_section->index, at->in_section, &following);
  }
  return record_compare(&following, row, key) >= 0 ? step_to(at, next)
                                                   : position_seek(self, row, key);
}

static status *position_seek_before(cursor *self, bytes row, const cell_key *key) {
  file_position *at = (file_position *)self;
  if (at->file->root.record_count == 0) return stand_nowhere(at);
  block_position found;
  bool past_end = row.size == 0;
  if (!past_end) TRY(locate(at, row, key, &found, &past_end));
  if (past_end) {
    TRY(enter_section(at, last_of(&at->file->root)));
    return stand_before_block(at, block_end(&at->held_section->index));
  }
  if (found.record == 0) return stand_before_block(at, at->in_section);
  return stand_at(at, block_previous(&at->held_block->records, found));
}

static status *position_find_row(cursor *self, bytes row, uint64_t row_hash) {
  file_position *at = (file_position *)self;
  at->one_row = true;
  cell_key start = ROW_START_KEY;
  block_position position;
  if (!find_section(at->file, row, &start, &position)) return stand_nowhere(at);
  TRY(enter_section(at, position));
  if (!bloom_may_hold(at->held_section->filter, row_hash)) return stand_nowhere(at);
  TRY(enter_block(at, seek_in_index(&at->held_section->index, row, &start)));
  bool found = block_find_row(&at->held_block->records, row, &position);
  return found ? stand_at(at, position) : stand_nowhere(at);
}

static void position_close(cursor *self) {
  file_position *at = (file_position *)self;
  release_block(at);
  section_release(at->held_section);
  if (at->window.stored.data) buffer_free(&at->window.stored);
}

cursor *sstable_cursor(sstable *file, uint64_t sequence, bytes end, read_mode mode, arena *pool) {
  static const cursor_methods methods = {position_seek,     position_advance, position_seek_before,
                                         position_find_row, position_next,    position_close};
  file_position *at = arena_allocate(pool, sizeof *at);
  *at = (file_position){
      .base.methods = &methods, .file = file, .sequence = sequence, .end = end, .mode = mode};
  return &at->base;
}

status *sstable_may_hold_column(sstable *file, bytes row, uint64_t row_hash, uint32_t family_id,
                                bytes qualifier, read_mode mode, bool *may_hold) {
  cell_key start = column_start_key(family_id, qualifier);
  block_position position;
  *may_hold = find_section(file, row, &start, &position);
  if (!*may_hold) return NULL;
  section *held;
  TRY(sstable_section(file, position, mode, &held));
  *may_hold = bloom_may_hold(held->filter, bloom_column_hash(row_hash, family_id, qualifier));
  section_release(held);
  return NULL;
}
