// Sorted runs of cells in one temporary file, which has no name and which only its owner could
// open. One thread at a time.
#pragma once

#include "common/wire/load_wire.h"

// Borrows `cell`, which is encoded as in load_wire.h.
typedef status *cell_consumer(void *context, bytes cell);

typedef struct spill spill;

// A NULL `directory` is $TMPDIR, or else /tmp. Merging takes about `memory_bytes`.
MUST_USE status *spill_open(const char *directory, size_t memory_bytes, spill **out);
void spill_close(spill *self);

// Adds to the open run, whose cells must ascend strictly. The context is the spill.
cell_consumer spill_add;
MUST_USE status *spill_end_run(spill *self);

// Passes on the cells of all runs in order. Of equal keys, it passes only the latest run's.
// `check` is called with NO_BYTES now and then while nothing is passed on, and may stop the merge.
MUST_USE status *spill_merge(spill *self, cell_consumer *consume, cell_consumer *check,
                             void *context);
