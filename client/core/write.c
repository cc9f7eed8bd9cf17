// A write as a routed call. It keeps a copy of its request, in one block, for later attempts.
#include "client/core/filter_copy.h"
#include "client/core/routed_call.h"

static void finish_write(routed_call *call, status *failure, const operation_result *result) {
  routed_write *write = CONTAINER_OF(call, routed_write, call);
  write->done(write->context, failure, result);
  arena_free(&write->pool);
  free(write);
}

static const call_type write_type = {.finish = finish_write, .is_write = true};

static routed_write *write_allocate(size_t extra_bytes, operation_done *done, void *context) {
  routed_write *write = allocate(sizeof *write + extra_bytes);
  *write = (routed_write){.call.type = &write_type,
                          .done = done,
                          .context = context,
                          .held_bytes = sizeof *write + extra_bytes,
                          .pool = arena_over(write + 1, extra_bytes)};
  return write;
}

// At least what the list takes in an arena.
static size_t size_of(mutation_list list) {
  size_t size = list.count * (sizeof(mutation) + 3 * ARENA_ALIGNMENT);
  for (size_t i = 0; i < list.count; i++) {
    size += list.items[i].family.size + list.items[i].qualifier.size + list.items[i].value.size;
  }
  return size;
}

static mutation_list copy_of(arena *pool, mutation_list list) {
  mutation *copies = arena_allocate(pool, list.count * sizeof *copies);
  for (size_t i = 0; i < list.count; i++) {
    copies[i] = list.items[i];
    copies[i].family = arena_copy(pool, list.items[i].family);
    copies[i].qualifier = arena_copy(pool, list.items[i].qualifier);
    copies[i].value = arena_copy(pool, list.items[i].value);
  }
  return (mutation_list){copies, list.count};
}

status *routed_write_new(const write_request *request, operation_done *done, void *context,
                         routed_write **out) {
  *out = NULL;
  TRY(write_request_validate(request));
  size_t size = request->row.size + request->idempotency_token.size + 2 * ARENA_ALIGNMENT +
                size_of(request->mutations) + size_of(request->otherwise);
  routed_write *write = write_allocate(size, done, context);
  arena *pool = &write->pool;
  write->call.request.kind = OPERATION_WRITE;
  write_request *copy = &write->call.request.write;
  *copy = *request;
  copy->row = write->call.row = arena_copy(pool, request->row);
  copy->idempotency_token = arena_copy(pool, request->idempotency_token);
  copy->mutations = copy_of(pool, request->mutations);
  copy->otherwise = copy_of(pool, request->otherwise);
  copy->predicate = filter_copy(pool, request->predicate);
  write->held_bytes += pool->heap_bytes;
  write->call.request_bytes = size;
  *out = write;
  return NULL;
}

void router_defer(status *failure, operation_done *done, void *context) {
  router_finish_early(&write_allocate(0, done, context)->call, failure);
}

void router_write(router *routes, const char *table, const write_request *request,
                  call_limits limits, operation_done *done, void *context) {
  routed_write *write;
  status *failure = routed_write_new(request, done, context, &write);
  if (write) {
    router_submit(routes, table, &write->call, limits);
  } else {
    router_defer(failure, done, context);
  }
}
