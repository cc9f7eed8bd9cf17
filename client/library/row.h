// Turns pages of packed cells into rows.
#pragma once

#include "client/core/pager.h"
#include "client/library/library.h"
#include "common/model/cell_block.h"

// All zeroes yields whole rows. The fields after `in_parts` are private.
typedef struct row_assembler {
  bool in_parts;
  cell_block_reader block;
  stele_row row;
  ARRAY(stele_cell) cells;
  bool in_row, restarting;
  arena kept; // The key of a row that goes on in the next page, and its cells so far.
  size_t kept_cells;
} row_assembler;

// Borrows the page's cells until row_assembler_next has given NULL.
void row_assembler_feed(row_assembler *assembler, const page *fetched);
// `*row` is valid until the next call, and NULL when the page has no more.
MUST_USE status *row_assembler_next(row_assembler *assembler, const stele_row **row);
void row_assembler_free(row_assembler *assembler);

// What row_copy takes from an arena, at most.
size_t row_copy_bytes(const stele_row *row);
stele_row row_copy(arena *pool, const stele_row *row);
