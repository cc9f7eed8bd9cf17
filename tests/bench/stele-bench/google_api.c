// The calls through Google's Bigtable API. The messages are written and read in place, so that the
// client takes little of the machine. Field numbers are those of proto/google/bigtable.
#include "common/wire/field.h"
#include "tests/bench/stele-bench/bare_call.h"
#include "tests/bench/stele-bench/calls.h"

#define INSTANCE "projects/local/instances/default"
#define DATA_SERVICE "/google.bigtable.v2.Bigtable/"
#define ADMIN_SERVICE "/google.bigtable.admin.v2.BigtableTableAdmin/"

// One cell of up to this size comes in one message, so its call is one batch, as the floor's is.
#define SINGLE_REPLY_BYTES (16 * KIB)

typedef struct google_table {
  const struct google_connection *connection;
  char *id, *name;
} google_table;

typedef struct google_connection {
  const bench_settings *settings;
  bare_client *client;
  void *read_rows, *mutate_row, *read_modify_write, *create_table, *delete_table;
  ARRAY(google_table *) tables;
} google_connection;

static status *open_connection(const bench_settings *settings, void **out) {
  bare_client *client = bare_client_new(settings->server);
  google_connection *made = *out = NEW(google_connection);
  *made = (google_connection){
      .settings = settings,
      .client = client,
      .read_rows = bare_method(client, DATA_SERVICE "ReadRows"),
      .mutate_row = bare_method(client, DATA_SERVICE "MutateRow"),
      .read_modify_write = bare_method(client, DATA_SERVICE "ReadModifyWriteRow"),
      .create_table = bare_method(client, ADMIN_SERVICE "CreateTable"),
      .delete_table = bare_method(client, ADMIN_SERVICE "DeleteTable"),
  };
  return NULL;
}

static void close_connection(void *connection) {
  google_connection *self = connection;
  bare_client_free(self->client);
  for (size_t i = 0; i < self->tables.count; i++) {
    free(self->tables.items[i]->id);
    free(self->tables.items[i]->name);
    free(self->tables.items[i]);
  }
  ARRAY_FREE(&self->tables);
  free(self);
}

static void *name_table(void *connection, const char *id) {
  google_connection *self = connection;
  google_table *named = NEW(google_table);
  *named = (google_table){self, string_format("%s", id), string_format(INSTANCE "/tables/%s", id)};
  ARRAY_PUSH(&self->tables, named);
  return named;
}

static buffer request_for(const google_table *table) {
  buffer request = {0};
  field_put_bytes(&request, SIZED_FIELD(1), bytes_of_string(table->name));
  return request;
}

// Puts `value` at the end of a path of field numbers, which ends in 0.
static void put_nested(buffer *out, const uint8_t *path, bytes value) {
  size_t starts[4], depth = 0;
  for (; path[depth + 1]; depth++)
    starts[depth] = field_begin_message(out, SIZED_FIELD(path[depth]));
  field_put_bytes(out, SIZED_FIELD(path[depth]), value);
  while (depth > 0) field_end_message(out, starts[--depth]);
}

// Empty if there is no such field.
static bytes find_field(bytes message, uint8_t number) {
  decoder in = decoder_of(message);
  for (wire_field field; field_next(&in, &field);) {
    if (field.key == (uint64_t)SIZED_FIELD(number)) return field.content;
  }
  return NO_BYTES;
}

typedef struct awaited {
  event ended;
  status *failure;
  buffer *reply;
} awaited;

static void keep_reply(void *context, bytes reply) {
  buffer_assign(((awaited *)context)->reply, reply);
}

static void wake_caller(void *context, status *failure) {
  awaited *call = context;
  call->failure = failure;
  event_set(&call->ended);
}

// `reply` may be NULL.
static status *invoke(const google_table *table, void *method, buffer request, buffer *reply) {
  awaited call = {.reply = reply};
  bare_call_start(table->connection->client, method, request,
                  (bare_events){reply ? keep_reply : NULL, wake_caller, &call, false});
  event_wait(&call.ended, NO_DEADLINE);
  return call.failure;
}

static status *create_table(void *handle, const table_shape *shape) {
  const google_table *table = handle;
  buffer request = {0};
  field_put_bytes(&request, SIZED_FIELD(1), LITERAL(INSTANCE));
  field_put_bytes(&request, SIZED_FIELD(2), bytes_of_string(table->id));
  size_t schema = field_begin_message(&request, SIZED_FIELD(3));
  size_t entry = field_begin_message(&request, SIZED_FIELD(3));
  field_put_bytes(&request, SIZED_FIELD(1), LITERAL(BENCH_FAMILY));
  size_t family = field_begin_message(&request, SIZED_FIELD(2));
  const uint8_t one_version[] = {VARINT_FIELD(1), 1};
  if (!shape->keeps_versions) {
    field_put_bytes(&request, SIZED_FIELD(1), bytes_of(one_version, sizeof one_version));
  }
  field_end_message(&request, family);
  field_end_message(&request, entry);
  field_end_message(&request, schema);
  for (size_t i = 0; i < shape->split_count; i++) {
    put_nested(&request, (const uint8_t[]){4, 1, 0}, shape->splits[i]); // initial_splits.key
  }
  return invoke(table, table->connection->create_table, request, NULL);
}

static status *delete_table(void *handle) {
  const google_table *table = handle;
  return invoke(table, table->connection->delete_table, request_for(table), NULL);
}

static void put_column(buffer *request) {
  field_put_bytes(request, SIZED_FIELD(1), LITERAL(BENCH_FAMILY));
  field_put_bytes(request, SIZED_FIELD(2), LITERAL(BENCH_QUALIFIER));
}

static buffer increment_request(const google_table *table, bytes key, uint8_t amount) {
  buffer request = request_for(table);
  field_put_bytes(&request, SIZED_FIELD(2), key);
  size_t rule = field_begin_message(&request, SIZED_FIELD(3));
  put_column(&request);
  buffer_append_byte(&request, VARINT_FIELD(4)); // Part of a oneof, so present even if zero.
  encode_varint(&request, amount);
  field_end_message(&request, rule);
  return request;
}

static status *read_counter(void *handle, bytes key, int64_t *out) {
  const google_table *table = handle;
  buffer reply = {0};
  status *failure =
      invoke(table, table->connection->read_modify_write, increment_request(table, key, 0), &reply);
  bytes found = find_field(buffer_bytes(&reply), 1);
  for (int depth = 0; depth < 4; depth++)
    found = find_field(found, 2); // Family, column, cell, value.
  decoder in = decoder_of(found);
  *out = (int64_t)decode_big_u64(&in);
  buffer_free(&reply);
  return failure;
}

// Joins chunks into cells.
typedef struct reading {
  slot *caller;
  buffer key, value;
} reading;

static void take_chunk(reading *self, bytes chunk) {
  bytes value = NO_BYTES;
  bool continues = false;
  decoder in = decoder_of(chunk);
  for (wire_field field; field_next(&in, &field);) {
    if (field.key == SIZED_FIELD(1)) buffer_assign(&self->key, field.content);
    if (field.key == SIZED_FIELD(6)) value = field.content;
    if (field.key == VARINT_FIELD(7)) continues = field.number > 0;
  }
  if (continues || self->value.size) {
    buffer_append(&self->value, value);
    value = buffer_bytes(&self->value);
  }
  if (continues) return;
  call_take_cell(self->caller, buffer_bytes(&self->key), value);
  self->value.size = 0;
}

static void take_chunks(void *context, bytes reply) {
  decoder in = decoder_of(reply);
  for (wire_field field; field_next(&in, &field);) {
    if (field.key == SIZED_FIELD(1)) take_chunk(context, field.content);
  }
}

static void on_read(void *context, status *failure) {
  reading *self = context;
  slot *caller = self->caller;
  buffer_free(&self->key);
  buffer_free(&self->value);
  free(self);
  call_end(caller, failure);
}

// Always with a limit on versions, since Google's servers go on returning condemned ones.
static void read_rows(slot *caller, const google_table *table, buffer request, uint64_t versions) {
  size_t filter = field_begin_message(&request, SIZED_FIELD(3));
  field_put_number(&request, VARINT_FIELD(12), versions);
  field_end_message(&request, filter);
  reading *state = NEW(reading);
  state->caller = caller;
  bool streams =
      caller->cells_left > 1 || table->connection->settings->value_bytes > SINGLE_REPLY_BYTES;
  bare_call_start(table->connection->client, table->connection->read_rows, request,
                  (bare_events){take_chunks, on_read, state, streams});
}

static void get(slot *caller, void *handle, bytes key) {
  buffer request = request_for(handle);
  put_nested(&request, (const uint8_t[]){2, 1, 0}, key); // rows.row_keys
  field_put_number(&request, VARINT_FIELD(4), 1);
  read_rows(caller, handle, request, caller->cells_left);
}

static void scan(slot *caller, void *handle, bytes key) {
  buffer request = request_for(handle);
  put_nested(&request, (const uint8_t[]){2, 2, 1, 0}, key); // rows.row_ranges.start_key_closed
  field_put_number(&request, VARINT_FIELD(4), caller->cells_left);
  read_rows(caller, handle, request, 1);
}

static void on_written(void *caller, status *failure) {
  call_end(caller, failure);
}

static void set(slot *caller, void *handle, bytes key, int64_t version, bytes value) {
  const google_table *table = handle;
  buffer request = request_for(table);
  field_put_bytes(&request, SIZED_FIELD(2), key);
  size_t change = field_begin_message(&request, SIZED_FIELD(3));
  size_t cell = field_begin_message(&request, SIZED_FIELD(1));
  put_column(&request);
  int64_t timestamp_us = version == SERVER_ASSIGNS_VERSION ? -1 : version * MILLISECOND_US;
  field_put_number(&request, VARINT_FIELD(3), (uint64_t)timestamp_us);
  field_put_bytes(&request, SIZED_FIELD(4), value);
  field_end_message(&request, cell);
  field_end_message(&request, change);
  bare_call_start(table->connection->client, table->connection->mutate_row, request,
                  (bare_events){NULL, on_written, caller, false});
}

static void increment(slot *caller, void *handle, bytes key) {
  const google_table *table = handle;
  bare_call_start(table->connection->client, table->connection->read_modify_write,
                  increment_request(table, key, 1), (bare_events){NULL, on_written, caller, false});
}

const bench_api google_api = {open_connection,
                              close_connection,
                              name_table,
                              create_table,
                              delete_table,
                              NULL,
                              read_counter,
                              get,
                              scan,
                              set,
                              increment};
