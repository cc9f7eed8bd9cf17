#include "tabletserver/tablet/lanes.h"
#include "tests/support/testing.h"

START_TEST(bulk_work_gives_way_only_to_another_clients_reads) {
  lanes threads = {0};
  lanes_init(&threads);
  row_range one = {LITERAL("row"), LITERAL("row\0")};
  const operation get = {.kind = OPERATION_READ, .read.rows = {&one, 1}};
  const operation scan = {.kind = OPERATION_READ, .read.rows = {&ALL_ROWS, 1}};
  int reader = 0, scanner = 0;

  lanes_note_read(&threads, &scanner, &scan);
  ck_assert(!lanes_must_give_way(&threads, &reader));
  ck_assert_ptr_eq(lane_for(&threads, &scan), threads.workers);

  lanes_note_read(&threads, &reader, &get);
  threads.read_at_us += MINUTE_US; // However slowly this runs.
  ck_assert(lanes_must_give_way(&threads, &scanner));
  ck_assert(!lanes_must_give_way(&threads, &reader));
  ck_assert_ptr_eq(lane_for(&threads, &scan), threads.bulk);
  ck_assert_ptr_eq(lane_for(&threads, &get), threads.readers);
  ck_assert_ptr_eq(lane_for(&threads, &(operation){.kind = OPERATION_WRITE}), threads.workers);

  threads.read_at_us -= 2 * MINUTE_US;
  ck_assert(!lanes_must_give_way(&threads, &scanner));
  lanes_destroy(&threads);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, bulk_work_gives_way_only_to_another_clients_reads);
}
