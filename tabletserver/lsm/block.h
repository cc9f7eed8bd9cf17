// A run of sorted records: the form of an SSTable's data and of both levels of its index.
//
//   record   flags u8           the kind, plus 4 if a row follows and 8 if a column follows
//            [row]              sized
//            [column]           family varint, qualifier sized
//            timestamp u64, sequence varint, value sized
//
// The first record has both a row and a column. Nothing else is stored: the tables for searching
// are made when a block is loaded, by the one pass that checks it. Later reads check nothing.
#pragma once

#include "common/base/prefetch.h"
#include "tabletserver/lsm/record.h"

#define MAX_BLOCK_RAW_BYTES (512 * MIB)

typedef struct block_shape {
  uint32_t raw_bytes, row_count, record_count;
} block_shape;

// Appends blocks to `out`, one after another. All zeroes is ready; the other fields are private.
typedef struct block_builder {
  buffer out;
  block_shape shape; // Of the open block.
  size_t row_at, row_size, qualifier_at, qualifier_size;
  uint32_t family_id;
} block_builder;

void block_builder_add(block_builder *builder, const record *added);
// Of the last record added, until `out` next changes.
bytes block_builder_last_row(const block_builder *builder);
bytes block_builder_last_qualifier(const block_builder *builder);
// Closes the open block, which is the end of `out`.
block_shape block_builder_finish(block_builder *builder);

typedef struct block_row {
  uint32_t at, size, first_record;
} block_row;

typedef struct block_record {
  uint32_t at : 30, kind : 2; // `at` is that of the timestamp.
  uint32_t column_at;
} block_record;

typedef struct record_block {
  const uint8_t *data;
  const uint64_t *heads; // Of each row: the 8 bytes after the prefix that all rows share.
  const block_row *rows; // And one more, which only ends the last.
  const block_record *records;
  uint32_t row_count, record_count, raw_bytes, prefix_size;
  uint8_t prefix[16]; // Its start, which spares most searches a look at `data`.
} record_block;

// A record of a block, or its end when `record` is `record_count`.
typedef struct block_position {
  uint32_t row, record;
} block_position;

typedef enum block_role { BLOCK_OF_DATA, BLOCK_OF_INDEX } block_role;

bool block_shape_is_sound(block_shape shape);
size_t block_table_bytes(block_shape shape);
// Borrows `data` and the 8-aligned `tables`. False unless `data` is a block of this shape, in
// order.
bool block_parse(record_block *out, const uint8_t *data, block_shape shape, block_role role,
                 void *tables);

// The first record at or after the position.
block_position block_seek(const record_block *in, bytes row, const cell_key *key);
// The row's first record, on its way into the processor's cache. False if there is no such row.
bool block_find_row(const record_block *in, bytes row, block_position *found);

// Of a long record, only the start: copying it sets off the processor's own prefetching.
static inline void block_prefetch_record(const record_block *in, uint32_t index) {
  uint32_t start = in->records[index].at;
  uint32_t end = index + 1 < in->record_count ? in->records[index + 1].at : in->raw_bytes;
  prefetch(in->data + start, MIN_OF(end - start + 63, 2 * KIB));
}

static inline block_position block_end(const record_block *in) {
  return (block_position){in->row_count, in->record_count};
}

static inline block_position block_next(const record_block *in, block_position at) {
  at.record++;
  at.row += at.record == in->rows[at.row + 1].first_record;
  return at;
}

static inline block_position block_previous(const record_block *in, block_position at) {
  at.row -= at.record == in->rows[at.row].first_record;
  at.record--;
  return at;
}

static inline bytes block_row_key(const record_block *in, uint32_t row) {
  return bytes_of(in->data + in->rows[row].at, in->rows[row].size);
}

static inline uint64_t take_checked_varint(const uint8_t **at) {
  uint64_t value = *(*at)++;
  if (value < 0x80) return value;
  value &= 0x7f;
  for (unsigned shift = 7;; shift += 7) {
    uint64_t byte = *(*at)++;
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}

static inline void block_read_key(const record_block *in, uint32_t index, cell_key *out) {
  block_record entry = in->records[index];
  const uint8_t *at = in->data + entry.column_at;
  out->family_id = (uint32_t)take_checked_varint(&at);
  out->kind = entry.kind;
  out->qualifier.size = take_checked_varint(&at);
  out->qualifier.data = at;
  out->timestamp_us = (int64_t)load_u64(in->data + entry.at);
}

static inline void block_read(const record_block *in, block_position position, record *out) {
  out->row = block_row_key(in, position.row);
  block_read_key(in, position.record, &out->key);
  const uint8_t *at = in->data + in->records[position.record].at + sizeof(uint64_t);
  out->sequence = take_checked_varint(&at);
  out->value.size = take_checked_varint(&at);
  out->value.data = at;
}
