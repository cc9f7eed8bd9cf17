// Records as an aligned table, tab-separated lines or JSON Lines.
#pragma once

#include "client/cli/text/quoting.h"

typedef enum listing_style {
  LISTING_TABLE,
  LISTING_TABS, // No heading, exact numbers.
  LISTING_JSON,
} listing_style;

enum { MAX_LISTING_COLUMNS = 12 };

// Set the first four fields and zero the rest.
typedef struct listing {
  buffer *out;
  listing_style style;
  const char *const *columns; // JSON's keys, and in capitals the headings. Ends with NULL.
  size_t line_columns;        // If not 0, a table's last field is cut to fit a line this wide.

  size_t next_column;
  buffer held; // A table's lines, tab-separated, until enough are there to choose the widths.
  size_t held_lines;
  size_t widths[MAX_LISTING_COLUMNS];
} listing;

// Each adds the next field; the last column's ends the record.
void listing_bytes(listing *list, bytes raw); // In the form that the command line reads.
void listing_text(listing *list, const char *text);
void listing_number(listing *list, uint64_t number);
void listing_size(listing *list, uint64_t size_bytes);
void listing_flag(listing *list, bool flag);
// For text that is already quoted.
void listing_quoted(listing *list, bytes text);

// Writes out the lines that are held, and frees their memory. More may follow.
void listing_flush(listing *list);
