// An open SSTable. Its root stays in memory; sections and blocks come and go through the cache.
// Thread-safe. Anything wrong with its bytes is DATA_LOSS that names the file.
#pragma once

#include "common/store/store.h"
#include "tabletserver/lsm/cache.h"
#include "tabletserver/lsm/sstable_format.h"

typedef struct sstable {
  const char *name;
  uint64_t size_bytes;
  sstable_summary summary;
  record_block root;
  cache_slot *section_slots;
  atomic_bool damaged; // A read has failed with DATA_LOSS since the file was last verified.

  block_cache *cache;
  blob *source;
  sstable_footer footer;
  arena pool;
} sstable;

typedef struct section {
  cache_item item;
  bytes filter;
  record_block index;
  block_position in_root;
  cache_slot *block_slots;
  codec_dictionary *dictionary;
} section;

typedef struct data_block {
  cache_item item;
  record_block records;
  bool ends_row; // The next block has none of its last row.
} data_block;

typedef enum read_mode {
  READ_WITHOUT_WAITING, // WOULD_BLOCK unless it is cached, or small and in the kernel's cache.
  READ_AND_CACHE,
  READ_ONCE, // Uses cached blocks, but adds none and makes none look hot.
} read_mode;

// One reader's stored bytes. It reads further ahead the longer its reads stay in order.
typedef struct read_window {
  buffer stored;
  uint64_t offset, previous_end;
  size_t run_bytes, hurried_bytes;
} read_window;

MUST_USE status *sstable_open(store *storage, const char *name, block_cache *cache, sstable **out);
void sstable_close(sstable *file);
// What it holds outside the cache.
size_t sstable_memory_bytes(const sstable *file);

MUST_USE status *sstable_load_section(sstable *file, block_position at, read_mode mode,
                                      section **out);
MUST_USE status *sstable_load_block(sstable *file, section *parent, block_position at,
                                    read_mode mode, read_window *window, data_block **out);

// `at` is in the root.
static inline MUST_USE status *sstable_section(sstable *file, block_position at, read_mode mode,
                                               section **out) {
  *out = (section *)cache_pin(&file->section_slots[at.record], mode != READ_ONCE);
  return *out ? NULL : sstable_load_section(file, at, mode, out);
}

static inline void section_release(section *held) {
  if (held) cache_unpin(held->item.slot);
}

// `at` is in the index of `parent`, which must be held for as long as the block is.
static inline MUST_USE status *sstable_block(sstable *file, section *parent, block_position at,
                                             read_mode mode, read_window *window,
                                             data_block **out) {
  *out = (data_block *)cache_pin(&parent->block_slots[at.record], mode != READ_ONCE);
  return *out ? NULL : sstable_load_block(file, parent, at, mode, window, out);
}

static inline void data_block_release(data_block *held) {
  if (held && held->item.slot) {
    cache_unpin(held->item.slot);
  } else {
    free(held);
  }
}

// The handle in a record of the root or of a section's index.
MUST_USE status *sstable_handle(sstable *file, const record_block *index, block_position at,
                                frame_handle *out);
// About how many stored bytes lie before `row`. An empty row is past the end.
MUST_USE status *sstable_offset_of(sstable *file, bytes row, uint64_t *offset);
// Reads all of the file from the store, whatever is cached.
MUST_USE status *sstable_verify(store *storage, sstable *file, const atomic_bool *cancelled);
