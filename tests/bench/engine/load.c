// Random rows that do not compress, as fast as the engine takes them, then random reads, then
// writes again: so that memory has to pass from memtables to the cache and back.
#include "common/base/random.h"
#include "table.h"
#include "workloads.h"

#include <stdio.h>

typedef ARRAY(double) rate_list;

static void write_rows(const bench_settings *settings, bench_table *table, uint64_t first,
                       uint64_t count, rate_list *rates) {
  double second_start = wall_seconds();
  for (uint64_t i = 0, counted = 0; i < count; i++) {
    uint8_t space[KEY_BYTES];
    bytes key = key_of(first + i, space);
    table_write(table, key,
                (lsm_entry){ENTRY_CELL, .value = value_for(key, settings->value_bytes, true),
                            .timestamp_us = wall_time_us()});
    for (double now = i % 16 ? 0 : wall_seconds(); now >= second_start + 1; second_start++) {
      ARRAY_PUSH(rates, (double)(i - counted));
      counted = i;
    }
  }
}

static void check_value(void *context, bytes row, const lsm_cell *found) {
  (void)context;
  INVARIANT(bytes_has_prefix(found->value, row));
}

static void read_rows(bench_table *table, uint64_t rows, uint64_t count) {
  rng source = {0};
  for (uint64_t i = 0; i < count; i++) {
    uint8_t space[KEY_BYTES], end[KEY_BYTES + 1];
    lsm_selection selection = {.rows = only_row(key_of(rng_below(&source, rows), space), end)};
    INVARIANT(table_read(table, selection, 1, check_value, NULL) == 1);
  }
}

static void print_peak_memory(const bench_settings *settings, const char *when) {
  double peak_bytes = proc_figure("/proc/self/status", "VmHWM:") * KIB;
  printf("peak RSS %s: %.0f MiB, %.0f%% of the budget\n", when, peak_bytes / MIB,
         100 * peak_bytes / (double)settings->memory_bytes);
}

void run_load(const bench_settings *settings) {
  char *directory = scratch_new(settings->scratch);
  bench_table *table = table_open(directory, settings->memory_bytes, DEFAULT_GROUP);
  uint64_t row_bytes = KEY_BYTES + settings->value_bytes, rows = settings->data_bytes / row_bytes;
  rate_list rates = {0};
  write_rows(settings, table, 0, rows, &rates);
  table_flush(table);
  table_settle(table);

  double written = proc_figure("/proc/self/io", "wchar:") / (double)(rows * row_bytes);
  printf("%llu rows in %zu tablets\n", (unsigned long long)rows, table->tablets.count);
  printf("write amplification: %.2f in files, so %.2f with each row once in a log\n", written,
         written + 1);
  if (rates.count > 0) {
    double middle = median(rates.items, rates.count);
    printf("rows a second over %zu s: median %.0f, slowest %.0f (%.0f%%)\n", rates.count, middle,
           rates.items[0], 100 * rates.items[0] / middle);
  }
  print_peak_memory(settings, "while loading");
  read_rows(table, rows, settings->memory_bytes / KIB);
  write_rows(settings, table, rows, settings->memory_bytes / row_bytes, &rates);
  print_peak_memory(settings, "after reads and more writes");
  ARRAY_FREE(&rates);
  table_close(table);
  scratch_remove(directory);
}
