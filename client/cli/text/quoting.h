// Stored bytes as text, and back. Nothing written here can drive a terminal: control characters,
// and those that are invisible or reorder a line, never pass through as they are.
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/escape.h"
#include "common/base/status.h"

// A C string in a message.
#define SHOWN(text) PRINTABLE(bytes_of_string(text))

typedef enum quoting {
  QUOTE_TYPED,     // What unquote reads back.
  QUOTE_QUALIFIER, // The same, for the left side of FAMILY:QUALIFIER=VALUE.
  QUOTE_MESSAGE,   // Only for reading: backslashes stay single.
  QUOTE_PROSE,     // The same, and tabs and line ends stay too.
} quoting;

// Printable UTF-8 stays as it is; the rest becomes \\, \n, \r, \t or \xNN.
void quote(buffer *out, bytes raw, quoting style);
MUST_USE status *unquote(arena *pool, bytes typed, bytes *raw);

// Appends a JSON string. If `text` is not UTF-8, appends nothing and returns false.
bool quote_json(buffer *out, bytes text);

void base64_append(buffer *out, bytes raw);
bool base64_decode(buffer *out, bytes encoded);

// Where the run of printable ASCII from `at` ends, or a backslash or `stop` ends it.
size_t plain_run_end(bytes text, size_t at, char stop);
// How many bytes at the start of `text` are well-formed UTF-8.
size_t utf8_valid_prefix(bytes text);
// The longest start of the UTF-8 `text` that fits in `*columns` of a terminal, and its width.
bytes fit_columns(bytes text, size_t *columns);

// Without the ASCII white space at its ends.
bytes trim_spaces(bytes text);
// Ignores the case of ASCII letters.
bool starts_with_word(bytes text, const char *word);
bool ends_with_word(bytes text, const char *word);
bool equals_word(bytes text, const char *word);
uint64_t count_line_feeds(bytes text);

// Finds the likeliest of some names for one that was mistyped.
typedef struct suggestion {
  const char *typed;
  const char *best; // Borrowed. NULL while none is near.
  size_t distance;
} suggestion;

void suggestion_consider(suggestion *guess, const char *name);
