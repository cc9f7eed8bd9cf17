// The calls through libstele.
#include "tests/bench/stele-bench/calls.h"

typedef struct library_table {
  const struct library_connection *connection;
  stele_table *table;
} library_table;

typedef struct library_connection {
  const bench_settings *settings;
  stele_client *client;
  stele_filter *latest_fifty;
  ARRAY(library_table *) tables;
} library_connection;

static stele_bytes to_library(bytes value) {
  return (stele_bytes){value.data, value.size};
}

static bytes from_library(stele_bytes value) {
  return bytes_of(value.data, value.size);
}

// Takes `error`.
static status *status_of(stele_error *error) {
  if (!error) return NULL;
  status *failure =
      status_new((status_code)stele_error_code(error), "%s", stele_error_message(error));
  stele_error_free(error);
  return failure;
}

static status *open_connection(const bench_settings *settings, void **out) {
  stele_client *client = NULL;
  TRY(status_of(stele_client_open(&(stele_client_options){.servers = settings->server}, &client)));
  library_connection *made = *out = NEW(library_connection);
  *made = (library_connection){settings, client, stele_filter_latest(WIDE_READ_CELLS), {0}};
  return NULL;
}

static void close_connection(void *connection) {
  library_connection *self = connection;
  stele_client_close(self->client);
  stele_filter_free(self->latest_fifty);
  for (size_t i = 0; i < self->tables.count; i++) free(self->tables.items[i]);
  ARRAY_FREE(&self->tables);
  free(self);
}

static void *name_table(void *connection, const char *name) {
  library_connection *self = connection;
  library_table *named = NEW(library_table);
  *named = (library_table){self, stele_client_table(self->client, name)};
  ARRAY_PUSH(&self->tables, named);
  return named;
}

static stele_table *table_of(const library_table *handle) {
  return handle->table;
}

static const bench_settings *settings_of(const library_table *handle) {
  return handle->connection->settings;
}

static status *create_table(void *handle, const table_shape *shape) {
  stele_change changes[] = {
      {.kind = STELE_SET_GROUP, .name = "g", .in_memory = shape->in_memory},
      {.kind = STELE_CREATE_FAMILY, .name = BENCH_FAMILY, .group = "g"},
  };
  if (!shape->keeps_versions) {
    changes[1].gc = (stele_gc_rule){.kind = STELE_GC_MAX_VERSIONS, .max_versions = 1};
  }
  stele_bytes *splits = allocate_zeroed(shape->split_count, sizeof *splits);
  for (size_t i = 0; i < shape->split_count; i++) splits[i] = to_library(shape->splits[i]);
  stele_table_options options = {changes, COUNT_OF(changes), splits, shape->split_count, false};
  status *failure = status_of(stele_table_create(table_of(handle), &options, NULL));
  free(splits);
  return failure;
}

static status *delete_table(void *handle) {
  return status_of(stele_table_delete(table_of(handle), NULL));
}

static status *flush(void *handle) {
  return status_of(stele_table_flush(table_of(handle), &(stele_call){.timeout_us = STELE_HOUR}));
}

static status *read_counter(void *handle, bytes key, int64_t *out) {
  return status_of(stele_increment(table_of(handle), to_library(key), BENCH_FAMILY,
                                   stele_text(BENCH_QUALIFIER), 0, NULL, out));
}

static bool take_row(void *caller, const stele_row *row) {
  for (size_t i = 0; i < row->cell_count; i++) {
    call_take_cell(caller, from_library(row->key), from_library(row->cells[i].value));
  }
  return true;
}

static void on_ended(void *caller, stele_error *error) {
  call_end(caller, status_of(error));
}

static void on_row(void *caller, stele_error *error, const stele_row *row) {
  if (!error) take_row(caller, row);
  on_ended(caller, error);
}

static void get(slot *caller, void *handle, bytes key) {
  const library_table *self = handle;
  const stele_filter *filter = caller->cells_left > 1 ? self->connection->latest_fifty : NULL;
  if (!settings_of(self)->blocking) {
    stele_get_async(self->table, to_library(key), filter, NULL, on_row, caller);
    return;
  }
  stele_row *row = NULL;
  stele_error *error = stele_get(self->table, to_library(key), filter, NULL, &row);
  on_row(caller, error, row);
  stele_free(row);
}

static void scan(slot *caller, void *handle, bytes key) {
  stele_scan_options options = {.range.start = to_library(key), .row_limit = caller->cells_left};
  if (!settings_of(handle)->blocking) {
    stele_scan_async(table_of(handle), &options, NULL, take_row, on_ended, caller);
    return;
  }
  stele_scan *rows = stele_scan_open(table_of(handle), &options, NULL);
  for (const stele_row *row; (row = stele_scan_next(rows));) take_row(caller, row);
  on_ended(caller, stele_scan_close(rows));
}

static void on_written(void *caller, stele_error *error, const stele_write_result *result) {
  (void)result;
  on_ended(caller, error);
}

static void send_changes(slot *caller, void *handle) {
  if (settings_of(handle)->unsynced) stele_mutation_durability(caller->changes, STELE_UNSYNCED);
  if (settings_of(handle)->blocking) {
    on_ended(caller, stele_write(table_of(handle), caller->changes, NULL, NULL));
  } else {
    stele_write_async(table_of(handle), caller->changes, NULL, on_written, caller);
  }
}

static void set(slot *caller, void *handle, bytes key, int64_t version, bytes value) {
  stele_bytes qualifier = stele_text(BENCH_QUALIFIER);
  stele_mutation_reset(caller->changes, to_library(key));
  if (version == SERVER_ASSIGNS_VERSION) {
    stele_mutation_set(caller->changes, BENCH_FAMILY, qualifier, to_library(value));
  } else {
    stele_mutation_set_at(caller->changes, BENCH_FAMILY, qualifier, version, to_library(value));
  }
  send_changes(caller, handle);
}

static void increment(slot *caller, void *handle, bytes key) {
  stele_mutation_reset(caller->changes, to_library(key));
  stele_mutation_increment(caller->changes, BENCH_FAMILY, stele_text(BENCH_QUALIFIER), 1);
  send_changes(caller, handle);
}

const bench_api library_api = {
    open_connection, close_connection, name_table, create_table, delete_table,
    flush,           read_counter,     get,        scan,         set,
    increment};
