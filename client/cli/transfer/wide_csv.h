// CSV with a line a row and a field a column. The header needs a first pass over the rows.
#pragma once

#include "client/cli/text/cell_formats.h"
#include "common/base/map.h"

#include <stdatomic.h>

// All zeroes is empty.
typedef struct wide_columns {
  arena pool;
  ARRAY(struct wide_column *) in_order;
  map by_name;
  atomic_bool has_missed; // A column appeared after the first pass.
} wide_columns;

// Goes through the scan, whose cells need no values, and closes it.
MUST_USE status *wide_columns_find(wide_columns *columns, stele_scan *scan);
// Appends the header, and makes `printer` format whole rows. It then borrows `columns`.
void wide_columns_use(wide_columns *columns, cell_printer *printer, buffer *heading);
// Fails if a cell was left out.
MUST_USE status *wide_columns_check(const wide_columns *columns);
void wide_columns_free(wide_columns *columns);
