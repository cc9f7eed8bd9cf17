// The bulk loader: checks cells, sorts them, and streams them to a tablet server.
#include "client/core/admin.h"
#include "client/core/load_stream.h"
#include "client/core/sorter.h"
#include "client/library/library.h"

#define DEFAULT_MEMORY_BYTES (64 * MIB)
#define LEAST_MEMORY_BYTES (256 * KIB)

struct stele_load {
  schema *table;
  cancel_token *cancel;
  char *directory; // Or NULL.
  load_stream *stream;
  sorter *cells;
  const family *last_family;
  status *failure; // The first. Nothing is loaded after one.
};

static status *send_cell(void *stream, bytes cell) {
  return load_stream_add(stream, cell);
}

static status *send_next_pass(void *stream) {
  return load_stream_next_pass(stream);
}

static status *check_stream(void *stream, bytes nothing) {
  (void)nothing;
  return load_stream_check(stream);
}

static status *begin_load(stele_load *load, stele_table *table, stele_load_options options) {
  stele_client *client = table->client;
  TRY(admin_get_table(client->routes, table->name, limits_of(client, &options.call), &load->table));
  int64_t timeout_us = options.call.timeout_us ? options.call.timeout_us : client->timeout_us;
  TRY(load_stream_open(client->routes, load->table, MAX_OF(timeout_us, 0), load->cancel,
                       &load->stream));
  size_t memory_bytes = options.memory_bytes ? options.memory_bytes : DEFAULT_MEMORY_BYTES;
  load->cells =
      sorter_new(&(sorter_options){MAX_OF(memory_bytes, LEAST_MEMORY_BYTES), load->directory,
                                   send_cell, send_next_pass, check_stream, load->stream});
  return NULL;
}

stele_error *stele_load_open(stele_table *table, const stele_load_options *options,
                             stele_load **out) {
  stele_load_options chosen = options ? *options : (stele_load_options){0};
  stele_load *load = NEW(stele_load);
  load->cancel = cancel_token_hold((cancel_token *)chosen.call.cancel);
  load->directory = chosen.directory ? string_copy(chosen.directory) : NULL;
  status *failure = begin_load(load, table, chosen);
  if (failure) stele_load_abandon(load);
  *out = failure ? NULL : load;
  return to_error(failure);
}

static status *add_cell(stele_load *load, bytes row, const stele_cell *given) {
  bytes name = from_public(given->family);
  if (!load->last_family || !bytes_equal(bytes_of_string(load->last_family->name), name)) {
    TRY(schema_require_family(load->table, name, &load->last_family));
  }
  load_cell added = {row, from_public(given->qualifier), from_public(given->value),
                     load->last_family->id, given->timestamp_us};
  TRY(load_cell_validate(load->table, load->last_family, &added));
  return sorter_add(load->cells, &added);
}

stele_error *stele_load_add(stele_load *load, stele_bytes row, const stele_cell *cells,
                            size_t count) {
  for (size_t i = 0; i < count && !load->failure; i++) {
    load->failure = add_cell(load, from_public(row), &cells[i]);
  }
  return to_error(status_copy(load->failure));
}

stele_error *stele_load_commit(stele_load *load) {
  status *failure = load->failure ? status_copy(load->failure) : sorter_finish(load->cells);
  if (!failure) failure = load_stream_commit(load->stream);
  stele_load_abandon(load);
  return to_error(failure);
}

void stele_load_abandon(stele_load *load) {
  if (!load) return;
  sorter_free(load->cells);
  load_stream_close(load->stream);
  schema_release(load->table);
  cancel_token_release(load->cancel);
  status_free(load->failure);
  free(load->directory);
  free(load);
}
