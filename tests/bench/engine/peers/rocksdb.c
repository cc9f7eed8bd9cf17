// RocksDB through its C API: snappy, 10-bit Bloom filters, a hash index in each data block, and
// indexes and filters held outside the block cache, which is its fastest way to read.
#include "../contender.h"
#include "common/base/clock.h"

#include <rocksdb/c.h>

typedef struct peer {
  const char *directory;
  int style;
  rocksdb_t *database;
  rocksdb_writeoptions_t *writing;
  rocksdb_readoptions_t *reading;
} peer;

static void check(const char *error) {
  if (error) must(status_new(STATUS_INTERNAL, "RocksDB: %s", error));
}

static void start(peer *self, uint64_t memory_bytes) {
  size_t memtable_bytes = MIN_OF(memory_bytes / 8, 64 * MIB);
  rocksdb_cache_t *cache = rocksdb_cache_create_lru(memory_bytes / 10 * 9);
  rocksdb_block_based_table_options_t *tables = rocksdb_block_based_options_create();
  rocksdb_block_based_options_set_block_cache(tables, cache);
  rocksdb_block_based_options_set_filter_policy(tables, rocksdb_filterpolicy_create_bloom_full(10));
  rocksdb_block_based_options_set_data_block_index_type(
      tables, rocksdb_block_based_table_data_block_index_type_binary_search_and_hash);
  rocksdb_options_t *options = rocksdb_options_create();
  rocksdb_options_set_block_based_table_factory(options, tables);
  rocksdb_options_set_create_if_missing(options, true);
  rocksdb_options_set_compression(options, rocksdb_snappy_compression);
  rocksdb_options_set_compaction_style(options, self->style);
  rocksdb_options_set_level_compaction_dynamic_level_bytes(options, true);
  rocksdb_options_set_write_buffer_size(options, memtable_bytes);
  rocksdb_options_set_max_write_buffer_number(options, 4);
  rocksdb_options_set_max_background_jobs(options, 4);
  char *error = NULL;
  self->database = rocksdb_open(options, self->directory, &error);
  check(error);
  rocksdb_options_destroy(options);
  rocksdb_block_based_options_destroy(tables);
  rocksdb_cache_destroy(cache);
}

static void *open_with(const char *directory, uint64_t memory_bytes, int style) {
  peer *self = NEW(peer);
  *self =
      (peer){directory, style, NULL, rocksdb_writeoptions_create(), rocksdb_readoptions_create()};
  rocksdb_writeoptions_disable_WAL(self->writing, true);
  start(self, memory_bytes);
  return self;
}

static void *open_leveled(const char *directory, uint64_t memory_bytes) {
  return open_with(directory, memory_bytes, rocksdb_level_compaction);
}

static void *open_universal(const char *directory, uint64_t memory_bytes) {
  return open_with(directory, memory_bytes, rocksdb_universal_compaction);
}

static void put(void *database, bytes key, bytes value) {
  peer *self = database;
  char *error = NULL;
  rocksdb_put(self->database, self->writing, (const char *)key.data, key.size,
              (const char *)value.data, value.size, &error);
  check(error);
}

static void settle(void *database) {
  peer *self = database;
  rocksdb_flushoptions_t *flushing = rocksdb_flushoptions_create();
  char *error = NULL;
  rocksdb_flush(self->database, flushing, &error);
  check(error);
  rocksdb_flushoptions_destroy(flushing);
  for (int idle_polls = 0; idle_polls < 10; sleep_us(2 * MILLISECOND_US)) {
    uint64_t running = 0;
    rocksdb_property_int(self->database, "rocksdb.num-running-compactions", &running);
    idle_polls = running ? 0 : idle_polls + 1;
  }
}

static void restart(void *database, uint64_t memory_bytes) {
  rocksdb_close(((peer *)database)->database);
  start(database, memory_bytes);
}

static size_t get(void *database, bytes key, row_visitor *visit) {
  peer *self = database;
  char *error = NULL;
  rocksdb_pinnableslice_t *found =
      rocksdb_get_pinned(self->database, self->reading, (const char *)key.data, key.size, &error);
  check(error);
  if (!found) return 0;
  bytes value;
  value.data = (const uint8_t *)rocksdb_pinnableslice_value(found, &value.size);
  visit(key, value);
  rocksdb_pinnableslice_destroy(found);
  return 1;
}

static size_t scan(void *database, bytes from, size_t limit, row_visitor *visit) {
  peer *self = database;
  rocksdb_iterator_t *at = rocksdb_create_iterator(self->database, self->reading);
  size_t count = 0;
  for (rocksdb_iter_seek(at, (const char *)from.data, from.size); rocksdb_iter_valid(at);
       rocksdb_iter_next(at)) {
    bytes key, value;
    key.data = (const uint8_t *)rocksdb_iter_key(at, &key.size);
    value.data = (const uint8_t *)rocksdb_iter_value(at, &value.size);
    visit(key, value);
    if (++count == limit) break;
  }
  rocksdb_iter_destroy(at);
  return count;
}

static void close_peer(void *database) {
  peer *self = database;
  rocksdb_close(self->database);
  rocksdb_writeoptions_destroy(self->writing);
  rocksdb_readoptions_destroy(self->reading);
  free(self);
}

const contender rocksdb_leveled = {"leveled", open_leveled, put,  settle,
                                   restart,   get,          scan, close_peer};
const contender rocksdb_universal = {"universal", open_universal, put,       settle, restart,
                                     get,         scan,           close_peer};
