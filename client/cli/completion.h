// Splitting a typed line into words, and finishing its last one.
#pragma once

#include "client/cli/session.h"

typedef struct typed_line {
  string_list words;
  bool ends_in_word; // Rather than in a space, or nothing.
  bool has_open_quote;
} typed_line;

// As a POSIX shell splits it, with quotes and comments but no expansion. A backslash is removed
// only before a space or a quote, so that \x00 needs no quotes. Drops a first word that names this
// program. Free `words` afterwards.
typed_line split_line(const char *text);

typedef struct completions {
  string_list words; // Each is the whole last word. One that ends in ':' is not finished.
  bool wants_files;
} completions;

// Asks a server, briefly, for the names of tables, families, groups and servers.
completions complete_line(session *current, const typed_line *line);
