#include "client/core/filter_copy.h"

static void copy_into(arena *pool, row_filter *copy, const row_filter *filter) {
  *copy = *filter;
  copy->text = arena_copy(pool, filter->text);
  copy->range.start = arena_copy(pool, filter->range.start);
  copy->range.end = arena_copy(pool, filter->range.end);
  row_filter *children = arena_allocate(pool, filter->child_count * sizeof *children);
  for (size_t i = 0; i < filter->child_count; i++) {
    copy_into(pool, &children[i], &filter->children[i]);
  }
  copy->children = children;
}

const row_filter *filter_copy(arena *pool, const row_filter *filter) {
  if (!filter) return NULL;
  row_filter *copy = arena_allocate(pool, sizeof *copy);
  copy_into(pool, copy, filter);
  return copy;
}
