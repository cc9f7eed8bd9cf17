// Carries calls to a server and answers back: over one shared stream, or by a function call if the
// server is in this process.
#include "client/core/router_state.h"

#include "common/wire/operation_wire.h"

server_link *link_to(router *routes, const char *address) {
  server_link *link = map_get(&routes->links, bytes_of_string(address));
  if (link) return link;
  link = NEW(server_link);
  link->routes = routes;
  link->address = string_copy(address);
  TAILQ_INIT(&link->calls);
  map_put(&routes->links, bytes_of_string(link->address), link);
  return link;
}

void link_free(server_link *link) {
  free(link->address);
  free(link);
}

static void stream_opened(void *context) {
  server_link *link = context;
  router *routes = link->routes;
  int64_t now_us = steady_time_us();
  router_lock(routes);
  link->is_open = true;
  // Each call that is sent goes to the back of the list.
  for (routed_call *call; (call = TAILQ_FIRST(&link->calls)) && !call->progress.tag;) {
    call_withdraw(routes, call);
    call_dispatch(routes, call, now_us);
  }
  router_unlock(routes);
}

typedef struct answer {
  uint64_t tag;
  status *failure;
  operation_result result;
  routed_call *finished;
} answer;

static void deliver(router *routes, answer *answers, size_t count) {
  router_lock(routes);
  for (size_t i = 0; i < count; i++) {
    answers[i].finished = call_answered(routes, answers[i].tag, answers[i].failure);
  }
  router_unlock(routes);
  for (size_t i = 0; i < count; i++) {
    routed_call *call = answers[i].finished;
    if (call) call->type->finish(call, NULL, &answers[i].result);
  }
}

static void stream_received(void *context, bytes message) {
  server_link *link = context;
  decoder in = decoder_of(message);
  arena pool = {0};
  answer answers[32]; // Taken under one hold of the lock.
  size_t count = 0, total = 0;
  for (bytes element; stream_next_element(&in, &element); total++) {
    answer *next = &answers[count++];
    next->failure = result_decode(&pool, element, &next->tag, &next->result);
    if (next->tag == 0) decoder_fail(&in);
    if (count < COUNT_OF(answers)) continue;
    deliver(link->routes, answers, count);
    gather_flush_overdue();
    count = 0;
  }
  if (count) deliver(link->routes, answers, count);
  arena_free(&pool);

  router_lock(link->routes);
  // Answers may have been lost. Ending the stream has their calls sent again.
  if (in.failed) rpc_stream_cancel(link->stream);
  link->answers_owed -= MIN_OF(total, link->answers_owed);
  if (link->answers_owed == 0) rpc_stream_expect_silence(link->stream);
  router_unlock(link->routes);
}

static void stream_ended(void *context, status *reason) {
  server_link *link = context;
  router *routes = link->routes;
  bool refused =
      status_is(reason, STATUS_UNAUTHENTICATED) || status_is(reason, STATUS_PERMISSION_DENIED);
  router_lock(routes);
  rpc_stream *stream = link->stream;
  link->stream = NULL;
  link->is_open = false;
  link->answers_owed = 0;
  for (routed_call *call; (call = TAILQ_FIRST(&link->calls));) {
    if (call->progress.tag) call->progress.maybe_applied = true;
    if (refused) {
      call_fail(routes, call, status_copy(reason));
    } else {
      call_retry(routes, call, status_copy(reason));
    }
  }
  router_unlock(routes);
  rpc_stream_close(stream);
  status_free(reason);
}

void link_send(server_link *link, routed_call *call, const tablet_location *tablet) {
  router *routes = link->routes;
  struct call_progress *progress = &call->progress;
  progress->link = link;
  progress->tablet_id = tablet->id;
  TAILQ_INSERT_TAIL(&link->calls, call, progress.in_link);
  if (!link->is_local && !link->is_open) {
    // Waiting for the stream is what keeps a write to a dead server from being in doubt.
    rpc_stream_events events = {stream_opened, stream_received, stream_ended, link};
    if (!link->stream) {
      link->stream = rpc_stream_open(routes->rpc, link->address, EXECUTE_METHOD, events);
    }
    return;
  }

  progress->tag = ++routes->last_tag;
  map_put(&routes->sent, KEY_OF(progress->tag), call);
  if (call->type->prepare) call->type->prepare(call, tablet);
  call->request.tablet_id = tablet->id;
  if (call->type->is_write) {
    // Afresh for each attempt: the tablet may have refused the last for an older write's sake.
    progress->id.lowest_pending = TAILQ_FIRST(&routes->writes)->progress.id.sequence;
    call->request.write.id = progress->id;
  }
  if (link->is_local) {
    reference_add(&routes->references);
    call_queue_locally(call);
    return;
  }
  link->answers_owed++;
  operation_encode(rpc_stream_begin_write(link->stream, call->request_bytes), progress->tag,
                   &call->request);
  rpc_stream_end_write(link->stream);
}

// Stands for an attempt on the local server, which may answer after the call has timed out.
typedef struct local_attempt {
  router *routes;
  uint64_t tag;
  reference_count references; // One until `execute` returns, and one until the answer.
} local_attempt;

static void local_attempt_release(local_attempt *attempt) {
  if (!reference_drop(&attempt->references)) return;
  router *routes = attempt->routes;
  free(attempt);
  if (reference_drop(&routes->references)) event_set(&routes->unreferenced);
}

static void answered_locally(void *context, status *failure, const operation_result *result) {
  local_attempt *attempt = context;
  answer only = {.tag = attempt->tag, .failure = failure};
  if (result) only.result = *result;
  deliver(attempt->routes, &only, 1);
  local_attempt_release(attempt);
}

void link_execute_locally(routed_call *call) {
  router *routes = call->progress.link->routes;
  local_attempt *attempt = allocate(sizeof *attempt);
  *attempt = (local_attempt){routes, call->progress.tag, 2};
  routes->local.execute(routes->local.server, &call->request, answered_locally, attempt);

  if (attempt->references == 2) {
    mutex_lock(&routes->lock);
    routed_call *unanswered = map_get(&routes->sent, KEY_OF(attempt->tag));
    if (unanswered) unanswered->progress.lent = false;
    mutex_unlock(&routes->lock);
  }
  local_attempt_release(attempt);
}
