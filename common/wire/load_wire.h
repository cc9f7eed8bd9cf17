// The cells of a bulk load, in the one form in which they are sorted, spilled and sent:
//
//   cell := row_size:u32 qualifier_size:u32 value_size:u32 family_id:u32 timestamp_us:u64
//           row qualifier value
//
// and the keys of the load's messages, which are in proto/stele/v1/data.proto.
#pragma once

#include "common/model/schema.h"
#include "common/wire/field.h"

#define LOAD_METHOD "/stele.v1.Data/Load"
#define ADD_FILES_METHOD "/stele.v1.Master/AddFiles"

enum {
  LOAD_TABLE_ID_KEY = FIXED64_FIELD(1),
  LOAD_CELLS_KEY = SIZED_FIELD(2),
  LOAD_NEXT_PASS_KEY = VARINT_FIELD(3),
  LOAD_COMMIT_KEY = VARINT_FIELD(4),
};
enum { LOAD_STEPS_KEY = SIZED_FIELD(1), LOAD_STEPS_DONE_KEY = VARINT_FIELD(1) };

enum { LOAD_CELL_HEADER_BYTES = 24, MAX_LOAD_PASSES = 2 };

typedef struct load_cell {
  bytes row, qualifier, value;
  uint32_t family_id;
  int64_t timestamp_us;
} load_cell;

static inline size_t load_cell_size(const load_cell *cell) {
  return LOAD_CELL_HEADER_BYTES + cell->row.size + cell->qualifier.size + cell->value.size;
}

static inline void load_cell_encode(buffer *out, const load_cell *cell) {
  uint8_t *at = put_u32(buffer_extend(out, load_cell_size(cell)), (uint32_t)cell->row.size);
  at = put_u32(put_u32(at, (uint32_t)cell->qualifier.size), (uint32_t)cell->value.size);
  at = put_u64(put_u32(at, cell->family_id), (uint64_t)cell->timestamp_us);
  bytes_put(bytes_put(bytes_put(at, cell->row), cell->qualifier), cell->value);
}

// The size that a header announces.
static inline uint64_t load_cell_size_at(const uint8_t *header) {
  return (uint64_t)LOAD_CELL_HEADER_BYTES + load_u32(header) + load_u32(header + 4) +
         load_u32(header + 8);
}

// Checks nothing: the caller knows that the cell is all there.
static inline load_cell load_cell_at(const uint8_t *header) {
  bytes row = {header + LOAD_CELL_HEADER_BYTES, load_u32(header)};
  bytes qualifier = {row.data + row.size, load_u32(header + 4)};
  bytes value = {qualifier.data + qualifier.size, load_u32(header + 8)};
  return (load_cell){row, qualifier, value, load_u32(header + 12), (int64_t)load_u64(header + 16)};
}

// False at the end, and with `in->failed` set at a cell that is cut short.
static inline bool load_cell_next(decoder *in, load_cell *out) {
  if (in->rest.size == 0) return false;
  bool has_header = in->rest.size >= LOAD_CELL_HEADER_BYTES;
  bytes whole = decode_raw(in, has_header ? load_cell_size_at(in->rest.data) : UINT64_MAX);
  if (whole.size == 0) return false;
  *out = load_cell_at(whole.data);
  return true;
}

// By row, family and qualifier, and then newest first.
static inline int load_cell_compare(const load_cell *a, const load_cell *b) {
  int order = bytes_compare(a->row, b->row);
  if (order) return order;
  if (a->family_id != b->family_id) return a->family_id < b->family_id ? -1 : 1;
  order = bytes_compare(a->qualifier, b->qualifier);
  return order ? order : (a->timestamp_us < b->timestamp_us) - (a->timestamp_us > b->timestamp_us);
}

// INVALID_ARGUMENT unless the cell may be stored in `owner`, a family of `table`.
MUST_USE status *load_cell_validate(const schema *table, const family *owner,
                                    const load_cell *cell);

// Whether this answer to a commit, or to AddFiles, shows that it added nothing.
bool load_was_refused(const status *answer);
