// Any bytes as a block of cells. What can be read must read the same once it is packed again.
#include "common/model/cell_block.h"

static bool same_cell(const cell *a, const cell *b) {
  return bytes_equal(a->row, b->row) && bytes_equal(a->family, b->family) &&
         bytes_equal(a->qualifier, b->qualifier) && a->timestamp_us == b->timestamp_us &&
         bytes_equal(a->value, b->value) && bytes_equal(a->label, b->label);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  cell_block_writer packed = {0};
  cell_block_reader original = cell_block_read(bytes_of(data, size));
  while (cell_block_next(&original)) {
    cell_block_add(&packed, &original.current);
    if (original.ends_row) cell_block_end_row(&packed);
  }
  status_free(cell_block_finish(&original));

  original = cell_block_read(bytes_of(data, size));
  cell_block_reader copy = cell_block_read(buffer_bytes(&packed.out));
  while (cell_block_next(&original)) {
    INVARIANT(cell_block_next(&copy) && same_cell(&original.current, &copy.current));
    INVARIANT(original.new_row == copy.new_row && original.ends_row == copy.ends_row);
  }
  INVARIANT(!cell_block_next(&copy) && !cell_block_finish(&copy));
  buffer_free(&packed.out);
  return 0;
}
