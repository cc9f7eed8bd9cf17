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
} spool;

// Formats the scan's rows and closes it. With an `out`, whole rows go on to it as they come.
MUST_USE status *spool_scan(spool *held, stele_scan *scan, cell_printer *printer, FILE *out);
// Writes all that is held, and empties the spool.
MUST_USE status *spool_drain(spool *held, FILE *out);
// Forgets the text from `size` bytes on.
void spool_truncate(spool *held, uint64_t size);
// Moves the text to the temporary file once there is much of it.
MUST_USE status *spool_spill(spool *held);
void spool_free(spool *held);
