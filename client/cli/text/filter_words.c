#include "client/cli/text/filter_words.h"

#include "client/cli/text/numbers.h"
#include "client/cli/text/scanner.h"

enum { MAX_NESTING = 20, MAX_STEP_ARGUMENTS = 3 };

typedef enum step_kind {
  STEP_FAMILY,
  STEP_COLUMN,
  STEP_COLUMN_PREFIX,
  STEP_COLUMN_RANGE,
  STEP_TIME_RANGE,
  STEP_VALUE,
  STEP_VALUE_RANGE,
  STEP_VALUE_BITMASK,
  STEP_ROW_REGEX,
  STEP_FAMILY_REGEX,
  STEP_QUALIFIER_REGEX,
  STEP_VALUE_REGEX,
  STEP_LATEST,
  STEP_FIRST_CELLS,
  STEP_SKIP_CELLS,
  STEP_SAMPLE,
  STEP_STRIP_VALUES,
  STEP_LABEL,
  STEP_ALL,
  STEP_NONE,
  STEP_SINK,
  STEP_INTERLEAVE,
  STEP_IF,
} step_kind;

// `types` has a letter an argument: bytes, a string as typed, a number, a probability, or a time
// (which may be empty).
static const struct step {
  const char *usage, *types, *meaning;
} steps[] = {
    [STEP_FAMILY] = {"family(F)", "s", "Cells of one family."},
    [STEP_COLUMN] = {"column(F, Q)", "sb", "Cells of one column."},
    [STEP_COLUMN_PREFIX] = {"column-prefix(F, P)", "sb", "Columns whose qualifier starts with P."},
    [STEP_COLUMN_RANGE] = {"column-range(F, START, END)", "sbb",
                           "Qualifiers from START up to, not including, END. Empty is no bound."},
    [STEP_TIME_RANGE] = {"time-range(START, END)", "tt", "Timestamps, likewise."},
    [STEP_VALUE] = {"value(V)", "b", "Cells with this value."},
    [STEP_VALUE_RANGE] = {"value-range(START, END)", "bb", "Values from START up to END."},
    [STEP_VALUE_BITMASK] = {"value-bitmask(M)", "b", "Values as long as M with all its bits set."},
    [STEP_ROW_REGEX] = {"row-regex(R)", "s", "Rows whose whole key matches the RE2 pattern."},
    [STEP_FAMILY_REGEX] = {"family-regex(R)", "s", "Families whose name matches."},
    [STEP_QUALIFIER_REGEX] = {"qualifier-regex(R)", "s", "Columns whose qualifier matches."},
    [STEP_VALUE_REGEX] = {"value-regex(R)", "s", "Cells whose value matches."},
    [STEP_LATEST] = {"latest(N)", "n", "The newest N versions of each column."},
    [STEP_FIRST_CELLS] = {"first-cells(N)", "n", "The first N cells of each row."},
    [STEP_SKIP_CELLS] = {"skip-cells(N)", "n", "All but the first N cells of each row."},
    [STEP_SAMPLE] = {"sample(P)", "p", "Each row with probability P, between 0 and 1."},
    [STEP_STRIP_VALUES] = {"strip-values", "", "Empties every value."},
    [STEP_LABEL] = {"label(L)", "s", "Marks each cell; --json shows the label."},
    [STEP_ALL] = {"all", "", "Every cell."},
    [STEP_NONE] = {"none", "", "No cell."},
    [STEP_SINK] = {"sink", "", "Sends its input straight to the result."},
    [STEP_INTERLEAVE] = {"interleave(A, B, ...)", NULL, "The outputs of all the filters, merged."},
    [STEP_IF] = {"if(TEST, THEN, ELSE)", NULL,
                 "THEN for a row of which TEST passes any cell; otherwise ELSE, or none."},
};

bool filter_words_describe(size_t index, const char **usage, const char **meaning) {
  if (index >= COUNT_OF(steps)) return false;
  *usage = steps[index].usage;
  *meaning = steps[index].meaning;
  return true;
}

stele_filter *filter_list_join(filter_list *filters,
                               stele_filter *join(stele_filter *const *, size_t)) {
  stele_filter *joined = filters->count > 1 ? join(filters->items, filters->count)
                         : filters->count   ? filters->items[0]
                                            : NULL;
  ARRAY_FREE(filters);
  return joined;
}

typedef struct step_argument {
  const char *text;
  stele_bytes raw;
  int64_t number;
  double probability;
} step_argument;

static status *parse_argument(scanner *in, char type, step_argument *argument) {
  scanner_skip_spaces(in);
  bytes typed = bytes_of(in->rest, strcspn(in->rest, ",()|"));
  if (*in->rest == '\'' || *in->rest == '"') {
    const char *end = strchr(in->rest + 1, *in->rest);
    if (!end) return scanner_expected(in, "a closing quote for the text");
    typed = bytes_of(in->rest + 1, (size_t)(end - in->rest - 1));
    in->rest = end + 1;
  } else {
    in->rest += typed.size;
    typed = trim_spaces(typed);
  }
  argument->text = arena_string_of(in->pool, typed);
  if (type == 'b') TRY(unquote(in->pool, typed, &typed));
  argument->raw = to_library(typed);
  if (type == 'p') {
    char *end;
    argument->probability = strtod(argument->text, &end);
    bool is_valid = !*end && argument->probability > 0 && argument->probability < 1;
    return is_valid ? NULL
                    : BAD_INPUT("'%s' is not a probability between 0 and 1", PRINTABLE(typed));
  }
  if (type == 'n') return parse_integer(argument->text, &argument->number);
  if (type == 't' && typed.size)
    return parse_time(argument->text, typed_now_us(), &argument->number);
  return NULL;
}

static stele_interval interval_of(const step_argument *bounds) {
  return (stele_interval){.start_bound = bounds[0].raw.size ? STELE_INCLUSIVE : STELE_UNBOUNDED,
                          .end_bound = bounds[1].raw.size ? STELE_EXCLUSIVE : STELE_UNBOUNDED,
                          .start = bounds[0].raw,
                          .end = bounds[1].raw};
}

static stele_filter *make_step(step_kind kind, const step_argument *given) {
  switch (kind) {
    case STEP_FAMILY:
      return stele_filter_family(given[0].text);
    case STEP_COLUMN:
      return stele_filter_column(given[0].text, given[1].raw);
    case STEP_COLUMN_PREFIX:
      return stele_filter_column_prefix(given[0].text, given[1].raw);
    case STEP_COLUMN_RANGE:
      return stele_filter_column_range(given[0].text, interval_of(given + 1));
    case STEP_TIME_RANGE:
      if (given[1].raw.size && !given[1].number) return stele_filter_block_all();
      return stele_filter_time_range(given[0].number, given[1].number);
    case STEP_VALUE:
      return stele_filter_value(given[0].raw);
    case STEP_VALUE_RANGE:
      return stele_filter_value_range(interval_of(given));
    case STEP_VALUE_BITMASK:
      return stele_filter_value_bitmask(given[0].raw);
    case STEP_ROW_REGEX:
      return stele_filter_row_regex(given[0].raw);
    case STEP_FAMILY_REGEX:
      return stele_filter_family_regex(given[0].text);
    case STEP_QUALIFIER_REGEX:
      return stele_filter_qualifier_regex(given[0].raw);
    case STEP_VALUE_REGEX:
      return stele_filter_value_regex(given[0].raw);
    case STEP_LATEST:
      return stele_filter_latest(given[0].number);
    case STEP_FIRST_CELLS:
      return stele_filter_first_cells(given[0].number);
    case STEP_SKIP_CELLS:
      return stele_filter_skip_cells(given[0].number);
    case STEP_SAMPLE:
      return stele_filter_sample_rows(given[0].probability);
    case STEP_STRIP_VALUES:
      return stele_filter_strip_values();
    case STEP_LABEL:
      return stele_filter_label(given[0].text);
    case STEP_ALL:
      return stele_filter_pass_all();
    case STEP_SINK:
      return stele_filter_sink();
    default:
      return stele_filter_block_all();
  }
}

static status *expect_in_step(scanner *in, const char *token, step_kind kind) {
  if (scanner_accept(in, token)) return NULL;
  return status_wrap(scanner_expected(in, (char[]){'\'', *token, '\'', 0}), "%s",
                     steps[kind].usage);
}

static status *parse_step_name(scanner *in, step_kind *kind) {
  scanner_skip_spaces(in);
  size_t length = strspn(in->rest, "abcdefghijklmnopqrstuvwxyz-_");
  if (!length) return scanner_expected(in, "a filter");
  suggestion guess = {.typed = arena_string_of(in->pool, bytes_of(in->rest, length))};
  in->rest += length;
  for (*kind = 0; *kind < COUNT_OF(steps); ++*kind) {
    const char *usage = steps[*kind].usage;
    const char *name = arena_string_of(in->pool, bytes_of(usage, strcspn(usage, "(")));
    if (strcmp(name, guess.typed) == 0) return NULL;
    suggestion_consider(&guess, name);
  }
  return guess.best
             ? BAD_INPUT("no filter '%s'; did you mean '%s'?", SHOWN(guess.typed), guess.best)
             : BAD_INPUT("no filter '%s'; see 'stele help filters'", SHOWN(guess.typed));
}

// This and parse_step add to `parsed` even when they fail, so that one owner frees everything.
static status *parse_chain(scanner *in, int depth, filter_list *parsed);

static status *parse_branches(scanner *in, step_kind kind, int depth, filter_list *parsed) {
  if (depth == MAX_NESTING) return BAD_INPUT("filters nest at most %d deep", MAX_NESTING);
  TRY(expect_in_step(in, "(", kind));
  filter_list branches = {0};
  status *failure;
  do failure = parse_chain(in, depth + 1, &branches);
  while (!failure && scanner_accept(in, ","));
  if (!failure) failure = expect_in_step(in, ")", kind);
  if (!failure && kind == STEP_IF && (branches.count < 2 || branches.count > 3)) {
    failure = BAD_INPUT("%s takes two or three filters", steps[kind].usage);
  }
  if (!failure && kind == STEP_IF) {
    stele_filter *otherwise = branches.count == 3 ? branches.items[2] : stele_filter_block_all();
    ARRAY_PUSH(parsed, stele_filter_condition(branches.items[0], branches.items[1], otherwise));
    ARRAY_FREE(&branches);
  } else if (branches.count) {
    ARRAY_PUSH(parsed, filter_list_join(&branches, stele_filter_interleave));
  }
  return failure;
}

static status *parse_step(scanner *in, int depth, filter_list *parsed) {
  step_kind kind = STEP_NONE;
  TRY(parse_step_name(in, &kind));
  const char *types = steps[kind].types;
  if (!types) return parse_branches(in, kind, depth, parsed);
  step_argument given[MAX_STEP_ARGUMENTS] = {0};
  for (size_t i = 0; types[i]; i++) {
    TRY(expect_in_step(in, i ? "," : "(", kind));
    TRY(parse_argument(in, types[i], &given[i]));
  }
  if (*types) TRY(expect_in_step(in, ")", kind));
  ARRAY_PUSH(parsed, make_step(kind, given));
  return NULL;
}

static status *parse_chain(scanner *in, int depth, filter_list *parsed) {
  filter_list chain = {0};
  status *failure;
  do failure = parse_step(in, depth, &chain);
  while (!failure && scanner_accept(in, "|"));
  if (chain.count) ARRAY_PUSH(parsed, filter_list_join(&chain, stele_filter_chain));
  return failure;
}

status *filter_words_parse(arena *pool, const char *text, stele_filter **filter) {
  scanner in = {text, pool};
  filter_list parsed = {0};
  status *failure = parse_chain(&in, 0, &parsed);
  if (!failure && *in.rest) failure = scanner_expected(&in, "'|'");
  *filter = filter_list_join(&parsed, stele_filter_chain);
  if (failure) {
    stele_filter_free(*filter);
    *filter = NULL;
  }
  return failure;
}
