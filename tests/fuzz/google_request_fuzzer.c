// Takes any bytes, as a request of Google's API, as far as they go without a cluster. The first
// byte picks the method. Whatever is accepted must also survive being forwarded to another server,
// and a table that is accepted must be described in a form that is accepted again.
#include "common/wire/operation_wire.h"
#include "tabletserver/google/call.h"
#include "tabletserver/google/data_wire.h"
#include "tabletserver/google/table_wire.h"

#define TABLE_NAME "projects/p/instances/i/tables/t"

static void check_forwarding(arena *pool, const operation *request) {
  buffer encoded = {0};
  operation_encode(&encoded, 1, request);
  decoder in = decoder_of(buffer_bytes(&encoded));
  bytes element;
  uint64_t tag;
  operation decoded;
  INVARIANT(stream_next_element(&in, &element));
  INVARIANT(!operation_decode(pool, element, &tag, &decoded));
  buffer_free(&encoded);
}

// Random bytes would hardly ever spell a valid name.
static void default_name(char **name) {
  if (!**name) *name = TABLE_NAME;
}

static status *read_rows(arena *pool, bytes encoded) {
  ReadRowsRequest *wire;
  operation request = {.kind = OPERATION_READ};
  TRY(request_unpack(pool, DATA_DESCRIPTOR(read_rows_request), encoded, &wire));
  default_name(&wire->table_name);
  TRY(read_from_wire(pool, wire, &request.read));
  check_forwarding(pool, &request);
  return NULL;
}

static status *sample_row_keys(arena *pool, bytes encoded) {
  SampleRowKeysRequest *wire;
  row_range rows;
  TRY(request_unpack(pool, DATA_DESCRIPTOR(sample_row_keys_request), encoded, &wire));
  default_name(&wire->table_name);
  return sampled_range_from_wire(pool, wire, &rows);
}

static status *mutate_rows(arena *pool, bytes encoded) {
  MutateRowsRequest *wire;
  write_request *writes;
  TRY(request_unpack(pool, DATA_DESCRIPTOR(mutate_rows_request), encoded, &wire));
  default_name(&wire->table_name);
  TRY(writes_from_wire(pool, wire, &writes));
  for (size_t i = 0; i < wire->n_entries; i++) {
    check_forwarding(pool, &(operation){.kind = OPERATION_WRITE, .write = writes[i]});
  }
  return NULL;
}

#define DEFINE_WRITE(name, Request, translate)                                                     \
  static status *name(arena *pool, bytes encoded) {                                                \
    Request *wire;                                                                                 \
    operation request = {.kind = OPERATION_WRITE};                                                 \
    TRY(request_unpack(pool, DATA_DESCRIPTOR(name##_request), encoded, &wire));                    \
    default_name(&wire->table_name);                                                               \
    TRY(translate(pool, wire, &request.write));                                                    \
    check_forwarding(pool, &request);                                                              \
    return NULL;                                                                                   \
  }

DEFINE_WRITE(mutate_row, MutateRowRequest, write_from_wire)
DEFINE_WRITE(check_and_mutate_row, CheckAndMutateRowRequest, conditional_write_from_wire)
DEFINE_WRITE(read_modify_write_row, ReadModifyWriteRowRequest, modifying_write_from_wire)

static status *check_changes(arena *pool, const schema_change *changes, size_t count) {
  schema *empty, *changed;
  TRY(schema_create(TABLE_NAME, 1, GRANULARITY_MILLIS, &empty));
  status *failure = schema_apply(empty, changes, count, &changed);
  schema_release(empty);
  if (failure) return failure;

  CreateTableRequest again = ADMIN_CONSTANT(CREATE_TABLE_REQUEST__INIT);
  again.parent = "projects/p/instances/i";
  again.table_id = "t";
  again.table = table_to_wire(pool, changed, ADMIN_CONSTANT(TABLE__VIEW__FULL));
  table_plan plan;
  INVARIANT(!table_plan_from_wire(pool, &again, &plan));
  schema_release(changed);
  return NULL;
}

static status *create_table(arena *pool, bytes encoded) {
  CreateTableRequest *wire;
  table_plan plan;
  TRY(request_unpack(pool, ADMIN_DESCRIPTOR(create_table_request), encoded, &wire));
  if (!*wire->parent) wire->parent = "projects/p/instances/i";
  TRY(table_plan_from_wire(pool, wire, &plan));
  return check_changes(pool, plan.changes, plan.change_count);
}

static status *modify_column_families(arena *pool, bytes encoded) {
  ModifyColumnFamiliesRequest *wire;
  schema_change *changes;
  TRY(request_unpack(pool, ADMIN_DESCRIPTOR(modify_column_families_request), encoded, &wire));
  default_name(&wire->name);
  TRY(family_changes_from_wire(pool, wire, &changes));
  return check_changes(pool, changes, wire->n_modifications);
}

static status *update_table(arena *pool, bytes encoded) {
  UpdateTableRequest *wire;
  schema_change change;
  TRY(request_unpack(pool, ADMIN_DESCRIPTOR(update_table_request), encoded, &wire));
  if (wire->table) default_name(&wire->table->name);
  TRY(table_change_from_wire(wire, &change));
  return check_changes(pool, &change, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static status *(*const methods[])(arena *, bytes) = {
      read_rows,    sample_row_keys,        mutate_row,
      mutate_rows,  check_and_mutate_row,   read_modify_write_row,
      create_table, modify_column_families, update_table};
  if (size == 0) return 0;
  arena pool = {0};
  status *failure = methods[data[0] % COUNT_OF(methods)](&pool, bytes_of(data + 1, size - 1));
  // A caller's mistake must never look like a fault of the server's, or like one worth retrying.
  status_code code = public_code(failure);
  INVARIANT(code == STATUS_OK || code == STATUS_INVALID_ARGUMENT || code == STATUS_UNIMPLEMENTED ||
            code == STATUS_NOT_FOUND || code == STATUS_ALREADY_EXISTS ||
            code == STATUS_FAILED_PRECONDITION);
  status_free(failure);
  arena_free(&pool);
  return 0;
}
