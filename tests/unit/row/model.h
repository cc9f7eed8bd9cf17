// The data model, done in the plainest way: an array of cells, and filters over whole rows.
#pragma once

#include "table.h"

typedef struct model_cell {
  cell content;
  const family *family; // NULL for an idempotency token, which is the qualifier.
  // In a filter: the cell's place in its row, and then the branch it took at each interleave.
  uint8_t route[48];
  size_t route_size;
} model_cell;

typedef ARRAY(model_cell) model_cells;

typedef struct model {
  schema *layout;
  model_cells cells, tokens; // In no order.
  arena pool;
} model;

void model_free(model *table);
// `text` gets the cells that the write returns.
status_code model_write(model *table, const write_request *request, bool *matched, buffer *text);
void model_read(model *table, const read_request *request, buffer *text);

// Replaces a row's cells, given in read order, with the filter's output. A row sample must have a
// probability next to 0 or 1.
void naive_filter(const row_filter *filter, model_cells *row);
