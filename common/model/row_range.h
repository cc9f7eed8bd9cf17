// Half-open ranges of row keys, and sets of them.
#pragma once

#include "common/base/arena.h"
#include "common/base/status.h"

// [start, end). No row key is empty, so an empty bound means unbounded.
typedef struct row_range {
  bytes start, end;
} row_range;

#define ALL_ROWS ((row_range){NO_BYTES, NO_BYTES})

static inline bool row_is_before_end(bytes row, bytes end) {
  return end.size == 0 || bytes_compare(row, end) < 0;
}

static inline bool row_range_contains(row_range range, bytes row) {
  return bytes_compare(range.start, row) <= 0 && row_is_before_end(row, range.end);
}

static inline bool row_range_is_empty(row_range range) {
  return !row_is_before_end(range.start, range.end);
}

// Whether the range holds `range.start` and nothing else.
static inline bool row_range_is_single(row_range range) {
  return range.end.size == range.start.size + 1 && range.end.data[range.start.size] == 0 &&
         bytes_has_prefix(range.end, range.start);
}

// Orders ends of ranges, of which the empty one is the last.
int row_end_compare(bytes a, bytes b);
// Borrows its bounds from the arguments. May be empty.
row_range row_range_intersect(row_range a, row_range b);
// Whether `outer` holds every row of `inner`.
bool row_range_covers(row_range outer, row_range inner);
row_range row_range_copy(arena *pool, row_range range);
row_range row_range_single(arena *pool, bytes row);
row_range row_range_prefix(arena *pool, bytes prefix);
// The least key above `row`.
bytes row_successor(arena *pool, bytes row);

MUST_USE status *row_key_validate(bytes row);

// Ascending, disjoint and non-empty ranges. No ranges means no rows.
typedef struct row_set {
  const row_range *ranges;
  size_t count;
} row_set;

// Sorts, joins and drops ranges in place.
row_set row_set_normalize(row_range *ranges, size_t count);
// The part of `rows` inside `bounds`. Borrows keys from both.
row_set row_set_intersect(arena *pool, row_set rows, row_range bounds);
