// Every way in which a request is refused, and the largest request that is not.
#include "common/model/limits.h"
#include "table.h"

#include <math.h>

#define INVALID STATUS_INVALID_ARGUMENT

static const family families[] = {{.name = "f"},
                                  {.name = "sum", .aggregate = AGGREGATE_SUM},
                                  {.name = "text", .holds_text = true}};

static bytes zeroes(test_table *table, size_t size) {
  return bytes_of(ARENA_NEW(&table->pool, uint8_t, size), size);
}

static void assert_filter_refused(test_table *table, const row_filter *filter, status_code code,
                                  const char *text) {
  // With no rows to read, so that it is the validation that fails.
  ASSERT_FAILS(table_read(table, (read_request){.filter = filter}, false), code, text);
  write_request guarded = {LITERAL("r"), MUTATIONS(DELETE_ROW), true, .predicate = filter};
  ASSERT_FAILS(table_write(table, &guarded), code, text);
}

START_TEST(bad_filters_are_refused_before_any_row_is_read) {
  test_table *table = table_open(families, COUNT_OF(families), GRANULARITY_MICROS);
  row_filter all = PLAIN(PASS_ALL);
  const struct {
    row_filter filter;
    status_code code;
    const char *text;
  } cases[] = {
      {TEXT(ROW_REGEX, ""), INVALID, "non-empty"},
      {TEXT(ROW_REGEX, "a("), INVALID, "invalid regex 'a(': missing )"},
      {TEXT(FAMILY_REGEX, "["), INVALID, "invalid regex"},
      {TEXT(QUALIFIER_REGEX, "*\x1b"), INVALID, "invalid regex '*\\x1b'"},
      {CHAIN(PLAIN(BLOCK_ALL), TEXT(VALUE_REGEX, "a+"), TEXT(VALUE_REGEX, "\\")), INVALID, "regex"},
      {TEXT(VALUE_REGEX, "(a{1000}){1000}"), INVALID, "invalid regex"},
      {TEXT(FAMILY_REGEX, "f:q"), INVALID, "':'"},
      {TEXT(FAMILY_REGEX, "f\0"), INVALID, "NUL"},
      {TEXT(COLUMN_RANGE, "f\0"), INVALID, "NUL"},
      {TEXT(FAMILY_REGEX, "g"), STATUS_NOT_FOUND, "Requested column family not found"},
      {TEXT(FAMILY_REGEX, "^g$"), STATUS_NOT_FOUND, "no family 'g'"},
      {TEXT(FAMILY_REGEX, ""), STATUS_NOT_FOUND, "no family ''"},
      {TEXT(COLUMN_RANGE, "g"), STATUS_NOT_FOUND, "no family 'g'"},
      {{FILTER_ROW_SAMPLE, .probability = 0}, INVALID, "between 0 and 1"},
      {{FILTER_ROW_SAMPLE, .probability = 1}, INVALID, "between 0 and 1"},
      {{FILTER_ROW_SAMPLE, .probability = NAN}, INVALID, "between 0 and 1"},
      {COUNT(ROW_OFFSET, -1), INVALID, "row offset"},
      {COUNT(ROW_LIMIT, 0), INVALID, "row limit"},
      {COUNT(COLUMN_LIMIT, 0), INVALID, "column limit"},
      {COUNT(COLUMN_LIMIT, INT32_MAX + 1LL), INVALID, "column limit"},
      {TEXT(LABEL, ""), INVALID, "label"},
      {TEXT(LABEL, "Upper"), INVALID, "label"},
      {TEXT(LABEL, "sixteen-letters-"), INVALID, "label"},
      {CHAIN(TEXT(LABEL, "a"), INTERLEAVE(all, TEXT(LABEL, "b"))), INVALID, "only one filter"},
      {CONDITION(CHAIN(PLAIN(SINK)), all, all), INVALID, "sink"},
      {CONDITION(all, all, PLAIN(SINK)), INVALID, "sink"},
      {CONDITION(all, all), INVALID, "two branches"},
      {PARENT(SINK, all), INVALID, "no children"},
      {{.kind = FILTER_LABEL + 1}, INVALID, "unknown kind"},
      {{FILTER_VALUE_RANGE, .range.end_kind = BOUND_OPEN + 1}, INVALID, "unknown kind"},
      {{FILTER_VALUE_REGEX, .text = zeroes(table, MAX_FILTER_BYTES + 1)}, INVALID, "too large"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    assert_filter_refused(table, &cases[i].filter, cases[i].code, cases[i].text);
  }
  table_close(table);
}

static row_filter repeated(test_table *table, filter_kind kind, row_filter child, size_t count) {
  row_filter *children = ARENA_NEW(&table->pool, row_filter, count);
  for (size_t i = 0; i < count; i++) children[i] = child;
  return (row_filter){kind, .children = children, .child_count = count};
}

START_TEST(filters_are_bounded_in_depth_copies_and_planning) {
  test_table *table = table_open(families, COUNT_OF(families), GRANULARITY_MICROS);
  ASSERT_OK(table_write(table, WRITE("r", SET("f", "", 0, ""))));
  size_t cell_text_bytes = strlen(table_text(table, NULL));

  row_filter filter = PLAIN(PASS_ALL);
  for (int i = 0; i < MAX_FILTER_DEPTH; i++) filter = repeated(table, FILTER_CHAIN, filter, 1);
  ck_assert_uint_eq(strlen(table_text(table, &filter)), cell_text_bytes);
  assert_filter_refused(table, &CHAIN(filter), INVALID, "nested more than 20");

  row_filter doubling = repeated(table, FILTER_INTERLEAVE, PLAIN(PASS_ALL), 2);
  filter = repeated(table, FILTER_CHAIN, doubling, 16);
  ASSERT_OK(table_read(table, (read_request){{&ALL_ROWS, 1}, &filter, .page_bytes = KIB}, false));
  ck_assert(table->text.size == cell_text_bytes << 16 && table->largest_page_bytes < 5 * KIB);
  filter = repeated(table, FILTER_CHAIN, doubling, 17);
  assert_filter_refused(table, &filter, INVALID, "copy a cell too often");
  filter = repeated(table, FILTER_CHAIN, doubling, 200);
  assert_filter_refused(table, &filter, INVALID, "copy a cell too often");

  row_filter choice = repeated(table, FILTER_CONDITION, PLAIN(PASS_ALL), 3);
  filter = repeated(table, FILTER_CHAIN, choice, 300);
  ck_assert_uint_eq(strlen(table_text(table, &filter)), cell_text_bytes);
  filter = repeated(table, FILTER_CHAIN, choice, 4000);
  assert_filter_refused(table, &filter, INVALID, "too complex");
  table_close(table);
}

START_TEST(bad_writes_are_refused_whole) {
  test_table *table = table_open(families, COUNT_OF(families), GRANULARITY_MILLIS);
  ASSERT_OK(table_write(table, WRITE("r", SET("f", "text", 0, "abc"), SET("f", "empty", 0, ""))));
  mutation good = SET("f", "q", 0, "v"), one = INCREMENT("f", "n", 1);
  bytes r = LITERAL("r"), largest = zeroes(table, MAX_VALUE_BYTES + 1);
  mutation huge = CHANGE(SET, "f", "q", .value = bytes_of(largest.data, MAX_VALUE_BYTES));
  const struct {
    const write_request *request;
    status_code code;
    const char *text;
  } cases[] = {
      {WRITE("", good), INVALID, "Row keys must be non-empty"},
      {&(write_request){zeroes(table, MAX_ROW_KEY_BYTES + 1), .mutations = MUTATIONS(good)},
       INVALID, "row key has"},
      {&(write_request){.row = r}, INVALID, "No mutations provided"},
      {&(write_request){r, .conditional = true}, INVALID, "No mutations provided"},
      {&(write_request){r, .otherwise = MUTATIONS(good)}, INVALID, "only a conditional"},
      {&(write_request){r, .mutations = {&good, MAX_MUTATIONS + 1}}, INVALID, "100001 mutations"},
      {&(write_request){r, MUTATIONS(good), .idempotency_token = LITERAL("1234567")}, INVALID,
       "at least 8"},
      {WRITE("r", (mutation){.kind = MUTATION_APPEND + 1}), INVALID, "unknown kind"},
      {WRITE("r", SET("f\0", "q", 0, "")), INVALID, "NUL"},
      {WRITE("r", ((mutation){MUTATION_SET, LITERAL("f"),
                              .qualifier = zeroes(table, MAX_QUALIFIER_BYTES + 1)})),
       INVALID, "qualifier has 16385"},
      {WRITE("r", CHANGE(SET, "f", "q", .value = largest)), INVALID, "value has"},
      {WRITE("r", huge, huge, huge), INVALID, "write request has"},
      {WRITE("r", SET("f", "q", -2, "")), INVALID, "invalid timestamp -2"},
      {WRITE("r", ADD("sum", "q", -1, 1)), INVALID, "invalid timestamp -1"},
      {WRITE("r", DELETE("f", "q", 2000, 1000)), INVALID, "timestamp range"},
      {WRITE("r", DELETE("f", "q", 1000, 1000)), INVALID, "timestamp range"},
      {WRITE("r", DELETE("f", "q", -1000, 0)), INVALID, "timestamp range"},
      {WRITE("r", good, one), INVALID, "mix with neither"},
      {WRITE("r", one, good), INVALID, "mix with neither"},
      {&(write_request){r, MUTATIONS(one), .conditional = true}, INVALID, "mix with neither"},

      {WRITE("r", good, SET("f", "q", 1001, "")), INVALID, "Timestamp granularity mismatch"},
      {WRITE("r", ADD("sum", "q", 1, 1)), INVALID, "Timestamp granularity mismatch"},
      {WRITE("r", DELETE("f", "q", 0, 1)), INVALID, "Timestamp granularity mismatch"},
      {&(write_request){r, MUTATIONS(good), true, .otherwise = MUTATIONS(SET("f", "q", 1, ""))},
       INVALID, "Timestamp granularity mismatch"},
      {WRITE("r", good, SET("g", "q", 0, ""), DELETE_ROW), STATUS_NOT_FOUND,
       "Requested column family not found"},
      {WRITE("r", DELETE_FAMILY("g")), STATUS_NOT_FOUND, "no family 'g'"},
      {WRITE("r", SET("", "q", 0, "")), STATUS_NOT_FOUND, "no family ''"},
      {&(write_request){r, MUTATIONS(ADD("g", "q", 0, 1)),
                        .idempotency_token = LITERAL("a token!")},
       STATUS_NOT_FOUND, "no family 'g'"},
      {WRITE("r", SET("sum", "q", 0, "8 bytes!")), INVALID, "is an aggregate family"},
      {WRITE("r", INCREMENT("sum", "q", 1)), INVALID, "is an aggregate family"},
      {WRITE("r", ADD("f", "q", 0, 1)), INVALID, "is not an aggregate family"},
      {WRITE("r", one, INCREMENT("f", "text", 1)), STATUS_FAILED_PRECONDITION, "has 3 bytes"},
      {WRITE("r", INCREMENT("f", "empty", 1)), STATUS_FAILED_PRECONDITION, "has 0 bytes"},
      {WRITE("r", one, APPEND("f", "n", "x"), one), STATUS_FAILED_PRECONDITION, "has 9 bytes"},
      {WRITE("r", CHANGE(APPEND, "f", "text", .value = huge.value)), STATUS_FAILED_PRECONDITION,
       "cannot append to f:text"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ASSERT_FAILS(table_write(table, cases[i].request), cases[i].code, cases[i].text);
  }
  ck_assert_str_eq(table_text(table, NULL), "r/f:empty@0= r/f:text@0=abc ");

  // Families are looked up only in the branch that is taken.
  mutation_list unknown = MUTATIONS(SET("g", "q", 0, ""));
  ASSERT_OK(table_write(table, &(write_request){r, .conditional = true, .otherwise = unknown}));
  table_close(table);
}

START_TEST(a_text_family_takes_only_utf8) {
  test_table *table = table_open(families, COUNT_OF(families), GRANULARITY_MICROS);
  ASSERT_OK(table_write(table, WRITE("r", SET("text", "\xff", 0, "\0a\u00e9\u0800\ud7ff\U0010ffff"),
                                     DELETE_FAMILY("text"))));
  // Stray, cut short, unfinished, overlong three ways, a surrogate, and too high two ways.
  static const char *const malformed[] = {"\x80",         "a\xe2\x82",        "\xc3z",
                                          "\xc0\xaf",     "\xe0\x9f\xbf",     "\xf0\x8f\xbf\xbf",
                                          "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xf8\x90\x80\x80"};
  for (size_t i = 0; i < COUNT_OF(malformed); i++) {
    mutation change = CHANGE(SET, "text", "q", .value = bytes_of_string(malformed[i]));
    if (i % 2) change.kind = MUTATION_APPEND;
    ASSERT_FAILS(table_write(table, WRITE("r", change)), INVALID, "UTF-8");
  }
  ASSERT_FAILS(table_write(table, WRITE("r", INCREMENT("text", "q", 1))), INVALID, "incremented");
  table_close(table);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_text_family_takes_only_utf8);
  tcase_add_test(tests, bad_filters_are_refused_before_any_row_is_read);
  tcase_add_test(tests, filters_are_bounded_in_depth_copies_and_planning);
  tcase_add_test(tests, bad_writes_are_refused_whole);
}
