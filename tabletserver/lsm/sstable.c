#include "tabletserver/lsm/sstable.h"

#include "tabletserver/lsm/bloom.h"

#include <inttypes.h>

#define MAX_READ_AHEAD_BYTES (256 * KIB)
// What a reader that must not wait may decode: in one frame, and in all. Handing a read to another
// thread costs about as much as the first.
#define MAX_HURRIED_FRAME_BYTES (32 * KIB)
#define MAX_HURRIED_BYTES (512 * KIB)
// What malloc adds to a block.
enum { ALLOCATION_OVERHEAD_BYTES = 16 };

static status *damage_at(sstable *file, uint64_t offset, const char *fault) {
  file->damaged = true;
  return status_new(STATUS_DATA_LOSS, "%s is damaged: the block at byte %" PRIu64 " %s", file->name,
                    offset, fault);
}

// A file that the catalog names and the store lacks is lost data, not a caller's mistake.
static status *store_failure(sstable *file, status *failure) {
  if (status_is(failure, STATUS_NOT_FOUND)) failure = status_recode(failure, STATUS_DATA_LOSS);
  if (status_is(failure, STATUS_DATA_LOSS)) file->damaged = true;
  return status_wrap(failure, "read %s", file->name);
}

static status *admit_frame(read_mode mode, read_window *window, size_t raw_bytes) {
  if (mode != READ_WITHOUT_WAITING) return NULL;
  window->hurried_bytes += raw_bytes;
  bool quick = raw_bytes <= MAX_HURRIED_FRAME_BYTES && window->hurried_bytes <= MAX_HURRIED_BYTES;
  return quick ? NULL : status_would_block();
}

static status *fill_window(sstable *file, read_mode mode, read_window *window, uint64_t offset,
                           size_t size) {
  bool in_order = offset >= window->previous_end && offset - window->previous_end < 16 * KIB;
  window->run_bytes = in_order ? window->run_bytes + size : size;
  window->previous_end = offset + size;
  if (window->stored.data && offset >= window->offset &&
      offset + size <= window->offset + window->stored.size) {
    return NULL;
  }
  size_t wanted = MAX_OF(size, MIN_OF(window->run_bytes - size, MAX_READ_AHEAD_BYTES));
  wanted = MIN_OF(wanted, file->size_bytes - offset);
  window->offset = offset;
  window->stored.size = 0;
  uint8_t *space = buffer_reserve(&window->stored, wanted);
  if (mode != READ_WITHOUT_WAITING) {
    TRY(store_failure(file, blob_read(file->source, offset, wanted, space)));
  } else if (!blob_read_if_ready(file->source, offset, wanted, space)) {
    return status_would_block();
  }
  window->stored.size = wanted;
  return NULL;
}

// Gives the frame's stored bytes, until the window next moves.
static status *fetch_frame(sstable *file, const frame_handle *handle, size_t raw_bytes,
                           read_mode mode, read_window *window, bytes *frame) {
  if (handle->stored_bytes == 0) return damage_at(file, handle->offset, "is empty");
  TRY(admit_frame(mode, window, raw_bytes));
  TRY(fill_window(file, mode, window, handle->offset, handle->stored_bytes));
  *frame = bytes_of(window->stored.data + (handle->offset - window->offset), handle->stored_bytes);
  return NULL;
}

static status *decode_frame(sstable *file, const frame_handle *handle, bytes frame,
                            const codec_dictionary *dictionary, uint8_t *raw, size_t raw_bytes) {
  const char *fault =
      frame_decode(frame, file->footer.salt + handle->offset, dictionary, raw, raw_bytes);
  return fault ? damage_at(file, handle->offset, fault) : NULL;
}

static status *read_lone_frame(sstable *file, const frame_handle *handle, read_mode mode,
                               uint8_t *raw, size_t raw_bytes) {
  read_window window = {0};
  bytes frame = NO_BYTES;
  status *failure = fetch_frame(file, handle, raw_bytes, mode, &window, &frame);
  if (!failure) failure = decode_frame(file, handle, frame, NULL, raw, raw_bytes);
  buffer_free(&window.stored);
  return failure;
}

status *sstable_handle(sstable *file, const record_block *index, block_position at,
                       frame_handle *out) {
  record entry;
  block_read(index, at, &entry);
  if (frame_handle_decode(entry.value, file->footer.root_offset, out)) return NULL;
  return damage_at(file, out->offset, "has a malformed index entry");
}

// ---- Opening

static status *read_footer(sstable *file) {
  if (file->size_bytes < SSTABLE_FOOTER_BYTES) return damage_at(file, 0, "is cut short");
  uint8_t stored[SSTABLE_FOOTER_BYTES];
  uint64_t offset = file->size_bytes - sizeof stored;
  TRY(store_failure(file, blob_read(file->source, offset, sizeof stored, stored)));
  sstable_footer *footer = &file->footer;
  if (!sstable_footer_decode(stored, footer)) return damage_at(file, offset, "is not a footer");
  if (footer->version != SSTABLE_VERSION) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "%s has format version %" PRIu32 ", and this release reads only version %d",
                      file->name, footer->version, SSTABLE_VERSION);
  }
  if (footer->root_offset > offset || offset - footer->root_offset > MAX_BLOCK_RAW_BYTES ||
      footer->root_raw_bytes > MAX_BLOCK_RAW_BYTES) {
    return damage_at(file, offset, "is a malformed footer");
  }
  return NULL;
}

static bool parse_root(sstable *file, bytes raw) {
  decoder in = decoder_of(raw);
  if (!sstable_summary_decode(&in, &file->pool, &file->summary)) return false;
  block_shape shape = file->summary.root_shape;
  if (shape.raw_bytes != in.rest.size) return false;
  if (shape.raw_bytes == 0) return file->summary.family_count == 0;
  if (!block_shape_is_sound(shape)) return false;
  file->section_slots = ARENA_NEW(&file->pool, cache_slot, shape.record_count);
  return block_parse(&file->root, in.rest.data, shape, BLOCK_OF_INDEX,
                     arena_allocate(&file->pool, block_table_bytes(shape)));
}

static status *read_root(sstable *file) {
  TRY(read_footer(file));
  uint64_t offset = file->footer.root_offset;
  frame_handle handle = {offset, .stored_bytes =
                                     (uint32_t)(file->size_bytes - SSTABLE_FOOTER_BYTES - offset)};
  size_t raw_bytes = file->footer.root_raw_bytes;
  uint8_t *raw = arena_allocate(&file->pool, raw_bytes);
  TRY(read_lone_frame(file, &handle, READ_ONCE, raw, raw_bytes));
  return parse_root(file, bytes_of(raw, raw_bytes)) ? NULL
                                                    : damage_at(file, offset, "is malformed");
}

status *sstable_open(store *storage, const char *name, block_cache *cache, sstable **out) {
  sstable *file = NEW(sstable);
  file->name = arena_copy_string(&file->pool, name);
  file->cache = cache;
  blob *source;
  status *failure = store_failure(file, blob_open(storage, name, &source));
  if (!failure) {
    file->source = source;
    file->size_bytes = blob_size(source);
    failure = read_root(file);
  }
  if (failure) sstable_close(file);
  *out = failure ? NULL : file;
  return failure;
}

void sstable_close(sstable *file) {
  if (!file) return;
  for (uint32_t i = 0; i < file->root.record_count; i++) {
    cache_slot *slot = &file->section_slots[i];
    section *held = (section *)cache_pin(slot, false);
    if (held) block_cache_clear(file->cache, slot, held->block_slots, held->index.record_count);
    section_release(held);
    block_cache_clear(file->cache, NULL, slot, 1);
  }
  if (file->source) blob_close(file->source);
  arena_free(&file->pool);
  free(file);
}

size_t sstable_memory_bytes(const sstable *file) {
  return sizeof *file + file->pool.heap_bytes;
}

// ---- Sections and blocks. Each is one allocation: the struct, its tables, its raw bytes.

static void destroy_section(cache_item *item) {
  codec_dictionary_free(((section *)item)->dictionary);
  free(item);
}

static void destroy_block(cache_item *item) {
  free(item);
}

static int compare_records(const record_block *a, block_position in_a, const record_block *b,
                           block_position in_b) {
  record left, right;
  block_read(a, in_a, &left);
  block_read(b, in_b, &right);
  return record_compare(&left, right.row, &right.key);
}

static bool follows(const record_block *child, const record_block *index, block_position at) {
  return at.record == 0 ||
         compare_records(child, (block_position){0}, index, block_previous(index, at)) >= 0;
}

// Together with the order within each block, this makes every seek and step go the right way.
static bool lies_at(const record_block *child, const record_block *index, block_position at) {
  return follows(child, index, at) &&
         compare_records(child, block_previous(child, block_end(child)), index, at) <= 0;
}

static bool parse_section(section *loaded, const frame_handle *handle, const uint8_t *raw,
                          void *tables) {
  loaded->filter = bytes_of(raw, handle->filter_bytes);
  bytes dictionary = bytes_of(raw + handle->filter_bytes, handle->dictionary_bytes);
  if (dictionary.size) {
    if (!(loaded->dictionary = codec_dictionary_new(dictionary))) return false;
    loaded->item.size_bytes += codec_dictionary_bytes(loaded->dictionary);
  }
  return block_parse(&loaded->index, dictionary.data + dictionary.size, handle->shape,
                     BLOCK_OF_INDEX, tables);
}

static status *read_section(sstable *file, block_position at, read_mode mode, section **out) {
  frame_handle handle;
  TRY(sstable_handle(file, &file->root, at, &handle));
  size_t slot_bytes = handle.shape.record_count * sizeof(cache_slot);
  size_t raw_at = sizeof(section) + block_table_bytes(handle.shape) + slot_bytes;
  size_t raw_bytes = (size_t)handle.filter_bytes + handle.dictionary_bytes + handle.shape.raw_bytes;
  size_t size = raw_at + BLOOM_LINE_BYTES + raw_bytes;

  section *loaded = allocate(size);
  uint8_t *raw = (uint8_t *)loaded + raw_at;
  *loaded = (section){.item = {size + ALLOCATION_OVERHEAD_BYTES, .destroy = destroy_section},
                      .in_root = at,
                      .block_slots = memset(raw - slot_bytes, 0, slot_bytes)};
  raw += -(uintptr_t)raw % BLOOM_LINE_BYTES;
  status *failure = read_lone_frame(file, &handle, mode, raw, raw_bytes);
  if (!failure && !(parse_section(loaded, &handle, raw, loaded + 1) &&
                    lies_at(&loaded->index, &file->root, at))) {
    failure = damage_at(file, handle.offset, "is malformed");
  }
  if (failure) destroy_section(&loaded->item);
  *out = failure ? NULL : loaded;
  return failure;
}

static status *read_block(sstable *file, const section *parent, block_position at, read_mode mode,
                          read_window *window, data_block **out) {
  frame_handle handle;
  TRY(sstable_handle(file, &parent->index, at, &handle));
  bytes frame = NO_BYTES;
  TRY(fetch_frame(file, &handle, handle.shape.raw_bytes, mode, window, &frame));
  size_t raw_at = sizeof(data_block) + block_table_bytes(handle.shape);
  size_t size = raw_at + handle.shape.raw_bytes;
  data_block *loaded = allocate(size);
  loaded->item =
      (cache_item){size + ALLOCATION_OVERHEAD_BYTES, destroy_block, .parent = parent->item.slot};
  uint8_t *raw = (uint8_t *)loaded + raw_at;
  cell_key bound;
  block_read_key(&parent->index, at.record, &bound);
  loaded->ends_row = bound.family_id == ROW_END_FAMILY;
  status *failure =
      decode_frame(file, &handle, frame, parent->dictionary, raw, handle.shape.raw_bytes);
  if (window->stored.capacity > 4 * MAX_READ_AHEAD_BYTES) buffer_free(&window->stored);
  if (!failure && !(block_parse(&loaded->records, raw, handle.shape, BLOCK_OF_DATA, loaded + 1) &&
                    lies_at(&loaded->records, &parent->index, at) &&
                    follows(&loaded->records, &file->root, parent->in_root))) {
    failure = damage_at(file, handle.offset, "is malformed");
  }
  if (failure) free(loaded);
  *out = failure ? NULL : loaded;
  return failure;
}

status *sstable_load_section(sstable *file, block_position at, read_mode mode, section **out) {
  section *loaded;
  TRY(read_section(file, at, mode, &loaded));
  cache_tier tier = mode == READ_ONCE ? CACHE_PROBATION : CACHE_PROVEN;
  *out = (section *)block_cache_add(file->cache, &file->section_slots[at.record], &loaded->item,
                                    file->summary.in_memory ? CACHE_IN_MEMORY : tier);
  return NULL;
}

status *sstable_load_block(sstable *file, section *parent, block_position at, read_mode mode,
                           read_window *window, data_block **out) {
  TRY(read_block(file, parent, at, mode, window, out));
  if (mode == READ_ONCE) return NULL;
  *out = (data_block *)block_cache_add(file->cache, &parent->block_slots[at.record], &(*out)->item,
                                       file->summary.in_memory ? CACHE_IN_MEMORY : CACHE_PROBATION);
  return NULL;
}

status *sstable_offset_of(sstable *file, bytes row, uint64_t *offset) {
  *offset = 0;
  if (row.size && bytes_compare(row, file->summary.first_row) <= 0) return NULL;
  *offset = file->size_bytes;
  if (!row.size || !file->root.record_count) return NULL;
  cell_key start = ROW_START_KEY;
  block_position at = block_seek(&file->root, row, &start);
  if (at.record == file->root.record_count) return NULL;

  section *held;
  TRY(sstable_section(file, at, READ_ONCE, &held));
  at = block_seek(&held->index, row, &start);
  if (at.record == held->index.record_count) at = block_previous(&held->index, at);
  frame_handle handle;
  status *failure = sstable_handle(file, &held->index, at, &handle);
  section_release(held);
  *offset = handle.offset + handle.stored_bytes / 2;
  return failure;
}

// ---- Verifying

static status *verify_section(sstable *file, block_position at, read_window *window) {
  section *loaded;
  TRY(read_section(file, at, READ_ONCE, &loaded));
  status *failure = NULL;
  for (at = (block_position){0}; !failure && at.record < loaded->index.record_count;
       at = block_next(&loaded->index, at)) {
    data_block *checked = NULL;
    failure = read_block(file, loaded, at, READ_ONCE, window, &checked);
    free(checked);
  }
  destroy_section(&loaded->item);
  return failure;
}

status *sstable_verify(store *storage, sstable *file, const atomic_bool *cancelled) {
  // Opened afresh: an open descriptor would hide a file that has been replaced or removed.
  sstable *fresh;
  status *failure = sstable_open(storage, file->name, file->cache, &fresh);
  read_window window = {0};
  for (block_position at = {0}; !failure && at.record < fresh->root.record_count;
       at = block_next(&fresh->root, at)) {
    failure = *cancelled ? status_new(STATUS_CANCELLED, "the check of %s was cancelled", file->name)
                         : verify_section(fresh, at, &window);
  }
  buffer_free(&window.stored);
  sstable_close(fresh);
  if (!failure || status_is(failure, STATUS_DATA_LOSS)) file->damaged = failure != NULL;
  return failure;
}
