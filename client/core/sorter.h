// Sorts the cells of a bulk load in bounded memory. One thread at a time.
//
// Cells come out in at most two passes, each strictly ascending. For as long as the rows arrive in
// order they go straight out, as the first; the rest is merge-sorted, and makes the second. Of
// equal keys, a pass has only the one added last, and the second pass is the later.
#pragma once

#include "client/core/spill.h"

typedef struct sorter sorter;

typedef struct sorter_options {
  size_t memory_bytes;   // A larger cell is held alone.
  const char *directory; // As for spill_open. Borrowed for the sorter's life.
  cell_consumer *consume;
  status *(*next_pass)(void *context); // Between two passes.
  cell_consumer *check;                // As for spill_merge.
  void *context;
} sorter_options;

sorter *sorter_new(const sorter_options *options);
void sorter_free(sorter *self);

// Copies the cell, which is within the data model's limits. After either fails, only free is left.
MUST_USE status *sorter_add(sorter *self, const load_cell *cell);
MUST_USE status *sorter_finish(sorter *self);
