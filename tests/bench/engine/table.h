// One table on an engine, kept as a server would keep it: writers obey the backpressure, tablets
// split at 512 MiB, and files that nobody holds are deleted. For one thread.
#pragma once

#include "tabletserver/lsm/scan.h"

enum { BENCH_FAMILY = 1 };

typedef struct bench_tablet {
  lsm_tree *tree;
  row_range range;
  uint64_t sequence;
  uint64_t splits_after; // The sequence whose flush a split is waiting for, or 0.
} bench_tablet;

typedef struct bench_table {
  store *storage;
  lsm_engine *engine;
  schema *layout;
  ARRAY(bench_tablet) tablets;
  size_t unreviewed_bytes;
  pthread_t collector;
  event collector_stops;
  arena pool;
} bench_table;

#define DEFAULT_GROUP ((locality_group){.name = "default", .block_bytes = 8 * KIB})

bench_table *table_open(const char *directory, uint64_t memory_bytes, locality_group group);
void table_close(bench_table *table);
// Flushes, and goes on with an empty cache and another budget.
void table_restart(bench_table *table, uint64_t memory_bytes);

void table_write(bench_table *table, bytes row, lsm_entry entry);
void table_flush(bench_table *table);
void table_compact(bench_table *table);
// Waits until no flush or compaction is left to do.
void table_settle(bench_table *table);
uint64_t table_stored_bytes(bench_table *table);

typedef void cell_visitor(void *context, bytes row, const lsm_cell *found);
// Visits up to `limit` cells, from as many tablets as that takes, and returns how many. An empty
// `selection.columns` is the whole family.
size_t table_read(bench_table *table, lsm_selection selection, size_t limit, cell_visitor *visit,
                  void *context);
// The range of `row` alone. `space` has room for one byte more.
row_range only_row(bytes row, uint8_t *space);
