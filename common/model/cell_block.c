// Each cell is a flags byte, then those of these that the flags announce: row, family, qualifier,
// label (sized strings). Then come the timestamp (8 bytes) and the value (a sized string).
#include "common/model/cell_block.h"

enum {
  HAS_ROW = 1 << 0,
  HAS_FAMILY = 1 << 1,
  HAS_QUALIFIER = 1 << 2,
  HAS_LABEL = 1 << 3,
  ENDS_ROW = 1 << 4,
};

static bool repeats(const cell_block_writer *writer, size_t at, size_t size, bytes part) {
  return bytes_equal(bytes_of(writer->out.data + at, size), part);
}

static uint8_t *put_sized(uint8_t *at, bytes part) {
  return bytes_put(put_varint(at, part.size), part);
}

void cell_block_add(cell_block_writer *writer, const cell *added) {
  uint8_t *at = buffer_reserve(&writer->out, added->row.size + added->family.size +
                                                 added->qualifier.size + added->label.size +
                                                 added->value.size + 7 * MAX_VARINT_BYTES);
  uint8_t *start = writer->out.data, *flags = at++;
  *flags = 0;
  if (!writer->in_row) {
    *flags |= HAS_ROW;
    at = put_sized(at, added->row);
  }
  if (*flags || !repeats(writer, writer->family_at, writer->family_size, added->family)) {
    *flags |= HAS_FAMILY;
    at = put_sized(at, added->family);
    writer->family_size = added->family.size;
    writer->family_at = (size_t)(at - start) - added->family.size;
  }
  if (*flags || !repeats(writer, writer->qualifier_at, writer->qualifier_size, added->qualifier)) {
    *flags |= HAS_QUALIFIER;
    at = put_sized(at, added->qualifier);
    writer->qualifier_size = added->qualifier.size;
    writer->qualifier_at = (size_t)(at - start) - added->qualifier.size;
  }
  if (added->label.size) {
    *flags |= HAS_LABEL;
    at = put_sized(at, added->label);
  }
  at = put_sized(put_u64(at, (uint64_t)added->timestamp_us), added->value);
  writer->last_flags_at = writer->out.size;
  writer->out.size = (size_t)(at - start);
  writer->in_row = true;
}

bool cell_block_end_row(cell_block_writer *writer) {
  if (!writer->in_row) return false;
  writer->out.data[writer->last_flags_at] |= ENDS_ROW;
  writer->in_row = false;
  return true;
}

void cell_block_reset(cell_block_writer *writer) {
  writer->out.size = 0;
  writer->in_row = false;
}

cell_block_reader cell_block_read(bytes block) {
  return (cell_block_reader){.ends_row = true, .in = decoder_of(block)};
}

bool cell_block_next(cell_block_reader *reader) {
  decoder *in = &reader->in;
  if (in->rest.size == 0) return false;
  uint8_t flags = decode_u8(in);
  reader->new_row = flags & HAS_ROW;
  reader->new_family = flags & HAS_FAMILY;
  reader->new_qualifier = flags & HAS_QUALIFIER;
  if (flags >= 2 * ENDS_ROW || reader->new_row != reader->ends_row ||
      reader->new_row > reader->new_family || reader->new_family > reader->new_qualifier) {
    decoder_fail(in);
  }
  reader->ends_row = flags & ENDS_ROW;

  cell *current = &reader->current;
  if (reader->new_row) current->row = decode_sized(in);
  if (reader->new_family) current->family = decode_sized(in);
  if (reader->new_qualifier) current->qualifier = decode_sized(in);
  current->label = flags & HAS_LABEL ? decode_sized(in) : NO_BYTES;
  current->timestamp_us = (int64_t)decode_u64(in);
  current->value = decode_sized(in);
  return !in->failed;
}

status *cell_block_finish(const cell_block_reader *reader) {
  return reader->in.failed ? status_new(STATUS_DATA_LOSS, "malformed block of cells") : NULL;
}
