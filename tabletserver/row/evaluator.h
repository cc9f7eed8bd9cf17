// Runs a filter over the rows of a view, a cell at a time, and skips what cannot matter.
#pragma once

#include "common/model/cell_block.h"
#include "common/model/rights.h"
#include "tabletserver/lsm/scan.h"

typedef struct evaluator evaluator;

typedef struct evaluator_options {
  const row_filter *filter; // Has passed row_filter_validate. NULL passes everything.
  bool reversed_rows, reversed_columns;
  bool must_not_block;        // Any call may then be WOULD_BLOCK, after which only closing is left.
  const table_rights *rights; // A family that they do not let it read does not exist for it.
} evaluator_options;

// What has been done so far. A unit of work is about what stepping over one cell takes.
typedef struct evaluator_progress {
  read_stats stats;
  uint64_t work;
} evaluator_progress;

// Lives in `pool`; borrows the view and the filter.
MUST_USE status *evaluator_open(lsm_view *view, const evaluator_options *options, arena *pool,
                                evaluator **out);
void evaluator_close(evaluator *run);

// Goes on to these rows. Borrows their bounds.
void evaluator_seek(evaluator *run, row_range rows);
// As lsm_scan_next_row.
MUST_USE status *evaluator_next_row(evaluator *run, bytes *row);
// The row's next output. `*found` is NULL at the row's end, and valid until the next call.
MUST_USE status *evaluator_next_cell(evaluator *run, const cell **found);

// The caller may reset it.
evaluator_progress *evaluator_progress_of(evaluator *run);
