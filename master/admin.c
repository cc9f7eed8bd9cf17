// The methods that change tables and tablets. Each answers once every live server has the change.
#include "common/base/escape.h"
#include "common/model/limits.h"
#include "common/wire/catalog_wire.h"
#include "master/methods.h"
#include "master/survey.h"
#include "stele/v1/admin.pb-c.h"

#define MAX_SPLIT_KEY_BYTES (16 * MIB)
// How long the balancer leaves a tablet where a user has put it.
#define USER_PIN_US (60 * MINUTE_US)

enum { MAX_SPLITS = 100000, MAX_SCHEMA_CHANGES = 10000 };

// ---- Waiting for the servers

static status *answer_when_applied(leader *self, request *call) {
  // Taken after the planner has run, so that it covers the assignment of new tablets.
  if (!call->awaited_version) call->awaited_version = self->state->map_version;
  MAP_FOREACH (catalog_server, server, &self->state->servers) {
    if (!server->dead && server->applied_version < call->awaited_version) return NULL;
  }
  if (!call->reply) call->reply = message_new(&call->pool, &stele__v1__done__descriptor);
  call->resume = NULL;
  return NULL;
}

status *await_servers(request *call) {
  call->resume = answer_when_applied;
  call->waiting_for = "every tablet server to confirm the change, which has been made";
  return NULL;
}

// The catalog's schema may be gone by the time that the reply is sent, so it holds a copy.
static status *await_servers_with_schema(request *call, const schema *table) {
  TRY(message_copy(&call->pool, &schema_to_wire(&call->pool, table)->base, &call->reply));
  return await_servers(call);
}

// For the repeat of a change that has been made.
static status *answer_with_current_schema(leader *self, request *call, const char *name) {
  catalog_table *table;
  TRY(find_table(self, name, &table));
  return await_servers_with_schema(call, table->definition);
}

// ---- Tables

static status *apply_changes(request *call, const schema *before,
                             Stele__V1__SchemaChange *const *wire, size_t count, schema **after) {
  if (count > MAX_SCHEMA_CHANGES) {
    return status_new(STATUS_INVALID_ARGUMENT, "one request may make at most %d schema changes",
                      MAX_SCHEMA_CHANGES);
  }
  schema_change *changes;
  TRY(schema_changes_from_wire(&call->pool, wire, count, &changes));
  return schema_apply(before, changes, count, after);
}

// Takes `table` and `record`, which holds whatever else goes with the schema.
static status *store_schema(leader *self, request *call, schema *table, buffer *record,
                            uint64_t request_id) {
  record_request(record, request_id);
  status *failure = leader_write(self, record);
  if (!failure) failure = await_servers_with_schema(call, table);
  schema_release(table);
  return failure;
}

static int compare_keys(const void *a, const void *b) {
  return bytes_compare(bytes_from_wire(*(const ProtobufCBinaryData *)a),
                       bytes_from_wire(*(const ProtobufCBinaryData *)b));
}

static status *sort_splits(Stele__V1__CreateTableRequest *asked) {
  size_t total_bytes = 0;
  for (size_t i = 0; i < asked->n_splits; i++) {
    TRY(status_wrap(row_key_validate(bytes_from_wire(asked->splits[i])), "split key %zu", i + 1));
    total_bytes += asked->splits[i].len;
  }
  if (asked->n_splits > MAX_SPLITS || total_bytes > MAX_SPLIT_KEY_BYTES) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "a table may start with at most %d split keys, of %zu MiB together",
                      MAX_SPLITS, MAX_SPLIT_KEY_BYTES / MIB);
  }
  if (asked->n_splits) qsort(asked->splits, asked->n_splits, sizeof *asked->splits, compare_keys);
  return NULL;
}

static void record_first_tablets(buffer *record, uint64_t table_id,
                                 const Stele__V1__CreateTableRequest *asked) {
  rng ids = {random_id()};
  tablet_entry entry = {.table_id = table_id, .owner = ""};
  for (size_t i = 0; i <= asked->n_splits; i++) {
    entry.range.end = i < asked->n_splits ? bytes_from_wire(asked->splits[i]) : NO_BYTES;
    if (row_range_is_empty(entry.range)) continue; // A repeated key.
    entry.id = rng_next(&ids);
    entry.user_boundary = true;
    record_tablet(record, &entry);
    entry.range.start = entry.range.end;
  }
}

status *begin_create_table(leader *self, request *call) {
  Stele__V1__CreateTableRequest *asked = call->message;
  if (catalog_remembers_request(self->state, asked->request_id)) {
    return answer_with_current_schema(self, call, asked->table);
  }
  if (catalog_table_named(self->state, asked->table)) {
    return status_new(STATUS_ALREADY_EXISTS, "table '%s' already exists (%s)",
                      table_short_name(asked->table), asked->table);
  }
  TRY(sort_splits(asked));
  schema *blank, *table = NULL;
  TRY(schema_create(asked->table, random_id(), (granularity)asked->granularity, &blank));
  status *failure = apply_changes(call, blank, asked->changes, asked->n_changes, &table);
  schema_release(blank);
  TRY(failure);
  INVARIANT(table);
  buffer record = {0};
  record_table(&record, table);
  record_first_tablets(&record, table->table_id, asked);
  return store_schema(self, call, table, &record, asked->request_id);
}

status *begin_change_table(leader *self, request *call) {
  const Stele__V1__ChangeTableRequest *asked = call->message;
  if (catalog_remembers_request(self->state, asked->request_id)) {
    return answer_with_current_schema(self, call, asked->table);
  }
  catalog_table *table;
  TRY(find_table(self, asked->table, &table));
  schema *changed = NULL;
  TRY(apply_changes(call, table->definition, asked->changes, asked->n_changes, &changed));
  buffer record = {0};
  record_table(&record, changed);
  return store_schema(self, call, changed, &record, asked->request_id);
}

status *begin_delete_table(leader *self, request *call) {
  const Stele__V1__TableRequest *asked = call->message;
  if (catalog_remembers_request(self->state, asked->request_id)) return await_servers(call);
  catalog_table *table;
  TRY(find_table(self, asked->table, &table));
  if (table->definition->deletion_protection) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "table '%s' has deletion protection; turn it off to delete the table",
                      table_short_name(asked->table));
  }
  buffer record = {0};
  record_dropped_table(&record, table->id);
  record_request(&record, asked->request_id);
  TRY(leader_write(self, &record));
  return await_servers(call);
}

// ---- Tablets

static status *follow_change(leader *self, request *call) {
  if (call->change->state != INTENT_FINISHED) return NULL;
  TRY(status_copy(call->change->failure));
  TRY(await_servers(call));
  return call->resume(self, call);
}

status *submit_change(leader *self, request *call, const char *table_name, intent_request wanted) {
  if (catalog_remembers_request(self->state, wanted.request_id)) return await_servers(call);
  catalog_table *table;
  TRY(find_table(self, table_name, &table));
  if (row_range_is_empty(wanted.rows)) return await_servers(call);
  wanted.table_id = table->id;
  wanted.by_user = true;
  wanted.reason = "requested";
  call->change = planner_submit(self->plans, &wanted);
  call->resume = follow_change;
  call->waiting_for = "a tablet to be recovered or released; nothing has been changed";
  return NULL;
}

static status *submit_at_row(leader *self, request *call, intent_request wanted) {
  const Stele__V1__TabletRequest *asked = call->message;
  wanted.rows.start = bytes_from_wire(asked->row);
  wanted.request_id = asked->request_id;
  // The empty key names the first tablet, but is no boundary.
  if (wanted.kind != INTENT_MOVE || asked->row.len > 0) TRY(row_key_validate(wanted.rows.start));
  return submit_change(self, call, asked->table, wanted);
}

status *begin_split(leader *self, request *call) {
  return submit_at_row(self, call, (intent_request){.kind = INTENT_SPLIT});
}

status *begin_merge(leader *self, request *call) {
  return submit_at_row(self, call, (intent_request){.kind = INTENT_MERGE});
}

static status *find_server(const leader *self, const char *address, catalog_server **out) {
  *out = catalog_server_at(self->state, address);
  if (*out) return NULL;
  return status_new(STATUS_NOT_FOUND,
                    "there is no tablet server at '%s'; list the servers to see their addresses",
                    PRINTABLE(bytes_of_string(address)));
}

status *begin_move(leader *self, request *call) {
  const Stele__V1__TabletRequest *asked = call->message;
  if (catalog_remembers_request(self->state, asked->request_id)) return await_servers(call);
  catalog_server *target;
  TRY(find_server(self, asked->address, &target));
  return submit_at_row(
      self, call,
      (intent_request){.kind = INTENT_MOVE, .target = target->name, .pin_us = USER_PIN_US});
}

status *begin_drop_rows(leader *self, request *call) {
  const Stele__V1__DropRowsRequest *asked = call->message;
  if (!asked->rows) return status_new(STATUS_INVALID_ARGUMENT, "say which rows to drop");
  row_range rows = {bytes_from_wire(asked->rows->start), bytes_from_wire(asked->rows->end)};
  if (asked->rows->single) {
    TRY(row_key_validate(rows.start));
    rows = row_range_single(&call->pool, rows.start);
  }
  if (MAX_OF(rows.start.size, rows.end.size) > MAX_ROW_KEY_BYTES + 1) {
    return status_new(STATUS_INVALID_ARGUMENT, "a bound is longer than a row key may be");
  }
  return submit_change(
      self, call, asked->table,
      (intent_request){.kind = INTENT_DROP_ROWS, .rows = rows, .request_id = asked->request_id});
}

// ---- Servers

static status *follow_drain(leader *self, request *call) {
  const catalog_server *server = catalog_server_named(self->state, call->awaited_server);
  if (server && server->tablet_count > 0) return NULL;
  TRY(await_servers(call));
  return call->resume(self, call);
}

status *begin_drain(leader *self, request *call) {
  catalog_server *server;
  TRY(find_server(self, ((const Stele__V1__DrainRequest *)call->message)->address, &server));
  bool has_heir = false;
  MAP_FOREACH (catalog_server, other, &self->state->servers) {
    has_heir =
        has_heir || (other != server && server_fitness(other, steady_time_us()) >= FIT_SILENT);
  }
  if (!has_heir) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "no other tablet server can take the tablets of %s; start one first",
                      server->address);
  }
  server_record drained = server_record_of(server);
  drained.drained = true;
  buffer record = {0};
  record_server(&record, drained);
  TRY(leader_write(self, &record));
  call->awaited_server = arena_copy_string(&call->pool, server->name);
  call->resume = follow_drain;
  call->waiting_for = "the server to hand its tablets over, which goes on";
  return NULL;
}
