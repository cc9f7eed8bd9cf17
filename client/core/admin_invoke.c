// One call of the Admin service, repeated at one server after another until it is answered.
#include "client/core/admin.h"

#include "client/core/backoff.h"
#include "client/core/router_state.h"
#include "stele/v1/admin.pb-c.h"

// An attempt that takes longer is repeated elsewhere, with twice the time, lest its server be
// frozen.
#define FIRST_ATTEMPT_US (2 * SECOND_US)

// Counted, since a cancelled caller leaves before the attempt ends.
typedef struct attempt {
  reference_count references;
  event wake;
  atomic_bool ended; // Publishes the two below.
  status *failure;
  buffer reply;
} attempt;

static void attempt_release(attempt *current) {
  if (!reference_drop(&current->references)) return;
  status_free(current->failure);
  buffer_free(&current->reply);
  free(current);
}

static void attempt_ended(void *context, status *failure, bytes reply) {
  attempt *current = context;
  current->failure = failure;
  buffer_append(&current->reply, reply);
  current->ended = true;
  event_set(&current->wake);
  attempt_release(current);
}

static status *try_once(router *routes, const char *address, const char *method, bytes request,
                        call_limits limits, buffer *reply) {
  attempt *current = NEW(attempt);
  current->references = 2;
  cancel_watch watch;
  cancel_watch_begin(&watch, limits.cancel, &current->wake);
  rpc_identity caller = identity_of_caller(limits.caller);
  rpc_start_for(routes->rpc, &caller, address, method, request, limits.deadline_us, attempt_ended,
                current);
  if (!cancel_token_is_triggered(limits.cancel)) event_wait(&current->wake, NO_DEADLINE);
  cancel_watch_end(&watch);

  bool ended = current->ended;
  status *failure =
      ended ? status_copy(current->failure) : status_new(STATUS_CANCELLED, "no answer yet");
  if (ended && !failure) *reply = buffer_take(&current->reply);
  attempt_release(current);
  return failure;
}

// Why the call must stop now, if it must. `latest` is its last failure.
static status *check_limits(router *routes, call_limits limits, const status *latest) {
  mutex_lock(&routes->lock);
  bool cancelled = routes->cancelled || cancel_token_is_triggered(limits.cancel);
  mutex_unlock(&routes->lock);
  if (cancelled) return status_new(STATUS_CANCELLED, "the call was cancelled");
  if (steady_time_us() < limits.deadline_us) return NULL;
  return status_new(STATUS_DEADLINE_EXCEEDED, "timed out%s%s", latest ? ": " : "",
                    status_message(latest));
}

static status *call_until_answered(router *routes, admin_call call, bytes request,
                                   call_limits limits, buffer *reply) {
  int64_t start_us = steady_time_us(), attempt_us = FIRST_ATTEMPT_US;
  bool maybe_applied = false;
  status *failure = NULL, *stop;
  while (!(stop = check_limits(routes, limits, failure))) {
    status_free(failure);
    char *address = server_list_pick(routes->servers);
    int64_t give_up_us = deadline_after(attempt_us);
    failure = try_once(
        routes, address, call.method, request,
        (call_limits){MIN_OF(give_up_us, limits.deadline_us), limits.cancel, limits.caller}, reply);
    maybe_applied |= call.is_change && !rpc_is_unreachable(failure);
    bool retry;
    failure = server_list_report(routes->servers, address, failure, &retry);
    free(address);
    if (!retry && !status_is(failure, STATUS_UNAVAILABLE)) return failure;
    if (!retry) break; // The server has gone, perhaps after an earlier attempt reached it.

    if (status_is(failure, STATUS_DEADLINE_EXCEEDED) && attempt_us < 60 * MINUTE_US)
      attempt_us *= 2;
    int64_t now_us = steady_time_us(), resume_us = backoff_until(start_us, now_us);
    if (now_us < limits.deadline_us) sleep_us(MIN_OF(resume_us, limits.deadline_us) - now_us);
  }
  stop = status_first(stop, failure);
  if (!maybe_applied) return stop;
  return status_recode(status_wrap(stop, "the change may or may not have been made"),
                       STATUS_OUTCOME_UNKNOWN);
}

status *admin_invoke_at(router *routes, const char *address, admin_call call, call_limits limits,
                        arena *pool, void *reply) {
  buffer request = {0}, encoded = {0};
  message_pack(&request, call.request);
  bytes packed = buffer_bytes(&request);
  status *failure = address ? try_once(routes, address, call.method, packed, limits, &encoded)
                            : call_until_answered(routes, call, packed, limits, &encoded);
  if (!failure) failure = message_unpack(pool, call.reply_type, buffer_bytes(&encoded), reply);
  buffer_free(&request);
  buffer_free(&encoded);
  return failure;
}

status *admin_invoke(router *routes, admin_call call, call_limits limits, arena *pool,
                     void *reply) {
  return admin_invoke_at(routes, NULL, call, limits, pool, reply);
}

status *admin_command(router *routes, const char *method, const ProtobufCMessage *request,
                      call_limits limits) {
  arena pool = {0};
  Stele__V1__Done *reply;
  admin_call call = {method, request, &stele__v1__done__descriptor, true};
  status *failure = admin_invoke(routes, call, limits, &pool, &reply);
  arena_free(&pool);
  return failure;
}
