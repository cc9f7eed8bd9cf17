#include "tests/bench/stele-bench/workloads.h"

#include "common/base/escape.h"
#include "tests/bench/stele-bench/floor.h"
#include "tests/bench/stele-bench/tables.h"

#include <stdio.h>

enum { LONGEST_YCSB_SCAN = 100, ROWS_A_LONG_SCAN = 10000, LONG_SCANS_IN_FLIGHT = 4 };

static const target *job_of(const slot *self) {
  return self->job;
}

static bool in_percent(slot *self, uint64_t percent) {
  return rng_below(&self->source, 100) < percent;
}

static uint64_t choose_rank(slot *self) {
  const target *job = job_of(self);
  return job->settings->zipfian ? zipfian_next(&job->ranks, &self->source)
                                : rng_below(&self->source, job->rows);
}

static slot *on_row(slot *self, uint64_t row) {
  self->row = row;
  return self;
}

static slot *on_chosen_row(slot *self) {
  return on_row(self, scatter(choose_rank(self), job_of(self)->rows));
}

static void write_in_order(slot *self) {
  call_write(on_row(self, self->index));
}

static void write_scattered(slot *self) {
  call_write(on_row(self, scatter(self->index, job_of(self)->rows)));
}

static void read_in_order(slot *self) {
  call_read(on_row(self, self->index % job_of(self)->rows));
}

static void read_chosen(slot *self) {
  call_read(on_chosen_row(self));
}

static void write_chosen(slot *self) {
  call_write(on_chosen_row(self));
}

static void scan_from_row(slot *self, uint64_t most) {
  call_scan(self, MIN_OF(most, job_of(self)->rows - self->row));
}

static void scan_in_order(slot *self) {
  uint64_t pieces = (job_of(self)->rows + ROWS_A_LONG_SCAN - 1) / ROWS_A_LONG_SCAN;
  scan_from_row(on_row(self, self->index % pieces * ROWS_A_LONG_SCAN), ROWS_A_LONG_SCAN);
}

static void ycsb_a(slot *self) {
  (in_percent(self, 50) ? call_read : call_write)(on_chosen_row(self));
}

static void ycsb_b(slot *self) {
  (in_percent(self, 95) ? call_read : call_write)(on_chosen_row(self));
}

static void ycsb_d(slot *self) {
  const target *job = job_of(self);
  if (in_percent(self, 5)) {
    call_insert(self);
    return;
  }
  call_read(on_row(self, job->rows + job->inserts->settled - 1 - choose_rank(self)));
}

static void ycsb_e(slot *self) {
  if (in_percent(self, 5)) {
    call_insert(self);
  } else {
    scan_from_row(on_chosen_row(self), 1 + rng_below(&self->source, LONGEST_YCSB_SCAN));
  }
}

static void ycsb_f(slot *self) {
  if (in_percent(self, 50)) self->then = call_write;
  read_chosen(self);
}

static void read_wide_row(slot *self) {
  call_read_latest_fifty(on_row(self, 0));
}

static void count_on_one_row(slot *self) {
  call_increment(on_row(self, 0));
}

typedef struct workload {
  const char *name, *family, *description;
  table_kind table;
  bool fills_table; // Goes once through the rows of a new table.
  void (*start)(slot *self);
  floor_kind floor; // If it has no `start`.
} workload;

static const workload workloads[] = {
    {"sequential-write", "paper", "each row in order", TABLE_MAIN, true, write_in_order, 0},
    {"random-write", "paper", "each row, scattered", TABLE_SCRATCH, true, write_scattered, 0},
    {"sequential-read", "paper", "a row at a time, in order", TABLE_MAIN, false, read_in_order, 0},
    {"random-read", "paper", "single rows", TABLE_MAIN, false, read_chosen, 0},
    {"memory-read", "paper", "single rows of a tenth as many, in an in-memory group",
     TABLE_IN_MEMORY, false, read_chosen, 0},
    {"scan", "paper", "all rows in order; counts rows", TABLE_MAIN, false, scan_in_order, 0},
    {"ycsb-a", "ycsb", "50% reads, 50% updates", TABLE_MAIN, false, ycsb_a, 0},
    {"ycsb-b", "ycsb", "95% reads, 5% updates", TABLE_MAIN, false, ycsb_b, 0},
    {"ycsb-c", "ycsb", "reads", TABLE_MAIN, false, read_chosen, 0},
    {"ycsb-d", "ycsb", "95% reads, of the newest rows if zipfian; 5% inserts", TABLE_MAIN, false,
     ycsb_d, 0},
    {"ycsb-e", "ycsb", "95% scans of 1 to 100 rows, 5% inserts", TABLE_MAIN, false, ycsb_e, 0},
    {"ycsb-f", "ycsb", "50% reads, 50% a read and then an update", TABLE_MAIN, false, ycsb_f, 0},
    {"update", "", "overwrites of single rows", TABLE_MAIN, false, write_chosen, 0},
    {"wide-row", "", "the latest 50 of a row with --rows versions", TABLE_WIDE, false,
     read_wide_row, 0},
    {"counter", "", "increments of one cell", TABLE_COUNTER, false, count_on_one_row, 0},
    {"grpc-call", "floor", "gRPC alone: an empty request, a value in reply", .floor = FLOOR_CALLS},
    {"grpc-stream", "floor", "gRPC alone: one stream of 256 KiB messages; counts values",
     .floor = FLOOR_STREAM},
};

static bool is_named(const workload *candidate, const char *name) {
  return *name && (strcmp(candidate->name, name) == 0 || strcmp(candidate->family, name) == 0);
}

status *workload_check_name(const char *name) {
  for (size_t i = 0; i < COUNT_OF(workloads); i++) {
    if (is_named(&workloads[i], name)) return NULL;
  }
  return status_new(STATUS_INVALID_ARGUMENT, "there is no workload '%s'; see 'stele-bench --help'",
                    PRINTABLE(bytes_of_string(name)));
}

void workloads_describe(void) {
  for (size_t i = 0; i < COUNT_OF(workloads); i++) {
    printf("  %-17s %-6s %s\n", workloads[i].name, workloads[i].family, workloads[i].description);
  }
  puts("A name in the second column stands for all the workloads that have it.");
}

bool workloads_need_server(const bench_settings *settings) {
  if (settings->from_stdin) return true;
  for (size_t n = 0; n < settings->workload_count; n++) {
    for (size_t i = 0; i < COUNT_OF(workloads); i++) {
      if (workloads[i].start && is_named(&workloads[i], settings->workloads[n])) return true;
    }
  }
  return false;
}

// Lets whoever gives the commands wait for a quiet server, and note its CPU time.
static status *await_go_ahead(void) {
  puts("ready");
  fflush(stdout);
  int letter = 0;
  while (letter != '\n' && letter != EOF) letter = getchar();
  return letter == EOF ? status_new(STATUS_CANCELLED, "the input ended") : NULL;
}

static status *run_on_table(const workload *chosen, table_set *tables, meter *measured) {
  const target *job = NULL;
  TRY(chosen->fills_table ? tables_create(tables, chosen->table, &job)
                          : tables_prepare(tables, chosen->table, &job));
  bench_settings settings = *job->settings;
  bool long_scans = chosen->start == scan_in_order;
  if (long_scans) settings.in_flight = MIN_OF(settings.in_flight, LONG_SCANS_IN_FLIGHT);
  if (settings.from_stdin) TRY(await_go_ahead());

  meter_start(measured, settings.server_pid);
  TRY(drive(&settings, (plan){chosen->start, job, chosen->fills_table ? job->rows : 0}, measured));
  if (long_scans) measured->operations = measured->bytes / settings.value_bytes;
  TRY(tables_conclude(tables, chosen->table, measured->operations));
  meter_print(measured, chosen->name, settings.json);
  return NULL;
}

static status *run_named(const bench_settings *settings, table_set *tables) {
  meter *measured = NEW(meter);
  status *failure = NULL;
  for (size_t n = 0; n < settings->workload_count; n++) {
    for (size_t i = 0; !failure && i < COUNT_OF(workloads); i++) {
      const workload *each = &workloads[i];
      if (!is_named(each, settings->workloads[n])) continue;
      failure = each->start ? run_on_table(each, tables, measured)
                            : floor_run(each->floor, each->name, settings, measured);
      failure = status_wrap(failure, "%s", each->name);
    }
  }
  free(measured);
  return failure;
}

// `current` is what the tables go by.
static status *run_lines(const bench_settings *base, bench_settings *current, table_set *tables) {
  char *line = NULL, *words[MAX_LINE_WORDS];
  size_t capacity = 0;
  status *failure = NULL;
  while (!failure && getline(&line, &capacity, stdin) > 0) {
    failure = bench_parse_line(line, words, current);
    if (!failure) failure = run_named(current, tables);
    *current = *base;
  }
  free(line);
  return failure;
}

status *workloads_run(const bench_settings *settings) {
  bench_settings current = *settings;
  table_set *tables = tables_new(&current);
  if (!settings->json) meter_print_heading();
  status *failure =
      settings->from_stdin ? run_lines(settings, &current, tables) : run_named(&current, tables);
  return status_first(failure, tables_close(tables));
}
