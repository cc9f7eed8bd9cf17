// A position among the records of one memtable or SSTable.
#pragma once

#include "common/base/status.h"
#include "tabletserver/lsm/record.h"

typedef struct cursor cursor;

// After a failure a cursor can only be closed.
typedef struct cursor_methods {
  // To the first record at or after the position.
  status *(*seek)(cursor *self, bytes row, const cell_key *key);
  // The same, for a position that is ahead of the current record and probably near.
  status *(*advance)(cursor *self, bytes row, const cell_key *key);
  // To the last record before the position. An empty row is past every row.
  status *(*seek_before)(cursor *self, bytes row, const cell_key *key);
  // To the row's first record, or to none if it has no such row. From then on the cursor may report
  // the end instead of leaving that row.
  status *(*find_row)(cursor *self, bytes row, uint64_t row_hash);
  status *(*next)(cursor *self);
  void (*close)(cursor *self);
} cursor_methods;

struct cursor {
  const cursor_methods *methods;
  bool valid;
  bool same_row;  // The last `next` or `advance` is known not to have left its row.
  record current; // Borrowed until the cursor moves.
};
