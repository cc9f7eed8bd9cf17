// Runs a read request against a view: filters pushed down or applied, cells packed into pages.
#pragma once

#include "common/model/cell_block.h"
#include "tabletserver/lsm/scan.h"

typedef struct row_reader row_reader;

// Validates the filter before any row is read. Lives in `pool`; borrows `view` and `request`.
// With `must_not_block`, a page that would need the store, much CPU, or to end inside a row is
// WOULD_BLOCK or ends early at a row's end.
MUST_USE status *row_reader_open(lsm_view *view, const read_request *request, bool must_not_block,
                                 arena *pool, row_reader **out);
void row_reader_close(row_reader *reader);

// Fills the empty `page`, and `result`, which borrows from the page and the reader. A page is
// bounded in work as well as size, so it may have no cells.
//
// `result->cursor` is 1 if the page ends inside a row. Only then may this be called again, and the
// page that finishes that row holds no later one.
MUST_USE status *row_reader_next_page(row_reader *reader, cell_block_writer *page,
                                      operation_result *result);
