// Rows that cut a tree into parts of about equal size, from the files' indexes and the memtables.
#include "tabletserver/lsm/tree_state.h"

// Each source is weighed in steps this much finer than the interval, down to a block or a row.
enum { STEPS_PER_INTERVAL = 16 };

// `size_bytes` of one source lie at or shortly before `row`.
typedef struct weight {
  bytes row;
  uint64_t size_bytes;
} weight;

typedef struct sampler {
  uint64_t step_bytes, pending_bytes;
  ARRAY(weight) weights;
  arena pool;
} sampler;

static void weigh(sampler *run, bytes row, uint64_t size_bytes, bool is_last) {
  run->pending_bytes += size_bytes;
  if (run->pending_bytes < run->step_bytes && !(is_last && run->pending_bytes)) return;
  ARRAY_PUSH(&run->weights, (weight){arena_copy(&run->pool, row), run->pending_bytes});
  run->pending_bytes = 0;
}

static status *weigh_memtable(sampler *run, const memtable *entries, uint64_t *total_bytes) {
  cursor *at = memtable_cursor(entries, UINT64_MAX, &run->pool);
  cell_key start = ROW_START_KEY;
  TRY(at->methods->seek(at, NO_BYTES, &start));
  while (at->valid) {
    record passed = at->current;
    TRY(at->methods->next(at));
    uint64_t size = passed.row.size + passed.key.qualifier.size + passed.value.size +
                    sizeof passed.key.timestamp_us;
    *total_bytes += size;
    weigh(run, passed.row, size, !at->valid);
  }
  return NULL;
}

// Weighs what an index points to, from `*offset` on. Sections that are large or that reach outside
// the tree's part of the file are weighed by their own indexes.
static status *weigh_index(sampler *run, const tree_file *file, const record_block *index,
                           uint64_t *offset) {
  bool is_root = index == &file->reader->root, starts_inside = file->cut.start.size == 0;
  for (block_position at = {0}; at.record < index->record_count; at = block_next(index, at)) {
    frame_handle handle;
    TRY(sstable_handle(file->reader, index, at, &handle));
    bytes row = block_row_key(index, at.row);
    uint64_t end = handle.offset + handle.stored_bytes, size = end > *offset ? end - *offset : 0;
    bool reaches_start = bytes_compare(row, file->cut.start) >= 0;
    bool ends_inside = row_is_before_end(row, file->cut.end);
    if (is_root && reaches_start && (size > run->step_bytes || !starts_inside || !ends_inside)) {
      section *held;
      TRY(sstable_section(file->reader, at, READ_ONCE, &held));
      status *failure = weigh_index(run, file, &held->index, offset);
      section_release(held);
      if (failure) return failure;
    } else if (reaches_start && ends_inside) {
      weigh(run, row, size, is_root && at.record + 1 == index->record_count);
    }
    if (!ends_inside) break;
    starts_inside = reaches_start;
    *offset = end;
  }
  return NULL;
}

static status *weigh_version(sampler *run, const tree_version *state, uint64_t *total_bytes) {
  for (size_t i = 0; i < state->memtables.count; i++) {
    TRY(weigh_memtable(run, state->memtables.items[i]->entries, total_bytes));
  }
  for (size_t i = 0; i < state->files.count; i++) {
    const tree_file *file = state->files.items[i];
    uint64_t offset = 0;
    run->pending_bytes = 0;
    TRY(weigh_index(run, file, &file->reader->root, &offset));
    *total_bytes += file->ref.bytes;
  }
  return NULL;
}

static int compare_weights(const void *a, const void *b) {
  return bytes_compare(((const weight *)a)->row, ((const weight *)b)->row);
}

static size_t choose_samples(sampler *run, uint64_t interval_bytes, uint64_t total_bytes,
                             arena *pool, key_sample *samples) {
  const weight *weights = run->weights.items;
  size_t count = 0;
  uint64_t below = 0, sampled = 0;
  for (size_t i = 0; i < run->weights.count && below < total_bytes; i++) {
    if (i > 0 && below - sampled >= interval_bytes &&
        !bytes_equal(weights[i - 1].row, weights[i].row)) {
      samples[count++] = (key_sample){arena_copy(pool, weights[i].row), sampled = below};
    }
    below += weights[i].size_bytes;
  }
  return count;
}

status *lsm_tree_sample(lsm_tree *tree, uint64_t interval_bytes, arena *pool, key_sample **samples,
                        size_t *count) {
  interval_bytes = MAX_OF(interval_bytes, 1);
  sampler run = {.step_bytes = interval_bytes / STEPS_PER_INTERVAL};
  uint64_t total_bytes = 0;
  tree_version *state = tree_hold(tree);
  status *failure = weigh_version(&run, state, &total_bytes);
  version_release(state);
  if (!failure) {
    if (run.weights.count) {
      qsort(run.weights.items, run.weights.count, sizeof(weight), compare_weights);
    }
    *samples =
        ARENA_NEW(pool, key_sample, MIN_OF(run.weights.count, total_bytes / interval_bytes) + 1);
    *count = choose_samples(&run, interval_bytes, total_bytes, pool, *samples);
    (*samples)[(*count)++] = (key_sample){arena_copy(pool, tree->range.end), total_bytes};
  }
  ARRAY_FREE(&run.weights);
  arena_free(&run.pool);
  return failure;
}
