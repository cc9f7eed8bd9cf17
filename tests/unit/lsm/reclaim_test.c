// What a compaction must keep, case by case, and what it must give back.
#include "rig.h"

static const gc_rule old_and_replaced[] = {{GC_MAX_VERSIONS, .max_versions = 1},
                                           {GC_MAX_AGE, .max_age_us = 10 * SECOND_US}};

static rig *rig_with_rule(gc_rule rule) {
  rig *test = rig_new(true, 64 * MIB);
  test->families[0].gc = rule;
  rig_set_schema(test);
  return test;
}

// Two versions in a file. The older is young now, and condemned ten seconds later.
static rig *rig_with_an_aging_version(void) {
  rig *test = rig_with_rule((gc_rule){GC_INTERSECTION, 0, 0, old_and_replaced, 2});
  rig_put(test, "r", 1, "q", START_TIME_US, "old");
  rig_put(test, "r", 1, "q", START_TIME_US + 1, "new");
  rig_flush(test);
  return test;
}

static void delete_the_newer_version(rig *test) {
  rig_delete(test, "r", 1, "q", (time_range){START_TIME_US + 1, 0});
}

START_TEST(a_delete_stays_while_an_older_file_has_its_cell) {
  rig *test = rig_new(true, 64 * MIB);
  rig_put(test, "r", 1, "q", 5, "a");
  rig_put(test, "r", 2, "q", 5, "b");
  rig_flush(test);
  rig_delete(test, "r", 1, "q", (time_range){0});
  rig_write(test, "r", (lsm_entry){ENTRY_DELETE_FAMILY, .family_id = 2});
  rig_flush(test);
  ASSERT_OK(lsm_tree_compact_some(test->main.tree, 1));
  ASSERT_CELLS(test, "");
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  ck_assert_uint_eq(rig_file_count(test), 0);
  rig_free(test);
}

// Once reads have paid for deletes, a rewrite looks up what each covers, and keeps only those.
START_TEST(a_delete_that_covers_nothing_goes_when_reads_wade_through_it) {
  rig *test = rig_new(true, 64 * MIB);
  rig_put(test, "r", 1, "q", 500, "deleted");
  rig_put(test, "r", 1, "q", 5000, "kept");
  rig_put(test, "r", 2, "q", 5, "deleted");
  rig_flush(test);
  for (int i = 0; i < 1000; i++) rig_delete(test, "r", 1, "q", (time_range){i, i + 1});
  rig_write(test, "r", (lsm_entry){ENTRY_DELETE_FAMILY, .family_id = 2});
  for (int i = 0; i < 100; i++) ASSERT_CELLS(test, "r/1:q@5000=kept ");
  rig_flush(test);
  ASSERT_CELLS(test, "r/1:q@5000=kept ");
  ck_assert_uint_lt(rig_stored_bytes(test), 2000);
  rig_free(test);
}

START_TEST(a_delete_never_hides_a_later_write) {
  rig *test = rig_new(true, 64 * MIB);
  rig_put(test, "r", 1, "q", 9, "before");
  rig_flush(test);
  rig_delete(test, "r", 1, "q", (time_range){0, 100});
  rig_put(test, "r", 1, "q", 5, "after");
  ASSERT_CELLS(test, "r/1:q@5=after ");
  rig_flush(test);
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  ASSERT_CELLS(test, "r/1:q@5=after ");
  rig_free(test);
}

START_TEST(a_version_is_not_ranked_across_a_skipped_file) {
  rig *test = rig_with_rule(MAX_VERSIONS(1));
  rig_put(test, "r", 1, "q", 9, "deleted");
  rig_flush(test);
  rig_write(test, "r", (lsm_entry){ENTRY_DELETE_FAMILY, .family_id = 1});
  rig_flush(test);
  rig_put(test, "r", 1, "q", 5, "alive");
  rig_flush(test);
  ASSERT_OK(lsm_tree_compact_some(test->main.tree, 1 | 4));
  ASSERT_CELLS(test, "r/1:q@5=alive ");
  rig_free(test);
}

START_TEST(a_version_spared_while_young_outlives_compaction) {
  rig *test = rig_with_an_aging_version();
  delete_the_newer_version(test);
  bool delete_is_in_a_file = _i;
  if (delete_is_in_a_file) rig_flush(test);
  rig_time_us += MINUTE_US;
  ASSERT_OK(lsm_tree_compact_some(test->main.tree, delete_is_in_a_file ? 2 : 1));
  ASSERT_CELLS(test, "r/1:q@1000000000=old ");
  rig_free(test);
}

START_TEST(a_delete_being_resolved_spares_it_too) {
  rig *test = rig_with_an_aging_version();
  lsm_view_close(lsm_view_open(test->main.tree, VIEW_APPLIED, &test->pool));
  rig_time_us += 20 * SECOND_US;
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  delete_the_newer_version(test);
  ASSERT_CELLS(test, "r/1:q@1000000000=old ");
  rig_free(test);
}

START_TEST(so_does_a_delete_that_is_still_in_a_log) {
  rig *test = rig_with_an_aging_version();
  manifest contents = rig_close(test, &test->main);
  rig_time_us += MINUTE_US;
  lsm_tree_options options = {rig_schema(test), .contents = &contents, .replaying = true};
  ASSERT_OK(lsm_tree_open(test->engine, &options, &test->main.tree));
  schema_release(options.table);
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  delete_the_newer_version(test);
  lsm_tree_end_replay(test->main.tree);
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  ASSERT_CELLS(test, "r/1:q@1000000000=old ");
  rig_free(test);
}

START_TEST(a_delete_from_before_the_rule_does_not_cost_the_last_version) {
  rig *test = rig_new(true, 64 * MIB);
  rig_put(test, "r", 1, "q", 5, "kept");
  rig_put(test, "r", 1, "q", 9, "deleted");
  rig_flush(test);
  rig_delete(test, "r", 1, "q", (time_range){9, 10});
  test->families[0].gc = MAX_VERSIONS(1);
  rig_set_schema(test);
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  ASSERT_CELLS(test, "r/1:q@5=kept ");
  rig_free(test);
}

START_TEST(skipping_files_by_time_loses_no_delete_and_no_rank) {
  rig *test = rig_with_rule(MAX_VERSIONS(1));
  rig_put(test, "r", 1, "q", 5, "pushed out");
  rig_put(test, "r", 2, "q", 5, "deleted");
  rig_put(test, "r", 3, "q", 5, "alive");
  rig_flush(test);
  rig_put(test, "r", 1, "q", 50, "newer");
  rig_flush(test);
  rig_delete(test, "r", 2, "q", (time_range){0});
  rig_flush(test);
  rig_put(test, "r", 3, "q", 50, "newer");
  rig_flush(test);
  rig_restart(test);
  uint64_t reads = rig_reads(test, rig_file_name(test, 0));
  lsm_selection early = rig_everything(ALL_ROWS);
  early.times.end_us = 10;
  ck_assert_str_eq(rig_read(test, early), "r/3:q@5=alive ");
  ck_assert_uint_eq(rig_reads(test, rig_file_name(test, 0)), reads);
  rig_free(test);
}

START_TEST(compaction_leaves_only_what_is_alive) {
  rig *test = rig_with_rule(MAX_VERSIONS(2));
  test->families[1].gc = MAX_AGE(SECOND_US);
  rig_set_schema(test);
  for (int round = 0; round < 5; round++) {
    rig_time_us++;
    for (uint32_t id = 1; id <= RIG_FAMILIES; id += id == 2 ? RIG_FAMILIES - 2 : 1) {
      rig_fill(test, 0, 100, id, 1000);
    }
    rig_flush(test);
  }
  test->family_count--;
  rig_set_schema(test);
  rig_time_us += 2 * SECOND_US;
  const char *cells = rig_read(test, rig_everything(ALL_ROWS));
  ASSERT_OK(lsm_tree_compact(test->main.tree));
  ck_assert_uint_gt(rig_stored_bytes(test), 200000);
  ck_assert_uint_lt(rig_stored_bytes(test), 220000);
  ck_assert(strcmp(rig_read(test, rig_everything(ALL_ROWS)), cells) == 0);
  rig_free(test);
}

START_TEST(a_clock_that_steps_back_revives_nothing) {
  rig *test = rig_with_rule(MAX_AGE(SECOND_US));
  rig_put(test, "r", 1, "q", START_TIME_US, "v");
  rig_time_us += MINUTE_US;
  ASSERT_CELLS(test, "");
  rig_time_us = START_TIME_US;
  ASSERT_CELLS(test, "");
  rig_free(test);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_delete_stays_while_an_older_file_has_its_cell);
  tcase_add_test(tests, a_delete_that_covers_nothing_goes_when_reads_wade_through_it);
  tcase_add_test(tests, a_delete_never_hides_a_later_write);
  tcase_add_test(tests, a_version_is_not_ranked_across_a_skipped_file);
  tcase_add_loop_test(tests, a_version_spared_while_young_outlives_compaction, 0, 2);
  tcase_add_test(tests, a_delete_being_resolved_spares_it_too);
  tcase_add_test(tests, so_does_a_delete_that_is_still_in_a_log);
  tcase_add_test(tests, a_delete_from_before_the_rule_does_not_cost_the_last_version);
  tcase_add_test(tests, skipping_files_by_time_loses_no_delete_and_no_rank);
  tcase_add_test(tests, compaction_leaves_only_what_is_alive);
  tcase_add_test(tests, a_clock_that_steps_back_revives_nothing);
}
