// The three methods that write one row.
#include "tabletserver/google/data_wire.h"
#include "tabletserver/google/methods.h"

static void reply_to_mutate(void *call, status *failure, const operation_result *result) {
  (void)result;
  if (failure) {
    call_finish(call, failure);
  } else {
    rpc_reply_bytes(call, (buffer){0});
  }
}

static void reply_to_check(void *call, status *failure, const operation_result *result) {
  if (failure) {
    call_finish(call, failure);
    return;
  }
  DATA_TYPE(CheckAndMutateRowResponse) reply = DATA_CONSTANT(CHECK_AND_MUTATE_ROW_RESPONSE__INIT);
  reply.predicate_matched = result->matched;
  rpc_reply(call, &reply.base);
}

static void reply_to_modify(void *call, status *failure, const operation_result *result) {
  request_space space;
  arena pool = arena_over(&space, sizeof space);
  DATA_TYPE(Row) row;
  if (!failure) failure = row_to_wire(&pool, result->cells, &row);
  if (failure) {
    call_finish(call, failure);
  } else {
    DATA_TYPE(ReadModifyWriteRowResponse) reply =
        DATA_CONSTANT(READ_MODIFY_WRITE_ROW_RESPONSE__INIT);
    reply.row = &row;
    rpc_reply(call, &reply.base);
  }
  arena_free(&pool);
}

typedef status *write_parser(arena *pool, bytes encoded, const char **table, write_request *out);

static status *parse_mutate(arena *pool, bytes encoded, const char **table, write_request *out) {
  MutateRowRequest *wire;
  TRY(request_unpack(pool, DATA_DESCRIPTOR(mutate_row_request), encoded, &wire));
  *table = wire->table_name;
  return write_from_wire(pool, wire, out);
}

static status *parse_check(arena *pool, bytes encoded, const char **table, write_request *out) {
  CheckAndMutateRowRequest *wire;
  TRY(request_unpack(pool, DATA_DESCRIPTOR(check_and_mutate_row_request), encoded, &wire));
  *table = wire->table_name;
  return conditional_write_from_wire(pool, wire, out);
}

static status *parse_modify(arena *pool, bytes encoded, const char **table, write_request *out) {
  ReadModifyWriteRowRequest *wire;
  TRY(request_unpack(pool, DATA_DESCRIPTOR(read_modify_write_row_request), encoded, &wire));
  *table = wire->table_name;
  return modifying_write_from_wire(pool, wire, out);
}

static void serve_write(router *routes, rpc_call *call, bytes encoded, write_parser *parse,
                        operation_done *reply) {
  request_space space;
  arena pool = arena_over(&space, sizeof space);
  const char *table;
  write_request request;
  status *failure = parse(&pool, encoded, &table, &request);
  if (failure) {
    call_finish(call, failure);
  } else {
    router_write(routes, table, &request, write_limits_of(call), reply, call);
  }
  arena_free(&pool);
}

void serve_mutate_row(void *routes, rpc_call *call, bytes encoded) {
  serve_write(routes, call, encoded, parse_mutate, reply_to_mutate);
}

void serve_check_and_mutate_row(void *routes, rpc_call *call, bytes encoded) {
  serve_write(routes, call, encoded, parse_check, reply_to_check);
}

void serve_read_modify_write_row(void *routes, rpc_call *call, bytes encoded) {
  serve_write(routes, call, encoded, parse_modify, reply_to_modify);
}
