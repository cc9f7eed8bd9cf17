// Google's table administration. No server keeps any state for it: page tokens, consistency tokens
// and the names of operations say all that another server needs to know.
#include "common/model/names.h"
#include "tabletserver/google/methods.h"
#include "tabletserver/google/table_wire.h"

#include <inttypes.h>

#define SCHEMA_VIEW ADMIN_CONSTANT(TABLE__VIEW__SCHEMA_VIEW)
// An operation's name is its table's, and then this.
#define OPERATION_SUFFIX "/operations/update"
// A page of tables ends here, well short of the 4 MiB that clients accept.
#define MAX_PAGE_BYTES MIB

// Releases `table`.
static void reply_with_table(blocking_call *job, schema *table, TableView view) {
  message_pack(&job->reply, &table_to_wire(&job->pool, table, view)->base);
  schema_release(table);
}

static status *get_table(blocking_call *job, const char *name, schema **out) {
  TRY(table_name_validate(name));
  return admin_get_table(job->routes, name, limits_of_rpc(job->call), out);
}

status *serve_create_table(blocking_call *job) {
  table_plan plan;
  schema *table;
  TRY(table_plan_from_wire(&job->pool, job->request, &plan));
  TRY(admin_create_table(job->routes, &plan, write_limits_of(job->call), &table));
  reply_with_table(job, table, SCHEMA_VIEW);
  return NULL;
}

status *serve_get_table(blocking_call *job) {
  const ADMIN_TYPE(GetTableRequest) *request = job->request;
  TableView view;
  schema *table;
  TRY(view_from_wire(request->view, SCHEMA_VIEW, &view));
  TRY(get_table(job, request->name, &table));
  reply_with_table(job, table, view);
  return NULL;
}

// A page token is the id of the last table on the page before.
status *serve_list_tables(blocking_call *job) {
  const ADMIN_TYPE(ListTablesRequest) *request = job->request;
  if (request->page_size < 0) {
    return status_new(STATUS_INVALID_ARGUMENT, "page_size must not be negative");
  }
  TableView view;
  const char *any_name;
  schema_list tables = {0};
  TRY(view_from_wire(request->view, ADMIN_CONSTANT(TABLE__VIEW__NAME_ONLY), &view));
  TRY(status_wrap(table_name_from_wire(&job->pool, request->parent, "T", &any_name), "parent"));
  TRY(admin_list_tables(job->routes, request->parent, limits_of_rpc(job->call), &tables));

  ADMIN_TYPE(ListTablesResponse) page = ADMIN_CONSTANT(LIST_TABLES_RESPONSE__INIT);
  page.tables = ARENA_NEW(&job->pool, Table *, tables.count);
  size_t most = request->page_size > 0 ? (size_t)request->page_size : SIZE_MAX, page_bytes = 0;
  for (size_t i = 0; i < tables.count; i++) {
    if (strcmp(table_short_name(tables.items[i]->name), request->page_token) <= 0) continue;
    if (page.n_tables == most || page_bytes >= MAX_PAGE_BYTES) {
      page.next_page_token = (char *)table_short_name(tables.items[i - 1]->name);
      break;
    }
    Table *next = table_to_wire(&job->pool, tables.items[i], view);
    page_bytes += protobuf_c_message_get_packed_size(&next->base);
    page.tables[page.n_tables++] = next;
  }
  message_pack(&job->reply, &page.base);
  schema_list_free(&tables);
  return NULL;
}

static Google__Protobuf__Any any_of(arena *pool, const ProtobufCMessage *message) {
  Google__Protobuf__Any any = GOOGLE__PROTOBUF__ANY__INIT;
  any.type_url = arena_format(pool, "type.googleapis.com/%s", message->descriptor->name);
  any.value.data = arena_allocate(pool, protobuf_c_message_get_packed_size(message));
  any.value.len = protobuf_c_message_pack(message, any.value.data);
  return any;
}

void reply_with_finished(blocking_call *job, const char *name, const ProtobufCMessage *about,
                         const ProtobufCMessage *result) {
  Google__Protobuf__Any metadata = any_of(&job->pool, about);
  Google__Protobuf__Any response = any_of(&job->pool, result);
  Google__Longrunning__Operation finished = GOOGLE__LONGRUNNING__OPERATION__INIT;
  finished.name = (char *)name;
  finished.metadata = &metadata;
  finished.done = true;
  finished.result_case = GOOGLE__LONGRUNNING__OPERATION__RESULT_RESPONSE;
  finished.response = &response;
  message_pack(&job->reply, &finished.base);
}

// Releases `table`.
static void reply_with_operation(blocking_call *job, schema *table) {
  ADMIN_TYPE(UpdateTableMetadata) about = ADMIN_CONSTANT(UPDATE_TABLE_METADATA__INIT);
  about.name = (char *)table->name;
  const char *name = arena_format(&job->pool, "%s" OPERATION_SUFFIX, table->name);
  reply_with_finished(job, name, &about.base, &table_to_wire(&job->pool, table, SCHEMA_VIEW)->base);
  schema_release(table);
}

status *serve_update_table(blocking_call *job) {
  const UpdateTableRequest *request = job->request;
  schema_change change;
  schema *table;
  TRY(table_change_from_wire(request, &change));
  TRY(admin_change_table(job->routes, request->table->name, &change, 1, write_limits_of(job->call),
                         &table));
  reply_with_operation(job, table);
  return NULL;
}

status *serve_get_operation(blocking_call *job) {
  const Google__Longrunning__GetOperationRequest *request = job->request;
  bytes name = bytes_of_string(request->name), suffix = LITERAL(OPERATION_SUFFIX);
  if (!bytes_has_suffix(name, suffix)) return serve_get_backup_operation(job);
  schema *table;
  name.size -= suffix.size;
  TRY(get_table(job, arena_string_of(&job->pool, name), &table));
  reply_with_operation(job, table);
  return NULL;
}

status *serve_delete_table(blocking_call *job) {
  const ADMIN_TYPE(DeleteTableRequest) *request = job->request;
  TRY(table_name_validate(request->name));
  return admin_delete_table(job->routes, request->name, write_limits_of(job->call));
}

status *serve_modify_column_families(blocking_call *job) {
  const ModifyColumnFamiliesRequest *request = job->request;
  schema_change *changes;
  schema *table;
  TRY(family_changes_from_wire(&job->pool, request, &changes));
  TRY(admin_change_table(job->routes, request->name, changes, request->n_modifications,
                         write_limits_of(job->call), &table));
  reply_with_table(job, table, SCHEMA_VIEW);
  return NULL;
}

status *serve_drop_row_range(blocking_call *job) {
  const ADMIN_TYPE(DropRowRangeRequest) *request = job->request;
  TRY(table_name_validate(request->name));
  row_range rows = ALL_ROWS;
  if (request->target_case !=
      ADMIN_CONSTANT(DROP_ROW_RANGE_REQUEST__TARGET_DELETE_ALL_DATA_FROM_TABLE)) {
    bytes prefix = bytes_from_wire(request->row_key_prefix);
    if (prefix.size == 0) {
      return status_new(STATUS_INVALID_ARGUMENT,
                        "give a row_key_prefix that is not empty, or delete_all_data_from_table");
    }
    rows = row_range_prefix(&job->pool, prefix);
  } else if (!request->delete_all_data_from_table) {
    schema *table;
    TRY(get_table(job, request->name, &table));
    schema_release(table);
    return NULL;
  }
  return admin_drop_rows(job->routes, request->name, rows, write_limits_of(job->call));
}

// There are no replicas to wait for, so a token only says which table it was made for.
static status *consistency_token(blocking_call *job, const char *name, char **token) {
  schema *table;
  TRY(get_table(job, name, &table));
  *token = string_format("%016" PRIx64, table->table_id);
  schema_release(table);
  return NULL;
}

status *serve_generate_consistency_token(blocking_call *job) {
  const ADMIN_TYPE(GenerateConsistencyTokenRequest) *request = job->request;
  ADMIN_TYPE(GenerateConsistencyTokenResponse) reply =
      ADMIN_CONSTANT(GENERATE_CONSISTENCY_TOKEN_RESPONSE__INIT);
  TRY(consistency_token(job, request->name, &reply.consistency_token));
  message_pack(&job->reply, &reply.base);
  free(reply.consistency_token);
  return NULL;
}

status *serve_check_consistency(blocking_call *job) {
  const ADMIN_TYPE(CheckConsistencyRequest) *request = job->request;
  ADMIN_TYPE(CheckConsistencyResponse) reply = ADMIN_CONSTANT(CHECK_CONSISTENCY_RESPONSE__INIT);
  char *expected;
  TRY(consistency_token(job, request->name, &expected));
  reply.consistent = strcmp(expected, request->consistency_token) == 0;
  free(expected);
  if (!reply.consistent) {
    return status_new(STATUS_INVALID_ARGUMENT, "the consistency token was not made for this table");
  }
  message_pack(&job->reply, &reply.base);
  return NULL;
}
