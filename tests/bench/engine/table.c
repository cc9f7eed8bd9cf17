#include "table.h"

#include "common/base/string_list.h"
#include "common/heap/heap.h"
#include "measure.h"

#define SPLIT_BYTES (512 * MIB)

static void open_tablet(bench_table *table, bench_tablet *tablet, row_range range,
                        const manifest *contents) {
  *tablet = (bench_tablet){.range = range, .sequence = contents->last_sequence};
  lsm_tree_options options = {.table = table->layout, .range = range, .contents = contents};
  must(lsm_tree_open(table->engine, &options, &tablet->tree));
}

// The checkpoint keeps the files from the collector.
static const lsm_checkpoint *close_tablet(bench_tablet *tablet, manifest *contents) {
  must(lsm_tree_flush(tablet->tree));
  const lsm_checkpoint *state = lsm_tree_checkpoint(tablet->tree);
  lsm_tree_close(tablet->tree);
  *contents = (manifest){state->files, state->file_count, .last_sequence = tablet->sequence};
  return state;
}

static void collect(void *argument) {
  bench_table *table = argument;
  while (!event_wait(&table->collector_stops, deadline_after(SECOND_US))) {
    string_list stored = {0}, held = {0};
    must(store_list_blobs(table->storage, &stored));
    lsm_engine_list_held_files(table->engine, &held);
    sort_strings(&held);
    for (size_t i = 0; i < stored.count; i++) {
      if (sorted_strings_contain(&held, stored.items[i])) continue;
      must(store_delete_blob(table->storage, stored.items[i]));
    }
    string_list_free(&stored);
    string_list_free(&held);
  }
}

static void stop_collector(bench_table *table) {
  event_set(&table->collector_stops);
  thread_join(table->collector);
}

bench_table *table_open(const char *directory, uint64_t memory_bytes, locality_group group) {
  bench_table *table = NEW(bench_table);
  must(store_open_directory(directory, STORE_EXCLUSIVE, &table->storage));
  table->engine = lsm_engine_new(&(lsm_options){table->storage, .memory_bytes = memory_bytes,
                                                .resident_bytes = heap_resident_bytes});
  table->layout = schema_new(&(schema){.name = "bench",
                                       .families = &(family){BENCH_FAMILY, .name = "f"},
                                       .family_count = 1,
                                       .groups = &group,
                                       .group_count = 1});
  ARRAY_PUSH(&table->tablets, (bench_tablet){0});
  open_tablet(table, table->tablets.items, ALL_ROWS, &(manifest){0});
  table->collector = thread_start("collector", collect, table);
  return table;
}

void table_close(bench_table *table) {
  stop_collector(table);
  for (size_t i = 0; i < table->tablets.count; i++) lsm_tree_close(table->tablets.items[i].tree);
  lsm_engine_free(table->engine);
  store_close(table->storage);
  schema_release(table->layout);
  ARRAY_FREE(&table->tablets);
  arena_free(&table->pool);
  free(table);
}

void table_restart(bench_table *table, uint64_t memory_bytes) {
  stop_collector(table);
  lsm_engine *former = table->engine;
  // Not charged for the rest of this process, which would take nearly all of a small budget.
  table->engine = lsm_engine_new(&(lsm_options){table->storage, .memory_bytes = memory_bytes});
  for (size_t i = 0; i < table->tablets.count; i++) {
    bench_tablet *tablet = &table->tablets.items[i];
    manifest contents;
    const lsm_checkpoint *state = close_tablet(tablet, &contents);
    open_tablet(table, tablet, tablet->range, &contents);
    lsm_checkpoint_release(state);
  }
  lsm_engine_free(former);
  table->collector = thread_start("collector", collect, table);
}

// ---- Writing

static void split(bench_table *table, size_t index) {
  ARRAY_RESERVE(&table->tablets, table->tablets.count + 1);
  bench_tablet *left = &table->tablets.items[index];
  key_sample *samples;
  size_t count;
  must(lsm_tree_sample(left->tree, lsm_tree_progress(left->tree).stored_bytes / 2, &table->pool,
                       &samples, &count));
  left->splits_after = 0;
  if (count < 2) return;
  row_range range = left->range;
  manifest contents;
  const lsm_checkpoint *state = close_tablet(left, &contents);
  memmove(left + 1, left, (table->tablets.count++ - index) * sizeof *left);
  open_tablet(table, left, (row_range){range.start, samples[0].row}, &contents);
  open_tablet(table, left + 1, (row_range){samples[0].row, range.end}, &contents);
  lsm_checkpoint_release(state);
}

// Most of a tablet is flushed while it still takes writes, as when a server releases one.
static void review_sizes(bench_table *table) {
  for (size_t i = 0; i < table->tablets.count; i++) {
    bench_tablet *tablet = &table->tablets.items[i];
    lsm_progress progress = lsm_tree_progress(tablet->tree);
    if (progress.stored_bytes < SPLIT_BYTES) continue;
    if (!tablet->splits_after) {
      tablet->splits_after = tablet->sequence;
      lsm_tree_request_flush(tablet->tree);
    } else if (progress.flushed_sequence >= tablet->splits_after) {
      split(table, i);
    }
  }
}

static size_t tablet_index_of(const bench_table *table, bytes row) {
  size_t index = 0;
  while (!row_is_before_end(row, table->tablets.items[index].range.end)) index++;
  return index;
}

void table_write(bench_table *table, bytes row, lsm_entry entry) {
  while (lsm_engine_is_full(table->engine)) sleep_us(MILLISECOND_US);
  bench_tablet *tablet = &table->tablets.items[tablet_index_of(table, row)];
  entry.family_id = BENCH_FAMILY;
  lsm_tree_apply(tablet->tree, &(lsm_write){row, ++tablet->sequence, &entry, 1}, NO_LOG_POSITION);
  lsm_tree_publish(tablet->tree, tablet->sequence);
  size_t size = row.size + entry.qualifier.size + entry.value.size;
  int64_t delay_us = lsm_engine_write_delay_us(table->engine, size);
  if (delay_us) sleep_us(delay_us);
  if ((table->unreviewed_bytes += size) >= MIB) {
    table->unreviewed_bytes = 0;
    review_sizes(table);
  }
}

void table_flush(bench_table *table) {
  for (size_t i = 0; i < table->tablets.count; i++) {
    must(lsm_tree_flush(table->tablets.items[i].tree));
  }
}

void table_compact(bench_table *table) {
  table_flush(table);
  for (size_t i = 0; i < table->tablets.count; i++) {
    must(lsm_tree_compact(table->tablets.items[i].tree));
  }
}

void table_settle(bench_table *table) {
  for (int idle_polls = 0; idle_polls < 10; sleep_us(2 * MILLISECOND_US)) {
    idle_polls = lsm_engine_statistics(table->engine).running_tasks ? 0 : idle_polls + 1;
  }
}

uint64_t table_stored_bytes(bench_table *table) {
  uint64_t total = 0;
  for (size_t i = 0; i < table->tablets.count; i++) {
    total += lsm_tree_progress(table->tablets.items[i].tree).stored_bytes;
  }
  return total;
}

// ---- Reading

static size_t read_tablet(lsm_tree *tree, const lsm_selection *selection, size_t limit,
                          cell_visitor *visit, void *context) {
  uint64_t space[KIB];
  arena pool = arena_over(space, sizeof space);
  lsm_view *view = lsm_view_open(tree, VIEW_PUBLISHED, &pool);
  lsm_scan *scan = lsm_scan_open(view, selection, &pool);
  size_t count = 0;
  for (bytes row; count < limit && (must(lsm_scan_next_row(scan, &row)), row.size);) {
    for (const lsm_cell *found; count < limit && (must(lsm_scan_next_cell(scan, &found)), found);) {
      visit(context, row, found);
      count++;
    }
  }
  lsm_scan_close(scan);
  lsm_view_close(view);
  arena_free(&pool);
  return count;
}

size_t table_read(bench_table *table, lsm_selection selection, size_t limit, cell_visitor *visit,
                  void *context) {
  static const column_span whole_family = {.family_id = BENCH_FAMILY};
  if (!selection.columns) selection.columns = &whole_family;
  selection.column_count = 1;
  size_t count = 0;
  for (const bench_tablet *tablet =
           &table->tablets.items[tablet_index_of(table, selection.rows.start)];
       ; tablet++) {
    count += read_tablet(tablet->tree, &selection, limit - count, visit, context);
    if (count == limit || !tablet->range.end.size ||
        !row_is_before_end(tablet->range.end, selection.rows.end)) {
      return count;
    }
  }
}

row_range only_row(bytes row, uint8_t *space) {
  *bytes_put(space, row) = 0;
  return (row_range){row, bytes_of(space, row.size + 1)};
}
