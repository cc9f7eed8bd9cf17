// An entry as memtables and SSTables hold it, and the one order in which they hold entries:
//
//   row, family, the family's deletes, then by qualifier: the column's deletes, its cells
//
// Deletes and cells of a column each run by falling timestamp, and equal keys by falling sequence.
// So a delete always comes before what it covers.
#pragma once

#include "common/base/encoding.h"
#include "tabletserver/lsm/entry.h"

// No family has this id.
#define ROW_END_FAMILY UINT32_MAX
// A kind only for seeking: after every cell of a column.
enum { COLUMN_END_KIND = 0 };

// A position within a row. A column delete's timestamp is the last that it covers.
typedef struct cell_key {
  uint32_t family_id;
  uint32_t kind;
  bytes qualifier;
  int64_t timestamp_us;
} cell_key;

// A column delete's value is the first timestamp that it covers, as a u64.
typedef struct record {
  bytes row;
  cell_key key;
  uint64_t sequence;
  bytes value;
} record;

static inline cell_key family_start_key(uint32_t family_id) {
  return (cell_key){family_id, ENTRY_DELETE_FAMILY, NO_BYTES, 0};
}

static inline cell_key column_start_key(uint32_t family_id, bytes qualifier) {
  return (cell_key){family_id, ENTRY_DELETE_COLUMN, qualifier, INT64_MAX};
}

static inline cell_key column_end_key(uint32_t family_id, bytes qualifier) {
  return (cell_key){family_id, COLUMN_END_KIND, qualifier, 0};
}

#define ROW_START_KEY family_start_key(0)
#define ROW_END_KEY family_start_key(ROW_END_FAMILY)

// The order of bytes_compare, without a call for keys that differ early or are short.
static inline int key_bytes_compare(bytes a, bytes b) {
  size_t common = MIN_OF(a.size, b.size), at = 0;
  if (common > 32) return bytes_compare(a, b);
  for (; at + 8 <= common; at += 8) {
    uint64_t left = load_big_u64(a.data + at), right = load_big_u64(b.data + at);
    if (left != right) return left < right ? -1 : 1;
  }
  for (; at < common; at++) {
    if (a.data[at] != b.data[at]) return a.data[at] < b.data[at] ? -1 : 1;
  }
  return (a.size > b.size) - (a.size < b.size);
}

static inline bool key_bytes_equal(bytes a, bytes b) {
  return a.size == b.size && key_bytes_compare(a, b) == 0;
}

static inline size_t common_prefix_size(bytes a, bytes b) {
  size_t size = 0;
  while (size < a.size && size < b.size && a.data[size] == b.data[size]) size++;
  return size;
}

static inline int cell_key_compare(const cell_key *a, const cell_key *b) {
  if (a->family_id != b->family_id) return a->family_id < b->family_id ? -1 : 1;
  bool a_leads = a->kind == ENTRY_DELETE_FAMILY, b_leads = b->kind == ENTRY_DELETE_FAMILY;
  if (a_leads || b_leads) return b_leads - a_leads;
  int order = key_bytes_compare(a->qualifier, b->qualifier);
  if (order) return order;
  if (a->kind != b->kind) return a->kind > b->kind ? -1 : 1;
  return (a->timestamp_us < b->timestamp_us) - (a->timestamp_us > b->timestamp_us);
}

// Negative if `entry` lies before the position.
static inline int record_compare(const record *entry, bytes row, const cell_key *key) {
  int order = key_bytes_compare(entry->row, row);
  return order ? order : cell_key_compare(&entry->key, key);
}

static inline bool key_is_in_column(const cell_key *key, uint32_t family_id, bytes qualifier) {
  return key->family_id == family_id && key->kind != ENTRY_DELETE_FAMILY &&
         key_bytes_equal(key->qualifier, qualifier);
}

static inline int64_t column_delete_start_us(const record *entry) {
  return (int64_t)load_u64(entry->value.data);
}

static inline int64_t time_range_last_us(time_range times) {
  return times.end_us == 0 ? INT64_MAX : times.end_us - 1;
}
