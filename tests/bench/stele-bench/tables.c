#include "tests/bench/stele-bench/tables.h"

#include <inttypes.h>
#include <stdio.h>

enum { LOAD_IN_FLIGHT = 256 };

typedef struct bench_table {
  target job; // Has no handles until it is created.
  bool warm;
} bench_table;

struct table_set {
  const bench_settings *settings;
  ARRAY(void *) connections; // Opened with the first table.
  value_source values;
  bench_table tables[TABLE_KINDS];
};

table_set *tables_new(const bench_settings *settings) {
  table_set *tables = NEW(table_set);
  tables->settings = settings;
  tables->values = value_source_new(settings->value_bytes);
  return tables;
}

static void forget_table(bench_table *table) {
  free(table->job.handles);
  free(table->job.inserts);
  *table = (bench_table){0};
}

static status *delete_table(bench_table *doomed) {
  const target *job = &doomed->job;
  status *failure = job->handles ? job->settings->api->delete_table(job->handles[0]) : NULL;
  forget_table(doomed);
  return failure;
}

status *tables_close(table_set *tables) {
  status *failure = NULL;
  for (size_t i = 0; i < TABLE_KINDS; i++) {
    failure = status_first(failure, delete_table(&tables->tables[i]));
  }
  for (size_t i = 0; i < tables->connections.count; i++) {
    tables->settings->api->disconnect(tables->connections.items[i]);
  }
  ARRAY_FREE(&tables->connections);
  value_source_free(&tables->values);
  free(tables);
  return failure;
}

static status *create_on_server(const target *job, table_kind kind) {
  size_t tablets = MIN_OF(job->settings->tablets, job->rows), split_count = tablets - 1;
  INVARIANT(tablets > 0);
  bytes *splits = allocate_zeroed(split_count, sizeof *splits);
  uint8_t *keys = allocate_zeroed(split_count, KEY_BYTES);
  for (size_t i = 0; i < split_count; i++) {
    splits[i] = key_of_row((i + 1) * job->rows / tablets, keys + i * KEY_BYTES);
  }
  table_shape shape = {kind == TABLE_IN_MEMORY, kind == TABLE_WIDE, splits, split_count};
  status *failure = job->settings->api->create_table(job->handles[0], &shape);
  free(keys);
  free(splits);
  return failure;
}

status *tables_create(table_set *tables, table_kind kind, const target **out) {
  const bench_settings *settings = tables->settings;
  while (tables->connections.count < settings->connections) {
    void *connection = NULL;
    TRY(settings->api->connect(settings, &connection));
    ARRAY_PUSH(&tables->connections, connection);
  }
  bench_table *made = &tables->tables[kind];
  TRY(delete_table(made));
  char name[32];
  snprintf(name, sizeof name, "bench-%016" PRIx64, random_id());
  void **handles = allocate_zeroed(settings->connections, sizeof *handles);
  for (size_t i = 0; i < settings->connections; i++) {
    handles[i] = settings->api->table(tables->connections.items[i], name);
  }
  uint64_t rows = kind == TABLE_IN_MEMORY ? MAX_OF(settings->rows / 10, 1) : settings->rows;
  made->job = (target){settings, &tables->values, handles, rows, {0}, NEW(insertions)};
  *out = &made->job;
  status *failure = create_on_server(&made->job, kind);
  if (failure) forget_table(made);
  return failure;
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

// Untimed, and at no fixed rate whatever the workloads' settings.
static status *visit_rows(const target *job, void (*start)(slot *self)) {
  bench_settings settings = *job->settings;
  settings.in_flight = LOAD_IN_FLIGHT;
  settings.rate = 0;
  meter *ignored = NEW(meter);
  status *failure = drive(&settings, (plan){start, job, job->rows}, ignored);
  free(ignored);
  return failure;
}

status *tables_prepare(table_set *tables, table_kind kind, const target **out) {
  bench_table *needed = &tables->tables[kind];
  target *job = &needed->job;
  *out = job;
  if (kind == TABLE_COUNTER) return tables_create(tables, kind, out);
  if (!job->handles) {
    TRY(tables_create(tables, kind, out));
    TRY(visit_rows(job, kind == TABLE_WIDE ? load_version : load_row));
  }
  if (tables->settings->zipfian && job->ranks.items == 0) job->ranks = zipfian_new(job->rows);
  if (needed->warm) return NULL;
  needed->warm = true;
  if (tables->settings->api->flush) TRY(tables->settings->api->flush(job->handles[0]));
  return kind == TABLE_WIDE ? NULL : visit_rows(job, touch_row);
}

status *tables_conclude(table_set *tables, table_kind kind, uint64_t operations) {
  if (kind != TABLE_COUNTER) return NULL;
  uint8_t key[KEY_BYTES];
  int64_t total = 0;
  TRY(tables->settings->api->read_counter(tables->tables[kind].job.handles[0], key_of_row(0, key),
                                          &total));
  if ((uint64_t)total == operations) return NULL;
  return status_new(STATUS_DATA_LOSS, "the counter is %" PRId64 " after %" PRIu64 " increments",
                    total, operations);
}
