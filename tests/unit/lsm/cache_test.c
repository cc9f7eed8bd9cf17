#include "rig.h"

#include <stdio.h>

static lsm_selection rows_between(rig *test, size_t first, size_t end) {
  char text[2][32];
  snprintf(text[0], sizeof text[0], "row%06zu", first);
  snprintf(text[1], sizeof text[1], "row%06zu", end);
  row_range rows = {bytes_of_string(text[0]), bytes_of_string(text[1])};
  return rig_everything(row_range_copy(&test->pool, rows));
}

static uint64_t reads_for(rig *test, size_t first, size_t end) {
  uint64_t before = rig_reads(test, SSTABLE_SUFFIX);
  rig_read(test, rows_between(test, first, end));
  return rig_reads(test, SSTABLE_SUFFIX) - before;
}

// 50 rows in group 1, then four times the budget in group 0.
static rig *rig_with_much_data(bool in_memory) {
  rig *test = rig_new(true, 2 * MIB);
  test->groups[0].block_bytes = 8 * KIB;
  test->groups[1].in_memory = in_memory;
  test->families[1].group_id = 1;
  rig_set_schema(test);
  rig_fill(test, 0, 50, 2, 4000);
  rig_fill(test, 100, 2000, 1, 4000);
  rig_restart(test);
  return test;
}

START_TEST(a_long_scan_leaves_hot_blocks_cached) {
  rig *test = rig_with_much_data(false);
  ck_assert_uint_gt(reads_for(test, 0, 50), 0);
  ck_assert_uint_eq(reads_for(test, 0, 50), 0);
  reads_for(test, 100, 2100);
  ck_assert_uint_le(lsm_engine_statistics(test->engine).cache_bytes, 2 * MIB);
  ck_assert_uint_eq(reads_for(test, 0, 50), 0);
  rig_free(test);
}

START_TEST(only_an_in_memory_group_outlasts_hotter_blocks) {
  bool in_memory = _i;
  rig *test = rig_with_much_data(in_memory);
  reads_for(test, 0, 50);
  for (size_t i = 0; i < 120; i++) reads_for(test, 100 + i / 3 * 50, 150 + i / 3 * 50);
  ck_assert_int_eq(reads_for(test, 0, 50) == 0, in_memory);
  rig_free(test);
}

START_TEST(the_cache_yields_to_other_memory_and_takes_it_back) {
  rig *test = rig_with_much_data(false);
  for (int round = 0; round < 2; round++) {
    reads_for(test, 100, 2100);
    ck_assert_uint_gt(lsm_engine_statistics(test->engine).cache_bytes, 1600 * KIB);
    lsm_engine_charge(test->engine, MIB);
    ck_assert_uint_lt(lsm_engine_statistics(test->engine).cache_bytes, MIB);
    lsm_engine_charge(test->engine, -(int64_t)MIB);
  }
  rig_free(test);
}

START_TEST(a_scan_reads_ahead_and_a_compaction_caches_no_data) {
  rig *test = rig_with_much_data(false);
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  ck_assert_uint_lt(lsm_engine_statistics(test->engine).cache_bytes, 300 * KIB);
  ck_assert_uint_lt(reads_for(test, 100, 2100), 70);
  rig_free(test);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_long_scan_leaves_hot_blocks_cached);
  tcase_add_loop_test(tests, only_an_in_memory_group_outlasts_hotter_blocks, 0, 2);
  tcase_add_test(tests, the_cache_yields_to_other_memory_and_takes_it_back);
  tcase_add_test(tests, a_scan_reads_ahead_and_a_compaction_caches_no_data);
}
