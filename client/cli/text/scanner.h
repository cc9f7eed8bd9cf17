// What the parsers of GC rules and of filters share.
#pragma once

#include "client/cli/library.h"
#include "client/cli/text/quoting.h"

#include <ctype.h>

typedef struct scanner {
  const char *rest;
  arena *pool;
} scanner;

static inline void scanner_skip_spaces(scanner *in) {
  while (isspace((uint8_t)*in->rest)) in->rest++;
}

// Moves past `token` if it comes next, and is not just the start of a longer word.
static inline bool scanner_accept(scanner *in, const char *token) {
  scanner_skip_spaces(in);
  if (!starts_with_word(bytes_of_string(in->rest), token)) return false;
  const char *after = in->rest + strlen(token);
  if (isalpha((uint8_t)*token) && (isalpha((uint8_t)*after) || *after == '-')) return false;
  in->rest = after;
  return true;
}

MUST_USE static inline status *scanner_expected(scanner *in, const char *what) {
  scanner_skip_spaces(in);
  return *in->rest ? BAD_INPUT("expected %s at '%s'", what, SHOWN(in->rest))
                   : BAD_INPUT("expected %s at the end", what);
}
