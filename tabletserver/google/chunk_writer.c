// Chunks are encoded by hand, straight from the cell block, since every byte read passes here.
// Encodings of ReadRowsResponse join by concatenation, so a message may end after any chunk.
#include "tabletserver/google/chunk_writer.h"

#include "common/base/escape.h"
#include "common/model/cell_block.h"
#include "common/model/limits.h"
#include "common/wire/field.h"

#define MESSAGE_BYTES (64 * KIB)
#define ROW_PIECE_BYTES MIB

enum {
  RESPONSE_CHUNK = SIZED_FIELD(1),
  RESPONSE_LAST_SCANNED_ROW_KEY = SIZED_FIELD(2),
  CHUNK_ROW_KEY = SIZED_FIELD(1),
  CHUNK_FAMILY = SIZED_FIELD(2),
  CHUNK_QUALIFIER = SIZED_FIELD(3),
  CHUNK_TIMESTAMP = VARINT_FIELD(4),
  CHUNK_LABEL = SIZED_FIELD(5),
  CHUNK_VALUE = SIZED_FIELD(6),
  CHUNK_VALUE_SIZE = VARINT_FIELD(7),
  CHUNK_RESET_ROW = VARINT_FIELD(8),
  CHUNK_COMMIT_ROW = VARINT_FIELD(9),
  WRAPPER_VALUE = SIZED_FIELD(1),
};

// What is empty or zero is left out, except for the two wrappers, whose presence matters.
typedef struct chunk {
  bytes row, family, qualifier, label, value;
  bool has_family, has_qualifier, commits_row;
  uint64_t timestamp_us, value_size;
} chunk;

static size_t varint_size(uint64_t value) {
  return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static size_t number_size(uint64_t value) {
  return value ? 1 + varint_size(value) : 0;
}

static size_t string_size(bytes value) {
  return number_size(value.size) + value.size;
}

static size_t wrapper_size(bytes value) {
  return 1 + varint_size(string_size(value)) + string_size(value);
}

static uint8_t *put_number(uint8_t *at, uint8_t field, uint64_t value) {
  return value ? put_varint(put_u8(at, field), value) : at;
}

static uint8_t *put_string(uint8_t *at, uint8_t field, bytes value) {
  return bytes_put(put_number(at, field, value.size), value);
}

static uint8_t *put_wrapper(uint8_t *at, uint8_t field, bytes value) {
  return put_string(put_varint(put_u8(at, field), string_size(value)), WRAPPER_VALUE, value);
}

static void encode_chunk(buffer *out, const chunk *next) {
  size_t size = string_size(next->row) + (next->has_family ? wrapper_size(next->family) : 0) +
                (next->has_qualifier ? wrapper_size(next->qualifier) : 0) +
                number_size(next->timestamp_us) + string_size(next->label) +
                string_size(next->value) + number_size(next->value_size) +
                number_size(next->commits_row);
  uint8_t *at = buffer_extend(out, 1 + varint_size(size) + size);
  at = put_varint(put_u8(at, RESPONSE_CHUNK), size);
  at = put_string(at, CHUNK_ROW_KEY, next->row);
  if (next->has_family) at = put_wrapper(at, CHUNK_FAMILY, next->family);
  if (next->has_qualifier) at = put_wrapper(at, CHUNK_QUALIFIER, next->qualifier);
  at = put_number(at, CHUNK_TIMESTAMP, next->timestamp_us);
  at = put_string(at, CHUNK_LABEL, next->label);
  at = put_string(at, CHUNK_VALUE, next->value);
  at = put_number(at, CHUNK_VALUE_SIZE, next->value_size);
  put_number(at, CHUNK_COMMIT_ROW, next->commits_row);
}

static void send_finished_rows(chunk_writer *writer) {
  if (writer->finished_bytes == 0) return;
  buffer message = buffer_take(&writer->unsent);
  if (message.size > writer->finished_bytes) {
    buffer_append(&writer->unsent, bytes_of(message.data + writer->finished_bytes,
                                            message.size - writer->finished_bytes));
  }
  message.size = writer->finished_bytes;
  writer->finished_bytes = 0;
  writer->send(writer->context, message);
}

static void add_chunk(chunk_writer *writer, chunk *next, const cell_block_reader *source) {
  if (writer->unsent.size + next->value.size > MESSAGE_BYTES) send_finished_rows(writer);
  bool is_open_row_large = writer->unsent.size > ROW_PIECE_BYTES;
  if (is_open_row_large && !writer->whole_rows) {
    writer->open_row_sent = true;
    writer->send(writer->context, buffer_take(&writer->unsent));
  }
  if (writer->unsent.size == 0) {
    next->row = source->current.row;
    // Chunks take about the room that their cells did.
    size_t expected = MIN_OF(next->value.size + source->in.rest.size, MESSAGE_BYTES);
    buffer_reserve(&writer->unsent, expected + expected / 8 + 128);
  }
  encode_chunk(&writer->unsent, next);
}

static size_t first_piece_size(bytes value) {
  size_t size = ROW_PIECE_BYTES;
  for (int steps = 0; steps < 3 && (value.data[size] & 0xc0) == 0x80; steps++) size--;
  return size;
}

static void add_cell(chunk_writer *writer, const cell_block_reader *reader) {
  const cell *current = &reader->current;
  chunk next = {.row = writer->open_cells++ == 0 ? current->row : NO_BYTES,
                .family = current->family,
                .qualifier = current->qualifier,
                .label = current->label,
                .has_family = reader->new_family,
                .has_qualifier = reader->new_qualifier,
                .timestamp_us = (uint64_t)current->timestamp_us};
  bytes rest = current->value;
  while (rest.size > ROW_PIECE_BYTES && !writer->whole_rows) {
    next.value = bytes_of(rest.data, first_piece_size(rest));
    next.value_size = current->value.size;
    add_chunk(writer, &next, reader);
    rest = bytes_of(rest.data + next.value.size, rest.size - next.value.size);
    next = (chunk){0};
  }
  next.value = rest;
  next.commits_row = reader->ends_row;
  add_chunk(writer, &next, reader);
}

static void close_row(chunk_writer *writer) {
  writer->finished_bytes = writer->unsent.size;
  writer->open_cells = 0;
  writer->open_row_sent = false;
}

static void abandon_row(chunk_writer *writer) {
  static const uint8_t reset[] = {RESPONSE_CHUNK, 2, CHUNK_RESET_ROW, true};
  if (writer->open_row_sent) {
    buffer_append(&writer->unsent, bytes_of(reset, sizeof reset));
  } else {
    writer->unsent.size = writer->finished_bytes;
  }
  close_row(writer);
}

static void send_progress(chunk_writer *writer, bytes key) {
  if (key.size == 0 || writer->open_cells > 0 || writer->hides_progress) return;
  if (writer->furthest_key.size > 0) {
    int order = bytes_compare(key, buffer_bytes(&writer->furthest_key));
    if (writer->reversed ? order >= 0 : order <= 0) return;
  }
  buffer_assign(&writer->furthest_key, key);
  buffer message = {0};
  field_put_bytes(&message, RESPONSE_LAST_SCANNED_ROW_KEY, key);
  writer->send(writer->context, message);
}

status *chunk_writer_add(chunk_writer *writer, const page *fetched) {
  if (fetched->restarts_row) abandon_row(writer);
  bytes last_returned = NO_BYTES;
  cell_block_reader reader = cell_block_read(fetched->cells);
  while (cell_block_next(&reader)) {
    add_cell(writer, &reader);
    if (writer->unsent.size > MAX_MESSAGE_BYTES) {
      return status_new(STATUS_FAILED_PRECONDITION,
                        "row %s is larger than %zu MiB, and this client needs each row in one "
                        "message; read it in parts, with a filter",
                        PRINTABLE(reader.current.row), MAX_MESSAGE_BYTES / MIB);
    }
    if (!reader.ends_row) continue;
    writer->rows_returned++;
    writer->cells_returned += writer->open_cells;
    last_returned = reader.current.row;
    close_row(writer);
  }
  TRY(cell_block_finish(&reader));
  if (fetched->is_last) return NULL;

  send_finished_rows(writer);
  if (last_returned.size > 0) {
    buffer_assign(&writer->furthest_key, last_returned);
  } else {
    send_progress(writer, fetched->last_row);
  }
  return NULL;
}

void chunk_writer_free(chunk_writer *writer) {
  buffer_free(&writer->unsent);
  buffer_free(&writer->furthest_key);
}
