#include "client/cli/commands/describe.h"
#include "client/cli/completion.h"
#include "fixture.h"

static invocation request;
static typed_line line;

static status *parse(const char *text) {
  arena_free(&request.pool);
  string_list_free(&line.words);
  line = split_line(text);
  return invocation_parse(&request, (const char *const *)line.words.items, line.words.count);
}

START_TEST(options_stand_anywhere_and_are_typed) {
  ASSERT_OK(parse("--server a:1 table --json create --split=\\x00 web --split-size 1k --split m"));
  ck_assert_str_eq(request.command->name, "table create");
  ck_assert_uint_eq(request.operand_count, 1);
  ck_assert_str_eq(request.operands[0], "web");
  ck_assert_str_eq(option_text(&request, OPTION_SERVER), "a:1");
  ck_assert_int_eq(option_number(&request, OPTION_SPLIT_SIZE, 0), 1024);
  ASSERT_BYTES(request.given[OPTION_SPLIT]->raw, LITERAL("\0"));
  ASSERT_BYTES(request.given[OPTION_SPLIT]->next->raw, LITERAL("m"));

  ASSERT_OK(parse("increment -y t -- --row f:q -5"));
  ck_assert_ptr_nonnull(request.given[OPTION_YES]);
  ck_assert_str_eq(request.operands[1], "--row");
  ck_assert_str_eq(request.operands[3], "-5");
}

START_TEST(mistakes_are_explained) {
  const char *const cases[][2] = {
      {"scna t", "did you mean 'scan'"},
      {"table craete t", "did you mean 'table create'"},
      {"create table t --split a", "did you mean 'table create'"},
      {"family", "followed by one of: create, list, set, delete"},
      {"frobnicate", "'stele help' lists them"},
      {"scan t --prefx a", "did you mean --prefix"},
      {"flush t --limit 1", "'flush' has no option --limit"},
      {"set t r", "COLUMN=VALUE is missing"},
      {"flush t u", "'u' is one argument too many"},
      {"scan t --limit", "--limit needs a value"},
      {"scan t --limit 0", "not above zero"},
      {"scan t --limit 1 --limit 2", "only once"},
      {"scan t --reverse=no", "takes no value"},
      {"group set t g --compression lz4", "not one of snappy|none|zstd"},
      {"family create t f --max-age 7", "not a duration"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ASSERT_FAILS(parse(cases[i][0]), STATUS_INVALID_ARGUMENT, cases[i][1]);
  }
}

START_TEST(every_command_has_examples_that_parse) {
  bool is_taken[OPTION_COUNT] = {0};
  COMMAND_FOREACH (each) {
    ck_assert_ptr_nonnull(each->examples[0]);
    for (size_t i = 0; i < MAX_EXAMPLES && each->examples[i]; i++) {
      ASSERT_OK(parse(each->examples[i]));
      ck_assert_ptr_eq(request.command, each);
    }
    for (size_t i = 0; i < MAX_COMMAND_OPTIONS; i++) is_taken[each->options[i]] = true;
  }
  for (option_id id = LAST_GLOBAL_OPTION + 1; id < OPTION_COUNT; id++) {
    ck_assert_msg(is_taken[id] && options[id].help, "option %d is unused or undefined", id);
  }
}

START_TEST(a_description_says_whether_a_family_holds_text) {
  stele_family family = {.name = "f", .group = "default", .holds_text = _i};
  stele_schema schema = {.name = "t", .families = &family, .family_count = 1};
  buffer commands = {0}, json = {0};
  describe_as_commands(&commands, &schema);
  commands.size--; // The last line's end.
  ASSERT_OK(parse(strrchr(buffer_string(&commands), '\n') + 1));
  ck_assert_str_eq(request.command->name, "family create");
  ck_assert_int_eq(request.given[OPTION_HOLDS_TEXT] != NULL, family.holds_text);
  describe_as_json(&json, &schema);
  ASSERT_CONTAINS(buffer_string(&json), family.holds_text ? "\"text\":true" : "\"text\":false");
  buffer_free(&commands);
  buffer_free(&json);
}

static const char *joined(string_list words) {
  static buffer text;
  text.size = 0;
  for (size_t i = 0; i < words.count; i++) buffer_printf(&text, "<%s>", words.items[i]);
  string_list_free(&words);
  return buffer_string(&text);
}

START_TEST(lines_split_as_in_a_shell) {
  ck_assert_str_eq(joined(split_line("stele set a\\ b 'c \"d'e \"f\\\"\" '' x#y # note").words),
                   "<set><a b><c \"de><f\"><><x#y>");
  ck_assert_str_eq(joined(split_line("\\x00 '\\\\' a\\\\ b").words), "<\\x00><\\\\><a\\\\><b>");
  line = split_line("get 'open");
  ck_assert(line.has_open_quote);
}

START_TEST(commands_options_and_choices_complete) {
  const char *const cases[][2] = {
      {"stele tab", "<table><tablets>"},
      {"stele --json family ", "<create><list><set><delete>"},
      {"scan t --rev", "<--reverse><--reverse-columns>"},
      {"group set t g --bloom row", "<row><row-column>"},
      {"group set t g --compression=z", "<--compression=zstd>"},
      {"help fil", "<filters>"},
      {"help group d", "<delete>"},
      {"scan t --limit ", ""},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    string_list_free(&line.words);
    line = split_line(cases[i][0]);
    ck_assert_str_eq(joined(complete_line(&(session){0}, &line).words), cases[i][1]);
  }
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, options_stand_anywhere_and_are_typed);
  tcase_add_test(tests, mistakes_are_explained);
  tcase_add_test(tests, every_command_has_examples_that_parse);
  tcase_add_loop_test(tests, a_description_says_whether_a_family_holds_text, 0, 2);
  tcase_add_test(tests, lines_split_as_in_a_shell);
  tcase_add_test(tests, commands_options_and_choices_complete);
}
