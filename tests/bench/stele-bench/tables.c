#include "tests/bench/stele-bench/tables.h"

#include <inttypes.h>
#include <stdio.h>

enum { LOAD_IN_FLIGHT = 256 };
static const stele_call patient = {.timeout_us = STELE_HOUR};

typedef struct bench_table {
  target job; // Has no table until it is created.
  bool warm;
} bench_table;

struct table_set {
  const bench_settings *settings;
  stele_client *client;
  value_source values;
  stele_filter *latest_fifty;
  bench_table tables[TABLE_KINDS];
};

status *tables_open(const bench_settings *settings, table_set **out) {
  stele_client *client = NULL;
  TRY(status_from_library(
      stele_client_open(&(stele_client_options){.servers = settings->server}, &client)));
  *out = NEW(table_set);
  **out = (table_set){.settings = settings,
                      .client = client,
                      .values = value_source_new(settings->value_bytes),
                      .latest_fifty = stele_filter_latest(50)};
  return NULL;
}

static status *delete_table(bench_table *doomed) {
  stele_table *table = doomed->job.table;
  free(doomed->job.inserts);
  *doomed = (bench_table){0};
  return table ? status_from_library(stele_table_delete(table, NULL)) : NULL;
}

status *tables_close(table_set *tables) {
  status *failure = NULL;
  for (size_t i = 0; i < TABLE_KINDS; i++) {
    failure = status_first(failure, delete_table(&tables->tables[i]));
  }
  stele_client_close(tables->client);
  stele_filter_free(tables->latest_fifty);
  value_source_free(&tables->values);
  free(tables);
  return failure;
}

static status *create_on_server(stele_table *table, table_kind kind, uint64_t rows,
                                uint64_t tablets) {
  stele_change changes[] = {
      {.kind = STELE_SET_GROUP, .name = "g", .in_memory = kind == TABLE_IN_MEMORY},
      {.kind = STELE_CREATE_FAMILY, .name = BENCH_FAMILY, .group = "g"},
  };
  if (kind != TABLE_WIDE) {
    changes[1].gc = (stele_gc_rule){.kind = STELE_GC_MAX_VERSIONS, .max_versions = 1};
  }
  size_t split_count = MIN_OF(tablets, rows) - 1;
  stele_bytes *splits = allocate_zeroed(split_count, sizeof *splits);
  uint8_t *keys = allocate_zeroed(split_count, KEY_BYTES);
  for (size_t i = 0; i < split_count; i++) {
    bytes key = key_of_row((i + 1) * rows / (split_count + 1), keys + i * KEY_BYTES);
    splits[i] = (stele_bytes){key.data, key.size};
  }
  stele_table_options options = {changes, COUNT_OF(changes), splits, split_count, false};
  status *failure = status_from_library(stele_table_create(table, &options, NULL));
  free(keys);
  free(splits);
  return failure;
}

status *tables_create(table_set *tables, table_kind kind, const target **out) {
  const bench_settings *settings = tables->settings;
  bench_table *made = &tables->tables[kind];
  TRY(delete_table(made));
  char name[32];
  snprintf(name, sizeof name, "bench-%016" PRIx64, random_id());
  stele_table *table = stele_client_table(tables->client, name);
  uint64_t rows = kind == TABLE_IN_MEMORY ? MAX_OF(settings->rows / 10, 1) : settings->rows;
  TRY(create_on_server(table, kind, rows, settings->tablets));
  made->job = (target){settings,       &tables->values,
                       table,          tables->latest_fifty,
                       rows,           settings->zipfian ? zipfian_new(rows) : (zipfian){0},
                       NEW(insertions)};
  *out = &made->job;
  return NULL;
}

static void load_row(slot *self) {
  self->row = self->index;
  call_write(self);
}

static void load_version(slot *self) {
  self->row = 0;
  call_write_version(self);
}

static void touch_row(slot *self) {
  self->row = self->index;
  call_read(self);
}

// Untimed, and as fast as possible whatever the workloads' settings.
static status *visit_rows(const target *job, void (*start)(slot *self)) {
  bench_settings settings = *job->settings;
  settings.in_flight = LOAD_IN_FLIGHT;
  settings.rate = 0;
  settings.blocking = false;
  target hurried = *job;
  hurried.settings = &settings;
  meter *ignored = NEW(meter);
  status *failure = drive(&settings, (plan){start, &hurried, job->rows}, ignored);
  free(ignored);
  return failure;
}

status *tables_prepare(table_set *tables, table_kind kind, const target **out) {
  bench_table *needed = &tables->tables[kind];
  *out = &needed->job;
  if (kind == TABLE_COUNTER) return tables_create(tables, kind, out);
  if (!needed->job.table) {
    TRY(tables_create(tables, kind, out));
    TRY(visit_rows(*out, kind == TABLE_WIDE ? load_version : load_row));
  }
  if (needed->warm) return NULL;
  needed->warm = true;
  TRY(status_from_library(stele_table_flush(needed->job.table, &patient)));
  return kind == TABLE_WIDE ? NULL : visit_rows(*out, touch_row);
}

status *tables_conclude(table_set *tables, table_kind kind, uint64_t operations) {
  if (kind == TABLE_SCRATCH) return delete_table(&tables->tables[kind]);
  if (kind != TABLE_COUNTER) return NULL;
  uint8_t key[KEY_BYTES];
  key_of_row(0, key);
  int64_t total = 0;
  TRY(status_from_library(stele_increment(tables->tables[kind].job.table,
                                          (stele_bytes){key, KEY_BYTES}, BENCH_FAMILY,
                                          BENCH_QUALIFIER, 0, NULL, &total)));
  if ((uint64_t)total == operations) return NULL;
  return status_new(STATUS_DATA_LOSS, "the counter is %" PRId64 " after %" PRIu64 " increments",
                    total, operations);
}
