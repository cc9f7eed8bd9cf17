// Cells packed in read order: the form in which every read result travels.
//
// A block stands alone: its first cell names its row, family and qualifier. A row may go on in the
// next block; the flag on its last cell tells.
#pragma once

#include "common/base/encoding.h"
#include "common/base/status.h"

typedef struct cell {
  bytes row, family, qualifier;
  int64_t timestamp_us;
  bytes value;
  bytes label; // From a label filter; usually empty.
} cell;

// All zeroes is an empty block. The fields after `out` are private.
typedef struct cell_block_writer {
  buffer out;
  size_t last_flags_at;
  size_t family_at, family_size, qualifier_at, qualifier_size;
  bool in_row;
} cell_block_writer;

// The cells of one row share `row`. Call cell_block_end_row before starting another.
void cell_block_add(cell_block_writer *writer, const cell *added);
// Marks the last cell added as the last of its row. False if no row is open in this block.
bool cell_block_end_row(cell_block_writer *writer);
// Empties the block and keeps its memory.
void cell_block_reset(cell_block_writer *writer);

typedef struct cell_block_reader {
  cell current;                            // Points into the block.
  bool new_row, new_family, new_qualifier; // Against the previous cell of this block.
  bool ends_row;
  decoder in;
} cell_block_reader;

cell_block_reader cell_block_read(bytes block);
// False at the end, or at a malformed cell.
bool cell_block_next(cell_block_reader *reader);
// After the last cell: DATA_LOSS if the block was malformed.
MUST_USE status *cell_block_finish(const cell_block_reader *reader);
