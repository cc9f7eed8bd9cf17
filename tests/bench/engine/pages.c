// Real pages under each compression setting: the stored size, with index, filters and dictionaries,
// and the CPU time to write them and to read one whose block is not cached.
#include "common/base/random.h"
#include "table.h"
#include "workloads.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

enum { READS = 1000 };

typedef struct page {
  bytes path, contents;
} page;

typedef struct corpus {
  ARRAY(page) pages;
  uint64_t total_bytes;
  arena pool;
} corpus;

static void add_page(corpus *sites, const char *path, size_t size) {
  FILE *file = fopen(path, "re");
  void *contents = arena_allocate(&sites->pool, size);
  if (!file || fread(contents, 1, size, file) != size) must(status_from_errno(errno, "%s", path));
  if (file) fclose(file);
  ARRAY_PUSH(&sites->pages,
             (page){arena_copy(&sites->pool, bytes_of_string(path)), bytes_of(contents, size)});
  sites->total_bytes += size;
}

static void load_corpus(corpus *sites, char **directories) {
  FTS *walk = directories[0] ? fts_open(directories, FTS_PHYSICAL | FTS_NOCHDIR, NULL) : NULL;
  for (FTSENT *entry; walk && (entry = fts_read(walk));) {
    const char *suffix = strrchr(entry->fts_name, '.');
    if (entry->fts_info == FTS_F && suffix && strcmp(suffix, ".html") == 0) {
      add_page(sites, entry->fts_path, (size_t)entry->fts_statp->st_size);
    }
  }
  if (walk) fts_close(walk);
  if (sites->pages.count == 0) must(status_new(STATUS_NOT_FOUND, "name directories of HTML pages"));
}

static void check_page(void *expected, bytes row, const lsm_cell *found) {
  (void)row;
  INVARIANT(bytes_equal(found->value, ((const page *)expected)->contents));
}

static double read_cost_us(bench_table *table, corpus *sites) {
  INVARIANT(sites->pages.items);
  rng source = {0};
  double start = thread_cpu_seconds();
  for (size_t i = 0; i < READS; i++) {
    page *wanted = &sites->pages.items[rng_below(&source, sites->pages.count)];
    lsm_selection selection = {.rows = row_range_single(&sites->pool, wanted->path)};
    INVARIANT(table_read(table, selection, 1, check_page, wanted) == 1);
  }
  return (thread_cpu_seconds() - start) * 1e6 / READS;
}

static void measure_setting(const bench_settings *settings, corpus *sites, locality_group group) {
  char *directory = scratch_new(settings->scratch);
  bench_table *table = table_open(directory, settings->memory_bytes, group);
  for (size_t i = 0; i < sites->pages.count; i++) {
    table_write(table, sites->pages.items[i].path,
                (lsm_entry){ENTRY_CELL, .value = sites->pages.items[i].contents,
                            .timestamp_us = wall_time_us()});
  }
  table_flush(table);
  table_settle(table);
  double start = process_cpu_seconds();
  table_compact(table);
  double megabytes_a_second = (double)sites->total_bytes / 1e6 / (process_cpu_seconds() - start);
  double ratio = (double)sites->total_bytes / (double)table_stored_bytes(table);
  table_restart(table, sites->total_bytes / 10);
  printf("%-7s %6u KiB %6.2f %13.0f %16.0f\n", group.name, group.block_bytes / 1024, ratio,
         megabytes_a_second, read_cost_us(table, sites));
  table_close(table);
  scratch_remove(directory);
}

void run_pages(const bench_settings *settings) {
  static const locality_group groups[] = {
      {.name = "snappy", .compression = COMPRESSION_SNAPPY, .block_bytes = 64 * KIB},
      {.name = "zstd", .compression = COMPRESSION_ZSTD, .block_bytes = 8 * KIB},
      {.name = "zstd", .compression = COMPRESSION_ZSTD, .block_bytes = 64 * KIB},
      {.name = "zstd", .compression = COMPRESSION_ZSTD, .block_bytes = MIB},
      {.name = "zstd", .compression = COMPRESSION_ZSTD, .block_bytes = 4 * MIB},
      {.name = "zstd", .compression = COMPRESSION_ZSTD, .block_bytes = 16 * MIB}};
  corpus sites = {0};
  load_corpus(&sites, settings->operands);
  printf("%zu pages, %.1f MB; reads have a tenth of that as their budget\n", sites.pages.count,
         (double)sites.total_bytes / 1e6);
  printf("%-7s %10s %6s %13s %16s\n", "", "block", "ratio", "compacts MB/s", "CPU us a read");
  for (size_t i = 0; i < COUNT_OF(groups); i++) measure_setting(settings, &sites, groups[i]);
  ARRAY_FREE(&sites.pages);
  arena_free(&sites.pool);
}
