// The same keys, values and memory for each engine, from one thread. Every value that is read is
// copied out and checked. "Uncached" has a tenth of the data's size as its budget, and reads
// through the kernel's page cache.
#include "common/base/random.h"
#include "contender.h"
#include "table.h"
#include "workloads.h"

#include <stdio.h>

enum { SCAN_ROWS = 50, BATCH = 200 };
#define READ_SECONDS 1.5

typedef enum phase { FILL, READ, ABSENT, SCAN, COLD_READ, COLD_SCAN, PHASES } phase;
static const char *const phase_names[PHASES] = {"random fill",   "cached read",
                                                "absent key",    "cached 50-row scan",
                                                "uncached read", "uncached 50-row scan"};

// ---- Stele as a contender

static void *stele_open(const char *directory, uint64_t memory_bytes) {
  return table_open(directory, memory_bytes, DEFAULT_GROUP);
}

static void stele_put(void *table, bytes key, bytes value) {
  table_write(table, key, (lsm_entry){ENTRY_CELL, .value = value, .timestamp_us = wall_time_us()});
}

static void stele_settle(void *table) {
  table_flush(table);
  table_settle(table);
}

static void stele_restart(void *table, uint64_t memory_bytes) {
  table_restart(table, memory_bytes);
}

static void visit_cell(void *visit, bytes row, const lsm_cell *found) {
  (*(row_visitor **)visit)(row, found->value);
}

static size_t stele_get(void *table, bytes key, row_visitor *visit) {
  uint8_t end[KEY_BYTES + 1];
  return table_read(table, (lsm_selection){.rows = only_row(key, end)}, SIZE_MAX, visit_cell,
                    &visit);
}

static size_t stele_scan(void *table, bytes start, size_t limit, row_visitor *visit) {
  return table_read(table, (lsm_selection){.rows.start = start}, limit, visit_cell, &visit);
}

static void stele_close(void *table) {
  table_close(table);
}

static const contender stele = {"stele",       stele_open, stele_put,  stele_settle,
                                stele_restart, stele_get,  stele_scan, stele_close};

static const contender *const contenders[] = {
    &stele,
#ifdef HAVE_ROCKSDB
    &rocksdb_leveled,
    &rocksdb_universal,
#endif
};
enum { CONTENDERS = COUNT_OF(contenders) };

// ---- One round

typedef struct cost {
  double wall_us, cpu_us; // Of one operation, background threads included.
} cost;

static cost cost_since(double wall_start, double cpu_start, uint64_t operations) {
  return (cost){(wall_seconds() - wall_start) * 1e6 / (double)operations,
                (process_cpu_seconds() - cpu_start) * 1e6 / (double)operations};
}

static void check_row(bytes key, bytes value) {
  static uint8_t copy[MAX_BENCH_VALUE_BYTES];
  bytes_put(copy, value);
  INVARIANT(bytes_has_prefix(bytes_of(copy, value.size), key));
}

static cost measure_reads(const contender *engine, void *database, phase kind, uint64_t rows) {
  rng source = {kind};
  double wall_start = wall_seconds(), cpu_start = process_cpu_seconds();
  uint64_t done = 0;
  for (; done % BATCH != 0 || done == 0 || wall_seconds() < wall_start + READ_SECONDS; done++) {
    uint8_t space[KEY_BYTES];
    bytes key = key_of(rng_below(&source, rows) + (kind == ABSENT ? rows : 0), space);
    bool scans = kind == SCAN || kind == COLD_SCAN;
    size_t found = scans ? engine->scan(database, key, SCAN_ROWS, check_row)
                         : engine->get(database, key, check_row);
    INVARIANT((found == 0) == (kind == ABSENT));
  }
  return cost_since(wall_start, cpu_start, done);
}

// Reading may bring on compactions, whose files must then be read in too.
static void warm_up(const contender *engine, void *database, uint64_t rows) {
  for (int pass = 0; pass < 2; pass++) {
    if (pass) measure_reads(engine, database, SCAN, rows);
    engine->settle(database);
    INVARIANT(engine->scan(database, NO_BYTES, SIZE_MAX, check_row) == rows);
  }
}

static void run_round(const bench_settings *settings, const contender *engine, cost *costs) {
  char *directory = scratch_new(settings->scratch);
  void *database = engine->open(directory, settings->memory_bytes);
  uint64_t rows = settings->data_bytes / (KEY_BYTES + settings->value_bytes);
  double wall_start = wall_seconds(), cpu_start = process_cpu_seconds();
  for (uint64_t i = 0; i < rows; i++) {
    uint8_t space[KEY_BYTES];
    bytes key = key_of(i, space);
    engine->put(database, key, value_for(key, settings->value_bytes, false));
  }
  engine->settle(database);
  costs[FILL] = cost_since(wall_start, cpu_start, rows);

  warm_up(engine, database, rows);
  for (phase kind = READ; kind < PHASES; kind++) {
    if (kind == COLD_READ) {
      engine->restart(database, settings->data_bytes / 10);
      measure_reads(engine, database, kind, rows);
    }
    costs[kind] = measure_reads(engine, database, kind, rows);
  }
  engine->close(database);
  scratch_remove(directory);
}

// ---- The report

typedef cost round_costs[CONTENDERS][PHASES];

static void report_phase(const bench_settings *settings, const round_costs *rounds, phase kind) {
  size_t round_count = settings->rounds;
  double *wall = allocate(2 * round_count * sizeof *wall), *cpu = wall + round_count;
  cost own = {0};
  for (size_t who = 0; who < CONTENDERS; who++) {
    if (rounds[0][who][kind].wall_us == 0) continue;
    for (size_t i = 0; i < round_count; i++) {
      wall[i] = rounds[i][who][kind].wall_us;
      cpu[i] = rounds[i][who][kind].cpu_us;
    }
    cost middle = {median(wall, round_count), median(cpu, round_count)};
    double spread = (wall[round_count - 1] - wall[0]) / middle.wall_us;
    if (settings->json) {
      printf(
          "{\"workload\":\"%s\",\"engine\":\"%s\",\"rate\":%.0f,\"spread\":%.3f,\"cpu_us\":%.3f}\n",
          phase_names[kind], contenders[who]->name, 1e6 / middle.wall_us, spread, middle.cpu_us);
      continue;
    }
    printf("%-21s %-10s %9.0f %6.0f%% %8.2f", phase_names[kind], contenders[who]->name,
           1e6 / middle.wall_us, 100 * spread, middle.cpu_us);
    if (who == 0) own = middle;
    if (who > 0 && own.wall_us > 0) {
      printf(" %6.2fx %6.2fx", middle.wall_us / own.wall_us, middle.cpu_us / own.cpu_us);
    }
    putchar('\n');
  }
  free(wall);
}

void run_versus(const bench_settings *settings) {
  round_costs *rounds = allocate_zeroed(settings->rounds, sizeof *rounds);
  for (size_t i = 0; i < settings->rounds; i++) {
    for (size_t who = 0; who < CONTENDERS; who++) {
      if (settings->only && strcmp(settings->only, contenders[who]->name) != 0) continue;
      run_round(settings, contenders[who], rounds[i][who]);
    }
  }
  if (!settings->json) {
    printf("%-21s %-10s %9s %7s %8s %s\n", "", "", "a second", "spread", "CPU us",
           "Stele's lead in rate, in CPU");
  }
  for (phase kind = 0; kind < PHASES; kind++) report_phase(settings, rounds, kind);
  free(rounds);
}
