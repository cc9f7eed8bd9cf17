// Measures a store: stele-store-bench STORE [SECONDS for each record size]
#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/base/thread.h"
#include "common/store/any/any_store.h"

#include <inttypes.h>
#include <stdio.h>

#define REPLAY_BYTES (256 * MIB)
#define BLOB_BYTES (64 * MIB)
// How far the journal runs ahead of its trimming, as a commit log does of its flushes.
#define TRIM_EVERY_BYTES (64 * MIB)

typedef struct bench {
  store *storage;
  char name[32];
  int64_t duration_us;
  uint8_t *data; // Of MIB bytes.
  atomic_bool stopping;
} bench;

static void must(status *failure) {
  if (!failure) return;
  fprintf(stderr, "stele-store-bench: %s\n", status_message(failure));
  exit(EXIT_FAILURE);
}

static const char *new_name(char name[32]) {
  snprintf(name, 32, "bench-%016" PRIx64, random_id());
  return name;
}

static double megabytes_a_second(uint64_t size, int64_t since_us) {
  return (double)size / (double)(steady_time_us() - since_us);
}

static int compare_times(const void *a, const void *b) {
  int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

static void measure_creation(bench *run) {
  journal *writer;
  int64_t start = steady_time_us();
  must(journal_create(run->storage, new_name(run->name), &writer));
  printf("create a journal: %" PRId64 " us\n", steady_time_us() - start);
  journal_close(writer);
  must(store_delete_journal(run->storage, run->name));
}

static void measure_appends(bench *run, size_t record_bytes, const char *remark) {
  journal *writer;
  must(journal_create(run->storage, new_name(run->name), &writer));
  ARRAY(int64_t) times = {0};
  int64_t start = steady_time_us();
  do {
    int64_t before = steady_time_us();
    must(journal_append(writer, bytes_of(run->data, record_bytes)));
    ARRAY_PUSH(&times, steady_time_us() - before);
    if (times.count % (TRIM_EVERY_BYTES / record_bytes) == 0)
      must(journal_trim(writer, times.count));
  } while (steady_time_us() - start < run->duration_us);
  double rate = megabytes_a_second(times.count * record_bytes, start);
  qsort(times.items, times.count, sizeof *times.items, compare_times);
  printf("append %7zu B: p50 %5" PRId64 " us, p99 %6" PRId64 " us, %6.1f MB/s%s\n", record_bytes,
         times.items[times.count / 2], times.items[times.count * 99 / 100], rate, remark);
  ARRAY_FREE(&times);
  journal_close(writer);
  must(store_delete_journal(run->storage, run->name));
}

static void measure_recovery(bench *run) {
  journal *writer;
  must(journal_create(run->storage, new_name(run->name), &writer));
  for (size_t size = 0; size < REPLAY_BYTES; size += 128 * KIB) {
    must(journal_append(writer, bytes_of(run->data, 128 * KIB)));
  }
  int64_t start = steady_time_us();
  must(store_seal_journal(run->storage, run->name));
  printf("seal 256 MiB: %" PRId64 " us\n", steady_time_us() - start);
  journal_close(writer);

  start = steady_time_us();
  journal_reader *reader;
  must(journal_reader_open(run->storage, run->name, 0, &reader));
  size_t total = 0;
  bytes record;
  do {
    must(journal_reader_next(reader, &record));
    total += record.size;
  } while (record.size);
  INVARIANT(total == REPLAY_BYTES);
  printf("replay 256 MiB: %.0f MB/s\n", megabytes_a_second(total, start));
  journal_reader_close(reader);
  must(store_delete_journal(run->storage, run->name));
}

static void write_and_delete_blob(bench *run, double *rate) {
  char name[32];
  blob_writer *writer;
  int64_t start = steady_time_us();
  must(blob_writer_open(run->storage, new_name(name), &writer));
  for (size_t size = 0; size < BLOB_BYTES; size += 16 * KIB) {
    must(blob_writer_append(writer, bytes_of(run->data, 16 * KIB)));
  }
  must(blob_writer_finish(writer));
  *rate = megabytes_a_second(BLOB_BYTES, start);
  must(store_delete_blob(run->storage, name));
}

static void keep_writing_blobs(void *argument) {
  bench *run = argument;
  for (double rate; !run->stopping;) write_and_delete_blob(run, &rate);
}

int main(int argc, char **argv) {
  bench run = {.duration_us = argc == 3 ? strtol(argv[2], NULL, 10) * SECOND_US : 2 * SECOND_US};
  if (argc < 2 || argc > 3 || run.duration_us <= 0) {
    fputs("usage: stele-store-bench STORE [SECONDS]\n", stderr);
    return EXIT_FAILURE;
  }
  int64_t start = steady_time_us();
  must(store_open(argv[1], &run.storage));
  printf("open: %" PRId64 " us\n", steady_time_us() - start);
  run.data = allocate(MIB);
  rng random = {0};
  for (size_t i = 0; i < MIB; i++) run.data[i] = (uint8_t)rng_next(&random);

  measure_creation(&run);
  const size_t sizes[] = {128, KIB, 4 * KIB, 16 * KIB, 64 * KIB, MIB};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) measure_appends(&run, sizes[i], "");
  pthread_t blobs = thread_start("blobs", keep_writing_blobs, &run);
  measure_appends(&run, KIB, ", beside a blob writer");
  run.stopping = true;
  thread_join(blobs);

  measure_recovery(&run);
  double rate;
  write_and_delete_blob(&run, &rate);
  printf("write a 64 MiB blob: %.0f MB/s\n", rate);
  free(run.data);
  store_close(run.storage);
  return EXIT_SUCCESS;
}
