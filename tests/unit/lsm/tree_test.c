// A tree's promises to its tablet, and how little of the store its reads touch.
#include "common/base/encoding.h"
#include "common/model/limits.h"
#include "rig.h"
#include "tabletserver/lsm/sstable_writer.h"

#include <stdio.h>

static void assert_view(rig *test, lsm_horizon horizon, const char *expected) {
  buffer cells = {0};
  lsm_selection everything = rig_everything(ALL_ROWS);
  lsm_view *view = lsm_view_open(test->main.tree, horizon, &test->pool);
  ASSERT_OK(read_view(view, &everything, &cells));
  ck_assert_str_eq(buffer_string(&cells), expected);
  lsm_view_close(view);
  buffer_free(&cells);
}

START_TEST(an_unpublished_write_is_neither_read_nor_flushed) {
  rig *test = rig_new(true, 64 * MIB);
  lsm_tree *tree = test->main.tree;
  rig_put(test, "r", 1, "q", 1, "synced");
  rig_apply(&test->main, LITERAL("r"),
            &(lsm_entry){ENTRY_CELL, 1, LITERAL("q"), LITERAL("unsynced"), .timestamp_us = 1}, 1);
  lsm_tree_request_flush(tree);
  assert_view(test, VIEW_PUBLISHED, "r/1:q@1=synced ");
  assert_view(test, VIEW_APPLIED, "r/1:q@1=unsynced ");
  sleep_us(20 * MILLISECOND_US); // For a flush that should not happen.
  ck_assert_uint_eq(lsm_tree_progress(tree).flushed_sequence, 0);
  lsm_tree_publish(tree, 2);
  WAIT_UNTIL(test->changes == 1);
  ck_assert_uint_eq(lsm_tree_progress(tree).flushed_sequence, 2);
  assert_view(test, VIEW_PUBLISHED, "r/1:q@1=unsynced ");
  rig_free(test);
}

START_TEST(the_log_is_pinned_until_a_flush_has_ended) {
  rig *test = rig_new(true, 64 * MIB);
  lsm_tree *tree = test->main.tree;
  ck_assert_uint_eq(lsm_tree_progress(tree).log_pin, NO_LOG_POSITION);
  rig_fill(test, 0, 10, 1, 10);
  size_t pause = simulated_disk_arm(test->disk, (disk_fault){DISK_PAUSE, .calls = CALL_SYNC});
  lsm_tree_request_flush(tree);
  WAIT_UNTIL(simulated_disk_struck(test->disk, pause));
  rig_fill(test, 10, 1, 1, 10);
  ck_assert_uint_eq(lsm_tree_progress(tree).log_pin, 1);
  simulated_disk_resume(test->disk, pause);
  WAIT_UNTIL(test->changes == 1);
  ck_assert_uint_eq(lsm_tree_progress(tree).log_pin, 11);
  rig_free(test);
}

static size_t held_count(rig *test) {
  string_list names = {0};
  lsm_engine_list_held_files(test->engine, &names);
  size_t count = names.count;
  string_list_free(&names);
  return count;
}

START_TEST(a_file_is_held_from_before_it_exists_until_its_last_reader_leaves) {
  rig *test = rig_new(true, 64 * MIB);
  rig_put(test, "r", 1, "q", 1, "v");
  size_t pause = simulated_disk_arm(test->disk, (disk_fault){DISK_PAUSE, .calls = CALL_CREATE});
  lsm_tree_request_flush(test->main.tree);
  WAIT_UNTIL(simulated_disk_struck(test->disk, pause));
  ck_assert_uint_eq(held_count(test), 1);
  simulated_disk_resume(test->disk, pause);
  WAIT_UNTIL(test->changes == 1);

  lsm_view *view = lsm_view_open(test->main.tree, VIEW_PUBLISHED, &test->pool);
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  const lsm_checkpoint *checkpoint = lsm_tree_checkpoint(test->main.tree);
  lsm_tree_close(test->main.tree);
  test->main.tree = NULL;
  ck_assert_uint_eq(held_count(test), 2);
  lsm_view_close(view);
  ck_assert_uint_eq(held_count(test), 1);
  lsm_checkpoint_release(checkpoint);
  ck_assert_uint_eq(held_count(test), 0);
  rig_free(test);
}

typedef struct flusher {
  lsm_tree *tree;
  status *outcome;
} flusher;

static void flush_and_keep_outcome(void *argument) {
  flusher *call = argument;
  call->outcome = lsm_tree_flush(call->tree);
}

START_TEST(cancelling_ends_a_flush_that_waits_for_the_log) {
  rig *test = rig_new(true, 64 * MIB);
  rig_apply(&test->main, LITERAL("r"), &(lsm_entry){ENTRY_CELL, .family_id = 1}, 1);
  flusher call = {test->main.tree, NULL};
  pthread_t thread = thread_start("flusher", flush_and_keep_outcome, &call);
  lsm_tree_cancel(call.tree);
  thread_join(thread);
  ASSERT_FAILS(call.outcome, STATUS_CANCELLED, "closing");
  ASSERT_FAILS(lsm_tree_compact(call.tree), STATUS_CANCELLED, "closing");
  rig_free(test);
}

START_TEST(the_halves_of_a_split_keep_the_cache_and_share_the_size) {
  rig *test = rig_new(true, 64 * MIB);
  rig_fill(test, 0, 1000, 1, 200);
  rig_flush(test);
  rig_read(test, rig_everything(ALL_ROWS));
  uint64_t reads = rig_reads(test, SSTABLE_SUFFIX), size = rig_stored_bytes(test);
  manifest contents = rig_close(test, &test->main);
  ASSERT_OK(rig_open(test, &test->main, (row_range){.end = LITERAL("row000250")}, &contents));
  ck_assert_ptr_null(strstr(rig_read(test, rig_everything(ALL_ROWS)), "row000250"));
  ck_assert_uint_eq(rig_reads(test, SSTABLE_SUFFIX), reads);
  ck_assert_double_eq_tol((double)rig_stored_bytes(test) / (double)size, 0.25, 0.02);
  rig_free(test);
}

START_TEST(reading_one_group_reads_no_block_of_another) {
  rig *test = rig_new(true, 64 * MIB);
  rig_fill(test, 0, 50, 1, 100);
  rig_fill(test, 0, 50, 2, 100);
  rig_flush(test);
  const char *cells = rig_read(test, rig_everything(ALL_ROWS));
  test->families[1].group_id = 1;
  rig_set_schema(test);
  ASSERT_CELLS(test, cells);
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  ck_assert_uint_eq(rig_file_count(test), 2);

  const char *first = rig_file_name(test, 0), *second = rig_file_name(test, 1);
  uint64_t first_reads = rig_reads(test, first), second_reads = rig_reads(test, second);
  rig_read(test, (lsm_selection){ALL_ROWS, &(column_span){.family_id = 2}, .column_count = 1});
  ck_assert_uint_eq(rig_reads(test, first), first_reads);
  ck_assert_uint_gt(rig_reads(test, second), second_reads);
  ASSERT_CELLS(test, cells);
  rig_free(test);
}

START_TEST(filters_spare_the_blocks_that_lack_a_row_or_a_column) {
  rig *test = rig_new(true, 64 * MIB);
  bloom_kind kind = test->groups[0].bloom = (bloom_kind)_i;
  rig_set_schema(test);
  rig_fill(test, 0, 200, 1, 1000);
  for (int asks_for_column = 0; asks_for_column < 2; asks_for_column++) {
    rig_restart(test);
    uint64_t reads = rig_reads(test, SSTABLE_SUFFIX);
    for (int i = 199; i >= 0; i--) {
      char row[32];
      snprintf(row, sizeof row, "row%06d%s", i, asks_for_column ? "" : "x");
      lsm_selection selection = rig_one_row(test, row);
      selection.columns = &(column_span){1, LITERAL("p"), LITERAL("p\0")};
      selection.column_count = 1;
      ck_assert_str_eq(rig_read(test, selection), "");
    }
    bool filtered = kind == BLOOM_ROW_COLUMN || (kind == BLOOM_ROW && !asks_for_column);
    ck_assert_int_eq(rig_reads(test, SSTABLE_SUFFIX) - reads < 20, filtered);
  }
  rig_free(test);
}

static bytes numbered(rig *test, uint32_t number) {
  uint8_t stored[sizeof number];
  put_big_u32(stored, number);
  return arena_copy(&test->pool, bytes_of(stored, sizeof stored));
}

START_TEST(a_few_cells_of_a_wide_row_take_a_few_blocks) {
  enum { WIDTH = 20000 };
  rig *test = rig_new(true, 64 * MIB);
  for (uint32_t i = 0; i < WIDTH; i++) {
    rig_write(test, "r", (lsm_entry){ENTRY_CELL, 1, .timestamp_us = i});
    rig_write(test, "r", (lsm_entry){ENTRY_CELL, 2, .qualifier = numbered(test, i)});
  }
  rig_restart(test);
  uint64_t read_bytes = simulated_disk_usage(test->disk, SSTABLE_SUFFIX).bytes_read;
  column_span spans[] = {{.family_id = 1}, {2, numbered(test, 9999), numbered(test, 10001)}};
  lsm_selection selection = {ALL_ROWS, spans, 2, {0, 7000}, 2, .reversed_columns = true};
  ck_assert_str_eq(rig_read(test, selection),
                   "r/1:@6999= r/1:@6998= r/2:\\x00\\x00'\\x10@0= r/2:\\x00\\x00'\\x0f@0= ");
  read_bytes = simulated_disk_usage(test->disk, SSTABLE_SUFFIX).bytes_read - read_bytes;
  ck_assert_uint_lt(read_bytes, rig_stored_bytes(test) / 10);
  rig_free(test);
}

static void assert_next(lsm_scan *scan, uint32_t family_id, const char *qualifier,
                        int64_t timestamp_us, bool new_column) {
  const lsm_cell *found;
  ASSERT_OK(lsm_scan_next_cell(scan, &found));
  ck_assert_ptr_nonnull(found);
  ck_assert_uint_eq(found->family->id, family_id);
  ASSERT_BYTES(found->qualifier, bytes_of_string(qualifier));
  ck_assert_int_eq(found->timestamp_us, timestamp_us);
  ck_assert_int_eq(found->new_column, new_column);
}

START_TEST(a_scan_skips_versions_columns_and_families) {
  rig *test = rig_new(true, 64 * MIB);
  test->families[0].gc = MAX_VERSIONS(6);
  rig_set_schema(test);
  for (int i = 0; i < 60; i++) {
    rig_put(test, "r", 1 + i / 30, (char[]){(char)('a' + i / 10 % 3), 0}, i % 10, "");
  }
  if (_i) rig_flush(test);
  lsm_selection everything = rig_everything(ALL_ROWS);
  lsm_view *view = lsm_view_open(test->main.tree, VIEW_PUBLISHED, &test->pool);
  lsm_scan *scan = lsm_scan_open(view, &everything, &test->pool);
  bytes row;
  ASSERT_OK(lsm_scan_next_row(scan, &row));
  assert_next(scan, 1, "a", 9, true);
  lsm_scan_skip_versions(scan, 6);
  assert_next(scan, 1, "a", 5, false);
  lsm_scan_skip_versions(scan, 4); // The rest have been pushed out.
  assert_next(scan, 1, "b", 9, true);
  lsm_scan_skip_family(scan);
  assert_next(scan, 2, "a", 9, true);
  lsm_scan_skip_versions(scan, 2);
  assert_next(scan, 2, "a", 1, false);
  lsm_scan_skip_column(scan);
  assert_next(scan, 2, "b", 9, true);
  lsm_scan_close(scan);
  lsm_view_close(view);
  rig_free(test);
}

START_TEST(a_read_that_must_not_block_gives_up_on_the_store_and_on_dead_rows) {
  rig *test = rig_new(true, 64 * MIB);
  rig_put(test, "r", 1, "q", 1, "v");
  rig_restart(test);
  lsm_selection hurried = rig_everything(ALL_ROWS);
  hurried.must_not_block = true;
  uint64_t reads = rig_reads(test, SSTABLE_SUFFIX);
  ASSERT_FAILS(rig_try_read(test, hurried, NULL), STATUS_WOULD_BLOCK, "");
  ck_assert_uint_eq(rig_reads(test, SSTABLE_SUFFIX), reads);
  ASSERT_CELLS(test, "r/1:q@1=v ");
  ck_assert_str_eq(rig_read(test, hurried), "r/1:q@1=v ");
  for (int i = 0; i < 5000; i++) rig_delete(test, "a", 1, "q", (time_range){i, i + 1});
  ASSERT_FAILS(rig_try_read(test, hurried, NULL), STATUS_WOULD_BLOCK, "");
  rig_free(test);
}

START_TEST(a_read_that_must_not_block_takes_a_little_from_the_kernels_cache) {
  rig *test = rig_new(true, 64 * MIB);
  rig_fill(test, 0, 2000, 1, 1000);
  rig_fill(test, 2000, 1, 1, 100 * KIB);
  const char *expected = rig_read(test, rig_one_row(test, "row001000"));
  rig_restart(test);
  simulated_disk_cache_everything(test->disk);
  lsm_selection hurried[] = {rig_one_row(test, "row001000"), rig_one_row(test, "row002000"),
                             rig_everything((row_range){.end = LITERAL("row001900")}),
                             rig_one_row(test, "row000000")};
  for (size_t i = 0; i < COUNT_OF(hurried); i++) hurried[i].must_not_block = true;
  ck_assert_str_eq(rig_read(test, hurried[0]), expected);
  ASSERT_FAILS(rig_try_read(test, hurried[1], NULL), STATUS_WOULD_BLOCK, "");
  ASSERT_FAILS(rig_try_read(test, hurried[2], NULL), STATUS_WOULD_BLOCK, "");

  rig_restart(test);
  simulated_disk_corrupt(test->disk, rig_file_name(test, 0), 100);
  ASSERT_FAILS(rig_try_read(test, hurried[3], NULL), STATUS_DATA_LOSS, "checksum");
  rig_free(test);
}

// The files have one column between them, or else the read names one.
START_TEST(the_latest_version_is_read_from_one_file) {
  rig *test = rig_new(true, 64 * MIB);
  for (int64_t time = 1; time <= 4; time++) {
    rig_put(test, "r", 1, "q", time == 2 ? 9 : time, time == 2 ? "latest" : "old");
    if (_i) rig_put(test, "r", 1, "other", 1, "unwanted");
    rig_flush(test);
  }
  rig_restart(test);
  lsm_selection selection = rig_one_row(test, "r");
  column_span named = {1, LITERAL("q"), LITERAL("q\0")};
  if (_i) selection.columns = &named, selection.column_count = 1;
  selection.versions = 1;
  uint64_t reads = rig_reads(test, SSTABLE_SUFFIX);
  ck_assert_str_eq(rig_read(test, selection), "r/1:q@9=latest ");
  ck_assert_uint_le(rig_reads(test, SSTABLE_SUFFIX) - reads, 2); // An index, and a block.
  selection.versions = 3;
  ck_assert_str_eq(rig_read(test, selection), "r/1:q@9=latest r/1:q@4=old r/1:q@3=old ");
  rig_free(test);
}

START_TEST(the_longest_keys_are_stored_about_once) {
  enum { COLUMNS = 300, VALUE_BYTES = 5000 };
  rig *test = rig_new(true, 64 * MIB);
  test->groups[0].compression = COMPRESSION_NONE;
  rig_set_schema(test);
  uint8_t *filler = ARENA_NEW(&test->pool, uint8_t, 3 * MIB);
  bytes row = bytes_of(filler, MAX_ROW_KEY_BYTES);
  for (uint32_t i = 0; i < COLUMNS; i++) {
    lsm_entry entry = {ENTRY_CELL, 1, numbered(test, i), .value = bytes_of(filler, VALUE_BYTES)};
    if (i == 0) entry.qualifier = bytes_of(filler, MAX_QUALIFIER_BYTES);
    if (i == 100) entry.value.size = 3 * MIB;
    rig_apply(&test->main, row, &entry, 1);
  }
  lsm_tree_publish(test->main.tree, COLUMNS);
  const char *cells = rig_read(test, rig_everything(ALL_ROWS));
  rig_restart(test);
  ck_assert(strcmp(rig_read(test, rig_everything(row_range_single(&test->pool, row))), cells) == 0);
  ck_assert_uint_lt(rig_stored_bytes(test),
                    3 * MIB + COLUMNS * VALUE_BYTES + 16 * MAX_ROW_KEY_BYTES);
  rig_free(test);
}

START_TEST(a_bulk_loaded_file_takes_the_sequence_of_its_reference) {
  rig *test = rig_new(true, 64 * MIB);
  rig_put(test, "a", 1, "q", 1, "replaced");
  rig_put(test, "a", 1, "q", 1, "replaced");
  manifest contents = rig_close(test, &test->main);
  schema *table = rig_schema(test);
  sstable_writer *writer;
  ASSERT_OK(
      sstable_writer_open(test->storage, "bulk.sst", &(sstable_options){.table = table}, &writer));
  record loaded = {LITERAL("a"), {1, ENTRY_CELL, LITERAL("q"), 1}, .value = LITERAL("loaded")};
  ASSERT_OK(sstable_writer_add(writer, &loaded));
  loaded.row = LITERAL("b");
  ASSERT_OK(sstable_writer_add(writer, &loaded));
  ASSERT_OK(sstable_writer_finish(writer));
  schema_release(table);

  file_ref files[] = {contents.files[0], {"bulk.sst", .sequence = 3}};
  ASSERT_OK(rig_open(test, &test->main, ALL_ROWS, &(manifest){files, 2, .last_sequence = 3}));
  rig_delete(test, "b", 1, "q", (time_range){0});
  ASSERT_CELLS(test, "a/1:q@1=loaded ");
  rig_flush(test);
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  ASSERT_CELLS(test, "a/1:q@1=loaded ");
  rig_free(test);
}

START_TEST(samples_are_evenly_spaced_and_inside_the_tablet) {
  rig *test = rig_new(true, 64 * MIB);
  rig_fill(test, 0, 3000, 1, 1000);
  manifest contents = rig_close(test, &test->main);
  ASSERT_OK(
      rig_open(test, &test->main, (row_range){LITERAL("row001000"), LITERAL("z")}, &contents));
  rig_fill(test, 3000, 1100, 1, 1000);
  key_sample *samples;
  size_t count;
  ASSERT_OK(lsm_tree_sample(test->main.tree, 500 * KIB, &test->pool, &samples, &count));
  ck_assert_uint_eq(count, 7);
  ASSERT_BYTES(samples[6].row, LITERAL("z"));
  ck_assert_double_eq_tol((double)samples[6].offset, 3100 * 1030, 50000);
  for (size_t i = 0; i < 6; i++) {
    long row = strtol(arena_string_of(&test->pool, samples[i].row) + 3, NULL, 10);
    ck_assert_double_eq_tol((double)samples[i].offset, (double)(row - 1000) * 1030, 70000);
  }
  rig_free(test);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, an_unpublished_write_is_neither_read_nor_flushed);
  tcase_add_test(tests, the_log_is_pinned_until_a_flush_has_ended);
  tcase_add_test(tests, a_file_is_held_from_before_it_exists_until_its_last_reader_leaves);
  tcase_add_test(tests, cancelling_ends_a_flush_that_waits_for_the_log);
  tcase_add_test(tests, the_halves_of_a_split_keep_the_cache_and_share_the_size);
  tcase_add_test(tests, reading_one_group_reads_no_block_of_another);
  tcase_add_loop_test(tests, filters_spare_the_blocks_that_lack_a_row_or_a_column, 0, 3);
  tcase_add_test(tests, a_few_cells_of_a_wide_row_take_a_few_blocks);
  tcase_add_loop_test(tests, a_scan_skips_versions_columns_and_families, 0, 2);
  tcase_add_test(tests, a_read_that_must_not_block_gives_up_on_the_store_and_on_dead_rows);
  tcase_add_test(tests, a_read_that_must_not_block_takes_a_little_from_the_kernels_cache);
  tcase_add_loop_test(tests, the_latest_version_is_read_from_one_file, 0, 2);
  tcase_add_test(tests, the_longest_keys_are_stored_about_once);
  tcase_add_test(tests, a_bulk_loaded_file_takes_the_sequence_of_its_reference);
  tcase_add_test(tests, samples_are_evenly_spaced_and_inside_the_tablet);
}
