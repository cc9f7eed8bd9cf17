// Reads that must not cost more as a row widens, or as deletes pile up. Costs are the reading
// thread's CPU time, with everything cached.
#include "common/base/encoding.h"
#include "table.h"
#include "workloads.h"

#include <stdio.h>

enum { NARROW = 100, WIDE = 1000000, WANTED = 50, VALUE_BYTES = 100, TRIALS = 7, READS = 10000 };

static void copy_value(void *copy, bytes row, const lsm_cell *found) {
  (void)row;
  bytes_put(copy, found->value);
}

static bytes numbered(uint64_t number, uint8_t space[static sizeof(uint64_t)]) {
  put_big_u64(space, number);
  return bytes_of(space, sizeof number);
}

static lsm_entry cell_at(bytes qualifier, int64_t timestamp_us) {
  return (lsm_entry){ENTRY_CELL, .qualifier = qualifier,
                     .value = value_for(qualifier, VALUE_BYTES, false),
                     .timestamp_us = timestamp_us};
}

// ---- Wide rows

// The 50 cells before number `end` of a row of numbered versions, or of numbered columns.
static double read_cost_us(bench_table *table, bool by_columns, uint64_t end) {
  uint8_t row_end[8], qualifier[sizeof end], copy[VALUE_BYTES];
  column_span span = {BENCH_FAMILY, .end = by_columns ? LITERAL("") : LITERAL("\0")};
  lsm_selection selection = {only_row(LITERAL("row"), row_end), &span,
                             .reversed_columns = by_columns};
  if (end && by_columns) span.end = numbered(end, qualifier);
  if (end && !by_columns) selection.times.end_us = (int64_t)end;
  double costs[TRIALS];
  for (size_t trial = 0; trial < TRIALS; trial++) {
    double start = thread_cpu_seconds();
    for (size_t i = 0; i < READS; i++) {
      INVARIANT(table_read(table, selection, WANTED, copy_value, copy) == WANTED);
    }
    costs[trial] = (thread_cpu_seconds() - start) * 1e6 / READS;
  }
  return median(costs, TRIALS);
}

enum { AS_WRITTEN, FLUSHED, COMPACTED, STAGES };

static void measure_row(const bench_settings *settings, bool by_columns, uint64_t width,
                        double costs[STAGES][2]) {
  char *directory = scratch_new(settings->scratch);
  bench_table *table = table_open(directory, settings->memory_bytes, DEFAULT_GROUP);
  for (uint64_t i = 0; i < width; i++) {
    uint8_t space[sizeof i];
    table_write(table, LITERAL("row"),
                cell_at(by_columns ? numbered(i, space) : NO_BYTES, (int64_t)i));
  }
  for (int stage = 0; stage < STAGES; stage++) {
    if (stage == FLUSHED) table_flush(table);
    if (stage == COMPACTED) table_compact(table);
    table_settle(table);
    costs[stage][0] = read_cost_us(table, by_columns, 0);
    costs[stage][1] = read_cost_us(table, by_columns, width / 2 + WANTED / 2);
  }
  table_close(table);
  scratch_remove(directory);
}

void run_wide(const bench_settings *settings) {
  static const char *const stage_names[STAGES] = {"as written", "flushed", "compacted"};
  printf("%-42s %9s %9s\n", "CPU us for 50 cells of a row of", "100", "1,000,000");
  for (int by_columns = 0; by_columns < 2; by_columns++) {
    double narrow[STAGES][2], wide[STAGES][2];
    measure_row(settings, by_columns, NARROW, narrow);
    measure_row(settings, by_columns, WIDE, wide);
    for (int i = 0; i < 2 * STAGES; i++) {
      double base = narrow[i / 2][i % 2], cost = wide[i / 2][i % 2];
      printf("%-9s %-16s %-15s %9.2f %9.2f %6.2fx\n", by_columns ? "columns" : "versions",
             i % 2 ? "from the middle" : "the latest", stage_names[i / 2], base, cost, cost / base);
    }
  }
}

// ---- Queues, with an item a row or an item a column

enum { QUEUE_LENGTH = 100, ROUND_ITEMS = 20000, ROUNDS = 5 };

typedef struct queue {
  bench_table *table;
  bool by_columns;
  uint64_t head, tail;
} queue;

static void push(queue *items) {
  uint8_t space[sizeof(uint64_t)];
  bytes name = numbered(items->tail++, space);
  table_write(items->table, items->by_columns ? LITERAL("row") : name,
              cell_at(items->by_columns ? name : NO_BYTES, 1));
}

static void pop(queue *items) {
  uint8_t space[sizeof(uint64_t)];
  bytes name = numbered(items->head++, space);
  table_write(items->table, items->by_columns ? LITERAL("row") : name,
              items->by_columns ? (lsm_entry){ENTRY_DELETE_COLUMN, .qualifier = name}
                                : (lsm_entry){.kind = ENTRY_DELETE_FAMILY});
}

static void check_head(void *context, bytes row, const lsm_cell *found) {
  const queue *items = context;
  INVARIANT(load_big_u64(items->by_columns ? found->qualifier.data : row.data) == items->head);
}

// Prints the cost of a write, a read and a delete, compactions included, round after round.
static double measure_queue(const bench_settings *settings, bool by_columns, uint64_t deleted) {
  char *directory = scratch_new(settings->scratch);
  queue items = {table_open(directory, settings->memory_bytes, DEFAULT_GROUP),
                 .by_columns = by_columns};
  while (items.tail < deleted + QUEUE_LENGTH) push(&items);
  while (items.head < deleted) pop(&items);
  printf("%-8s %9llu", by_columns ? "columns" : "rows", (unsigned long long)deleted);
  double costs[ROUNDS];
  for (size_t round = 0; round < ROUNDS; round++) {
    double start = process_cpu_seconds();
    for (size_t i = 0; i < ROUND_ITEMS; i++) {
      push(&items);
      INVARIANT(table_read(items.table, (lsm_selection){0}, 1, check_head, &items) == 1);
      pop(&items);
    }
    printf(" %7.1f", costs[round] = (process_cpu_seconds() - start) * 1e6 / ROUND_ITEMS);
  }
  table_close(items.table);
  scratch_remove(directory);
  return median(costs + 1, ROUNDS - 1);
}

void run_queue(const bench_settings *settings) {
  printf("%-8s %9s CPU us an item, in rounds of %d\n", "items", "deleted", ROUND_ITEMS);
  for (int by_columns = 0; by_columns < 2; by_columns++) {
    double fresh = measure_queue(settings, by_columns, 0);
    putchar('\n');
    printf("  settles at %.2fx\n", measure_queue(settings, by_columns, WIDE) / fresh);
  }
}
