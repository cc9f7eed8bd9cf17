// Administration of tablets and servers, and the check of a whole cluster.
#include "client/core/admin.h"
#include "client/core/tablet_walk.h"
#include "client/library/backup_copy.h"
#include "common/base/escape.h"
#include "common/base/random.h"
#include "common/wire/catalog_wire.h"
#include "stele/v1/admin.pb-c.h"

// On success, `*pool` holds the reply.
static status *query(router *routes, const char *method, const ProtobufCMessage *request,
                     const ProtobufCMessageDescriptor *reply_type, call_limits limits, arena *pool,
                     void *reply) {
  *pool = (arena){0};
  status *failure =
      admin_invoke(routes, (admin_call){method, request, reply_type, false}, limits, pool, reply);
  if (failure) arena_free(pool);
  return failure;
}

static status *list_tablets(router *routes, const char *table, call_limits limits,
                            stele_tablet **tablets, size_t *count) {
  *tablets = NULL;
  *count = 0;
  Stele__V1__ListTabletsRequest request = STELE__V1__LIST_TABLETS_REQUEST__INIT;
  request.table = (char *)table;
  Stele__V1__ListTabletsResponse *reply;
  arena pool;
  TRY(query(routes, ADMIN_METHOD("ListTablets"), &request.base,
            &stele__v1__list_tablets_response__descriptor, limits, &pool, &reply));
  *count = reply->n_tablets;
  *tablets = result_with(pool, *count * sizeof(stele_tablet));
  for (size_t i = 0; i < *count; i++) {
    const Stele__V1__ListTabletsResponse__Tablet *one = reply->tablets[i];
    (*tablets)[i] =
        (stele_tablet){.id = one->id,
                       .range = {{one->start.data, one->start.len}, {one->end.data, one->end.len}},
                       .server = one->address,
                       .stored_bytes = one->stored_bytes,
                       .memtable_bytes = one->memtable_bytes,
                       .file_count = one->file_count,
                       .reads_per_second = one->reads_per_second,
                       .writes_per_second = one->writes_per_second,
                       .hot_row = {one->hot_row.data, one->hot_row.len},
                       .problem = one->problem};
  }
  return NULL;
}

stele_error *stele_table_tablets(stele_table *table, const stele_call *call, stele_tablet **tablets,
                                 size_t *count) {
  return to_error(list_tablets(table->client->routes, table->name, limits_of(table->client, call),
                               tablets, count));
}

static stele_error *reshape(stele_table *table, const char *method, stele_bytes row,
                            const char *address, const stele_call *call) {
  Stele__V1__TabletRequest request = STELE__V1__TABLET_REQUEST__INIT;
  request.table = table->name;
  request.row = bytes_to_wire(from_public(row));
  request.address = (char *)address;
  request.request_id = random_id();
  return to_error(
      admin_command(table->client->routes, method, &request.base, limits_of(table->client, call)));
}

stele_error *stele_table_split(stele_table *table, stele_bytes row, const stele_call *call) {
  return reshape(table, ADMIN_METHOD("Split"), row, "", call);
}

stele_error *stele_table_merge(stele_table *table, stele_bytes row, const stele_call *call) {
  return reshape(table, ADMIN_METHOD("Merge"), row, "", call);
}

stele_error *stele_table_move(stele_table *table, stele_bytes row, const char *address,
                              const stele_call *call) {
  return reshape(table, ADMIN_METHOD("Move"), row, address, call);
}

stele_error *stele_table_drop_rows(stele_table *table, stele_range rows, const stele_call *call) {
  return to_error(admin_drop_rows(table->client->routes, table->name, range_from_public(rows),
                                  limits_of(table->client, call)));
}

static stele_error *on_every_tablet(stele_table *table, operation_kind kind,
                                    const stele_call *call) {
  return to_error(tablet_walk(table->client->routes, table->name, (row_set){&ALL_ROWS, 1},
                              &(operation){.kind = kind}, limits_of(table->client, call), NULL,
                              NULL));
}

stele_error *stele_table_flush(stele_table *table, const stele_call *call) {
  return on_every_tablet(table, OPERATION_FLUSH, call);
}

stele_error *stele_table_compact(stele_table *table, const stele_call *call) {
  return on_every_tablet(table, OPERATION_COMPACT, call);
}

stele_error *stele_table_sample(stele_table *table, stele_range rows, uint64_t interval_bytes,
                                const stele_call *call, stele_sample **samples, size_t *count) {
  arena pool = {0};
  key_sample *found;
  status *failure =
      admin_sample_rows(table->client->routes, table->name, range_from_public(rows), interval_bytes,
                        limits_of(table->client, call), &pool, &found, count);
  if (failure) {
    arena_free(&pool);
    *samples = NULL;
    return to_error(failure);
  }
  *samples = result_with(pool, *count * sizeof(stele_sample));
  for (size_t i = 0; i < *count; i++) {
    (*samples)[i] = (stele_sample){to_public(found[i].row), found[i].offset};
  }
  return NULL;
}

stele_error *stele_list_servers(stele_client *client, const stele_call *call,
                                stele_cluster **cluster) {
  *cluster = NULL;
  Stele__V1__ListServersRequest request = STELE__V1__LIST_SERVERS_REQUEST__INIT;
  Stele__V1__ListServersResponse *reply;
  arena pool;
  status *failure =
      query(client->routes, ADMIN_METHOD("ListServers"), &request.base,
            &stele__v1__list_servers_response__descriptor, limits_of(client, call), &pool, &reply);
  if (failure) return to_error(failure);
  stele_server *servers = ARENA_NEW(&pool, stele_server, reply->n_servers);
  for (size_t i = 0; i < reply->n_servers; i++) {
    const Stele__V1__ListServersResponse__Server *one = reply->servers[i];
    servers[i] = (stele_server){
        one->name,    one->address, one->tablet_count, one->stored_bytes, one->requests_per_second,
        one->draining};
  }
  *cluster = result_with(pool, sizeof(stele_cluster));
  **cluster = (stele_cluster){reply->master, servers, reply->n_servers};
  return NULL;
}

stele_error *stele_overview(stele_client *client, const char *table, const stele_call *call,
                            char **json) {
  *json = NULL;
  Stele__V1__OverviewRequest request = STELE__V1__OVERVIEW_REQUEST__INIT;
  if (table) request.table = stele_client_table(client, table)->name;
  Stele__V1__Overview *reply;
  arena pool;
  status *failure = query(client->routes, ADMIN_METHOD("GetOverview"), &request.base,
                          &stele__v1__overview__descriptor, limits_of(client, call), &pool, &reply);
  if (failure) return to_error(failure);
  size_t size = strlen(reply->json) + 1;
  *json = memcpy(result_new(size, 0), reply->json, size);
  arena_free(&pool);
  return NULL;
}

stele_error *stele_drain(stele_client *client, const char *address, const stele_call *call) {
  Stele__V1__DrainRequest request = STELE__V1__DRAIN_REQUEST__INIT;
  request.address = (char *)address;
  return to_error(
      admin_command(client->routes, ADMIN_METHOD("Drain"), &request.base, limits_of(client, call)));
}

typedef struct verification {
  const char *table;
  string_list faults;
} verification;

static void add_fault(verification *check, row_range rows, const char *fault) {
  ARRAY_PUSH(&check->faults,
             string_format("%s, rows from \"%s\": %s", check->table, PRINTABLE(rows.start), fault));
}

static status *tablet_verified(void *context, row_range rows, status *failure,
                               const operation_result *result) {
  (void)result;
  if (!status_is(failure, STATUS_DATA_LOSS)) return failure;
  add_fault(context, rows, status_message(failure));
  status_free(failure);
  return NULL;
}

static status *verify_table(router *routes, verification *check, call_limits limits) {
  stele_tablet *tablets;
  size_t count;
  TRY(list_tablets(routes, check->table, limits, &tablets, &count));
  row_range *served = ARENA_NEW(result_pool(tablets), row_range, count);
  size_t served_count = 0;
  for (size_t i = 0; i < count; i++) {
    row_range rows = range_from_public(tablets[i].range);
    if (*tablets[i].problem) {
      add_fault(check, rows, tablets[i].problem);
    } else {
      served[served_count++] = rows;
    }
  }
  status *failure =
      tablet_walk(routes, check->table, (row_set){served, served_count},
                  &(operation){.kind = OPERATION_VERIFY}, limits, tablet_verified, check);
  stele_free(tablets);
  return failure;
}

static status *verify_tables(router *routes, verification *check, call_limits limits) {
  schema_list tables;
  status *failure = admin_list_tables(routes, "", limits, &tables);
  for (size_t i = 0; i < tables.count && !failure; i++) {
    check->table = tables.items[i]->name;
    // A table may have been deleted since it was listed.
    failure = status_unless(verify_table(routes, check, limits), STATUS_NOT_FOUND);
  }
  schema_list_free(&tables);
  return failure;
}

stele_error *stele_check(stele_client *client, const stele_call *call,
                         stele_check_report **report) {
  *report = NULL;
  call_limits limits = limits_of(client, call);
  Stele__V1__CheckRequest request = STELE__V1__CHECK_REQUEST__INIT;
  Stele__V1__CheckResponse *reply;
  arena pool;
  status *failure = query(client->routes, ADMIN_METHOD("Check"), &request.base,
                          &stele__v1__check_response__descriptor, limits, &pool, &reply);
  if (failure) return to_error(failure);

  verification check = {0};
  failure = verify_tables(client->routes, &check, limits);
  if (!failure && reply->backup_count) failure = backups_verify(client, call, &check.faults);
  size_t count = reply->n_faults + check.faults.count;
  const char **faults = ARENA_NEW(&pool, const char *, count);
  for (size_t i = 0; i < reply->n_faults; i++) faults[i] = reply->faults[i];
  for (size_t i = 0; i < check.faults.count; i++) {
    faults[reply->n_faults + i] = arena_copy_string(&pool, check.faults.items[i]);
  }
  string_list_free(&check.faults);
  if (failure) {
    arena_free(&pool);
    return to_error(failure);
  }
  *report = result_with(pool, sizeof(stele_check_report));
  **report = (stele_check_report){.faults = faults,
                                  .fault_count = count,
                                  .orphans = (const char *const *)reply->orphans,
                                  .orphan_count = reply->n_orphans,
                                  .table_count = reply->table_count,
                                  .tablet_count = reply->tablet_count,
                                  .file_count = reply->file_count};
  return NULL;
}
