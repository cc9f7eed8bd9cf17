// Reading a tree. A scan returns live cells only: not deleted, not overwritten, not condemned.
#pragma once

#include "tabletserver/lsm/tree.h"

// A fixed state of a tree, its schema and the time. Cheap to take; pins memtables and files.
typedef struct lsm_view lsm_view;

typedef enum lsm_horizon {
  VIEW_PUBLISHED,
  VIEW_APPLIED, // Unsynced writes too: only for a write that depends on a read, in its turn.
} lsm_horizon;

// The view lives in `pool`, which must outlast it.
lsm_view *lsm_view_open(lsm_tree *tree, lsm_horizon horizon, arena *pool);
void lsm_view_close(lsm_view *view);
const schema *lsm_view_schema(const lsm_view *view);
int64_t lsm_view_time_us(const lsm_view *view);

// The qualifiers [start, end) of one family. An empty end is unbounded.
typedef struct column_span {
  uint32_t family_id;
  bytes start, end;
} column_span;

// What is left out is sought past, not walked, and files that cannot contribute are not read.
typedef struct lsm_selection {
  row_range rows;             // A single row takes the point-read path.
  const column_span *columns; // Ascending and disjoint.
  size_t column_count;
  time_range times;
  uint64_t versions; // At most this many of a column, among those within `times`. 0 is all.
  bool reversed_rows;
  bool reversed_columns; // Within each family. Families still ascend, and versions descend.
  // Fail with WOULD_BLOCK, for good, rather than read the store or step over many dead entries.
  bool must_not_block;
} lsm_selection;

typedef struct lsm_cell {
  const family *family;
  bytes qualifier;
  int64_t timestamp_us;
  bytes value;
  bool new_column; // The first cell returned of its column.
} lsm_cell;

// Belongs to one thread at a time. Several may be open on one view.
typedef struct lsm_scan lsm_scan;

// Lives in `pool`. Borrows the view, and what `selection` points to.
lsm_scan *lsm_scan_open(lsm_view *view, const lsm_selection *selection, arena *pool);
void lsm_scan_close(lsm_scan *scan);

// Leaves the current row, without walking the rest of it, for the next that may have cells. `*row`
// is empty at the end, and valid until the next call of this function.
MUST_USE status *lsm_scan_next_row(lsm_scan *scan, bytes *row);
// `*found` is NULL at the end of the row, and valid until the next call on the scan.
MUST_USE status *lsm_scan_next_cell(lsm_scan *scan, const lsm_cell **found);
// The next cell will be older than `end_us`, or from a later column.
void lsm_scan_skip_versions(lsm_scan *scan, int64_t end_us);
// The next cell will be from a later column.
void lsm_scan_skip_column(lsm_scan *scan);
// The next cell will be from a later family.
void lsm_scan_skip_family(lsm_scan *scan);
