#include "master/leader.h"

#include "common/base/escape.h"
#include "common/base/log.h"
#include "common/wire/message.h"
#include "master/backups.h"
#include "master/collector.h"
#include "master/methods.h"

#include <inttypes.h>

#define DEFAULT_OBSERVATION_US (10 * SECOND_US)
// So that an idle master, too, finds out that it has been replaced.
#define FENCE_CHECK_US SECOND_US
#define MAX_GATHER_US (500 * MILLISECOND_US)
#define INVALID_LEASE_POLL_US (50 * MILLISECOND_US)
// A call is failed this long before its deadline, so that the caller gets the explanation.
#define DEADLINE_MARGIN_US (20 * MILLISECOND_US)

static status *stepping_down(const leader *self) {
  return status_new(STATUS_UNAVAILABLE, "the master is stepping down: %s",
                    status_message(self->ending));
}

// Takes what the journal returned.
static status *note_outcome(leader *self, status *failure) {
  if (!failure) return NULL;
  if (status_is(failure, STATUS_RESOURCE_EXHAUSTED)) {
    if (!self->store_is_full) log_warning("the catalog cannot grow: %s", status_message(failure));
    self->store_is_full = true;
    collector_wake(self->collector);
    return status_wrap(failure, "the store is full; free some space and try again");
  }
  self->ending = failure;
  event_set(self->wake);
  return stepping_down(self);
}

static void share_policy(const leader *self, access_policy *policy) {
  const master_security *security = &self->options->security;
  if (security->shares_policy) guard_set_policy(security->guard, policy);
}

static status *write_record(void *context, bytes record) {
  leader *self = context;
  if (self->ending) return stepping_down(self);
  TRY(note_outcome(self, catalog_journal_write(self->journal, self->state, record)));
  self->store_is_full = false;
  share_policy(self, self->state->access);
  return NULL;
}

status *leader_write(leader *self, buffer *record) {
  status *failure = record->size ? write_record(self, buffer_bytes(record)) : NULL;
  buffer_free(record);
  return failure;
}

status *leader_check_fence(leader *self) {
  if (self->ending) return stepping_down(self);
  return note_outcome(self, catalog_journal_check(self->journal));
}

status *leader_list_leases(const leader *self, arena *pool, map *leases) {
  server_entry *entries;
  size_t count;
  TRY(lease_list_servers(self->held, pool, &entries, &count));
  for (size_t i = 0; i < count; i++) map_put(leases, bytes_of_string(entries[i].name), &entries[i]);
  return NULL;
}

static void log_change(void *context, const intent_request *done) {
  static const char *const verbs[] = {[INTENT_SPLIT] = "split",
                                      [INTENT_MERGE] = "merged",
                                      [INTENT_MOVE] = "moved a tablet of",
                                      [INTENT_ADD_FILES] = "loaded files into",
                                      [INTENT_DROP_ROWS] = "dropped rows of"};
  static const event_kind events[] = {[INTENT_SPLIT] = EVENT_SPLIT,
                                      [INTENT_MERGE] = EVENT_MERGE,
                                      [INTENT_MOVE] = EVENT_MOVE,
                                      [INTENT_ADD_FILES] = EVENT_BULK_LOAD,
                                      [INTENT_DROP_ROWS] = EVENT_DROP_ROWS};
  const leader *self = context;
  const catalog *state = self->state;
  const catalog_server *target = done->target ? catalog_server_named(state, done->target) : NULL;
  chronicle_note(self->past, events[done->kind], "%s %s at '%s'%s%s (%s)", verbs[done->kind],
                 catalog_table_by_id(state, done->table_id)->definition->name,
                 PRINTABLE(done->rows.start), target ? " to " : "", target ? target->address : "",
                 done->reason);
}

static int64_t observation_us_of(const master_options *options) {
  return options->observation_us ? options->observation_us : DEFAULT_OBSERVATION_US;
}

status *leader_begin(const master_options *options, lease *held, event *wake, chronicle *past,
                     mandate_check *has_mandate, void *context, leader **out) {
  catalog_journal *stored;
  catalog *state;
  TRY(catalog_journal_open(options->storage, has_mandate, context, &stored, &state));
  leader *self = NEW(leader);
  *self = (leader){.options = options, .held = held, .wake = wake, .past = past, .state = state};
  self->journal = stored;
  self->gather_until_us = deadline_after(MAX_GATHER_US);
  TAILQ_INIT(&self->waiting);
  self->plans = planner_new(&(planner_options){.state = state,
                                               .observation_us = observation_us_of(options),
                                               .seed = random_id(),
                                               .write = write_record,
                                               .on_change = log_change,
                                               .context = self});
  MAP_FOREACH (catalog_server, server, &state->servers) server->heard_at_us = steady_time_us();
  chronicle_note(past, EVENT_ELECTION,
                 "now the active master, with %zu tables and %zu tablets at map version %" PRIu64,
                 state->tables.count, state->tablets.count, state->map_version);
  self->collector = collector_start(self);
  mutex_lock(&self->lock);
  status *failure = admit_first_token(self);
  share_policy(self, state->access);
  mutex_unlock(&self->lock);
  if (failure) {
    leader_end(self, failure);
    return failure;
  }
  *out = self;
  return NULL;
}

void leader_end(leader *self, const status *reason) {
  request_finish_all(&self->waiting, reason);
  collector_stop(self->collector, reason);
  share_policy(self, NULL);
  planner_free(self->plans);
  catalog_journal_close(self->journal);
  catalog_free(self->state);
  status_free(self->ending);
  free(self);
}

// Answers the request, or has it wait. Takes what its last step returned.
static void conclude_step(leader *self, request *call, status *failure) {
  if (!failure && call->resume) {
    TAILQ_INSERT_TAIL(&self->waiting, call, link);
    return;
  }
  if (call->change) planner_withdraw(self->plans, call->change);
  if (failure || call->reply) {
    request_finish(call, failure);
  } else {
    collector_take_check(self->collector, call);
  }
}

static void begin_requests(leader *self, request_queue *arrivals) {
  for (request *call; (call = request_take(arrivals));) {
    status *failure = call->failure;
    call->failure = NULL;
    if (!failure && rpc_is_cancelled(call->call)) {
      failure = status_new(STATUS_CANCELLED, "the caller has gone");
    }
    conclude_step(self, call, failure ? failure : call->method->begin(self, call));
  }
}

// Returns when they next need a turn.
static int64_t resume_requests(leader *self) {
  request_queue resumed = TAILQ_HEAD_INITIALIZER(resumed);
  TAILQ_CONCAT(&resumed, &self->waiting, link);
  int64_t now_us = steady_time_us(), next_us = NO_DEADLINE;
  for (request *call; (call = request_take(&resumed));) {
    status *failure = call->resume(self, call);
    int64_t deadline_us = rpc_deadline_us(call->call) - DEADLINE_MARGIN_US;
    if (!failure && call->resume && (now_us >= deadline_us || rpc_is_cancelled(call->call))) {
      failure = status_new(STATUS_DEADLINE_EXCEEDED, "timed out waiting for %s", call->waiting_for);
    }
    if (!failure && call->resume)
      next_us = MIN_OF(next_us, MIN_OF(deadline_us, call->resume_at_us));
    conclude_step(self, call, failure);
  }
  return next_us;
}

static void keep_journal(leader *self) {
  if (!self->ending && catalog_journal_is_long(self->journal)) {
    status_free(note_outcome(self, catalog_journal_roll(self->journal, self->state)));
    collector_wake(self->collector);
  }
  if (self->garbage_events_seen != self->state->garbage_events) collector_wake(self->collector);
  self->garbage_events_seen = self->state->garbage_events;
}

// Two samples to an observation, so that a load shows before the balancer acts on it.
static int64_t sample_interval_us(const leader *self) {
  int64_t half_us = observation_us_of(self->options) / 2;
  return MIN_OF(MAX_OF(half_us, SECOND_US), DEFAULT_OBSERVATION_US / 2);
}

static int64_t take_turn(leader *self, request_queue *arrivals) {
  request *call;
  TAILQ_FOREACH (call, arrivals, link) {
    call->failure = authorize_request(self, call);
    if (call->failure) continue;
    call->failure = message_unpack(&call->pool, call->method->type, call->encoded, &call->message);
  }
  record_commits(self, arrivals);
  update_membership(self, arrivals);
  expire_backups(self);
  begin_requests(self, arrivals);
  int64_t now_us = steady_time_us(), plan_us = self->gather_until_us;
  if (now_us >= plan_us) plan_us = planner_run(self->plans, now_us);
  int64_t resume_us = resume_requests(self);
  keep_journal(self);
  chronicle_observe(self->past, self->state, sample_interval_us(self));
  return MIN_OF(MIN_OF(plan_us, resume_us), self->list_leases_at_us);
}

// Without a valid lease there may be another master, so this one neither answers nor acts.
static int64_t sit_out_turn(leader *self, request_queue *arrivals) {
  status *refusal = status_new(STATUS_UNAVAILABLE, "the master cannot reach ZooKeeper");
  for (request *call; (call = request_take(&self->waiting));) {
    conclude_step(self, call, status_copy(refusal));
  }
  request_finish_all(arrivals, refusal);
  status_free(refusal);
  self->list_leases_at_us = 0;
  return deadline_after(INVALID_LEASE_POLL_US);
}

status *leader_take_turn(leader *self, request_queue *arrivals, bool leases_changed,
                         int64_t *next_us) {
  mutex_lock(&self->lock);
  if (leases_changed) self->list_leases_at_us = 0;
  if (steady_time_us() >= self->check_fence_at_us) {
    status_free(leader_check_fence(self));
    self->check_fence_at_us = deadline_after(FENCE_CHECK_US);
  }
  if (!self->ending) {
    int64_t due_us =
        lease_is_valid(self->held) ? take_turn(self, arrivals) : sit_out_turn(self, arrivals);
    *next_us = MIN_OF(due_us, self->check_fence_at_us);
  }
  status *ending = status_copy(self->ending);
  mutex_unlock(&self->lock);
  return ending;
}
