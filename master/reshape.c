#include "master/reshape.h"

// Adds the part of `file` inside `bounds`, if any. Its owner will measure it; half is a guess.
static void add_part(file_ref *files, size_t *count, file_ref file, row_range bounds) {
  if (!row_range_covers(bounds, file.range)) file.bytes -= file.bytes / 2;
  file.range = row_range_intersect(file.range, bounds);
  if (!row_range_is_empty(file.range)) files[(*count)++] = file;
}

// Adds the tablet's files, none of them reaching beyond `bounds`.
static void add_clipped(file_ref *files, size_t *count, const manifest *source, row_range bounds) {
  for (size_t i = 0; i < source->file_count; i++) {
    file_ref file = source->files[i];
    file.range = row_range_intersect(file.range, bounds);
    add_part(files, count, file, bounds);
  }
}

manifest manifest_narrow(arena *pool, const manifest *parent, row_range whole, row_range part) {
  INVARIANT(parent->log_count == 0);
  file_ref *files = ARENA_NEW(pool, file_ref, parent->file_count);
  size_t clipped = 0;
  add_clipped(files, &clipped, parent, whole);
  manifest child = *parent;
  child.files = files;
  child.file_count = 0;
  for (size_t i = 0; i < clipped; i++) add_part(files, &child.file_count, files[i], part);
  return child;
}

static int compare_files(const void *a, const void *b) {
  const file_ref *left = a, *right = b;
  int order = strcmp(left->name, right->name);
  return order ? order : bytes_compare(left->range.start, right->range.start);
}

// Returns how many are left.
static size_t rejoin_files(file_ref *files, size_t count) {
  qsort(files, count, sizeof *files, compare_files);
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    file_ref *last = &files[kept ? kept - 1 : 0];
    if (kept > 0 && strcmp(last->name, files[i].name) == 0 && last->sequence == files[i].sequence &&
        last->range.end.size > 0 && bytes_equal(last->range.end, files[i].range.start)) {
      last->range.end = files[i].range.end;
      last->bytes += files[i].bytes;
    } else {
      files[kept++] = files[i];
    }
  }
  return kept;
}

static void add_result_files(const char **names, size_t *count, const manifest *source) {
  for (size_t i = 0; i < source->result_file_count; i++) {
    size_t at = 0;
    while (at < *count && strcmp(names[at], source->result_files[i]) != 0) at++;
    if (at == *count) names[(*count)++] = source->result_files[i];
  }
}

manifest manifest_join(arena *pool, const manifest *lower, row_range lower_range,
                       const manifest *upper, row_range upper_range) {
  INVARIANT(lower->log_count == 0 && upper->log_count == 0);
  file_ref *files = ARENA_NEW(pool, file_ref, lower->file_count + upper->file_count);
  const char **result_files =
      ARENA_NEW(pool, const char *, lower->result_file_count + upper->result_file_count);
  manifest joined = {
      .files = files,
      .result_files = result_files,
      .last_sequence = MAX_OF(lower->last_sequence, upper->last_sequence),
      .last_timestamp_us = MAX_OF(lower->last_timestamp_us, upper->last_timestamp_us),
  };
  add_clipped(files, &joined.file_count, lower, lower_range);
  add_clipped(files, &joined.file_count, upper, upper_range);
  joined.file_count = rejoin_files(files, joined.file_count);
  add_result_files(result_files, &joined.result_file_count, lower);
  add_result_files(result_files, &joined.result_file_count, upper);
  return joined;
}

manifest manifest_cut(arena *pool, const manifest *original, row_range rows) {
  INVARIANT(original->log_count == 0);
  file_ref *files = ARENA_NEW(pool, file_ref, 2 * original->file_count);
  manifest rest = *original;
  rest.files = files;
  rest.file_count = 0;
  for (size_t i = 0; i < original->file_count; i++) {
    file_ref file = original->files[i];
    if (rows.start.size) add_part(files, &rest.file_count, file, (row_range){NO_BYTES, rows.start});
    if (rows.end.size) add_part(files, &rest.file_count, file, (row_range){rows.end, NO_BYTES});
  }
  return rest;
}

manifest manifest_add(arena *pool, const manifest *original, row_range range,
                      const manifest *loaded) {
  INVARIANT(original->log_count == 0);
  size_t room = original->file_count;
  for (size_t i = 0; i < loaded->file_count; i++) {
    room += !row_range_is_empty(row_range_intersect(loaded->files[i].range, range));
  }
  file_ref *files = ARENA_NEW(pool, file_ref, room);
  manifest grown = *original;
  grown.files = files;
  for (size_t i = 0; i < original->file_count; i++) files[i] = original->files[i];
  for (size_t i = 0; i < loaded->file_count; i++) {
    file_ref file = loaded->files[i];
    file.sequence += original->last_sequence;
    grown.last_sequence = MAX_OF(grown.last_sequence, file.sequence);
    add_part(files, &grown.file_count, file, range);
  }
  return grown;
}
