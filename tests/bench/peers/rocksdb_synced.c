// RocksDB's synced writes in process: the keys and values of stele-bench's 'update'.
#include "tests/bench/stele-bench/dataset.h"
#include "tests/bench/stele-bench/meter.h"

#include <rocksdb/c.h>
#include <stdio.h>
#include <unistd.h>

enum { VALUE_BYTES = 1000, ROWS = 100000, MAX_THREADS = 4096, EXIT_USAGE = 2 };
#define MEMTABLE_BYTES (64 * MIB)

typedef struct writers {
  rocksdb_t *database;
  rocksdb_writeoptions_t *synced, *unsynced;
  value_source values;
  uint64_t batch_rows;
  int64_t end_us;
  atomic_uint_fast64_t seeds;
  meter measured;
} writers;

static void check(const char *error) {
  if (!error) return;
  fprintf(stderr, "stele-rocksdb-synced: %s\n", error);
  _exit(EXIT_FAILURE);
}

static void write_batch(writers *all, const rocksdb_writeoptions_t *how, uint64_t rows,
                        rng *source) {
  rocksdb_writebatch_t *batch = rocksdb_writebatch_create();
  for (uint64_t i = 0; i < rows; i++) {
    uint8_t key[KEY_BYTES], value[VALUE_BYTES];
    uint64_t row = rng_below(source, ROWS);
    key_of_row(row, key);
    value_make(&all->values, row, source, value);
    rocksdb_writebatch_put(batch, (char *)key, sizeof key, (char *)value, sizeof value);
  }
  char *error = NULL;
  rocksdb_write(all->database, how, batch, &error);
  check(error);
  rocksdb_writebatch_destroy(batch);
}

static void write_until_end(void *argument) {
  writers *all = argument;
  rng source = {all->seeds++};
  for (int64_t now_us; (now_us = steady_time_us()) < all->end_us;) {
    write_batch(all, all->synced, all->batch_rows, &source);
    meter_record_latency(&all->measured, steady_time_us() - now_us);
    all->measured.operations += all->batch_rows;
    all->measured.bytes += all->batch_rows * VALUE_BYTES;
  }
}

// A sync costs less in a log file that is being reused. This leaves two to take turns.
static void use_up_logs(writers *all) {
  enum { BATCH_ROWS = 1000, BATCHES_A_LOG = MEMTABLE_BYTES * 9 / 10 / BATCH_ROWS / VALUE_BYTES };
  rng source = {0};
  rocksdb_flushoptions_t *waiting = rocksdb_flushoptions_create();
  for (int log = 0; log < 2; log++) {
    for (int i = 0; i < BATCHES_A_LOG; i++) write_batch(all, all->unsynced, BATCH_ROWS, &source);
    sync();
    char *error = NULL;
    rocksdb_flush(all->database, waiting, &error);
    check(error);
  }
  rocksdb_flushoptions_destroy(waiting);
}

static rocksdb_options_t *fastest_options(bool parallel) {
  enum { SKIP_ANY_CORRUPTED_RECORDS = 3 }; // The other modes turn reuse of logs off.
  rocksdb_options_t *options = rocksdb_options_create();
  rocksdb_options_set_create_if_missing(options, 1);
  rocksdb_options_set_error_if_exists(options, 1);
  rocksdb_options_set_compression(options, rocksdb_no_compression);
  rocksdb_options_set_disable_auto_compactions(options, 1);
  rocksdb_options_set_write_buffer_size(options, MEMTABLE_BYTES);
  rocksdb_options_set_max_write_buffer_number(options, 4);
  rocksdb_options_set_recycle_log_file_num(options, 4);
  rocksdb_options_set_wal_recovery_mode(options, SKIP_ANY_CORRUPTED_RECORDS);
  // On by default. With more threads than cores it may be faster to let one insert for all.
  rocksdb_options_set_allow_concurrent_memtable_write(options, parallel);
  rocksdb_options_set_enable_write_thread_adaptive_yield(options, parallel);
  return options;
}

int main(int argc, char **argv) {
  static writers all;
  static pthread_t threads[MAX_THREADS];
  uint64_t count = argc == 6 ? strtoull(argv[2], NULL, 10) : 0;
  if (count == 0 || count > MAX_THREADS || (all.batch_rows = strtoull(argv[3], NULL, 10)) == 0) {
    fputs("usage: stele-rocksdb-synced NEW_DIRECTORY THREADS ROWS_A_WRITE MILLISECONDS "
          "parallel|serial\n",
          stderr);
    return EXIT_USAGE;
  }
  char *error = NULL;
  rocksdb_options_t *options = fastest_options(strcmp(argv[5], "parallel") == 0);
  all.database = rocksdb_open(options, argv[1], &error);
  check(error);
  all.synced = rocksdb_writeoptions_create();
  all.unsynced = rocksdb_writeoptions_create();
  rocksdb_writeoptions_set_sync(all.synced, 1);
  all.values = value_source_new(VALUE_BYTES);
  use_up_logs(&all);

  meter_start(&all.measured, getpid());
  all.end_us = deadline_after(strtoll(argv[4], NULL, 10) * MILLISECOND_US);
  for (size_t i = 0; i < count; i++) threads[i] = thread_start("writer", write_until_end, &all);
  for (size_t i = 0; i < count; i++) thread_join(threads[i]);
  meter_print(&all.measured, "update", true);

  rocksdb_close(all.database);
  rocksdb_destroy_db(options, argv[1], &error);
  check(error);
  rocksdb_writeoptions_destroy(all.synced);
  rocksdb_writeoptions_destroy(all.unsynced);
  rocksdb_options_destroy(options);
  value_source_free(&all.values);
  return EXIT_SUCCESS;
}
