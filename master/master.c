// Holds a lease, stands for election, and gives the leader its turns.
#include "master/master.h"

#include "common/base/log.h"
#include "common/rpc/relay.h"
#include "master/leader.h"

#define FIRST_LEASE_PATIENCE_US (10 * SECOND_US)
// Short, since stopping waits for it.
#define LEASE_PATIENCE_US (2 * SECOND_US)
#define CAMPAIGN_RETRY_US (100 * MILLISECOND_US)
#define STANDBY_POLL_US (2 * SECOND_US)
// After a term that failed, so that a standby with a sounder store gets its chance.
#define FIRST_REST_US (50 * MILLISECOND_US)
#define LAST_REST_US (2 * SECOND_US)

typedef struct binding {
  master *owner;
  const master_method *method;
} binding;

struct master {
  master_options options;
  ARRAY(binding) bindings;
  rpc_client *relays;
  pthread_t thread;
  lease *held; // The thread's. NULL between leases.
  chronicle past;
  event wake;
  atomic_bool leases_changed, stopping;

  mutex lock;           // Guards the rest.
  bool accepting;       // It is the master, or may be about to be.
  char *active_address; // Another master's, if this one is a standby. Or NULL.
  request_queue inbox;
};

static status *not_active(const master *self) {
  return status_new(STATUS_UNAVAILABLE, "the master at %s is not the active one",
                    self->options.address);
}

static void receive_call(void *context, rpc_call *call, bytes encoded) {
  const binding *bound = context;
  master *self = bound->owner;
  mutex_lock(&self->lock);
  if (self->accepting) {
    request *arrived = request_new(bound->method, call, encoded);
    TAILQ_INSERT_TAIL(&self->inbox, arrived, link);
    event_set(&self->wake);
  } else if (self->active_address && bound->method->caller == FROM_USER) {
    rpc_start_for(self->relays, rpc_identity_of(call), self->active_address, bound->method->path,
                  encoded, rpc_deadline_us(call), rpc_relay_reply, call);
  } else {
    rpc_finish(call, not_active(self));
  }
  mutex_unlock(&self->lock);
}

static void take_inbox(master *self, request_queue *arrivals) {
  mutex_lock(&self->lock);
  TAILQ_CONCAT(arrivals, &self->inbox, link);
  mutex_unlock(&self->lock);
}

static void set_role(master *self, bool accepting, const char *active_address) {
  mutex_lock(&self->lock);
  self->accepting = accepting;
  free(self->active_address);
  self->active_address = active_address ? string_copy(active_address) : NULL;
  if (!accepting) {
    status *refusal = not_active(self);
    request_finish_all(&self->inbox, refusal);
    status_free(refusal);
  }
  mutex_unlock(&self->lock);
}

static void on_lease_change(void *context) {
  master *self = context;
  self->leases_changed = true;
  event_set(&self->wake);
}

static bool goes_on(const master *self) {
  return !self->stopping && !lease_is_lost(self->held);
}

static bool has_mandate(void *context) {
  const master *self = context;
  return !self->stopping && lease_is_valid(self->held);
}

static status *stand_by(master *self) {
  arena pool = {0};
  const char *address = NULL;
  status *failure = lease_find_master(self->held, &pool, &address);
  // Its own address is that of an earlier process, whose lease has yet to run out.
  set_role(self, false, !failure && strcmp(address, self->options.address) != 0 ? address : NULL);
  arena_free(&pool);
  return failure;
}

// False if the lease was lost, or the master stopped, first.
static bool win_election(master *self) {
  for (bool announced = false; goes_on(self);) {
    bool elected = false;
    // Servers call as soon as they see the winner, which may be before it knows.
    if (!self->active_address && lease_is_valid(self->held)) set_role(self, true, NULL);
    status *failure = lease_campaign(self->held, self->options.address, &elected);
    chronicle_set_role(&self->past, !failure, false);
    if (!failure && elected) return true;
    if (failure) {
      set_role(self, false, NULL);
    } else {
      if (!announced) log_info("standing by while another master is active");
      announced = true;
      failure = stand_by(self);
    }
    event_wait(&self->wake, deadline_after(failure ? CAMPAIGN_RETRY_US : STANDBY_POLL_US));
    status_free(failure);
  }
  return false;
}

static status *lead(master *self) {
  set_role(self, true, NULL);
  leader *active;
  TRY(leader_begin(&self->options, self->held, &self->wake, &self->past, has_mandate, self,
                   &active));
  status *failure = NULL;
  request_queue arrivals = TAILQ_HEAD_INITIALIZER(arrivals);
  while (!failure && goes_on(self)) {
    int64_t next_us = 0;
    take_inbox(self, &arrivals);
    failure = leader_take_turn(active, &arrivals, atomic_exchange(&self->leases_changed, false),
                               &next_us);
    chronicle_set_role(&self->past, lease_is_valid(self->held), !failure);
    if (!failure) event_wait(&self->wake, next_us);
  }
  set_role(self, false, NULL);
  status *refusal = not_active(self);
  request_finish_all(&arrivals, refusal);
  leader_end(active, refusal);
  status_free(refusal);
  return failure;
}

// Takes what ended a term, and returns it if standing again would not help.
static status *keep_if_fatal(master *self, status *failure) {
  // No successor can be elected while the lease holds, so this is a rival from elsewhere. Taking
  // the catalog back would only have the two depose each other for ever.
  if (status_is(failure, STATUS_FENCED) && has_mandate(self)) {
    return status_wrap(status_recode(failure, STATUS_FAILED_PRECONDITION),
                       "a master that uses another ZooKeeper, or another path in it, has taken "
                       "this store over; give every process of a cluster the same --zookeeper");
  }
  if (status_is(failure, STATUS_DATA_LOSS) || status_is(failure, STATUS_FAILED_PRECONDITION) ||
      status_is(failure, STATUS_PERMISSION_DENIED)) {
    return status_wrap(failure, "the catalog cannot be used");
  }
  if (self->stopping) {
    status_free(failure);
  } else {
    log_failure(failure, "stepping down");
  }
  return NULL;
}

static void rest(master *self, int64_t duration_us) {
  int64_t until_us = deadline_after(duration_us);
  while (!self->stopping && event_wait(&self->wake, until_us)) {
  }
}

static void renew_lease(master *self) {
  for (bool warned = false; !self->stopping; warned = true) {
    lease *acquired;
    status *failure = lease_acquire(self->options.coordination, deadline_after(LEASE_PATIENCE_US),
                                    on_lease_change, self, &acquired);
    if (!failure) {
      self->held = acquired;
      return;
    }
    if (!warned) log_warning("waiting for a lease: %s", status_message(failure));
    status_free(failure);
    rest(self, CAMPAIGN_RETRY_US);
  }
}

static void run(void *argument) {
  master *self = argument;
  int64_t rest_us = FIRST_REST_US;
  while (self->held) {
    int64_t began_us = steady_time_us();
    status *failure = win_election(self) ? lead(self) : NULL;
    bool failed = failure != NULL;
    if (!failed && !self->stopping) log_warning("the lease has been lost; standing again");
    status *fatal = keep_if_fatal(self, failure);
    set_role(self, false, NULL);
    chronicle_set_role(&self->past, false, false);
    lease_release(self->held);
    self->held = NULL;
    if (fatal) {
      self->options.on_fatal(self->options.context, fatal);
      return;
    }
    bool brief = steady_time_us() - began_us < LAST_REST_US;
    rest_us = brief ? MIN_OF(2 * rest_us, LAST_REST_US) : FIRST_REST_US;
    if (failed) rest(self, rest_us);
    renew_lease(self);
  }
}

status *master_start(const master_options *options, master **out) {
  master *self = NEW(master);
  self->options = *options;
  self->accepting = true;
  TAILQ_INIT(&self->inbox);
  status *failure = lease_acquire(options->coordination, deadline_after(FIRST_LEASE_PATIENCE_US),
                                  on_lease_change, self, &self->held);
  if (failure) {
    free(self);
    return failure;
  }
  for (const master_method *method = master_methods; method->path; method++) {
    ARRAY_PUSH(&self->bindings, (binding){self, method});
  }
  for (size_t i = 0; i < self->bindings.count; i++) {
    binding *bound = &self->bindings.items[i];
    rpc_server_add(options->server, bound->method->path, receive_call, bound);
    guard_delegate(options->security.guard, bound->method->path);
  }
  self->relays = rpc_client_beside(options->server);
  self->thread = thread_start("master", run, self);
  *out = self;
  return NULL;
}

bool master_is_ready(void *self) {
  return chronicle_has_lease(&((master *)self)->past);
}

void master_write_metrics(void *self, buffer *out) {
  chronicle_write_metrics(&((master *)self)->past, out);
}

void master_stop(master *self) {
  self->stopping = true;
  event_set(&self->wake);
  thread_join(self->thread);
  rpc_client_free(self->relays);
}

void master_free(master *self) {
  if (!self) return;
  chronicle_free(&self->past);
  ARRAY_FREE(&self->bindings);
  free(self);
}
