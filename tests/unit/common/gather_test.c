#include "common/base/buffer.h"
#include "common/base/gather.h"
#include "tests/support/testing.h"

static buffer flushed;

static void record(void *name) {
  buffer_append(&flushed, bytes_of_string(name));
}

static void tear_down(void) {
  buffer_free(&flushed);
}

START_TEST(the_outermost_end_runs_everything_in_order) {
  static char a[] = "a", b[] = "b", c[] = "c";
  ck_assert(!gather_defer(record, a, MINUTE_US));
  gather_begin();
  ck_assert(gather_defer(record, a, MINUTE_US));
  gather_begin();
  ck_assert(gather_defer(record, b, MINUTE_US) && gather_defer(record, c, MINUTE_US));
  gather_end();
  ck_assert(gather_holds(b) && !gather_holds(&flushed));
  ck_assert_str_eq(buffer_string(&flushed), "");
  gather_end();
  ck_assert_str_eq(buffer_string(&flushed), "abc");
  ck_assert(!gather_holds(b));
}

START_TEST(only_what_is_overdue_runs_early) {
  gather_begin();
  ck_assert(gather_defer(record, "patient ", MINUTE_US) && gather_defer(record, "overdue ", 0));
  gather_flush_overdue();
  ck_assert_str_eq(buffer_string(&flushed), "overdue ");
  gather_end();
  ck_assert_str_eq(buffer_string(&flushed), "overdue patient ");
}

START_TEST(a_full_list_refuses_and_forgets_nothing) {
  size_t accepted = 0;
  gather_begin();
  for (int i = 0; i < 1000; i++) accepted += gather_defer(record, "x", MINUTE_US);
  gather_end();
  ck_assert(accepted > 0 && accepted < 1000);
  ck_assert_uint_eq(flushed.size, accepted);
}

START_TEST(a_lone_operation_is_no_load) {
  for (int round = 0; round < 2; round++) {
    gather_begin();
    ck_assert(gather_defer(record, "x", MINUTE_US));
    gather_count();
    ck_assert(!gather_is_busy());
    gather_count();
    ck_assert(gather_is_busy());
    gather_end();
  }
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, NULL, tear_down);
  tcase_add_test(tests, the_outermost_end_runs_everything_in_order);
  tcase_add_test(tests, only_what_is_overdue_runs_early);
  tcase_add_test(tests, a_full_list_refuses_and_forgets_nothing);
  tcase_add_test(tests, a_lone_operation_is_no_load);
}
