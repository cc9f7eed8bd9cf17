// Which rows a scan's options select.
#include "client/library/scan.h"

static bytes with_salt(arena *pool, uint8_t salt, bytes key) {
  uint8_t *salted = arena_allocate(pool, key.size + 1);
  salted[0] = salt;
  bytes_put(salted + 1, key);
  return bytes_of(salted, key.size + 1);
}

static row_range salted_range(arena *pool, uint8_t salt, row_range range) {
  bytes end = range.end.size ? with_salt(pool, salt, range.end)
                             : row_range_prefix(pool, bytes_of(&salt, 1)).end;
  return (row_range){with_salt(pool, salt, range.start), end};
}

static row_range rows_after(arena *pool, const stele_scan_options *options, uint8_t salt) {
  bytes after = from_public(options->after);
  if (after.size == 0) return ALL_ROWS;
  // Rows that differ only in their salt come in the order of their salts.
  bool is_behind = !options->reversed;
  if (options->salts) {
    is_behind = options->reversed ? salt < after.data[0] : salt <= after.data[0];
    after = with_salt(pool, salt, bytes_of(after.data + 1, after.size - 1));
  }
  bytes bound = is_behind ? row_successor(pool, after) : after;
  return options->reversed ? (row_range){.end = bound} : (row_range){.start = bound};
}

row_set scan_rows(arena *pool, const stele_scan_options *options, uint8_t salt) {
  row_range bounds = row_range_intersect(range_from_public(options->range),
                                         row_range_prefix(pool, from_public(options->prefix)));
  row_range after = rows_after(pool, options, salt);
  size_t count = options->ranges ? options->range_count : 1;
  row_range *ranges = ARENA_NEW(pool, row_range, count);
  for (size_t i = 0; i < count; i++) {
    row_range range = bounds;
    if (options->ranges) range = row_range_intersect(range, range_from_public(options->ranges[i]));
    if (options->salts) range = salted_range(pool, salt, range);
    ranges[i] = row_range_intersect(range, after);
  }
  return row_set_normalize(ranges, count);
}
