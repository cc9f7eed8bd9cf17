// Changes bytes of a sound SSTable and then, as a rule, mends the checksums, so that the decoders
// behind them see the damage. The input is a byte of options, then edits of three bytes each: an
// offset, and what to XOR there. Whatever opens is read in every way, and compacted.
#include "common/base/hash.h"
#include "tabletserver/lsm/scan.h"
#include "tabletserver/lsm/sstable.h"
#include "tabletserver/lsm/sstable_writer.h"
#include "tests/support/simulated_disk.h"

#define NAME "fuzzed.sst"
enum { MAX_FRAMES = 32 };

typedef struct original {
  buffer stored;
  frame_handle frames[MAX_FRAMES];
  size_t frame_count;
  uint64_t salt;
} original;

static schema *schema_with(compression method) {
  return schema_new(
      &(schema){.name = "fuzzed",
                .families = (family[]){{1, "a", .gc = {GC_MAX_VERSIONS, .max_versions = 2}},
                                       {2, .name = "b"}},
                .family_count = 2,
                .groups = &(locality_group){0, "g", method, 80, .bloom = BLOOM_ROW_COLUMN},
                .group_count = 1});
}

static void write_original(store *storage, const schema *table) {
  sstable_writer *writer;
  INVARIANT(!sstable_writer_open(storage, NAME, &(sstable_options){.table = table}, &writer));
  for (uint32_t i = 0; i < 24; i++) {
    uint32_t kind = i % 4 == 0   ? ENTRY_DELETE_FAMILY
                    : i % 4 == 1 ? ENTRY_DELETE_COLUMN
                                 : ENTRY_CELL;
    char row[] = {'r', (char)('a' + i / 8)};
    record added = {bytes_of(row, 2),
                    {1 + i / 4 % 2, kind, LITERAL("q"), 100 - i},
                    1 + i,
                    LITERAL("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0")};
    if (kind == ENTRY_DELETE_FAMILY) added.key = family_start_key(added.key.family_id);
    INVARIANT(!sstable_writer_add(writer, &added));
  }
  INVARIANT(!sstable_writer_finish(writer));
}

static void find_frames(store *storage, original *out) {
  block_cache *cache = block_cache_new(MIB);
  sstable *file;
  section *only;
  INVARIANT(!sstable_open(storage, NAME, cache, &file));
  INVARIANT(!sstable_section(file, (block_position){0}, READ_ONCE, &only));
  for (block_position at = {0}; at.record < only->index.record_count;
       at = block_next(&only->index, at)) {
    INVARIANT(!sstable_handle(file, &only->index, at, &out->frames[out->frame_count++]));
  }
  INVARIANT(
      !sstable_handle(file, &file->root, (block_position){0}, &out->frames[out->frame_count++]));
  uint64_t root_at = file->footer.root_offset;
  out->frames[out->frame_count++] = (frame_handle){
      root_at, .stored_bytes = (uint32_t)(file->size_bytes - SSTABLE_FOOTER_BYTES - root_at)};
  out->salt = file->footer.salt;
  section_release(only);
  sstable_close(file);
  block_cache_free(cache);
}

static void put_checksum(uint8_t *start, size_t size, uint64_t seed) {
  size -= sizeof(uint64_t);
  put_u64(start + size, hash_bytes_seeded(bytes_of(start, size), seed));
}

static void store_edited(store *storage, const original *sound, bytes edits, bool mends) {
  buffer file = {0};
  buffer_append(&file, buffer_bytes(&sound->stored));
  for (size_t i = 0; i + 3 <= edits.size; i += 3) {
    file.data[(edits.data[i] | (size_t)edits.data[i + 1] << 8) % file.size] ^= edits.data[i + 2];
  }
  for (size_t i = 0; mends && i < sound->frame_count; i++) {
    const frame_handle *frame = &sound->frames[i];
    put_checksum(file.data + frame->offset, frame->stored_bytes, sound->salt + frame->offset);
  }
  if (mends) put_checksum(file.data + file.size - SSTABLE_FOOTER_BYTES, SSTABLE_FOOTER_BYTES, 0);
  INVARIANT(!store_write_blob(storage, NAME, buffer_bytes(&file)));
  buffer_free(&file);
}

static status *read_all(lsm_scan *scan) {
  const lsm_cell *found = NULL;
  bytes row;
  for (;;) {
    if (!found) TRY(lsm_scan_next_row(scan, &row));
    if (row.size == 0) break;
    TRY(lsm_scan_next_cell(scan, &found));
    if (found) hash_bytes_seeded(found->value, hash_bytes(found->qualifier));
  }
  return NULL;
}

static void allow_data_loss(status *failure) {
  INVARIANT(!failure || status_is(failure, STATUS_DATA_LOSS) ||
            status_is(failure, STATUS_FAILED_PRECONDITION));
  status_free(failure);
}

static void use_tree(lsm_tree *tree) {
  arena pool = {0};
  lsm_view *view = lsm_view_open(tree, VIEW_PUBLISHED, &pool);
  const column_span spans[] = {{1, LITERAL("q"), LITERAL("q\0")}, {.family_id = 2}};
  for (int way = 0; way < 8; way++) {
    lsm_selection selection = {way & 1 ? row_range_single(&pool, LITERAL("rb")) : ALL_ROWS,
                               spans,
                               COUNT_OF(spans),
                               {0, way & 1 ? 90 : 0},
                               .reversed_rows = way & 2,
                               .reversed_columns = way & 4};
    lsm_scan *scan = lsm_scan_open(view, &selection, &pool);
    allow_data_loss(read_all(scan));
    lsm_scan_close(scan);
  }
  lsm_view_close(view);
  key_sample *samples;
  size_t count;
  allow_data_loss(lsm_tree_sample(tree, 100, &pool, &samples, &count));
  allow_data_loss(lsm_tree_verify(tree));
  allow_data_loss(lsm_tree_compact(tree));
  arena_free(&pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static original originals[3];
  if (size == 0) return 0;
  compression method = (compression)(data[0] % COUNT_OF(originals));
  schema *table = schema_with(method);
  simulated_disk *disk = simulated_disk_new(0);
  store *storage;
  INVARIANT(!simulated_store_open(simulated_process_new(disk), &storage));
  original *sound = &originals[method];
  if (sound->frame_count == 0) {
    write_original(storage, table);
    find_frames(storage, sound);
    INVARIANT(!store_read_blob(storage, NAME, &sound->stored));
    INVARIANT(!store_delete_blob(storage, NAME));
  }
  store_edited(storage, sound, bytes_of(data + 1, size - 1), data[0] < 240);

  lsm_engine *engine = lsm_engine_new(&(lsm_options){storage, MIB, .manual = true});
  manifest contents = {&(file_ref){.name = NAME}, 1, .last_sequence = 100};
  lsm_tree *tree = NULL;
  allow_data_loss(lsm_tree_open(engine, &(lsm_tree_options){table, .contents = &contents}, &tree));
  if (tree) use_tree(tree);
  lsm_tree_close(tree);
  lsm_engine_free(engine);
  store_close(storage);
  simulated_disk_free(disk);
  schema_release(table);
  return 0;
}
