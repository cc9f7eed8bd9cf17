// A filter's regex, and what can be seen in it without RE2.
//
// Clients name a family or a column by quoting it as a regex, in nearly every read. Compiling one
// costs many times what the read does, and would hide from the engine where to seek.
#pragma once

#include "common/model/row_range.h"
#include "tabletserver/row/regex.h"

typedef enum pattern_tail {
  TAIL_NONE,
  TAIL_LINE, // .*
  TAIL_ANY,  // \C*
} pattern_tail;

typedef struct pattern_choice {
  bytes literal;
  pattern_tail tail;
} pattern_choice;

// Whatever matches, matches one of the choices. The reverse holds too, unless `needs_regex`.
typedef struct pattern {
  bytes text;
  const pattern_choice *choices;
  size_t choice_count;
  bool needs_regex;
  regex *compiled;
} pattern;

// Lives in `pool`, and borrows `text`.
pattern *pattern_parse(arena *pool, bytes text);
// Comes before any match if `needs_regex`. Call pattern_release afterwards, even on failure.
MUST_USE status *pattern_compile(pattern *parsed, size_t memory_bytes);
void pattern_release(pattern *parsed);

bool pattern_matches(const pattern *parsed, bytes subject);
// The strings that a choice can match lie in this range.
row_range pattern_choice_range(arena *pool, const pattern_choice *choice);
// Whether everything in those ranges matches.
bool pattern_fills_ranges(const pattern *parsed);
