// The forms that need no regex are  [^] CHOICES [$]  and  [^] ( [?:] CHOICES ) [$],  where choices
// are parted by | and each is  [^] literal [ .* | \C* ] [$].  Everything else is RE2's to judge.
#include "tabletserver/row/pattern.h"

#include "common/base/escape.h"

static bool skip(bytes *rest, bytes expected) {
  if (!bytes_has_prefix(*rest, expected)) return false;
  *rest = bytes_of(rest->data + expected.size, rest->size - expected.size);
  return true;
}

static bool is_alphanumeric(uint8_t c) {
  return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool is_operator(uint8_t c) {
  static const bool operators[128] = {['\\'] = true, ['.'] = true, ['*'] = true, ['+'] = true,
                                      ['?'] = true,  ['|'] = true, ['^'] = true, ['$'] = true,
                                      ['('] = true,  [')'] = true, ['['] = true, [']'] = true,
                                      ['{'] = true,  ['}'] = true};
  return c < COUNT_OF(operators) && operators[c];
}

// Takes literal bytes, however quoted, off `rest` and puts them at `*space`.
static bytes take_literal(bytes *rest, uint8_t **space) {
  uint8_t *start = *space;
  while (rest->size > 0) {
    const uint8_t *at = rest->data;
    if (!is_operator(at[0])) {
      *(*space)++ = at[0];
      *rest = bytes_of(at + 1, rest->size - 1);
    } else if (at[0] == '\\' && rest->size > 1 && at[1] < 0x80 && !is_alphanumeric(at[1])) {
      *(*space)++ = at[1];
      *rest = bytes_of(at + 2, rest->size - 2);
    } else if (skip(rest, LITERAL("\\x00"))) {
      *(*space)++ = 0;
    } else {
      break;
    }
  }
  return bytes_of(start, (size_t)(*space - start));
}

// Returns how many choices there are, or 0 if the text is not of a plain form.
static size_t parse_choices(bytes rest, uint8_t *space, pattern_choice *choices) {
  skip(&rest, LITERAL("^"));
  bool grouped = skip(&rest, LITERAL("(?:")) || skip(&rest, LITERAL("("));
  size_t count = 0;
  do {
    skip(&rest, LITERAL("^"));
    choices[count].literal = take_literal(&rest, &space);
    choices[count++].tail = skip(&rest, LITERAL(".*"))     ? TAIL_LINE
                            : skip(&rest, LITERAL("\\C*")) ? TAIL_ANY
                                                           : TAIL_NONE;
    skip(&rest, LITERAL("$"));
  } while (skip(&rest, LITERAL("|")));
  if (grouped && !skip(&rest, LITERAL(")"))) return 0;
  skip(&rest, LITERAL("$"));
  return rest.size == 0 ? count : 0;
}

static bytes required_prefix(bytes rest, uint8_t *space) {
  skip(&rest, LITERAL("^"));
  bytes prefix = take_literal(&rest, &space);
  if (prefix.size == 0 || memchr(rest.data, '|', rest.size)) return NO_BYTES;
  // Unless another atom plainly follows, a repetition may apply to the last byte.
  bool atom_follows = skip(&rest, LITERAL(".")) || skip(&rest, LITERAL("[")) ||
                      skip(&rest, LITERAL("\\C")) || skip(&rest, LITERAL("\\d"));
  return bytes_of(prefix.data, prefix.size - !atom_follows);
}

pattern *pattern_parse(arena *pool, bytes text) {
  size_t most_choices = 1;
  for (size_t i = 0; i < text.size; i++) most_choices += text.data[i] == '|';
  pattern_choice *choices = arena_allocate(pool, most_choices * sizeof *choices);
  uint8_t *space = arena_allocate(pool, text.size);
  pattern *parsed = arena_allocate(pool, sizeof *parsed);
  *parsed = (pattern){text, choices, .choice_count = parse_choices(text, space, choices)};
  if (parsed->choice_count == 0) {
    choices[0] = (pattern_choice){required_prefix(text, space), TAIL_ANY};
    parsed->choice_count = 1;
    parsed->needs_regex = true;
  }
  return parsed;
}

status *pattern_compile(pattern *parsed, size_t memory_bytes) {
  parsed->compiled = regex_new(parsed->text.data, parsed->text.size, memory_bytes);
  const char *error = regex_error(parsed->compiled);
  if (!error) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT, "invalid regex '%s': %s", PRINTABLE(parsed->text),
                    PRINTABLE(bytes_of_string(error)));
}

void pattern_release(pattern *parsed) {
  regex_free(parsed->compiled);
  parsed->compiled = NULL;
}

static bool choice_matches(const pattern_choice *choice, bytes subject) {
  if (!bytes_has_prefix(subject, choice->literal)) return false;
  size_t tail_size = subject.size - choice->literal.size;
  if (tail_size == 0 || choice->tail == TAIL_ANY) return true;
  return choice->tail == TAIL_LINE && !memchr(subject.data + choice->literal.size, '\n', tail_size);
}

bool pattern_matches(const pattern *parsed, bytes subject) {
  if (parsed->needs_regex) return regex_matches(parsed->compiled, subject.data, subject.size);
  for (size_t i = 0; i < parsed->choice_count; i++) {
    if (choice_matches(&parsed->choices[i], subject)) return true;
  }
  return false;
}

row_range pattern_choice_range(arena *pool, const pattern_choice *choice) {
  return choice->tail == TAIL_NONE ? row_range_single(pool, choice->literal)
                                   : row_range_prefix(pool, choice->literal);
}

bool pattern_fills_ranges(const pattern *parsed) {
  for (size_t i = 0; i < parsed->choice_count; i++) {
    if (parsed->choices[i].tail == TAIL_LINE) return false;
  }
  return !parsed->needs_regex;
}
