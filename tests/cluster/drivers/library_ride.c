// Increments counters and scans them until SIGTERM, while a test does things to the cluster. No
// call may fail, each increment must count exactly once, and each scan must see every row once.
#include "client/examples/example.h"
#include "common/base/thread.h"

#include <signal.h>

enum { ROWS = 200 };

static stele_table *table;
static atomic_bool stopping;
static atomic_size_t running = ROWS;
static event all_stopped;

// Each row has one increment in flight at all times.
typedef struct counter {
  char key[8];
  _Atomic int64_t acknowledged;
} counter;

static counter counters[ROWS];

static void increment(counter *row);

static void incremented(void *context, stele_error *error, const stele_write_result *result) {
  counter *row = context;
  check(error);
  int64_t total;
  INVARIANT(stele_cell_int64(result->row.cells, &total) && total == ++row->acknowledged);
  if (!stopping) {
    increment(row);
  } else if (--running == 0) {
    event_set(&all_stopped);
  }
}

static void increment(counter *row) {
  stele_mutation *changes = stele_mutation_new(stele_text(row->key));
  stele_mutation_increment(changes, "f", stele_text("n"), 1);
  stele_write_async(table, changes, NULL, incremented, row);
  stele_mutation_free(changes);
}

static void scan_counters(bool reversed) {
  int64_t least[ROWS];
  for (size_t i = 0; i < ROWS; i++) least[i] = counters[i].acknowledged;
  stele_scan *scan =
      stele_scan_open(table, &(stele_scan_options){.reversed = reversed, .page_bytes = 300}, NULL);
  size_t count = 0;
  for (const stele_row *row; (row = stele_scan_next(scan)); count++) {
    size_t i = reversed ? ROWS - 1 - count : count;
    int64_t total;
    INVARIANT(i < ROWS && memcmp(row->key.data, counters[i].key, row->key.size) == 0);
    INVARIANT(stele_cell_int64(row->cells, &total));
    INVARIANT(total >= least[i] && total <= counters[i].acknowledged + 1);
  }
  check(stele_scan_close(scan));
  INVARIANT(count == ROWS);
}

static void stop(int number) {
  (void)number;
  stopping = true;
}

int main(void) {
  signal(SIGTERM, stop);
  stele_client *client;
  check(stele_client_open(&(stele_client_options){.timeout_us = STELE_MINUTE}, &client));
  stele_change change = {STELE_CREATE_FAMILY, "f",
                         .gc = {STELE_GC_MAX_VERSIONS, .max_versions = 1}};
  table = fresh_table(client, "ride", &change, 1);
  for (size_t i = 0; i < ROWS; i++) {
    snprintf(counters[i].key, sizeof counters[i].key, "%03zu", i);
    check(stele_increment(table, stele_text(counters[i].key), "f", stele_text("n"), 0, NULL, NULL));
    increment(&counters[i]);
  }
  for (unsigned round = 0; !stopping; round++) {
    scan_counters(round % 2);
    fprintf(stderr, "scanned\n");
  }
  event_wait(&all_stopped, NO_DEADLINE);
  scan_counters(false);
  stele_client_close(client);
}
