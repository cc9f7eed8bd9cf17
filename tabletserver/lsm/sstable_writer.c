#include "tabletserver/lsm/sstable_writer.h"

#include "common/base/random.h"
#include "tabletserver/lsm/bloom.h"

// A section is held raw until it is complete. With zstd it is the sample for its own dictionary.
#define SECTION_BYTES MIB
#define ZSTD_SECTION_BYTES (8 * MIB)
#define APPEND_BYTES (256 * KIB)
// A larger value starts a block, so that reading its small neighbours does not load it.
#define LARGE_VALUE_BYTES (128 * KIB)
// Blocks and sections grow to this many times their key, or long keys would swell the index.
enum { MIN_BYTES_PER_KEY_BYTE = 16, MIN_SECTION_BLOCKS = 16 };
// Summaries stay in memory.
enum { MAX_SUMMARY_QUALIFIER_BYTES = 64 };

typedef struct closed_block {
  record bound; // Its key in the index.
  block_shape shape;
} closed_block;

typedef struct family_tally {
  family_summary summary;
  uint64_t sample_stride, next_sample_at;
} family_tally;

struct sstable_writer {
  blob_writer *file;
  const schema *table;
  locality_group group;
  uint64_t salt, appended_bytes;
  frame_encoder encoder;
  buffer unwritten, scratch;

  // The open section.
  block_builder data;
  ARRAY(closed_block) blocks;
  ARRAY(uint64_t) hashes;
  arena bounds;
  cell_key last_key; // Without its qualifier, which `data` has.
  uint64_t row_hash;

  block_builder root;
  sstable_summary summary;
  ARRAY(family_tally) families;
  size_t last_family;
  arena pool;
};

status *sstable_writer_open(store *storage, const char *name, const sstable_options *options,
                            sstable_writer **out) {
  const locality_group *group = schema_group(options->table, options->group_id);
  INVARIANT(group);
  blob_writer *file;
  TRY(blob_writer_open(storage, name, &file));
  sstable_writer *writer = *out = NEW(sstable_writer);
  writer->file = file;
  writer->table = options->table;
  writer->group = *group;
  writer->salt = random_id();
  writer->summary = (sstable_summary){.group_id = group->id,
                                      .in_memory = group->in_memory,
                                      .bloom = group->bloom,
                                      .written_us = options->written_us,
                                      .judged_us = options->judged_us,
                                      .min_sequence = UINT64_MAX};
  return NULL;
}

static void writer_free(sstable_writer *writer) {
  frame_encoder_free(&writer->encoder);
  buffer_free(&writer->unwritten);
  buffer_free(&writer->scratch);
  buffer_free(&writer->data.out);
  buffer_free(&writer->root.out);
  ARRAY_FREE(&writer->blocks);
  ARRAY_FREE(&writer->hashes);
  ARRAY_FREE(&writer->families);
  arena_free(&writer->bounds);
  arena_free(&writer->pool);
  free(writer);
}

void sstable_writer_abandon(sstable_writer *writer) {
  if (!writer) return;
  blob_writer_abandon(writer->file);
  writer_free(writer);
}

size_t sstable_writer_memory_bytes(const sstable_writer *writer) {
  return writer->data.out.capacity + writer->unwritten.capacity + writer->root.out.capacity;
}

uint64_t sstable_writer_stored_bytes(const sstable_writer *writer) {
  return writer->appended_bytes + writer->unwritten.size;
}

// ---- The summary

static family_tally *tally_of(sstable_writer *writer, uint32_t family_id) {
  size_t at = writer->last_family;
  if (at >= writer->families.count || writer->families.items[at].summary.id > family_id) at = 0;
  while (at < writer->families.count && writer->families.items[at].summary.id < family_id) at++;
  if (at == writer->families.count || writer->families.items[at].summary.id != family_id) {
    ARRAY_RESERVE(&writer->families, writer->families.count + 1);
    family_tally *place = &writer->families.items[at];
    memmove(place + 1, place, (writer->families.count++ - at) * sizeof *place);
    *place = (family_tally){{.id = family_id, .min_timestamp_us = INT64_MAX}, .sample_stride = 1};
  }
  writer->last_family = at;
  return &writer->families.items[at];
}

// Samples at every `sample_stride` bytes, and halves the samples when they run out of room.
static void sample_timestamp(family_tally *tally, int64_t timestamp_us) {
  family_summary *held = &tally->summary;
  while (tally->next_sample_at < held->raw_bytes) {
    if (held->sample_count == MAX_TIMESTAMP_SAMPLES) {
      held->sample_count /= 2;
      for (size_t i = 0; i < held->sample_count; i++) held->samples_us[i] = held->samples_us[2 * i];
      tally->sample_stride *= 2;
    }
    held->samples_us[held->sample_count++] = timestamp_us;
    tally->next_sample_at += tally->sample_stride;
  }
}

static void summarize(sstable_writer *writer, const record *added, size_t raw_bytes) {
  sstable_summary *summary = &writer->summary;
  if (summary->raw_bytes == 0) summary->first_row = arena_copy(&writer->pool, added->row);
  summary->raw_bytes += raw_bytes;
  summary->min_sequence = MIN_OF(summary->min_sequence, added->sequence);
  summary->max_sequence = MAX_OF(summary->max_sequence, added->sequence);

  family_tally *tally = tally_of(writer, added->key.family_id);
  family_summary *held = &tally->summary;
  held->raw_bytes += raw_bytes;
  held->column_deletes += added->key.kind == ENTRY_DELETE_COLUMN;
  held->family_deletes += added->key.kind == ENTRY_DELETE_FAMILY;
  if (added->key.kind != ENTRY_CELL) return;
  if (held->cells++ == 0 && added->key.qualifier.size <= MAX_SUMMARY_QUALIFIER_BYTES) {
    held->has_one_column = true;
    held->qualifier = arena_copy(&writer->pool, added->key.qualifier);
  }
  if (!key_bytes_equal(held->qualifier, added->key.qualifier)) held->has_one_column = false;
  held->min_timestamp_us = MIN_OF(held->min_timestamp_us, added->key.timestamp_us);
  held->max_timestamp_us = MAX_OF(held->max_timestamp_us, added->key.timestamp_us);
  sample_timestamp(tally, added->key.timestamp_us);
}

// ---- Frames

static status *append_unwritten(sstable_writer *writer) {
  bytes pending = buffer_bytes(&writer->unwritten);
  writer->appended_bytes += pending.size;
  writer->unwritten.size = 0;
  return blob_writer_append(writer->file, pending);
}

static status *write_frame(sstable_writer *writer, compression method, bytes raw,
                           frame_handle *handle) {
  size_t start = writer->unwritten.size;
  handle->offset = writer->appended_bytes + start;
  frame_compress(&writer->encoder, method, raw, writer->salt + handle->offset, &writer->unwritten);
  handle->stored_bytes = (uint32_t)(writer->unwritten.size - start);
  return writer->unwritten.size >= APPEND_BYTES ? append_unwritten(writer) : NULL;
}

static void add_to_index(sstable_writer *writer, block_builder *index, record bound,
                         const frame_handle *handle) {
  writer->scratch.size = 0;
  frame_handle_encode(handle, &writer->scratch);
  bound.value = buffer_bytes(&writer->scratch);
  block_builder_add(index, &bound);
}

// Fills `index` with the section's index frame, raw, while writing its data frames.
static status *write_section_data(sstable_writer *writer, block_builder *index,
                                  frame_handle *section) {
  bloom_build(writer->hashes.items, writer->hashes.count, &index->out);
  section->filter_bytes = (uint32_t)index->out.size;
  if (writer->group.compression == COMPRESSION_ZSTD) {
    bytes sample = buffer_bytes(&writer->data.out);
    frame_encoder_train(&writer->encoder, sample, sample.size / writer->blocks.count, &index->out);
  }
  section->dictionary_bytes = (uint32_t)index->out.size - section->filter_bytes;

  const uint8_t *raw = writer->data.out.data;
  for (size_t i = 0; i < writer->blocks.count; i++) {
    frame_handle handle = {.shape = writer->blocks.items[i].shape};
    TRY(write_frame(writer, writer->group.compression, bytes_of(raw, handle.shape.raw_bytes),
                    &handle));
    add_to_index(writer, index, writer->blocks.items[i].bound, &handle);
    raw += handle.shape.raw_bytes;
  }
  frame_encoder_forget_dictionary(&writer->encoder);
  section->shape = block_builder_finish(index);
  return NULL;
}

static status *close_section(sstable_writer *writer) {
  block_builder index = {0};
  frame_handle section = {0};
  status *failure = write_section_data(writer, &index, &section);
  if (!failure) {
    failure = write_frame(writer, writer->group.compression, buffer_bytes(&index.out), &section);
    add_to_index(writer, &writer->root, writer->blocks.items[writer->blocks.count - 1].bound,
                 &section);
  }
  buffer_free(&index.out);
  arena_free(&writer->bounds);
  writer->data.out.size = writer->blocks.count = writer->hashes.count = 0;
  return failure;
}

// ---- Blocks

// A short key from `last` on that is below `next`.
static bytes row_between(arena *pool, bytes last, bytes next) {
  size_t shared = common_prefix_size(last, next);
  if (shared < last.size && shared + 1 < next.size) {
    return arena_copy(pool, bytes_of(next.data, shared + 1));
  }
  return arena_copy(pool, last);
}

// `next_row` is empty at the end of the file.
static void close_block(sstable_writer *writer, bytes next_row) {
  bytes last_row = block_builder_last_row(&writer->data);
  record bound = {.row = row_between(&writer->bounds, last_row, next_row), .key = ROW_END_KEY};
  if (bytes_equal(last_row, next_row)) {
    bound.key = writer->last_key;
    bound.key.qualifier = arena_copy(&writer->bounds, block_builder_last_qualifier(&writer->data));
  }
  ARRAY_PUSH(&writer->blocks, (closed_block){bound, block_builder_finish(&writer->data)});
}

static bool block_is_full(const sstable_writer *writer, const record *next) {
  size_t size = writer->data.shape.raw_bytes;
  if (size == 0) return false;
  if (next->value.size >= MAX_OF(LARGE_VALUE_BYTES, 2 * (size_t)writer->group.block_bytes)) {
    return true;
  }
  return size >= writer->group.block_bytes &&
         size >= MIN_BYTES_PER_KEY_BYTE * (writer->data.row_size + writer->data.qualifier_size);
}

static bool section_is_full(const sstable_writer *writer) {
  size_t size = writer->data.out.size;
  return size >= ZSTD_SECTION_BYTES ||
         (writer->group.compression != COMPRESSION_ZSTD && size >= SECTION_BYTES &&
          writer->blocks.count >= MIN_SECTION_BLOCKS);
}

// Each section's filter has every row and column that the section has a record of.
static void add_to_filter(sstable_writer *writer, const record *added, bool new_row,
                          bool new_column) {
  if (new_row) {
    writer->row_hash = bloom_row_hash(added->row);
    ARRAY_PUSH(&writer->hashes, writer->row_hash);
  }
  if (writer->group.bloom == BLOOM_ROW_COLUMN && (new_row || new_column)) {
    ARRAY_PUSH(&writer->hashes,
               bloom_column_hash(writer->row_hash, added->key.family_id, added->key.qualifier));
  }
}

status *sstable_writer_add(sstable_writer *writer, const record *added) {
  if (block_is_full(writer, added)) {
    close_block(writer, added->row);
    if (section_is_full(writer)) TRY(close_section(writer));
  }
  block_builder *data = &writer->data;
  size_t size = data->out.size;
  block_builder_add(data, added);
  if (writer->group.bloom != BLOOM_NONE) {
    add_to_filter(writer, added, data->row_at > size, data->qualifier_at > size);
  }
  writer->last_key = added->key;
  summarize(writer, added, data->out.size - size);
  return NULL;
}

static status *write_ending(sstable_writer *writer) {
  sstable_summary *summary = &writer->summary;
  if (writer->data.shape.record_count > 0) {
    summary->last_row = arena_copy(&writer->pool, block_builder_last_row(&writer->data));
    close_block(writer, NO_BYTES);
    TRY(close_section(writer));
  }
  summary->family_count = writer->families.count;
  summary->families = ARENA_NEW(&writer->pool, family_summary, summary->family_count);
  for (size_t i = 0; i < summary->family_count; i++) {
    summary->families[i] = writer->families.items[i].summary;
  }
  summary->settings = sstable_settings_hash(summary, writer->table);
  summary->root_shape = block_builder_finish(&writer->root);

  buffer *root = &writer->scratch;
  root->size = 0;
  sstable_summary_encode(summary, root);
  buffer_append(root, buffer_bytes(&writer->root.out));
  frame_handle handle;
  TRY(write_frame(writer, writer->group.compression, buffer_bytes(root), &handle));
  sstable_footer footer = {writer->salt, handle.offset, (uint32_t)root->size, SSTABLE_VERSION};
  sstable_footer_encode(&footer, &writer->unwritten);
  return append_unwritten(writer);
}

status *sstable_writer_finish(sstable_writer *writer) {
  status *failure = write_ending(writer);
  if (failure) {
    sstable_writer_abandon(writer);
    return failure;
  }
  failure = blob_writer_finish(writer->file);
  writer_free(writer);
  return failure;
}
