#include "client/cli/text/cell_formats.h"
#include "client/cli/text/filter_words.h"
#include "client/cli/text/gc_words.h"
#include "client/cli/text/numbers.h"
#include "client/cli/transfer/spool.h"
#include "common/base/random.h"
#include "fixture.h"

#include <jansson.h>
#include <locale.h>

static buffer out;
static arena pool;

static const char *quoted(bytes raw, quoting style) {
  out.size = 0;
  quote(&out, raw, style);
  return buffer_string(&out);
}

START_TEST(readable_text_stays_and_the_rest_is_escaped) {
  ck_assert_str_eq(quoted(LITERAL("naïve 日本語 🙂 a=b"), QUOTE_TYPED), "naïve 日本語 🙂 a=b");
  ck_assert_str_eq(quoted(LITERAL("\033[2J\a\0\\\n\t\x7f"), QUOTE_TYPED),
                   "\\x1b[2J\\x07\\x00\\\\\\n\\t\\x7f");
  ck_assert_str_eq(quoted(LITERAL("\xc2\x9b|\xe2\x80\xae"), QUOTE_TYPED),
                   "\\xc2\\x9b|\\xe2\\x80\\xae");
  ck_assert_str_eq(quoted(LITERAL("\xc0\xaf|\xed\xa0\x80|\xe6\x97"), QUOTE_TYPED),
                   "\\xc0\\xaf|\\xed\\xa0\\x80|\\xe6\\x97");
  ck_assert_str_eq(quoted(LITERAL(" a=b c "), QUOTE_QUALIFIER), "\\x20a\\x3db c\\x20");
  ck_assert_str_eq(quoted(LITERAL("a\\b\n\033"), QUOTE_PROSE), "a\\b\n\\x1b");
  bytes raw;
  ASSERT_FAILS(unquote(&pool, LITERAL("C:\\data"), &raw), STATUS_INVALID_ARGUMENT, "'data'");
  ASSERT_FAILS(unquote(&pool, LITERAL("\\x4"), &raw), STATUS_INVALID_ARGUMENT, "\\xNN");
  ASSERT_FAILS(unquote(&pool, LITERAL("a\\"), &raw), STATUS_INVALID_ARGUMENT, "backslash");
}

static bytes random_text(rng *random) {
  static const char *const pieces[] = {
      "plain ascii text", " ", "\\", "\"", "=", "é", "🙂", "\n", "\xc2\x9b", "\xf3\xa0\x80\x81"};
  buffer text = {0};
  for (uint64_t count = rng_below(random, 12); count; count--) {
    uint64_t choice = rng_below(random, COUNT_OF(pieces) + 1);
    if (choice == COUNT_OF(pieces)) buffer_append_byte(&text, (uint8_t)rng_below(random, 256));
    if (choice < COUNT_OF(pieces)) buffer_append(&text, bytes_of_string(pieces[choice]));
  }
  bytes kept = arena_copy(&pool, buffer_bytes(&text));
  buffer_free(&text);
  return kept;
}

static void assert_harmless(bytes text) {
  bool is_harmless = utf8_valid_prefix(text) == text.size;
  for (size_t i = 0; i < text.size; i++) {
    is_harmless &= text.data[i] >= ' ' && text.data[i] != 0x7f;
    is_harmless &= text.data[i] != 0xc2 || text.data[i + 1] >= 0xa0;
  }
  ck_assert(is_harmless);
}

START_TEST(every_form_of_any_bytes_is_harmless_and_reads_back) {
  rng random = {test_seed()};
  for (int round = 0; round < 5000; round++) {
    bytes raw = random_text(&random), back;
    quoted(raw, round % 2 ? QUOTE_TYPED : QUOTE_QUALIFIER);
    assert_harmless(buffer_bytes(&out));
    ASSERT_OK(unquote(&pool, buffer_bytes(&out), &back));
    ASSERT_BYTES(back, raw);

    out.size = 0;
    json_t *expected = json_stringn(raw.size ? (const char *)raw.data : "", raw.size);
    ck_assert_int_eq(quote_json(&out, raw), expected != NULL);
    assert_harmless(buffer_bytes(&out));
    json_t *parsed = json_loads(buffer_string(&out), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    ck_assert(expected ? json_equal(parsed, expected) : out.size == 0);
    json_decref(parsed);
    json_decref(expected);

    buffer decoded = {0};
    out.size = 0;
    base64_append(&out, raw);
    ck_assert(base64_decode(&decoded, buffer_bytes(&out)));
    ASSERT_BYTES(buffer_bytes(&decoded), raw);
    buffer_free(&decoded);
  }
  ck_assert(!base64_decode(&out, LITERAL("abc")) && !base64_decode(&out, LITERAL("a=bc")));
}

START_TEST(times_are_read_as_people_write_them) {
  const int64_t now_us = 1000 * STELE_DAY, march_us = INT64_C(1772323200) * STELE_SECOND;
  const struct {
    const char *text;
    int64_t time_us;
  } cases[] = {{"2026-03-01", march_us},
               {"2026-03-01 01:30", march_us + 90 * STELE_MINUTE},
               {"2026-03-01T01:00:00+01:00", march_us},
               {"2026-02-28T19:00:00.25-0500", march_us + 250000},
               {"2026-03-01T00:00:00.000001999Z", march_us + 1},
               {"now", now_us},
               {"1h30m ago", now_us - 90 * STELE_MINUTE},
               {"9223372036854775807", INT64_MAX}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    int64_t time_us = 0, again_us = 0;
    ASSERT_OK(parse_time(cases[i].text, now_us, &time_us));
    ck_assert_int_eq(time_us, cases[i].time_us);
    out.size = 0;
    format_time(&out, time_us);
    ASSERT_OK(parse_time(buffer_string(&out), 0, &again_us));
    ck_assert_int_eq(again_us, time_us);
  }
  const char *const bad[] = {"",   "2026-02-30",  "01/02/2026", "1969-12-31",
                             "-5", "2026-03-01T", "x ago"};
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    ASSERT_FAILS(parse_time(bad[i], now_us, &(int64_t){0}), STATUS_INVALID_ARGUMENT, "");
  }
}

static stele_gc_rule rule_of(const char *words) {
  stele_gc_rule rule;
  ASSERT_OK(gc_words_parse(&pool, words, &rule));
  return rule;
}

START_TEST(gc_rules_read_back) {
  const char *const cases[][2] = {
      {"never", "never"},
      {"Versions>3", "versions > 3"},
      {"age > 2 weeks OR versions > 1", "age > 14d or versions > 1"},
      {"age > 1h 30m and versions > 1 or versions > 9",
       "(age > 90m and versions > 1) or versions > 9"},
      {"((age > 1d or versions > 2)) and age > 1s", "(age > 1d or versions > 2) and age > 1s"}};
  for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
    stele_gc_rule rule = rule_of(cases[i / 2][i % 2]);
    out.size = 0;
    gc_words_format(&out, &rule);
    ck_assert_str_eq(buffer_string(&out), cases[i / 2][1]);
  }
  out.size = 0;
  append_repeated(&out, "(", 100000);
  const char *const bad[][2] = {{"versions > 0", "from 1 up"}, {"age > 7", "not a duration"},
                                {"age < 7d", "'>'"},           {"(never", "')' at the end"},
                                {"never never", "'and' or"},   {buffer_string(&out), "too deeply"}};
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    ASSERT_FAILS(gc_words_parse(&pool, bad[i][0], &(stele_gc_rule){0}), STATUS_INVALID_ARGUMENT,
                 bad[i][1]);
  }
}

static void append_random_rule(rng *random, int depth) {
  uint64_t kind = rng_below(random, depth ? 5 : 3);
  int limit = 1 + (int)rng_below(random, 4);
  if (kind == 0) buffer_printf(&out, "never");
  if (kind == 1) buffer_printf(&out, "versions > %d", limit);
  if (kind == 2) buffer_printf(&out, "age > %dus", limit);
  for (int side = 0; kind > 2 && side < 2; side++) {
    buffer_printf(&out, "%s", !side ? "(" : kind == 3 ? " or " : " and ");
    append_random_rule(random, depth - 1);
    if (side) buffer_printf(&out, ")");
  }
}

START_TEST(a_rule_tightens_exactly_if_it_drops_a_version_more) {
  rng random = {test_seed()};
  for (int round = 0; round < 2000; round++) {
    stele_gc_rule rules[2];
    for (int i = 0; i < 2; i++) {
      out.size = 0;
      append_random_rule(&random, 3);
      rules[i] = rule_of(buffer_string(&out));
    }
    bool drops_more = false;
    for (int point = 0; point < 36; point++) {
      drops_more |= gc_drops(&rules[1], (uint64_t)point / 6, point % 6) &&
                    !gc_drops(&rules[0], (uint64_t)point / 6, point % 6);
    }
    ck_assert_int_eq(gc_tightens(&rules[0], &rules[1]), drops_more);
  }
}

START_TEST(a_bad_filter_is_explained) {
  append_repeated(&out, "if(all|", 100000);
  const char *const bad[][2] = {{"", "a filter at the end"},
                                {"latest(1) | famly(f)", "did you mean 'family'"},
                                {"column(f)", "column(F, Q): expected ','"},
                                {"interleave(all, latest(x))", "not a whole number"},
                                {"if(all)", "two or three"},
                                {"value('open)", "closing quote"},
                                {"sample(half)", "not a probability"},
                                {"all none", "'|' at 'none'"},
                                {buffer_string(&out), "nest at most"}};
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    stele_filter *filter;
    ASSERT_FAILS(filter_words_parse(&pool, bad[i][0], &filter), STATUS_INVALID_ARGUMENT, bad[i][1]);
    ck_assert_ptr_null(filter);
  }
}

START_TEST(a_table_is_aligned_and_cut_by_display_width) {
  ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
  listing list = {&out, LISTING_TABLE, (const char *[]){"row", "hot_row", NULL},
                  .line_columns = 32};
  const char *const fields[] = {"日本語", "a\tb", "x", "0123456789012345678901234567890", "y", ""};
  for (size_t i = 0; i < COUNT_OF(fields); i++) listing_bytes(&list, bytes_of_string(fields[i]));
  listing_flush(&list);
  ck_assert_str_eq(buffer_string(&out), "ROW     HOT ROW\n"
                                        "日本語  a\\tb\n"
                                        "x       01234567890123456789012…\n"
                                        "y\n");
}

START_TEST(csv_fields_stay_text_in_a_spreadsheet) {
  const char *const cases[][2] = {{"=1+1", "'=1+1"},          {"+1", "'+1"},
                                  {"-1+A1", "'-1+A1"},        {"@SUM(A1)", "'@SUM(A1)"},
                                  {"\t=1", "\"'\t=1\""},      {" =1", "\"' =1\""},
                                  {"-12.5", "-12.5"},         {"a;=1", "\"a;=1\""},
                                  {"a\"b\n", "\"a\"\"b\n\""}, {"\xff\033", "\\xff\\x1b"}};
  cell_printer printer = {.list.out = &out};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    out.size = 0;
    append_csv_field(&printer, bytes_of_string(cases[i][0]));
    ck_assert_str_eq(buffer_string(&out), cases[i][1]);
  }
  cell_printer_free(&printer);
}

static void format_values(cell_printer *printer, const stele_row *row) {
  buffer_append(printer->list.out, from_library(row->cells->value));
}

// The loop's index says whether the abandoned parts are large enough to reach the disk.
START_TEST(an_abandoned_row_never_comes_out) {
  append_repeated(&out, "stale ", _i ? 2 * MIB : 1);
  const struct {
    const char *text;
    bool continues, abandoned;
  } parts[] = {{"a ", false, false},       {buffer_string(&out), true, false},
               {"stale ", true, false},    {"", false, true},
               {"b1 ", true, false},       {"b2 ", false, false},
               {"unfinished", true, false}};
  char *text = NULL;
  size_t size = 0;
  FILE *file = open_memstream(&text, &size);
  spool held = {0};
  cell_printer printer = {.format = format_values, .list.style = LISTING_TABS};
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    stele_row row = {.cells = &(stele_cell){.value = stele_text(parts[i].text)},
                     .continues = parts[i].continues,
                     .abandoned = parts[i].abandoned};
    ASSERT_OK(spool_row(&held, &row, &printer, file));
    ck_assert_uint_lt(held.text.size, 8 * MIB);
  }
  ASSERT_OK(spool_drain(&held, file));
  fclose(file);
  ck_assert_str_eq(text, "a b1 b2 ");
  ck_assert_uint_eq(held.row_count, 2);
  spool_free(&held);
  free(text);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, readable_text_stays_and_the_rest_is_escaped);
  tcase_add_test(tests, every_form_of_any_bytes_is_harmless_and_reads_back);
  tcase_add_test(tests, times_are_read_as_people_write_them);
  tcase_add_test(tests, gc_rules_read_back);
  tcase_add_test(tests, a_rule_tightens_exactly_if_it_drops_a_version_more);
  tcase_add_test(tests, a_bad_filter_is_explained);
  tcase_add_test(tests, a_table_is_aligned_and_cut_by_display_width);
  tcase_add_test(tests, csv_fields_stay_text_in_a_spreadsheet);
  tcase_add_loop_test(tests, an_abandoned_row_never_comes_out, 0, 2);
}
