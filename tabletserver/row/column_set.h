// Sets of columns, in the form that the engine takes. Results live in `pool`, and may borrow from
// the arguments.
#pragma once

#include "tabletserver/lsm/scan.h"

// Ascending, disjoint and non-empty spans.
typedef struct column_set {
  const column_span *spans;
  size_t count;
} column_set;

static inline bool column_set_is_same(column_set a, column_set b) {
  return a.spans == b.spans && a.count == b.count;
}

// Every column that users can see.
column_set column_set_of_table(arena *pool, const schema *table);
column_set column_set_intersect(arena *pool, column_set a, column_set b);
// Sorts and joins non-empty spans in place. Sets `*overlapped` if a column was in two of them.
column_set column_set_normalize(column_span *spans, size_t count, bool *overlapped);

typedef enum column_place {
  COLUMN_INSIDE,
  COLUMN_OUTSIDE,
  COLUMN_PAST_FAMILY, // Outside, like every column of its family that is read after it.
  COLUMN_PAST_ALL,    // Outside, like every column that is read after it.
} column_place;

column_place column_set_place(column_set columns, uint32_t family_id, bytes qualifier,
                              bool reversed);
