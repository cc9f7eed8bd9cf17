#include "common/base/escape.h"
#include "common/base/random.h"
#include "tabletserver/row/pattern.h"
#include "tests/support/testing.h"

static bytes random_text(rng *source, arena *pool, const char *const *parts, size_t part_count,
                         size_t most) {
  uint8_t *start = arena_allocate(pool, 8 * most), *end = start;
  for (size_t left = rng_below(source, most + 1); left > 0; left--) {
    const char *part = parts[rng_below(source, part_count)];
    end = bytes_put(end, bytes_of(part, MAX_OF(strlen(part), 1))); // "" stands for a NUL.
  }
  return bytes_of(start, (size_t)(end - start));
}

static void check_subject(arena *pool, const pattern *parsed, const regex *truth, bytes subject) {
  bool expected = regex_matches(truth, subject.data, subject.size), in_range = false;
  for (size_t i = 0; i < parsed->choice_count; i++) {
    in_range |= row_range_contains(pattern_choice_range(pool, &parsed->choices[i]), subject);
  }
  if ((!parsed->needs_regex && pattern_matches(parsed, subject) != expected) ||
      (expected && !in_range) || (pattern_fills_ranges(parsed) && in_range && !expected)) {
    ck_abort_msg("'%s' on '%s'", PRINTABLE(parsed->text), PRINTABLE(subject));
  }
}

START_TEST(what_is_seen_without_re2_agrees_with_re2) {
  static const char *const syntax[] = {
      "a",  "a",    "a",   "b",   "b",   "\xff", "\n",   "",  "\\x00", "\\.", "\\\n", "\\\xff",
      "\\", "\\C*", ".*",  ".*",  ".",   "|",    "|",    "^", "$",     "(",   "(?:",  ")",
      "*",  "?",    "{0}", "\\b", "\\C", "[ab]", "(?i)", "_", "\\_",   "\\Q", "\\E",  "\\d"};
  static const char *const letters[] = {"a", "a", "a", "b", "b", "\xff", "\n", "", ".", "A", "_"};
  rng source = {test_seed()};
  size_t plain = 0;
  for (int i = 0; i < 6000; i++) {
    arena pool = {0};
    bytes text = random_text(&source, &pool, syntax, COUNT_OF(syntax), 5);
    pattern *parsed = pattern_parse(&pool, text);
    regex *truth = regex_new(text.data, text.size, MIB);
    if (regex_error(truth) && !parsed->needs_regex) ck_abort_msg("'%s'", PRINTABLE(text));
    for (size_t j = 0; j < 20 && !regex_error(truth); j++) {
      bytes subject = j < parsed->choice_count
                          ? parsed->choices[j].literal
                          : random_text(&source, &pool, letters, COUNT_OF(letters), 3);
      check_subject(&pool, parsed, truth, subject);
    }
    plain += !parsed->needs_regex;
    regex_free(truth);
    arena_free(&pool);
  }
  ck_assert_uint_gt(plain, 1000);
}

START_TEST(what_clients_usually_send_needs_no_regex) {
  static const char *const usual[] = {
      "cf", "^cf$", "a\\-b\\.c\\x00\xe9", "a|b|c", "^(?:a|b)$", "user\\#.*", "row\\C*", ".*", ""};
  arena pool = {0};
  for (size_t i = 0; i < COUNT_OF(usual); i++) {
    ck_assert_msg(!pattern_parse(&pool, bytes_of_string(usual[i]))->needs_regex, "%s", usual[i]);
  }
  ASSERT_BYTES(pattern_parse(&pool, LITERAL("day-[0-9]+"))->choices->literal, LITERAL("day-"));
  arena_free(&pool);
}

START_TEST(regexes_match_whole_subjects_of_raw_bytes) {
  const struct {
    bytes text, subject;
    bool matches;
  } cases[] = {
      {LITERAL("a+|b"), LITERAL("ab"), false},       {LITERAL("a+"), LITERAL("ba"), false},
      {LITERAL("."), LITERAL("\xff"), true},         {LITERAL("."), LITERAL("\xc3\xa9"), false},
      {LITERAL("."), LITERAL("\n"), false},          {LITERAL("\\C"), LITERAL("\n"), true},
      {LITERAL("\xfe+\0"), LITERAL("\xfe\0"), true}, {LITERAL("a?"), NO_BYTES, true},
  };
  arena pool = {0};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    pattern *parsed = pattern_parse(&pool, cases[i].text);
    ASSERT_OK(pattern_compile(parsed, MIB));
    ck_assert_msg(pattern_matches(parsed, cases[i].subject) == cases[i].matches, "case %zu", i);
    pattern_release(parsed);
  }
  arena_free(&pool);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, what_is_seen_without_re2_agrees_with_re2);
  tcase_add_test(tests, what_clients_usually_send_needs_no_regex);
  tcase_add_test(tests, regexes_match_whole_subjects_of_raw_bytes);
}
