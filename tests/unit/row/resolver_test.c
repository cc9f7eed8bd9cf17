#include "common/model/limits.h"
#include "table.h"

#define NUMBER(last_byte) "\\x00\\x00\\x00\\x00\\x00\\x00\\x00" last_byte

static const gc_rule two_and_a_minute[] = {{GC_MAX_VERSIONS, .max_versions = 2},
                                           {GC_MAX_AGE, .max_age_us = MINUTE_US}};
static const family families[] = {
    {.name = "f"},
    {.name = "two", .gc = {GC_MAX_VERSIONS, .max_versions = 2}},
    {.name = "both", .gc = {GC_INTERSECTION, .children = two_and_a_minute, .child_count = 2}},
    {.name = "many", .gc = {GC_MAX_VERSIONS, .max_versions = 10000}},
    {.name = "sum", .aggregate = AGGREGATE_SUM},
    {.name = "min", .aggregate = AGGREGATE_MIN},
    {.name = "max", .aggregate = AGGREGATE_MAX},
};

static test_table *table;

static void open_table(void) {
  test_now_us = 1000 * SECOND_US;
  table = table_open(families, COUNT_OF(families), GRANULARITY_MICROS);
}

static void close_table(void) {
  table_close(table);
}

#define APPLY(...) ASSERT_OK(table_write(table, WRITE("r", __VA_ARGS__)))
#define ASSERT_RETURNED(expected) ck_assert_str_eq(buffer_string(&table->text), expected)
#define ASSERT_TABLE(expected) ck_assert_str_eq(table_text(table, NULL), expected)

START_TEST(a_delete_removes_only_what_came_before_it) {
  APPLY(SET("f", "a", 9, "old"), DELETE_ROW, SET("f", "a", 1, "new"), SET("two", "b", 1, "x"),
        DELETE_FAMILY("two"));
  ASSERT_TABLE("r/f:a@1=new ");
  APPLY(DELETE("f", "a", 0, 0));
  APPLY(SET("f", "a", 0, "later"));
  ASSERT_TABLE("r/f:a@0=later ");
}

START_TEST(a_pushed_out_version_stays_gone) {
  APPLY(SET("two", "a", 1, "1"), SET("two", "a", 2, "2"), SET("two", "a", 3, "3"));
  APPLY(DELETE("two", "a", 3, 4));
  ASSERT_TABLE("r/two:a@2=2 ");
  APPLY(SET("two", "a", 4, "4"), SET("two", "a", 5, "5"), DELETE("two", "a", 5, 0));
  ASSERT_TABLE("r/two:a@4=4 ");
  APPLY(SET("two", "a", 1, "again"));
  ASSERT_TABLE("r/two:a@4=4 r/two:a@1=again ");
}

START_TEST(under_an_intersection_a_timely_delete_saves_a_version) {
  int64_t now = test_now_us;
  APPLY(SET("both", "a", 5, "old"), SET("both", "a", now - 2, "x"), SET("both", "a", now - 1, "y"),
        SET("both", "a", now, "z"));
  APPLY(DELETE("both", "a", now - 1, 0));
  test_now_us += 10 * MINUTE_US;
  ASSERT_TABLE("r/both:a@999999998=x ");
}

START_TEST(a_column_with_many_young_versions_keeps_and_loses_the_right_old_ones) {
  int64_t now = test_now_us;
  for (int i = 0; i < 5; i++) APPLY(SET("both", "a", now + i, ""), SET("both", "b", now + i, ""));
  APPLY(SET("both", "a", 5, "pushed out"));
  APPLY(DELETE("both", "a", now, 0));
  APPLY(DELETE("both", "b", now, 0), SET("both", "b", 5, "alone"), DELETE("both", "b", 6, 7));
  ASSERT_TABLE("r/both:b@5=alone ");
}

START_TEST(only_writes_that_depend_on_the_row_need_a_view) {
  ck_assert(
      !write_needs_view(table->layout, WRITE("r", SET("two", "a", 1, ""), DELETE("f", "a", 1, 2),
                                             DELETE("two", "a", 0, 0), DELETE("two", "a", 0, 5),
                                             DELETE_FAMILY("two"), DELETE_ROW)));
  ck_assert(write_needs_view(table->layout, WRITE("r", DELETE("two", "a", 1, 0))));
}

START_TEST(increments_and_appends_add_a_version_or_replace_a_future_one) {
  APPLY(INCREMENT("two", "n", 3), APPEND("f", "s", "a"), INCREMENT("two", "n", -1),
        APPEND("f", "s", "b"));
  ASSERT_RETURNED("r/f:s@1000000000=ab r/two:n@1000000000=" NUMBER("\\x02 "));
  test_now_us++;
  APPLY(APPEND("f", "s", "c"));
  APPLY(DELETE_FAMILY("two"), SET("f", "t", 2000000000, "future"));
  APPLY(APPEND("f", "t", "!"));
  ASSERT_TABLE("r/f:s@1000000001=abc r/f:s@1000000000=ab r/f:t@2000000000=future! ");
}

START_TEST(a_millisecond_table_rounds_the_times_it_may) {
  close_table();
  table = table_open(families, COUNT_OF(families), GRANULARITY_MILLIS);
  test_now_us = 7654;
  mutation rounded = SET("f", "b", 2999, "y");
  rounded.round_timestamp = true;
  APPLY(SET("f", "a", SERVER_TIMESTAMP, "x"), rounded);
  APPLY(APPEND("f", "a", "x"));
  ASSERT_TABLE("r/f:a@7000=xx r/f:b@2000=y ");
}

START_TEST(aggregates_combine_within_a_timestamp) {
  mutation nothing = ADD("min", "q", 0, 0);
  nothing.no_amount = true;
  APPLY(ADD("sum", "q", 0, 1), ADD("min", "q", 0, 5), ADD("max", "q", 0, 5));
  APPLY(ADD("sum", "q", 0, 2), ADD("min", "q", 0, 7), nothing, ADD("max", "q", 0, 7),
        ADD("sum", "q", 1, 4));
  ASSERT_TABLE("r/sum:q@1=" NUMBER("\\x04 r/sum:q@0=") NUMBER("\\x03 r/min:q@0=")
                   NUMBER("\\x05 r/max:q@0=") NUMBER("\\x07 "));
  APPLY(DELETE_ROW, ADD("sum", "q", INT64_MAX, 1));
  APPLY(ADD("sum", "q", INT64_MAX, 1));
  ASSERT_TABLE("r/sum:q@9223372036854775807=" NUMBER("\\x02 "));
}

START_TEST(a_token_stops_a_repeat_for_fifteen_minutes_and_is_never_seen) {
  write_request add = *WRITE("r", ADD("sum", "q", 0, 1));
  add.idempotency_token = LITERAL("a token!");
  ASSERT_OK(table_write(table, &add));
  ASSERT_OK(table_write(table, &add));
  ASSERT_TABLE("r/sum:q@0=" NUMBER("\\x01 "));

  APPLY(DELETE_ROW);
  table_reopen(table);
  test_now_us += RETRY_WINDOW_US;
  ASSERT_OK(table_write(table, &add));
  ck_assert_str_eq(table_text(table, &TEXT(FAMILY_REGEX, ".*")), "");
  ASSERT_OK(table_write(table, &(write_request){add.row, add.mutations, .conditional = true}));
  ck_assert(!table->matched);

  test_now_us++;
  ASSERT_OK(table_write(table, &add));
  ASSERT_TABLE("r/sum:q@0=" NUMBER("\\x01 "));
}

START_TEST(a_repeated_conditional_write_gets_its_first_answer) {
  APPLY(SET("f", "a", 0, ""));
  write_request write = {LITERAL("r"), MUTATIONS(DELETE_ROW), true,
                         .otherwise = MUTATIONS(ADD("sum", "q", 0, 1)),
                         .idempotency_token = LITERAL("a token!")};
  for (int i = 0; i < 2; i++) {
    ASSERT_OK(table_write(table, &write));
    ck_assert(table->matched);
    ASSERT_TABLE("");
  }
}

// In quadratic time or space, each of these would take minutes or gigabytes.
START_TEST(the_largest_requests_resolve) {
  mutation *items = ARENA_NEW(&table->pool, mutation, MAX_MUTATIONS);
  write_request request = {LITERAL("r"), .mutations = {items, MAX_MUTATIONS}};
  for (int i = 0; i < MAX_MUTATIONS; i++) items[i] = APPEND("f", "s", "0123456789");
  ASSERT_OK(table_write(table, &request));
  ck_assert(table->entry_count == 1 && table->text.size > (size_t)10 * MAX_MUTATIONS);

  for (int i = 0; i < MAX_MUTATIONS; i++) items[i] = DELETE_ROW;
  ASSERT_OK(table_write(table, &request));
  ck_assert_uint_eq(table->entry_count, COUNT_OF(families));

  // Writes three versions and deletes the newest of them, over and over.
  for (int i = 0; i < MAX_MUTATIONS; i++) {
    items[i] = i % 4 < 3 ? SET("many", "q", i, "") : DELETE("many", "q", i - 1, i);
  }
  ASSERT_OK(table_write(table, &request));
  table_text(table, NULL);
  ck_assert_uint_eq(table->stats.cells_seen, 9999);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, open_table, close_table);
  tcase_add_test(tests, a_delete_removes_only_what_came_before_it);
  tcase_add_test(tests, a_pushed_out_version_stays_gone);
  tcase_add_test(tests, under_an_intersection_a_timely_delete_saves_a_version);
  tcase_add_test(tests, a_column_with_many_young_versions_keeps_and_loses_the_right_old_ones);
  tcase_add_test(tests, only_writes_that_depend_on_the_row_need_a_view);
  tcase_add_test(tests, increments_and_appends_add_a_version_or_replace_a_future_one);
  tcase_add_test(tests, a_millisecond_table_rounds_the_times_it_may);
  tcase_add_test(tests, aggregates_combine_within_a_timestamp);
  tcase_add_test(tests, a_token_stops_a_repeat_for_fifteen_minutes_and_is_never_seen);
  tcase_add_test(tests, a_repeated_conditional_write_gets_its_first_answer);
  tcase_add_test(tests, the_largest_requests_resolve);
}
