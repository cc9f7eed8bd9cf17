#include "tabletserver/lsm/block.h"

enum { KIND_MASK = 3, HAS_ROW = 4, HAS_COLUMN = 8, MIN_RECORD_BYTES = 11, PREFETCHED_HEADS = 160 };

// ---- Building

bytes block_builder_last_row(const block_builder *builder) {
  return bytes_of(builder->out.data + builder->row_at, builder->row_size);
}

bytes block_builder_last_qualifier(const block_builder *builder) {
  return bytes_of(builder->out.data + builder->qualifier_at, builder->qualifier_size);
}

void block_builder_add(block_builder *builder, const record *added) {
  const cell_key *key = &added->key;
  bool first = builder->shape.record_count++ == 0;
  bool has_row = first || !key_bytes_equal(block_builder_last_row(builder), added->row);
  bool has_column = first || key->family_id != builder->family_id ||
                    !key_bytes_equal(block_builder_last_qualifier(builder), key->qualifier);

  uint8_t *start = buffer_reserve(&builder->out, added->row.size + key->qualifier.size +
                                                     added->value.size + 6 * MAX_VARINT_BYTES);
  uint8_t *at = start;
  *at++ = (uint8_t)(key->kind | (has_row ? HAS_ROW : 0) | (has_column ? HAS_COLUMN : 0));
  if (has_row) {
    at = put_varint(at, added->row.size);
    builder->row_at = (size_t)(at - builder->out.data);
    builder->row_size = added->row.size;
    builder->shape.row_count++;
    at = bytes_put(at, added->row);
  }
  if (has_column) {
    at = put_varint(put_varint(at, key->family_id), key->qualifier.size);
    builder->family_id = key->family_id;
    builder->qualifier_at = (size_t)(at - builder->out.data);
    builder->qualifier_size = key->qualifier.size;
    at = bytes_put(at, key->qualifier);
  }
  at = put_varint(put_u64(at, (uint64_t)key->timestamp_us), added->sequence);
  at = bytes_put(put_varint(at, added->value.size), added->value);
  builder->out.size += (size_t)(at - start);
  builder->shape.raw_bytes += (uint32_t)(at - start);
}

block_shape block_builder_finish(block_builder *builder) {
  block_shape shape = builder->shape;
  builder->shape = (block_shape){0};
  return shape;
}

// ---- Loading

bool block_shape_is_sound(block_shape shape) {
  return shape.raw_bytes <= MAX_BLOCK_RAW_BYTES && shape.row_count > 0 &&
         shape.row_count <= shape.record_count &&
         shape.record_count <= shape.raw_bytes / MIN_RECORD_BYTES;
}

size_t block_table_bytes(block_shape shape) {
  size_t size = shape.row_count * sizeof(uint64_t) + (shape.row_count + 1) * sizeof(block_row) +
                shape.record_count * sizeof(block_record);
  return (size + 7) & ~(size_t)7;
}

static inline uint64_t head_of(bytes row, size_t prefix_size) {
  if (row.size >= prefix_size + 8) return load_big_u64(row.data + prefix_size);
  uint64_t head = 0;
  for (size_t i = prefix_size; i < row.size; i++) {
    head |= (uint64_t)row.data[i] << (56 - 8 * (i - prefix_size));
  }
  return head;
}

static bool parse_records(const uint8_t *data, block_shape shape, uint32_t max_family_id,
                          block_row *rows, block_record *records) {
  decoder in = decoder_of(bytes_of(data, shape.raw_bytes));
  uint32_t row_count = 0, column_at = 0;
  for (uint32_t i = 0; i < shape.record_count; i++) {
    unsigned flags = decode_u8(&in), kind = flags & KIND_MASK;
    if (kind == 0 || flags > (KIND_MASK | HAS_ROW | HAS_COLUMN)) return false;
    if (i == 0 && flags != (kind | HAS_ROW | HAS_COLUMN)) return false;
    if (flags & HAS_ROW) {
      bytes row = decode_sized(&in);
      if (row.size == 0 || row_count == shape.row_count) return false;
      rows[row_count++] = (block_row){(uint32_t)(row.data - data), (uint32_t)row.size, i};
    }
    if (flags & HAS_COLUMN) {
      column_at = shape.raw_bytes - (uint32_t)in.rest.size;
      if (decode_varint(&in) > max_family_id) return false;
      decode_sized(&in);
    }
    records[i] = (block_record){shape.raw_bytes - (uint32_t)in.rest.size, kind, column_at};
    if (decode_u64(&in) > INT64_MAX) return false;
    decode_varint(&in);
    size_t value_size = decode_sized(&in).size;
    if (kind == ENTRY_DELETE_COLUMN && value_size < sizeof(uint64_t)) return false;
  }
  rows[row_count] = (block_row){0, 0, shape.record_count};
  return !in.failed && in.rest.size == 0 && row_count == shape.row_count;
}

static inline int compare_to_prefix(const record_block *in, bytes row) {
  bool is_short = in->prefix_size <= sizeof in->prefix;
  bytes prefix = bytes_of(is_short ? in->prefix : in->data + in->rows[0].at, in->prefix_size);
  return key_bytes_compare(bytes_of(row.data, MIN_OF(row.size, prefix.size)), prefix);
}

static bool is_in_order(const record_block *in) {
  for (uint32_t row = 0; row < in->row_count; row++) {
    if (row > 0 && in->heads[row - 1] >= in->heads[row] &&
        key_bytes_compare(block_row_key(in, row - 1), block_row_key(in, row)) >= 0) {
      return false;
    }
    if (compare_to_prefix(in, block_row_key(in, row)) != 0) return false;
    cell_key keys[2];
    uint32_t first = in->rows[row].first_record, end = in->rows[row + 1].first_record;
    for (uint32_t i = first; end - first > 1 && i < end; i++) {
      block_read_key(in, i, &keys[i % 2]);
      if (i > first && cell_key_compare(&keys[(i - 1) % 2], &keys[i % 2]) > 0) return false;
    }
  }
  return true;
}

bool block_parse(record_block *out, const uint8_t *data, block_shape shape, block_role role,
                 void *tables) {
  uint64_t *heads = tables;
  block_row *rows = (block_row *)(heads + shape.row_count);
  block_record *records = (block_record *)(rows + shape.row_count + 1);
  uint32_t max_family_id = role == BLOCK_OF_INDEX ? ROW_END_FAMILY : ROW_END_FAMILY - 1;
  if (!parse_records(data, shape, max_family_id, rows, records)) return false;
  *out = (record_block){
      data, heads, rows, records, shape.row_count, shape.record_count, shape.raw_bytes, 0, {0}};
  out->prefix_size =
      (uint32_t)common_prefix_size(block_row_key(out, 0), block_row_key(out, shape.row_count - 1));
  memcpy(out->prefix, data + rows[0].at, MIN_OF(out->prefix_size, sizeof out->prefix));
  for (uint32_t i = 0; i < shape.row_count; i++) {
    heads[i] = head_of(block_row_key(out, i), out->prefix_size);
  }
  return is_in_order(out);
}

// ---- Searching

static inline uint32_t first_head_from(const record_block *in, uint64_t head) {
  const uint64_t *base = in->heads;
  for (uint32_t left = in->row_count; left > 1; left -= left / 2) {
    base += base[left / 2 - 1] < head ? left / 2 : 0;
  }
  return (uint32_t)(base - in->heads) + (*base < head);
}

// The first row at or after `row`.
static inline uint32_t seek_row(const record_block *in, bytes row, bool will_read, bool *exact) {
  if (in->row_count <= PREFETCHED_HEADS) prefetch(in->heads, in->row_count * sizeof *in->heads);
  int order = compare_to_prefix(in, row);
  if (order) return order < 0 ? 0 : in->row_count;

  uint64_t head = head_of(row, in->prefix_size);
  uint32_t low = first_head_from(in, head), high = low + 1;
  if (low == in->row_count || in->heads[low] != head) return low;
  if (high < in->row_count && in->heads[high] == head) {
    high = head == UINT64_MAX ? in->row_count : first_head_from(in, head + 1);
  } else if (will_read) {
    block_prefetch_record(in, in->rows[low].first_record);
  }
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    order = key_bytes_compare(block_row_key(in, middle), row);
    *exact = order == 0;
    if (order == 0) return middle;
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool block_find_row(const record_block *in, bytes row, block_position *found) {
  bool exact = false;
  found->row = seek_row(in, row, true, &exact);
  found->record = in->rows[found->row].first_record;
  return exact;
}

block_position block_seek(const record_block *in, bytes row, const cell_key *key) {
  bool exact = false;
  uint32_t found = seek_row(in, row, false, &exact), low = in->rows[found].first_record;
  if (!exact || (key->family_id == 0 && key->kind == ENTRY_DELETE_FAMILY)) {
    return (block_position){found, low};
  }
  uint32_t end = in->rows[found + 1].first_record;
  for (uint32_t high = end; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    cell_key probe;
    block_read_key(in, middle, &probe);
    if (cell_key_compare(&probe, key) < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return (block_position){found + (low == end), low};
}
