// The life of a call: submission, retries, deadlines and its end.
#include "client/core/router_state.h"

#include "client/core/backoff.h"
#include "common/base/random.h"
#include "common/model/limits.h"

// Leaves room for a late attempt to reach a server that still remembers the first.
#define LONGEST_WRITE_US (RETRY_WINDOW_US * 2 / 3)

// Calls to finish, or to give to the local server. Those queued by an errand wait for it to return,
// which bounds recursion however callbacks chain.
static thread_local struct {
  STAILQ_HEAD(, routed_call) queue;
  bool running;
} errands;

static void queue_errand(routed_call *call) {
  if (STAILQ_EMPTY(&errands.queue)) STAILQ_INIT(&errands.queue);
  STAILQ_INSERT_TAIL(&errands.queue, call, progress.in_errands);
}

static void run_errands(void) {
  if (errands.running) return;
  errands.running = true;
  for (routed_call *call; (call = STAILQ_FIRST(&errands.queue));) {
    STAILQ_REMOVE_HEAD(&errands.queue, progress.in_errands);
    if (call->progress.lent) {
      link_execute_locally(call);
    } else {
      call->type->finish(call, call->progress.failure, NULL);
    }
  }
  errands.running = false;
}

void call_queue_locally(routed_call *call) {
  call->progress.lent = true;
  queue_errand(call);
}

// Gathering keeps the system calls of sending outside the lock.
void router_lock(router *routes) {
  gather_begin();
  mutex_lock(&routes->lock);
}

void router_unlock(router *routes) {
  mutex_unlock(&routes->lock);
  gather_end();
  if (!STAILQ_EMPTY(&errands.queue)) run_errands();
}

static void sweep_by(router *routes, int64_t time_us) {
  if (time_us >= routes->sweep_at_us) return;
  routes->sweep_at_us = time_us;
  event_set(&routes->wake);
}

static void attend_at(router *routes, routed_call *call, int64_t time_us) {
  call->progress.attend_at_us = time_us;
  sweep_by(routes, time_us);
}

static void end_attempt(router *routes, routed_call *call) {
  struct call_progress *progress = &call->progress;
  if (progress->tag) map_remove(&routes->sent, KEY_OF(progress->tag));
  if (progress->link) TAILQ_REMOVE(&progress->link->calls, call, progress.in_link);
  progress->tag = 0;
  progress->link = NULL;
  progress->lent = false;
  progress->attend_at_us = NO_DEADLINE;
  locator_unpark(call);
}

void call_withdraw(router *routes, routed_call *call) {
  if (call->progress.tag) call->progress.maybe_applied = true;
  end_attempt(routes, call);
}

void call_dispatch(router *routes, routed_call *call, int64_t now_us) {
  cached_tablet *tablet = locator_find(call);
  if (tablet && tablet->link && !tablet->stale) {
    attend_at(routes, call, tablet->link->is_local ? NO_DEADLINE : now_us + SILENCE_US);
    link_send(tablet->link, call, &tablet->location);
  } else {
    call->progress.attend_at_us = NO_DEADLINE;
    locator_park(call);
  }
}

void call_retry(router *routes, routed_call *call, status *failure) {
  struct call_progress *progress = &call->progress;
  cached_tablet *tablet = locator_find(call);
  if (tablet && tablet->link == progress->link && tablet->location.id == progress->tablet_id) {
    tablet->stale = true;
  }
  end_attempt(routes, call);
  status_free(progress->failure);
  progress->failure = failure;

  int64_t now_us = steady_time_us();
  if (progress->failing_since_us) {
    attend_at(routes, call, backoff_until(progress->failing_since_us, now_us));
  } else {
    progress->failing_since_us = now_us;
    attend_at(routes, call, now_us);
  }
}

static void call_remove(router *routes, routed_call *call) {
  end_attempt(routes, call);
  TAILQ_REMOVE(&routes->calls, call, progress.in_router);
  if (call->type->is_write) TAILQ_REMOVE(&routes->writes, call, progress.in_writes);
  cancel_watch_end(&call->progress.watch);
  locator_leave(call->progress.table);
  call->progress.table = NULL;
  status_free(call->progress.failure);
  call->progress.failure = NULL;
}

void call_fail(router *routes, routed_call *call, status *failure) {
  if (call->type->is_write && call->progress.maybe_applied) {
    failure = status_recode(status_wrap(failure, "the write may or may not have been applied"),
                            STATUS_OUTCOME_UNKNOWN);
  }
  call_remove(routes, call);
  call->progress.failure = failure;
  queue_errand(call);
}

routed_call *call_answered(router *routes, uint64_t tag, status *failure) {
  routed_call *call = map_get(&routes->sent, KEY_OF(tag));
  if (!call) {
    status_free(failure);
    return NULL;
  }
  switch (failure ? status_code_of(failure) : STATUS_OK) {
    case STATUS_OK:
      call_remove(routes, call);
      return call;
    case STATUS_OUTCOME_UNKNOWN:
      call->progress.maybe_applied = true;
      [[fallthrough]];
    case STATUS_NOT_SERVING:
    case STATUS_UNAVAILABLE:
      call_retry(routes, call, failure);
      return NULL;
    default:
      call_fail(routes, call, failure);
      return NULL;
  }
}

static bool is_cancelled(const router *routes, const routed_call *call) {
  return routes->cancelled || call->abandoned ||
         cancel_token_is_triggered(call->progress.watch.token);
}

static status *timed_out(router *routes, const routed_call *call) {
  const struct call_progress *progress = &call->progress;
  if (progress->failure && !progress->link) {
    return status_new(STATUS_DEADLINE_EXCEEDED, "timed out retrying: %s",
                      status_message(progress->failure));
  }
  char *address =
      progress->link ? string_copy(progress->link->address) : server_list_pick(routes->servers);
  status *failure =
      status_new(STATUS_DEADLINE_EXCEEDED, "timed out waiting for the server at %s%s%s", address,
                 progress->failure ? ", after: " : "", status_message(progress->failure));
  free(address);
  return failure;
}

static void call_give_up(router *routes, routed_call *call) {
  status *failure = is_cancelled(routes, call)
                        ? status_new(STATUS_CANCELLED, "the call was cancelled")
                        : timed_out(routes, call);
  call_withdraw(routes, call);
  call_fail(routes, call, failure);
}

static bool must_give_up(const router *routes, const routed_call *call, int64_t now_us) {
  return call->progress.deadline_us <= now_us || is_cancelled(routes, call);
}

void router_submit(router *routes, const char *table, routed_call *call, call_limits limits) {
  int64_t now_us = steady_time_us();
  router_lock(routes);
  struct call_progress *progress = &call->progress;
  *progress = (struct call_progress){.table = locator_enter(routes, table),
                                     .deadline_us = limits.deadline_us};
  call->request.caller = limits.caller;
  cancel_watch_begin(&progress->watch, limits.cancel, &routes->wake);
  TAILQ_INSERT_TAIL(&routes->calls, call, progress.in_router);
  if (call->type->is_write) {
    TAILQ_INSERT_TAIL(&routes->writes, call, progress.in_writes);
    progress->deadline_us = MIN_OF(limits.deadline_us, now_us + LONGEST_WRITE_US);
    progress->id.client = routes->client_id;
    progress->id.sequence = ++routes->last_sequence;
  }
  if (must_give_up(routes, call, now_us)) {
    call_give_up(routes, call);
  } else {
    sweep_by(routes, progress->deadline_us);
    call_dispatch(routes, call, now_us);
  }
  router_unlock(routes);
}

void router_finish_early(routed_call *call, status *failure) {
  call->progress.failure = failure;
  queue_errand(call);
  run_errands();
}

void router_abandon(router *routes, routed_call *call) {
  mutex_lock(&routes->lock);
  call->abandoned = true;
  if (call->progress.table) event_set(&routes->wake);
  mutex_unlock(&routes->lock);
}

// Returns when the call next needs attention.
static int64_t attend(router *routes, routed_call *call, int64_t now_us) {
  struct call_progress *progress = &call->progress;
  if (must_give_up(routes, call, now_us)) {
    if (progress->lent) return now_us + MILLISECOND_US;
    call_give_up(routes, call);
    return NO_DEADLINE;
  }
  if (progress->attend_at_us <= now_us) {
    if (progress->link) {
      progress->attend_at_us = now_us + SILENCE_US;
      locator_park(call);
    } else {
      call_dispatch(routes, call, now_us);
    }
  }
  return MIN_OF(progress->deadline_us, progress->attend_at_us);
}

// A call costs the timer nothing unless it is still there at a sweep, and while all goes well there
// are four of those a second. Returns how many calls it saw.
static size_t sweep(router *routes) {
  int64_t now_us = steady_time_us();
  // A time that is still ahead is kept, or a run of short calls would each wake the timer.
  int64_t next_us = routes->sweep_at_us > now_us ? routes->sweep_at_us : NO_DEADLINE;
  size_t count = 0;
  routes->sweep_at_us = INT64_MIN;
  for (routed_call *call = TAILQ_FIRST(&routes->calls), *next; call; call = next, count++) {
    next = TAILQ_NEXT(call, progress.in_router);
    int64_t due_us = attend(routes, call, now_us);
    next_us = MIN_OF(next_us, due_us);
  }
  routes->sweep_at_us = next_us;
  return count;
}

static void run_timer(void *argument) {
  router *routes = argument;
  for (bool closed = false; !closed;) {
    router_lock(routes);
    size_t count = sweep(routes);
    int64_t next_us = routes->sweep_at_us;
    closed = routes->closed;
    router_unlock(routes);
    // However many calls there are, sweeps take only a small share of the lock's time.
    if (count > 1000) sleep_us((int64_t)count / 4);
    if (!closed) event_wait(&routes->wake, next_us);
  }
}

status *router_open(const router_options *options, router **out) {
  *out = NULL;
  server_list *servers;
  TRY(server_list_new(options->servers, &servers));
  router *routes = NEW(router);
  routes->rpc =
      options->beside ? rpc_client_beside(options->beside) : rpc_client_new(options->credentials);
  routes->servers = servers;
  routes->local = options->local;
  routes->client_id = random_id();
  routes->references = 1;
  routes->sweep_at_us = NO_DEADLINE;
  TAILQ_INIT(&routes->calls);
  TAILQ_INIT(&routes->writes);
  if (options->local.execute) link_to(routes, options->local.address)->is_local = true;
  routes->timer = thread_start("stele-timer", run_timer, routes);
  *out = routes;
  return NULL;
}

void router_cancel(router *routes) {
  router_lock(routes);
  routes->cancelled = true;
  sweep(routes);
  event_set(&routes->wake);
  router_unlock(routes);
  rpc_client_cancel(routes->rpc);
}

void router_close(router *routes) {
  if (!routes) return;
  router_cancel(routes);
  if (!reference_drop(&routes->references)) event_wait(&routes->unreferenced, NO_DEADLINE);
  mutex_lock(&routes->lock);
  routes->closed = true;
  mutex_unlock(&routes->lock);
  event_set(&routes->wake);
  thread_join(routes->timer);
  rpc_client_free(routes->rpc);

  MAP_FOREACH (table_routes, table, &routes->tables) locator_free(table);
  MAP_FOREACH (server_link, link, &routes->links) link_free(link);
  map_free(&routes->tables);
  map_free(&routes->links);
  map_free(&routes->sent);
  server_list_free(routes->servers);
  free(routes);
}
