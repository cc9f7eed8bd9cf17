// The text of a scan on its way out. A row that arrives in parts may have to be read again after a
// failover, so its text is held back until the row is whole: in memory, then in a temporary file.
#pragma once

#include "client/cli/text/cell_formats.h"

#include <stdio.h>

// All zeroes is empty.
typedef struct spool {
  FILE *overflow; // Holds the earlier text, if any.
  uint64_t overflow_bytes;
  buffer text;
  uint64_t row_count;
  bool is_inside_row;
  uint64_t row_start; // Of the unfinished row's text.
} spool;

// Formats a row or a part of one. With an `out`, whole rows go on to it from time to time.
MUST_USE status *spool_row(spool *held, const stele_row *row, cell_printer *printer, FILE *out);
// The same for all the rows of a scan, which it closes.
MUST_USE status *spool_scan(spool *held, stele_scan *scan, cell_printer *printer, FILE *out);
// Writes the whole rows that are held, and empties the spool.
MUST_USE status *spool_drain(spool *held, FILE *out);
void spool_free(spool *held);
