#include "table.h"

#include <stdio.h>

enum { WIDTH = 2000 };

static const family families[] = {{.name = "a"}, {.name = "b"}, {.name = "c", .group_id = 1}};
static test_table *table;

static void open_table(void) {
  table = table_open(families, COUNT_OF(families), GRANULARITY_MICROS);
}

static void close_table(void) {
  table_close(table);
}

static bytes numbered(int number) {
  char text[16];
  snprintf(text, sizeof text, "%04d", number);
  return arena_copy(&table->pool, bytes_of_string(text));
}

static void put(bytes row, mutation set) {
  ASSERT_OK(table_write(table, &(write_request){row, .mutations = {&set, 1}}));
}

// Family a gets many columns, and b one column with many versions.
static void fill_wide_row(void) {
  for (int i = 0; i < WIDTH; i++) {
    put(LITERAL("r"), (mutation){MUTATION_SET, LITERAL("a"), numbered(i), .value = LITERAL("v")});
    put(LITERAL("r"), SET("b", "q", i, "v"));
  }
  put(LITERAL("r"), SET("c", "flag", 0, "on"));
}

static void fill_rows(int count, size_t value_bytes) {
  char *value = memset(arena_allocate(&table->pool, value_bytes), 'v', value_bytes);
  for (int i = 0; i < count; i++) {
    put(numbered(i), CHANGE(SET, "a", "q", .value = bytes_of(value, value_bytes)));
  }
}

static size_t cells_returned(void) {
  size_t count = 0;
  for (size_t i = 0; i < table->text.size; i++) count += table->text.data[i] == ' ';
  return count;
}

START_TEST(duplicates_count_and_a_sink_escapes_later_filters) {
  ASSERT_OK(table_write(table, WRITE("r", SET("a", "x", 2, "new"), SET("a", "x", 1, "old"),
                                     SET("b", "y", 1, "other"))));
  row_filter all = PLAIN(PASS_ALL);
  ck_assert_str_eq(
      table_text(table, &CHAIN(INTERLEAVE(all, PLAIN(STRIP_VALUE)), COUNT(COLUMN_LIMIT, 3))),
      "r/a:x@2=new r/a:x@2= r/a:x@1=old r/b:y@1=other r/b:y@1= ");
  ck_assert_str_eq(
      table_text(table, &CHAIN(INTERLEAVE(all, CHAIN(TEXT(LABEL, "seen"), PLAIN(SINK))),
                               TEXT(QUALIFIER_REGEX, "y"))),
      "r/a:x@2=new[seen] r/a:x@1=old[seen] r/b:y@1=other r/b:y@1=other[seen] ");
  ck_assert_str_eq(table_text(table, &CHAIN(COUNT(COLUMN_LIMIT, 1), TIMES(0, 2))),
                   "r/b:y@1=other ");
  ck_assert_str_eq(table_text(table, &CHAIN(TIMES(0, 2), COUNT(COLUMN_LIMIT, 1))),
                   "r/a:x@1=old r/b:y@1=other ");
}

START_TEST(filters_seek_rather_than_walk_a_wide_row) {
  fill_wide_row();
  row_filter a = TEXT(FAMILY_REGEX, "a"), b = TEXT(FAMILY_REGEX, "b"), c = TEXT(FAMILY_REGEX, "c");
  row_filter first = COUNT(ROW_LIMIT, 50), latest = COUNT(COLUMN_LIMIT, 50);
  row_filter before = {FILTER_COLUMN_RANGE, .text = LITERAL("a"),
                       .range = {.end_kind = BOUND_OPEN, .end = LITERAL("1000")}};
  const struct {
    row_filter filter;
    bool reversed_columns;
    size_t cells;
    const char *first_cell;
  } cases[] = {
      {CHAIN(b, latest), false, 50, "r/b:q@1999"},
      {CHAIN(latest, b), false, 50, "r/b:q@1999"},
      {CHAIN(b, TIMES(0, 1000), latest), false, 50, "r/b:q@999"},
      {CHAIN(b, TIMES(0, 1000), first), false, 50, "r/b:q@999"},
      {CHAIN(b, TEXT(VALUE_REGEX, "v"), latest), false, 50, "r/b:q@1999"},
      {CHAIN(PLAIN(STRIP_VALUE), TEXT(LABEL, "x"), TIMES(100, 150)), false, 50, "r/b:q@149"},
      {first, true, 50, "r/a:1999"},
      {CHAIN(before, first), true, 50, "r/a:0999"},
      {CHAIN(COUNT(ROW_OFFSET, 2), first), false, 50, "r/a:0002"},
      {TEXT(QUALIFIER_REGEX, "0007|1500"), false, 2, "r/a:0007"},
      {TEXT(QUALIFIER_REGEX, "150[0-8]"), false, 9, "r/a:1500"},
      {INTERLEAVE(CHAIN(b, TIMES(0, 1000), latest), c), false, 51, "r/b:q@999"},
      {INTERLEAVE(CHAIN(b, latest), c), false, 51, "r/b:q@1999"},
      {INTERLEAVE(CHAIN(a, first), CHAIN(b, first), c), false, 101, "r/a:0000"},
      {CONDITION(CHAIN(c, TEXT(VALUE_REGEX, "on")), CHAIN(b, latest), a), false, 50, "r/b:q@1999"},
      {CONDITION(a, c, PLAIN(PASS_ALL)), false, 1, "r/c:flag"},
      {TEXT(ROW_REGEX, "[^r]"), false, 0, ""},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    read_request request = {
        {&ALL_ROWS, 1}, &cases[i].filter, .reversed_columns = cases[i].reversed_columns};
    ASSERT_OK(table_read(table, request, false));
    ck_assert_msg(
        bytes_has_prefix(buffer_bytes(&table->text), bytes_of_string(cases[i].first_cell)) &&
            cells_returned() == cases[i].cells && table->stats.cells_seen <= cases[i].cells + 3,
        "case %zu saw %llu cells for %zu", i, (unsigned long long)table->stats.cells_seen,
        cells_returned());
  }
}

static uint64_t cold_reads_to_find_flag(const row_filter *filter) {
  table_reopen(table);
  uint64_t before = simulated_disk_usage(table->disk, SSTABLE_SUFFIX).reads;
  ck_assert_str_eq(table_text(table, filter), "r/c:flag@0=on ");
  ck_assert_uint_eq(table->blocked_pages, 1);
  return simulated_disk_usage(table->disk, SSTABLE_SUFFIX).reads - before;
}

START_TEST(naming_a_family_spares_the_other_groups) {
  fill_wide_row();
  ck_assert_uint_lt(cold_reads_to_find_flag(&TEXT(FAMILY_REGEX, "c")),
                    cold_reads_to_find_flag(&TEXT(QUALIFIER_REGEX, "flag")));
}

START_TEST(a_row_regex_with_a_prefix_narrows_the_scan) {
  fill_rows(WIDTH, 1);
  table_text(table, &TEXT(ROW_REGEX, "12.5"));
  ck_assert(cells_returned() == 10 && table->stats.rows_seen == 100);
}

START_TEST(usual_filters_run_without_blocking_and_real_regexes_do_not) {
  fill_rows(3, 1);
  table_text(table, &CHAIN(TEXT(FAMILY_REGEX, "^a$"), TEXT(QUALIFIER_REGEX, "q|r.*"),
                           COUNT(COLUMN_LIMIT, 1), TEXT(VALUE_REGEX, "v")));
  ck_assert(cells_returned() == 3 && table->blocked_pages == 0);
  table_text(table, &TEXT(VALUE_REGEX, "v+"));
  ck_assert(cells_returned() == 3 && table->blocked_pages == 1);
}

START_TEST(pages_end_between_rows_unless_a_row_is_much_bigger) {
  fill_rows(100, 1500);
  read_request request = {{&ALL_ROWS, 1}, .page_bytes = 1000};
  ASSERT_OK(table_read(table, request, true));
  ck_assert(cells_returned() == 100 && table->split_pages == 0 && table->pages >= 100);

  fill_wide_row();
  ASSERT_OK(table_read(table, request, false));
  ck_assert(cells_returned() == 101 + 2 * WIDTH && table->split_pages > 5);
  ck_assert_uint_lt(table->largest_page_bytes, 5100);
}

START_TEST(pages_have_a_default_and_a_greatest_size) {
  fill_rows(100, 50 * KIB);
  ASSERT_OK(table_read(table, (read_request){.rows = {&ALL_ROWS, 1}}, false));
  ck_assert(table->largest_page_bytes > 256 * KIB && table->largest_page_bytes < 310 * KIB);
  ASSERT_OK(table_read(table, (read_request){{&ALL_ROWS, 1}, .page_bytes = UINT32_MAX}, true));
  ck_assert(table->pages == 2 && table->largest_page_bytes < 4 * MIB + 51 * KIB);
}

START_TEST(a_finished_read_takes_no_further_page) {
  fill_rows(3, 100);
  row_range row = row_range_single(&table->pool, numbered(1));
  ASSERT_OK(table_read(table, (read_request){{&row, 1}, .page_bytes = 1}, false));
  ck_assert(cells_returned() == 1 && table->pages == 1);
  ASSERT_OK(
      table_read(table, (read_request){{&ALL_ROWS, 1}, .row_limit = 2, .page_bytes = 1}, false));
  ck_assert(cells_returned() == 2 && table->pages == 2);
}

START_TEST(a_selective_filter_gives_empty_pages_that_make_progress) {
  fill_rows(WIDTH, 1);
  put(LITERAL("z"), SET("a", "q", 0, "wanted"));
  row_filter *branches = ARENA_NEW(&table->pool, row_filter, 500);
  for (int i = 0; i < 500; i++) branches[i] = TEXT(VALUE_REGEX, "other");
  branches[0] = TEXT(VALUE_REGEX, "wanted");
  row_filter any = {FILTER_INTERLEAVE, .children = branches, .child_count = 500};
  ck_assert_str_eq(table_text(table, &any), "z/a:q@0=wanted ");
  ck_assert(table->empty_pages > 0 && table->blocked_pages > 0);
}

START_TEST(a_row_sample_keeps_its_share_of_rows) {
  fill_rows(WIDTH, 1);
  row_filter half = {FILTER_ROW_SAMPLE, .probability = 0.5};
  table_text(table, &CHAIN(half, half));
  ck_assert(cells_returned() > 400 && cells_returned() < 600);
  // A condition sees the same sample as the filters after it.
  table_text(table, &CHAIN(half, CONDITION(PLAIN(PASS_ALL), PLAIN(BLOCK_ALL), PLAIN(PASS_ALL))));
  ck_assert_uint_eq(cells_returned(), 0);
}

START_TEST(a_table_without_families_is_empty) {
  close_table();
  table = table_open(NULL, 0, GRANULARITY_MICROS);
  ASSERT_OK(table_write(table, WRITE("r", DELETE_ROW)));
  ck_assert_str_eq(table_text(table, NULL), "");
  ck_assert_str_eq(table_text(table, &TEXT(QUALIFIER_REGEX, "q")), "");
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, open_table, close_table);
  tcase_add_test(tests, duplicates_count_and_a_sink_escapes_later_filters);
  tcase_add_test(tests, filters_seek_rather_than_walk_a_wide_row);
  tcase_add_test(tests, naming_a_family_spares_the_other_groups);
  tcase_add_test(tests, a_row_regex_with_a_prefix_narrows_the_scan);
  tcase_add_test(tests, usual_filters_run_without_blocking_and_real_regexes_do_not);
  tcase_add_test(tests, pages_end_between_rows_unless_a_row_is_much_bigger);
  tcase_add_test(tests, pages_have_a_default_and_a_greatest_size);
  tcase_add_test(tests, a_finished_read_takes_no_further_page);
  tcase_add_test(tests, a_selective_filter_gives_empty_pages_that_make_progress);
  tcase_add_test(tests, a_row_sample_keeps_its_share_of_rows);
  tcase_add_test(tests, a_table_without_families_is_empty);
}
