#include "generate.h"

#define PICK(from, choices) (choices)[roll((from), COUNT_OF(choices))]
#define WORD(text) {(const uint8_t *)(text), sizeof(text) - 1}

static const char *const family_names[ALL_FAMILIES] = {"f", "b.c", "ff", "sum", "min", "max"};
static const bytes words[] = {WORD("a"),   WORD("b"),    WORD("a\0"),     WORD("ab"),
                              WORD("a\n"), WORD("\xff"), WORD("abb\xff"), WORD("")};
static const bytes word_patterns[] = {
    WORD("a"),        WORD("^b$"),     WORD("a\\x00"), WORD("a.*"),      WORD("a\\C*"),
    WORD("a|ab"),     WORD("(b|a.*)"), WORD(".*"),     WORD("\xff\\C*"), WORD("ab*"),
    WORD("ab+\xff?"), WORD("[ab]"),    WORD("a."),     WORD("(?s)a.|b"), WORD("|b"),
    WORD("a\\\n"),    WORD("none")};
static const bytes family_patterns[] = {
    WORD("f"),   WORD("^ff$"), WORD("b\\.c"), WORD("b.c"), WORD("f|sum"),
    WORD("f.*"), WORD("f+"),   WORD(".*"),    WORD("x.*"), WORD("(?:min|max|ff)")};

static bytes random_word(generator *from) {
  return words[roll(from, from->key_count ? from->key_count : COUNT_OF(words))];
}

bytes random_row(generator *from) {
  bytes row = random_word(from);
  return row.size > 0 ? row : LITERAL("c");
}

static bytes random_family(generator *from, size_t first, size_t end) {
  return bytes_of_string(family_names[first + roll(from, end - first)]);
}

// Mostly whole seconds around the present.
static int64_t random_time(generator *from) {
  if (roll(from, 40) == 0) return 0;
  int64_t second = test_now_us / SECOND_US + 2 - (int64_t)roll(from, 12);
  return second * SECOND_US + (!from->millis && roll(from, 8) == 0);
}

static time_range random_times(generator *from) {
  int64_t start = random_time(from);
  int64_t end = start + (1 + (int64_t)roll(from, 3)) * SECOND_US;
  return (time_range){roll(from, 6) ? start : 0, roll(from, 4) ? end : 0};
}

static gc_rule random_rule(generator *from, int depth) {
  static const gc_kind kinds[] = {GC_MAX_VERSIONS, GC_MAX_VERSIONS, GC_MAX_AGE,
                                  GC_MAX_AGE,      GC_KEEP_ALL,     GC_UNION,
                                  GC_INTERSECTION, GC_INTERSECTION};
  gc_rule rule = {
      .kind =
          kinds[depth == 0 && roll(from, 2) ? 5 + roll(from, 3) : roll(from, depth < 2 ? 8 : 4)]};
  if (rule.kind == GC_MAX_VERSIONS) rule.max_versions = 1 + (uint32_t)roll(from, 4);
  if (rule.kind == GC_MAX_AGE) rule.max_age_us = (1 + (int64_t)roll(from, 10)) * SECOND_US;
  if (rule.kind == GC_UNION || rule.kind == GC_INTERSECTION) {
    rule.child_count = roll(from, 10) ? 2 : roll(from, 4);
    gc_rule *children = ARENA_NEW(from->pool, gc_rule, rule.child_count);
    for (size_t i = 0; i < rule.child_count; i++) children[i] = random_rule(from, depth + 1);
    rule.children = children;
  }
  return rule;
}

const family *random_families(generator *from, bool collected) {
  family *families = ARENA_NEW(from->pool, family, ALL_FAMILIES);
  for (size_t i = 0; i < ALL_FAMILIES; i++) {
    families[i].name = family_names[i];
    families[i].group_id = (uint32_t)roll(from, 2);
    if (collected) families[i].gc = random_rule(from, 0);
    if (i >= PLAIN_FAMILIES) families[i].aggregate = AGGREGATE_SUM + i - PLAIN_FAMILIES;
  }
  return families;
}

// ---- Writes

static int64_t random_amount(generator *from) {
  return roll(from, 20) ? (int64_t)roll(from, 200) - 100 : INT64_MAX;
}

static mutation random_column(generator *from, mutation_kind kind, size_t first, size_t end) {
  mutation change = {kind, .family = random_family(from, first, end)};
  change.qualifier = random_word(from);
  return change;
}

mutation random_set(generator *from) {
  mutation set = random_column(from, MUTATION_SET, 0, PLAIN_FAMILIES);
  set.value = roll(from, 3) ? PICK(from, words) : LITERAL("8 bytes!");
  set.timestamp_us = roll(from, 10) ? random_time(from) : SERVER_TIMESTAMP;
  set.round_timestamp = set.timestamp_us >= 0 && roll(from, 10) == 0;
  if (set.round_timestamp) set.timestamp_us += (int64_t)roll(from, 1000);
  return set;
}

static mutation random_mutation(generator *from) {
  size_t choice = roll(from, 200);
  if (choice < 90) return random_set(from);
  if (choice == 90) return DELETE_ROW;
  if (choice < 95) {
    return (mutation){MUTATION_DELETE_FAMILY, .family = random_family(from, 0, ALL_FAMILIES)};
  }
  if (choice < 140) {
    mutation change = random_column(from, MUTATION_DELETE_COLUMN, 0, ALL_FAMILIES);
    change.times = random_times(from);
    return change;
  }
  mutation change = random_column(from, MUTATION_AGGREGATE, PLAIN_FAMILIES, ALL_FAMILIES);
  change.timestamp_us = random_time(from);
  change.no_amount = roll(from, 30) == 0;
  if (!change.no_amount) change.amount = random_amount(from);
  return change;
}

static mutation random_increment_or_append(generator *from) {
  mutation rule = random_column(from, MUTATION_INCREMENT + roll(from, 2), 0, PLAIN_FAMILIES);
  if (rule.kind == MUTATION_INCREMENT) rule.amount = random_amount(from);
  if (rule.kind == MUTATION_APPEND) rule.value = roll(from, 2) ? NO_BYTES : LITERAL("four");
  return rule;
}

static mutation_list random_list(generator *from, size_t count, mutation (*make)(generator *)) {
  mutation *items = ARENA_NEW(from->pool, mutation, count);
  for (size_t i = 0; i < count; i++) items[i] = make(from);
  return (mutation_list){items, count};
}

write_request random_write(generator *from) {
  static const bytes tokens[] = {WORD("token one"), WORD("token two"), WORD("token\0three")};
  write_request request = {.row = random_row(from)};
  size_t choice = roll(from, 10);
  if (choice == 0) {
    request.mutations = random_list(from, 1 + roll(from, 3), random_increment_or_append);
  } else if (choice == 1) {
    request.conditional = true;
    request.predicate = roll(from, 5) ? random_filter(from) : NULL;
    request.mutations = random_list(from, roll(from, 3), random_mutation);
    request.otherwise = random_list(from, 1 + roll(from, 2), random_mutation);
  } else {
    request.mutations = random_list(from, 1 + roll(from, choice < 5 ? 40 : 3), random_mutation);
    if (choice == 9) request.idempotency_token = PICK(from, tokens);
  }
  return request;
}

// ---- Reads

static bytes_range random_range(generator *from) {
  bytes_range range = {0};
  range.start_kind = roll(from, 3);
  range.end_kind = roll(from, 3);
  if (range.start_kind != BOUND_NONE) range.start = PICK(from, words);
  if (range.end_kind != BOUND_NONE) range.end = PICK(from, words);
  return range;
}

static row_filter random_leaf(generator *from) {
  static const filter_kind kinds[] = {
      FILTER_PASS_ALL,        FILTER_BLOCK_ALL,       FILTER_SINK,         FILTER_ROW_REGEX,
      FILTER_ROW_SAMPLE,      FILTER_FAMILY_REGEX,    FILTER_FAMILY_REGEX, FILTER_FAMILY_REGEX,
      FILTER_QUALIFIER_REGEX, FILTER_QUALIFIER_REGEX, FILTER_COLUMN_RANGE, FILTER_COLUMN_RANGE,
      FILTER_TIME_RANGE,      FILTER_TIME_RANGE,      FILTER_TIME_RANGE,   FILTER_VALUE_REGEX,
      FILTER_VALUE_RANGE,     FILTER_VALUE_BITMASK,   FILTER_ROW_OFFSET,   FILTER_ROW_OFFSET,
      FILTER_ROW_LIMIT,       FILTER_ROW_LIMIT,       FILTER_COLUMN_LIMIT, FILTER_COLUMN_LIMIT,
      FILTER_COLUMN_LIMIT,    FILTER_STRIP_VALUE,     FILTER_LABEL};
  row_filter leaf = {.kind = PICK(from, kinds)};
  filter_kind kind = leaf.kind;
  if (kind == FILTER_ROW_REGEX || kind == FILTER_QUALIFIER_REGEX || kind == FILTER_VALUE_REGEX) {
    leaf.text = PICK(from, word_patterns);
  }
  if (kind == FILTER_ROW_SAMPLE) leaf.probability = roll(from, 4) ? 1 - 0x1p-53 : 0x1p-60;
  if (kind == FILTER_FAMILY_REGEX) leaf.text = PICK(from, family_patterns);
  if (kind == FILTER_COLUMN_RANGE) leaf.text = random_family(from, 0, PLAIN_FAMILIES);
  if (kind == FILTER_COLUMN_RANGE || kind == FILTER_VALUE_RANGE) leaf.range = random_range(from);
  if (kind == FILTER_TIME_RANGE) leaf.times = random_times(from);
  if (kind == FILTER_TIME_RANGE && roll(from, 10) == 0) {
    leaf.times = (time_range){leaf.times.end_us - 1, leaf.times.start_us - 1};
  }
  if (kind == FILTER_VALUE_BITMASK) leaf.text = PICK(from, words);
  if (kind == FILTER_ROW_OFFSET) leaf.count = (int64_t)roll(from, 12);
  if (kind == FILTER_ROW_LIMIT) leaf.count = 1 + (int64_t)roll(from, roll(from, 2) ? 4 : 40);
  if (kind == FILTER_COLUMN_LIMIT) leaf.count = 1 + (int64_t)roll(from, 3);
  if (kind == FILTER_LABEL) leaf.text = roll(from, 2) ? LITERAL("x") : LITERAL("y-1");
  return leaf;
}

static row_filter random_tree(generator *from, size_t depth) {
  static const filter_kind kinds[] = {FILTER_CHAIN, FILTER_CHAIN, FILTER_INTERLEAVE,
                                      FILTER_INTERLEAVE, FILTER_CONDITION};
  if (depth == 0) return random_leaf(from);
  row_filter parent = {.kind = PICK(from, kinds)};
  parent.child_count = parent.kind == FILTER_CONDITION ? 3
                       : roll(from, 10)                ? 2 + roll(from, 2)
                                                       : roll(from, 5);
  row_filter *children = ARENA_NEW(from->pool, row_filter, parent.child_count);
  for (size_t i = 0; i < parent.child_count; i++)
    children[i] = random_tree(from, roll(from, depth));
  parent.children = children;
  return parent;
}

const row_filter *random_filter(generator *from) {
  row_filter *filter = ARENA_NEW(from->pool, row_filter, 1);
  for (;;) {
    *filter = random_tree(from, roll(from, 5));
    status *refusal = row_filter_validate(filter);
    if (!refusal) return filter;
    status_free(refusal);
  }
}

read_request random_read(generator *from) {
  enum { MOST_RANGES = 4 };
  row_range *ranges = ARENA_NEW(from->pool, row_range, MOST_RANGES);
  size_t count = 1 + roll(from, MOST_RANGES);
  for (size_t i = 0; i < count; i++) {
    ranges[i].start = PICK(from, words);
    ranges[i].end = PICK(from, words);
    if (roll(from, 2)) ranges[i] = row_range_single(from->pool, random_row(from));
  }
  read_request request = {.rows = row_set_normalize(ranges, count)};
  request.filter = roll(from, 10) ? random_filter(from) : NULL;
  request.row_limit = roll(from, 4) ? 0 : 1 + roll(from, 3);
  request.reversed_rows = roll(from, 3) == 0;
  request.reversed_columns = roll(from, 3) == 0;
  request.page_bytes = roll(from, 2) ? 0 : 1 + (uint32_t)roll(from, 400);
  return request;
}
