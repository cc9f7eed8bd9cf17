#include "tabletserver/cluster/incarnation.h"

#include "common/base/log.h"
#include "common/base/random.h"
#include "tabletserver/tablet/release.h"

#include <inttypes.h>

#define LEASE_PATIENCE_US (10 * SECOND_US)
#define MASTER_CALL_US (4 * SECOND_US)
// A heartbeat is answered every second, so this much silence means that there is no master.
#define MASTER_SILENCE_US (2500 * MILLISECOND_US)
#define MAX_DRAIN_US MINUTE_US
#define DRAIN_POLL_US (2 * MILLISECOND_US)

enum { LIFECYCLE_THREADS = 16, CONCURRENT_HANDOVERS = 4 };

static void on_lease_change(void *argument) {
  incarnation *self = argument;
  event_set(&self->follower_wake);
  event_set(self->supervisor);
}

static void on_log_failure(void *self) {
  incarnation_give_up(self);
}

void incarnation_give_up(incarnation *self) {
  self->ending = true;
  event_set(self->supervisor);
}

bool incarnation_is_over(const incarnation *self) {
  return self->ending || lease_is_lost(self->host.held);
}

static status *take_lease(incarnation *self) {
  tablet_host *host = &self->host;
  int64_t deadline_us = deadline_after(LEASE_PATIENCE_US);
  for (;;) {
    TRY(lease_acquire(self->home->coordination, deadline_us, on_lease_change, self, &host->held));
    status *failure =
        lease_register_server(host->held, (server_entry){host->name, self->home->address});
    if (!status_is(failure, STATUS_UNAVAILABLE) || steady_time_us() >= deadline_us) return failure;
    status_free(failure);
    lease_release(host->held);
    host->held = NULL;
  }
}

// The lease comes first, since the master deletes a log that has none.
static status *establish(incarnation *self) {
  node *home = self->home;
  tablet_host *host = &self->host;
  TRY(take_lease(self));
  commit_log_options options = {.storage = home->storage,
                                .name = host->name,
                                .engine = home->engine,
                                .max_pending_bytes = home->memory_bytes / 16,
                                .meter = &home->logged,
                                .on_failure = on_log_failure,
                                .context = self};
  return commit_log_create(&options, &host->log);
}

static void incarnation_free(incarnation *self) {
  if (self->host.held) lease_release(self->host.held);
  node_set_name(self->home, NULL);
  free((char *)self->host.name);
  free(self);
}

status *incarnation_begin(node *home, event *supervisor, incarnation **out) {
  incarnation *self = NEW(incarnation);
  self->home = home;
  self->supervisor = supervisor;
  self->host.name = string_format(SERVER_NAME_PREFIX "%016" PRIx64, random_id());
  self->host.storage = home->storage;
  self->host.engine = home->engine;
  node_set_name(home, self->host.name);
  status *failure = establish(self);
  if (failure) {
    incarnation_free(self);
    return failure;
  }
  self->host.lifecycle = worker_pool_new("tablet", LIFECYCLE_THREADS);
  self->calls = rpc_client_beside(home->server);
  self->follower = thread_start("follower", follow_master, self);
  self->committer = thread_start("committer", commit_tablets, self);
  self->housekeeper = thread_start("housekeeper", keep_house, self);
  log_info("holding a lease as %s", self->host.name);
  *out = self;
  return NULL;
}

// Keeps a few releases going, so that each is quick. Returns how many tablets are still here.
static size_t release_some(incarnation *self) {
  tablet_list tablets = tablet_set_enter_all(&self->home->runner.tablets);
  size_t remaining = 0, under_way = 0;
  for (size_t i = 0; i < tablets.count; i++) {
    tablet_state state = tablets.items[i]->state;
    remaining += state < TABLET_RELEASED;
    under_way += state >= TABLET_FLUSHING && state <= TABLET_READ_ONLY;
  }
  for (size_t i = 0; i < tablets.count && under_way < CONCURRENT_HANDOVERS; i++) {
    tablet *each = tablets.items[i];
    if (each->state != TABLET_SERVING && each->state != TABLET_FAILED) continue;
    under_way += tablet_is_loaded(each) && lsm_tree_progress(each->tree).memtable_bytes > 0;
    tablet_release(each);
  }
  tablet_list_leave(&tablets);
  return remaining;
}

static status *check_handover_possible(incarnation *self, int64_t deadline_us) {
  int64_t now_us = steady_time_us();
  if (incarnation_is_over(self)) return status_new(STATUS_ABORTED, "the lease or the log is lost");
  if (now_us > deadline_us) return status_new(STATUS_DEADLINE_EXCEEDED, "it took too long");
  if (now_us - self->master_heard_us > MASTER_SILENCE_US) {
    return status_new(STATUS_UNAVAILABLE, "no master answers");
  }
  return commit_log_check_room(self->host.log);
}

void incarnation_drain(incarnation *self) {
  self->home->draining = true;
  int64_t deadline_us = deadline_after(MAX_DRAIN_US);
  status *failure = NULL;
  while (!(failure = check_handover_possible(self, deadline_us)) && release_some(self) > 0) {
    sleep_us(DRAIN_POLL_US);
  }
  log_failure(failure, "stopping without a handover, so the log will be replayed");
}

status *incarnation_end(incarnation *self) {
  node *home = self->home;
  tablet_host *host = &self->host;
  self->ending = true;
  rpc_client_cancel(self->calls);
  event_set(&self->follower_wake);
  thread_join(self->follower);

  // Nothing is served from here on, so the lease may go at any moment.
  cluster_map_clear(&home->known);
  guard_set_policy(home->runner.guard, NULL);
  tablet_set_clear(&home->runner.tablets);
  commit_log_abandon(host->log);
  event_set(&host->commit_needed);
  event_set(&self->housekeeper_wake);
  thread_join(self->committer);
  thread_join(self->housekeeper);

  mutex_lock(&host->lock);
  while (host->open_tablets > 0) condition_wait(&host->all_closed, &host->lock);
  mutex_unlock(&host->lock);
  worker_pool_free(host->lifecycle);
  commit_log_close(host->log);
  cursor_table_expire(&home->runner.cursors, 0);
  rpc_client_free(self->calls);
  node_set_master_address(home, NULL);

  status *fatal = self->fatal;
  incarnation_free(self);
  return fatal;
}

static status *find_master(incarnation *self, arena *pool, const char **address) {
  char *known = node_master_address(self->home);
  if (known) {
    *address = arena_copy_string(pool, known);
    free(known);
    return NULL;
  }
  TRY(lease_find_master(self->host.held, pool, address));
  node_set_master_address(self->home, *address);
  return NULL;
}

status *incarnation_call_master(incarnation *self, const char *method,
                                const ProtobufCMessage *request, arena *pool,
                                const ProtobufCMessageDescriptor *reply_type, void *reply) {
  const char *address = NULL;
  TRY(find_master(self, pool, &address));
  status *failure = rpc_invoke(self->calls, address, method, request,
                               deadline_after(MASTER_CALL_US), pool, reply_type, reply);
  if (!failure) {
    self->master_heard_us = steady_time_us();
  } else if (status_is(failure, STATUS_ABORTED)) {
    incarnation_give_up(self);
  } else if (!status_is(failure, STATUS_RESOURCE_EXHAUSTED)) {
    node_set_master_address(self->home, NULL);
  }
  return failure;
}
