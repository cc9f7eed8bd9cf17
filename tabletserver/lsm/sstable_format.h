// The layout of an SSTable, version 1. Frames are described in codec.h and blocks in block.h.
//
//   file      section..., root frame, footer
//   section   data frame..., index frame
//   index     Bloom filter, zstd dictionary, block of the section's data frames
//   root      summary, block of the index frames (absent if the file is empty)
//   footer    salt u64, root's offset u64, root's raw size u32, version u32, "stelesst",
//             XXH3 of those u64
//
// In an index block a record's value is a handle, and its key is at or after every record of what
// it points to and before those that follow. Where a row ends there, the key is ROW_END_KEY under a
// row that may be shortened; otherwise it is the last record's own.
//
//   handle    varints: offset, frame size, raw size, rows and records of the block,
//             and for an index frame the sizes of its filter and its dictionary
//   summary   group varint, in-memory u8, Bloom kind u8, settings u64, written u64, judged u64,
//             varints: lowest and highest sequence, raw bytes; first and last row sized,
//             family count varint, family..., raw size, rows and records of the root block varints
//   family    varints: id, cells, column deletes, family deletes, raw bytes, lowest and highest
//             timestamp of a cell, sample count, sampled timestamp...; u8 1 and the qualifier
//             sized if all its cells have one that is short, else u8 0
#pragma once

#include "tabletserver/lsm/block.h"
#include "tabletserver/lsm/codec.h"

enum { SSTABLE_VERSION = 1, SSTABLE_FOOTER_BYTES = 40, MAX_TIMESTAMP_SAMPLES = 16 };

typedef struct frame_handle {
  uint64_t offset;
  uint32_t stored_bytes;
  block_shape shape;
  uint32_t filter_bytes, dictionary_bytes;
} frame_handle;

typedef struct family_summary {
  uint32_t id;
  uint64_t cells, column_deletes, family_deletes, raw_bytes;
  int64_t min_timestamp_us, max_timestamp_us;
  // Of cells about equally many bytes apart: they tell how much of the family has expired.
  int64_t samples_us[MAX_TIMESTAMP_SAMPLES];
  size_t sample_count;
  bool has_one_column;
  bytes qualifier; // Of that column.
} family_summary;

typedef struct sstable_summary {
  uint32_t group_id;
  bool in_memory;
  bloom_kind bloom;
  uint64_t settings; // sstable_settings_hash, under the schema that the file was written for.
  int64_t written_us;
  int64_t judged_us; // Versions that a rule condemned by this time were left out.
  uint64_t min_sequence, max_sequence, raw_bytes;
  bytes first_row, last_row;
  family_summary *families; // By rising id.
  size_t family_count;
  block_shape root_shape;
} sstable_summary;

typedef struct sstable_footer {
  uint64_t salt, root_offset;
  uint32_t root_raw_bytes, version;
} sstable_footer;

void frame_handle_encode(const frame_handle *handle, buffer *out);
// False unless the handle is sound and lies within the first `limit` bytes of the file.
bool frame_handle_decode(bytes stored, uint64_t limit, frame_handle *out);

void sstable_summary_encode(const sstable_summary *summary, buffer *out);
// The summary borrows from `in` and `pool`.
bool sstable_summary_decode(decoder *in, arena *pool, sstable_summary *out);
// NULL if the file has no entry of the family.
const family_summary *sstable_summary_family(const sstable_summary *summary, uint32_t id);

// Covers all in `table` that decides how such a file is written and what it may hold.
uint64_t sstable_settings_hash(const sstable_summary *summary, const schema *table);
uint64_t gc_rule_hash(const gc_rule *rule, uint64_t seed);

void sstable_footer_encode(const sstable_footer *footer, buffer *out);
bool sstable_footer_decode(const uint8_t stored[SSTABLE_FOOTER_BYTES], sstable_footer *out);
