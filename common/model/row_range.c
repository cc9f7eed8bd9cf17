#include "common/model/row_range.h"

#include "common/model/limits.h"

int row_end_compare(bytes a, bytes b) {
  if (a.size == 0 || b.size == 0) return (a.size == 0) - (b.size == 0);
  return bytes_compare(a, b);
}

row_range row_range_intersect(row_range a, row_range b) {
  return (row_range){bytes_compare(a.start, b.start) > 0 ? a.start : b.start,
                     row_end_compare(a.end, b.end) < 0 ? a.end : b.end};
}

bool row_range_covers(row_range outer, row_range inner) {
  return bytes_compare(outer.start, inner.start) <= 0 && row_end_compare(inner.end, outer.end) <= 0;
}

row_range row_range_copy(arena *pool, row_range range) {
  return (row_range){arena_copy(pool, range.start), arena_copy(pool, range.end)};
}

bytes row_successor(arena *pool, bytes row) {
  return bytes_of(arena_string_of(pool, row), row.size + 1);
}

row_range row_range_single(arena *pool, bytes row) {
  bytes end = row_successor(pool, row);
  return (row_range){bytes_of(end.data, row.size), end};
}

row_range row_range_prefix(arena *pool, bytes prefix) {
  size_t kept = prefix.size;
  while (kept > 0 && prefix.data[kept - 1] == 0xff) kept--;
  uint8_t *end = (uint8_t *)arena_string_of(pool, bytes_of(prefix.data, kept));
  if (kept > 0) end[kept - 1]++;
  return (row_range){arena_copy(pool, prefix), bytes_of(end, kept)};
}

status *row_key_validate(bytes row) {
  // Google's clients match this text.
  if (row.size == 0) return status_new(STATUS_INVALID_ARGUMENT, "Row keys must be non-empty");
  if (row.size > MAX_ROW_KEY_BYTES) {
    return status_new(STATUS_INVALID_ARGUMENT, "the row key has %zu bytes; the limit is %zu",
                      row.size, MAX_ROW_KEY_BYTES);
  }
  return NULL;
}

static int compare_starts(const void *a, const void *b) {
  return bytes_compare(((const row_range *)a)->start, ((const row_range *)b)->start);
}

row_set row_set_normalize(row_range *ranges, size_t count) {
  if (count > 1) qsort(ranges, count, sizeof *ranges, compare_starts);
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (row_range_is_empty(ranges[i])) continue;
    if (kept == 0 || !row_is_before_end(ranges[i].start, ranges[kept - 1].end)) {
      ranges[kept++] = ranges[i];
    } else if (row_end_compare(ranges[i].end, ranges[kept - 1].end) > 0) {
      ranges[kept - 1].end = ranges[i].end;
    }
  }
  return (row_set){ranges, kept};
}

// How many ranges lie wholly below `row`.
static size_t count_below(row_set rows, bytes row) {
  size_t low = 0, high = rows.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (row_is_before_end(row, rows.ranges[middle].end)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

row_set row_set_intersect(arena *pool, row_set rows, row_range bounds) {
  if (rows.count == 0 || row_range_is_empty(bounds)) return (row_set){0};
  size_t first = count_below(rows, bounds.start);
  size_t end = bounds.end.size ? count_below(rows, bounds.end) : rows.count;
  if (end < rows.count && row_is_before_end(rows.ranges[end].start, bounds.end)) end++;
  if (first == end) return (row_set){0};

  row_set inside = {rows.ranges + first, end - first};
  row_range span = {inside.ranges[0].start, inside.ranges[inside.count - 1].end};
  if (row_range_covers(bounds, span)) return inside;

  row_range *clipped = ARENA_NEW(pool, row_range, inside.count);
  for (size_t i = 0; i < inside.count; i++) {
    clipped[i] = row_range_intersect(inside.ranges[i], bounds);
  }
  return (row_set){clipped, inside.count};
}
