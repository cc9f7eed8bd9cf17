// What the engine does unasked, and how it bears a store that is slow, full or damaged.
#include "rig.h"

#include <stdio.h>

static lsm_statistics statistics(const rig *test) {
  return lsm_engine_statistics(test->engine);
}

static void flush_rows(rig *test, size_t first, size_t count) {
  rig_fill(test, first, count, 1, 1000);
  rig_flush(test);
}

// Moves the clock, and saves the wait for the tree's next review.
static void pass_time(rig *test, int64_t duration_us) {
  rig_time_us += duration_us;
  rig_set_schema(test);
}

START_TEST(files_stay_few_and_bytes_are_seldom_rewritten) {
  rig *test = rig_new(false, 64 * MIB);
  for (size_t i = 0; i < 32; i++) {
    flush_rows(test, i * 260, 260);
    WAIT_UNTIL(rig_file_count(test) <= 8 && statistics(test).running_tasks == 0);
  }
  ck_assert_uint_le(statistics(test).compacted_bytes, statistics(test).flushed_bytes * 5 / 2);
  rig_free(test);
}

START_TEST(memtables_of_many_trees_share_one_budget) {
  enum { TREES = 50 };
  rig *test = rig_new(false, 4 * MIB);
  rig_tree trees[TREES];
  static const uint8_t value[1000];
  for (size_t i = 0; i < 100 * TREES; i++) {
    rig_tree *tablet = &trees[i % TREES];
    if (i < TREES) ASSERT_OK(rig_open(test, tablet, ALL_ROWS, &(manifest){0}));
    if (i == TREES) ck_assert_uint_lt(statistics(test).unflushed_bytes, TREES * 4 * KIB);
    WAIT_UNTIL(!lsm_engine_is_full(test->engine));
    rig_apply(tablet, bytes_of(&i, sizeof i),
              &(lsm_entry){ENTRY_CELL, 1, .value = bytes_of(value, sizeof value)}, 1);
    lsm_tree_publish(tablet->tree, tablet->sequence);
  }
  WAIT_UNTIL(statistics(test).unflushed_bytes < 4 * MIB * 3 / 10);
  for (size_t i = 0; i < TREES; i++) lsm_tree_close(trees[i].tree);
  ck_assert_uint_eq(statistics(test).unflushed_bytes, 0);
  rig_free(test);
}

START_TEST(writers_slow_by_degrees_and_go_on_when_a_full_store_has_room) {
  rig *test = rig_new(false, 4 * MIB);
  simulated_disk_set_free_bytes(test->disk, 0);
  int64_t delay_us = 0;
  size_t rows = 0, rises = 0;
  for (; !lsm_engine_is_full(test->engine); rows++) {
    int64_t next_us = lsm_engine_write_delay_us(test->engine, 500 * KIB);
    ck_assert(rows > 1000 || next_us == 0);
    rises += next_us > 2 * delay_us;
    if (next_us > 2 * delay_us) delay_us = next_us;
    rig_fill(test, rows, 1, 1, 1000);
  }
  ck_assert_uint_ge(rises, 3);
  ASSERT_FAILS(lsm_tree_flush(test->main.tree), STATUS_RESOURCE_EXHAUSTED, "");
  const char *cells = rig_read(test, rig_everything(ALL_ROWS));
  simulated_disk_set_free_bytes(test->disk, GIB);
  WAIT_UNTIL(statistics(test).unflushed_bytes == 0);
  ck_assert_int_eq(lsm_engine_write_delay_us(test->engine, 500 * KIB), 0);
  ck_assert(strcmp(rig_read(test, rig_everything(ALL_ROWS)), cells) == 0);
  rig_free(test);
}

START_TEST(a_flush_does_not_wait_for_a_compaction) {
  rig *test = rig_new(false, 64 * MIB);
  flush_rows(test, 0, 10);
  size_t pause = simulated_disk_arm(
      test->disk, (disk_fault){DISK_PAUSE, .calls = CALL_READ, .path = rig_file_name(test, 0)});
  for (size_t i = 1; i < 4; i++) flush_rows(test, 10 * i, 10);
  WAIT_UNTIL(simulated_disk_struck(test->disk, pause));
  rig_fill(test, 40, 10, 1, 1000);
  lsm_tree_request_flush(test->main.tree);
  WAIT_UNTIL(rig_file_count(test) == 5);
  simulated_disk_resume(test->disk, pause);
  WAIT_UNTIL(rig_file_count(test) == 2);
  rig_free(test);
}

START_TEST(compaction_goes_around_a_damaged_file) {
  rig *test = rig_new(false, 64 * MIB);
  flush_rows(test, 0, 10);
  const char *damaged = rig_file_name(test, 0);
  simulated_disk_corrupt(test->disk, damaged, 100);
  for (size_t i = 1; i < 5; i++) flush_rows(test, 10 * i, 10);
  WAIT_UNTIL(rig_file_count(test) == 2);
  uint64_t reads = rig_reads(test, damaged);
  for (size_t i = 5; i < 8; i++) flush_rows(test, 10 * i, 10);
  WAIT_UNTIL(rig_file_count(test) == 2);
  ck_assert_uint_eq(rig_reads(test, damaged), reads);
  ASSERT_FAILS(rig_try_read(test, rig_one_row(test, "row000000"), NULL), STATUS_DATA_LOSS, damaged);
  ck_assert_str_ne(rig_read(test, rig_one_row(test, "row000009")), "");
  ASSERT_FAILS(lsm_tree_compact(test->main.tree), STATUS_DATA_LOSS, damaged);
  rig_free(test);
}

START_TEST(an_idle_tree_lets_go_of_the_log_and_of_expired_cells) {
  rig *test = rig_new(false, 64 * MIB);
  test->families[0].gc = MAX_AGE(60 * MINUTE_US);
  rig_set_schema(test);
  rig_fill(test, 0, 100, 1, 1000);
  rig_fill(test, 0, 10, 2, 1000);
  rig_time_us += 11 * MINUTE_US;
  WAIT_UNTIL(lsm_tree_progress(test->main.tree).log_pin == NO_LOG_POSITION);
  ck_assert_uint_gt(rig_stored_bytes(test), 110000);
  rig_time_us += 60 * MINUTE_US;
  WAIT_UNTIL(rig_stored_bytes(test) < 12000);
  rig_free(test);
}

START_TEST(an_idle_tree_gives_back_what_was_deleted) {
  rig *test = rig_new(false, 64 * MIB);
  flush_rows(test, 0, 3);
  rig_write(test, "row000001", (lsm_entry){ENTRY_DELETE_FAMILY, .family_id = 1});
  rig_flush(test);
  pass_time(test, 6 * MINUTE_US);
  WAIT_UNTIL(rig_stored_bytes(test) < 3000);
  rig_free(test);
}

START_TEST(a_schema_change_reaches_the_files) {
  rig *test = rig_new(false, 64 * MIB);
  for (int i = 0; i < 3; i++) {
    rig_time_us++;
    rig_fill(test, 0, 10, 1, 1000);
    rig_fill(test, 0, 10, RIG_FAMILIES, 1000);
  }
  rig_flush(test);
  test->family_count--;
  rig_set_schema(test);
  ck_assert_ptr_null(strstr(rig_read(test, rig_everything(ALL_ROWS)), "/6:"));
  WAIT_UNTIL(rig_stored_bytes(test) < 35000);
  test->families[0].gc = MAX_VERSIONS(1);
  rig_set_schema(test);
  WAIT_UNTIL(rig_stored_bytes(test) < 12000);
  test->groups[0].compression = COMPRESSION_ZSTD;
  rig_set_schema(test);
  WAIT_UNTIL(statistics(test).compactions == 3 && statistics(test).running_tasks == 0);
  rig_free(test);
}

START_TEST(a_merge_that_does_not_fit_does_not_hold_up_reclaiming) {
  rig *test = rig_new(true, 64 * MIB);
  for (size_t i = 0; i < 8; i++) {
    rig_fill(test, 10 * i, 10, RIG_FAMILIES, 1000);
    rig_fill(test, i, 1, 1, 10);
    rig_flush(test);
  }
  simulated_disk_set_free_bytes(test->disk, 20 * KIB);
  test->options.manual = false;
  rig_restart(test);
  test->family_count--;
  rig_set_schema(test);
  WAIT_UNTIL(rig_stored_bytes(test) < 2000);
  rig_free(test);
}

START_TEST(a_file_that_is_used_only_in_part_is_rewritten) {
  rig *test = rig_new(false, 64 * MIB);
  flush_rows(test, 0, 100);
  manifest contents = rig_close(test, &test->main);
  file_ref parts[] = {{contents.files[0].name, .range.end = LITERAL("row000010")},
                      {contents.files[0].name, .range.start = LITERAL("row000030")}};
  bool was_split = _i;
  ASSERT_OK(rig_open(test, &test->main, was_split ? parts[0].range : ALL_ROWS,
                     &(manifest){parts, 2, .last_sequence = contents.last_sequence}));
  WAIT_UNTIL(strcmp(rig_file_name(test, 0), parts[0].name) != 0);
  ck_assert_uint_eq(rig_file_count(test), 1);
  ck_assert_uint_eq(rig_stored_bytes(test) / 10000, was_split ? 1 : 8);
  rig_free(test);
}

static bool reads_inline(rig *test) {
  lsm_selection hurried = rig_everything(ALL_ROWS);
  hurried.must_not_block = true;
  status *failure = rig_try_read(test, hurried, NULL);
  status_free(failure);
  return !failure;
}

START_TEST(reads_that_wade_through_deletes_bring_on_the_cure) {
  rig *test = rig_new(false, 64 * MIB);
  for (int deleting = 0; deleting < 2; deleting++) {
    for (int i = 0; i < 3000; i++) {
      char item[16];
      snprintf(item, sizeof item, "%d", i);
      rig_write(test, "queue",
                (lsm_entry){deleting ? ENTRY_DELETE_COLUMN : ENTRY_CELL, 1,
                            .qualifier = bytes_of_string(item)});
    }
    if (deleting < _i) rig_flush(test);
  }
  rig_put(test, "queue", 1, "head", 1, "v");
  WAIT_UNTIL((rig_read(test, rig_everything(ALL_ROWS)), reads_inline(test)));
  ASSERT_CELLS(test, "queue/1:head@1=v ");
  rig_free(test);
}

START_TEST(an_in_memory_group_is_loaded_unasked) {
  rig *test = rig_new(false, 64 * MIB);
  test->groups[0].in_memory = true;
  rig_set_schema(test);
  rig_fill(test, 0, 100, 1, 1000);
  rig_restart(test);
  WAIT_UNTIL(reads_inline(test));
  rig_free(test);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, files_stay_few_and_bytes_are_seldom_rewritten);
  tcase_add_test(tests, memtables_of_many_trees_share_one_budget);
  tcase_add_test(tests, writers_slow_by_degrees_and_go_on_when_a_full_store_has_room);
  tcase_add_test(tests, a_flush_does_not_wait_for_a_compaction);
  tcase_add_test(tests, compaction_goes_around_a_damaged_file);
  tcase_add_test(tests, an_idle_tree_lets_go_of_the_log_and_of_expired_cells);
  tcase_add_test(tests, an_idle_tree_gives_back_what_was_deleted);
  tcase_add_test(tests, a_schema_change_reaches_the_files);
  tcase_add_test(tests, a_merge_that_does_not_fit_does_not_hold_up_reclaiming);
  tcase_add_loop_test(tests, a_file_that_is_used_only_in_part_is_rewritten, 0, 2);
  tcase_add_loop_test(tests, reads_that_wade_through_deletes_bring_on_the_cure, 0, 3);
  tcase_add_test(tests, an_in_memory_group_is_loaded_unasked);
}
