// Joins the tablets' own samples into those of a range of rows.
#include "client/core/admin.h"

#include "client/core/tablet_walk.h"

typedef struct sampling {
  arena *pool;
  ARRAY(key_sample) samples; // In no order, each with the bytes since the sample before it.
} sampling;

static status *add_tablet(void *context, row_range rows, status *failure,
                          const operation_result *result) {
  if (failure) return failure;
  sampling *all = context;
  uint64_t below = 0, offset = 0;
  for (size_t i = 0; i < result->sample_count; i++) {
    bytes row = result->samples[i].row;
    offset = MAX_OF(offset, result->samples[i].offset);
    if (i + 1 == result->sample_count || !row_is_before_end(row, rows.end)) break;
    if (bytes_compare(row, rows.start) > 0) {
      ARRAY_PUSH(&all->samples, (key_sample){arena_copy(all->pool, row), offset - below});
    }
    below = offset;
  }
  ARRAY_PUSH(&all->samples, (key_sample){arena_copy(all->pool, rows.end), offset - below});
  return NULL;
}

static int compare_samples(const void *left, const void *right) {
  return row_end_compare(((const key_sample *)left)->row, ((const key_sample *)right)->row);
}

status *admin_sample_rows(router *routes, const char *table, row_range rows,
                          uint64_t interval_bytes, call_limits limits, arena *pool,
                          key_sample **samples, size_t *count) {
  sampling all = {.pool = pool};
  operation request = {.kind = OPERATION_SAMPLE, .sample_bytes = interval_bytes};
  row_set wanted = {&rows, !row_range_is_empty(rows)};
  status *failure = tablet_walk(routes, table, wanted, &request, limits, add_tablet, &all);
  if (wanted.count == 0) ARRAY_PUSH(&all.samples, (key_sample){arena_copy(pool, rows.end), 0});

  *count = failure ? 0 : all.samples.count;
  *samples = ARENA_NEW(pool, key_sample, *count);
  if (*count) qsort(all.samples.items, *count, sizeof(key_sample), compare_samples);
  uint64_t offset = 0;
  for (size_t i = 0; i < *count; i++) {
    offset += all.samples.items[i].offset;
    (*samples)[i] = (key_sample){all.samples.items[i].row, offset};
  }
  ARRAY_FREE(&all.samples);
  return failure;
}
