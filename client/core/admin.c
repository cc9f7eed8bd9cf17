// The calls on tables that both APIs make.
#include "client/core/admin.h"

#include "common/base/random.h"
#include "common/wire/catalog_wire.h"
#include "stele/v1/admin.pb-c.h"

void schema_list_free(schema_list *tables) {
  for (size_t i = 0; i < tables->count; i++) schema_release(tables->items[i]);
  ARRAY_FREE(tables);
}

// Frees `pool`, which holds the request.
static status *call_for_schema(router *routes, admin_call call, call_limits limits, arena *pool,
                               schema **out) {
  if (out) *out = NULL;
  call.reply_type = &stele__v1__schema__descriptor;
  Stele__V1__Schema *reply;
  status *failure = admin_invoke(routes, call, limits, pool, &reply);
  if (!failure && out) failure = schema_from_wire(reply, out);
  arena_free(pool);
  return failure;
}

status *admin_create_table(router *routes, const table_plan *plan, call_limits limits,
                           schema **out) {
  arena pool = {0};
  Stele__V1__CreateTableRequest request = STELE__V1__CREATE_TABLE_REQUEST__INIT;
  request.table = (char *)plan->name;
  request.granularity = (Stele__V1__Granularity)plan->granularity;
  request.n_splits = plan->split_count;
  request.splits = ARENA_NEW(&pool, ProtobufCBinaryData, plan->split_count);
  for (size_t i = 0; i < plan->split_count; i++) request.splits[i] = bytes_to_wire(plan->splits[i]);
  request.n_changes = plan->change_count;
  request.changes = schema_changes_to_wire(&pool, plan->changes, plan->change_count);
  request.request_id = random_id();
  admin_call call = {ADMIN_METHOD("CreateTable"), &request.base, .is_change = true};
  return call_for_schema(routes, call, limits, &pool, out);
}

status *admin_get_table(router *routes, const char *table, call_limits limits, schema **out) {
  arena pool = {0};
  Stele__V1__TableRequest request = STELE__V1__TABLE_REQUEST__INIT;
  request.table = (char *)table;
  admin_call call = {ADMIN_METHOD("GetTable"), &request.base, .is_change = false};
  return call_for_schema(routes, call, limits, &pool, out);
}

status *admin_change_table(router *routes, const char *table, const schema_change *changes,
                           size_t count, call_limits limits, schema **out) {
  arena pool = {0};
  Stele__V1__ChangeTableRequest request = STELE__V1__CHANGE_TABLE_REQUEST__INIT;
  request.table = (char *)table;
  request.n_changes = count;
  request.changes = schema_changes_to_wire(&pool, changes, count);
  request.request_id = random_id();
  admin_call call = {ADMIN_METHOD("ChangeTable"), &request.base, .is_change = true};
  return call_for_schema(routes, call, limits, &pool, out);
}

status *admin_list_tables(router *routes, const char *instance, call_limits limits,
                          schema_list *out) {
  *out = (schema_list){0};
  arena pool = {0};
  Stele__V1__ListTablesRequest request = STELE__V1__LIST_TABLES_REQUEST__INIT;
  request.instance = (char *)instance;
  admin_call call = {ADMIN_METHOD("ListTables"), &request.base,
                     &stele__v1__list_tables_response__descriptor, false};
  Stele__V1__ListTablesResponse *reply;
  status *failure = admin_invoke(routes, call, limits, &pool, &reply);
  for (size_t i = 0; !failure && i < reply->n_tables; i++) {
    schema *table;
    failure = schema_from_wire(reply->tables[i], &table);
    if (!failure) ARRAY_PUSH(out, table);
  }
  if (failure) schema_list_free(out);
  arena_free(&pool);
  return failure;
}

status *admin_delete_table(router *routes, const char *table, call_limits limits) {
  Stele__V1__TableRequest request = STELE__V1__TABLE_REQUEST__INIT;
  request.table = (char *)table;
  request.request_id = random_id();
  return admin_command(routes, ADMIN_METHOD("DeleteTable"), &request.base, limits);
}

status *admin_drop_rows(router *routes, const char *table, row_range rows, call_limits limits) {
  Stele__V1__RowRange range = STELE__V1__ROW_RANGE__INIT;
  range.start = bytes_to_wire(rows.start);
  range.end = bytes_to_wire(rows.end);
  Stele__V1__DropRowsRequest request = STELE__V1__DROP_ROWS_REQUEST__INIT;
  request.table = (char *)table;
  request.rows = &range;
  request.request_id = random_id();
  return admin_command(routes, ADMIN_METHOD("DropRows"), &request.base, limits);
}
