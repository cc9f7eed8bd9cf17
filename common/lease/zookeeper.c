// Leases as ZooKeeper sessions.
//
//   ROOT/master                 ephemeral; holds the master's address
//   ROOT/servers/NAME@ADDRESS   ephemeral, empty; so that one call lists every server
//
// No node is sequential, so a create whose reply was lost can be repeated: whoever owns the node
// afterwards has won.
//
// The client library reports expiry only once it reconnects, so a holder keeps its own deadline.
// A thread renews the lease five times in each granted timeout, and a confirmed renewal makes it
// valid for two thirds of that timeout from the moment the renewal was sent. The last third is the
// margin. It covers clock drift, and a follower's delay in telling the leader that it has heard
// from us: up to half a tick, where ZooKeeper by default grants no less than two ticks.
#include "common/base/log.h"
#include "common/lease/backend.h"
#include "common/lease/zookeeper_address.h"
#include "common/lease/zookeeper_session.h"

enum {
  RENEWALS_PER_TIMEOUT = 5,
  // A restarted ZooKeeper keeps its sessions, so silence need not mean expiry. But one that has
  // lost its data turns old clients away for ever, without ever calling them expired.
  TIMEOUTS_BEFORE_GIVING_UP = 8,
};

#define MIN_LEASE_US (100 * MILLISECOND_US)
#define MAX_LEASE_US (60 * MINUTE_US)
#define RETRY_US (100 * MILLISECOND_US)

typedef struct zookeeper_coordinator {
  coordinator base;
  zookeeper_address address;
  const char *secret; // Or NULL.
  char *master_path, *servers_path;
  int64_t lease_us;
} zookeeper_coordinator;

typedef struct zookeeper_lease {
  lease base;
  const zookeeper_coordinator *cluster;
  zookeeper_session *session;
  pthread_t keeper;
  event wake;
  atomic_bool releasing;
  atomic_bool must_watch_master, must_watch_servers;
  // Set once the node is known to be ours.
  atomic_bool is_master;
  _Atomic(char *) server_path;
  int64_t renewed_us; // When the last confirmed renewal was sent. The keeper's alone.
} zookeeper_lease;

static zookeeper_lease *zookeeper_of(lease *held) {
  return CONTAINER_OF(held, zookeeper_lease, base);
}

static void on_session_event(void *context, session_event what) {
  zookeeper_lease *self = context;
  if (what == SESSION_NODE_WATCH_FIRED) self->must_watch_master = true;
  if (what == SESSION_CHILDREN_WATCH_FIRED) self->must_watch_servers = true;
  event_set(&self->wake);
  lease_notify(&self->base);
}

// NOT_FOUND if the node is gone or another's, as after someone has deleted it by hand.
static status *check_owned(zookeeper_lease *self, const char *path) {
  arena pool = {0};
  node_contents node = {0};
  status *failure = session_read(self->session, path, &pool, &node);
  arena_free(&pool);
  if (failure || node.is_own) return failure;
  return status_new(STATUS_NOT_FOUND, "another session owns %s", path);
}

static status *renew(zookeeper_lease *self) {
  int64_t sent_us = steady_time_us();
  TRY(session_sync(self->session, self->cluster->servers_path));
  const char *server_path = self->server_path;
  if (server_path) TRY(check_owned(self, server_path));
  if (self->is_master) TRY(check_owned(self, self->cluster->master_path));
  self->renewed_us = sent_us;
  self->base.valid_until_us = sent_us + session_granted_us(self->session) * 2 / 3;
  return NULL;
}

static status *watch_master(zookeeper_lease *self) {
  return session_watch_node(self->session, self->cluster->master_path);
}

static status *watch_servers(zookeeper_lease *self) {
  string_list names = {0};
  status *failure = session_watch_children(self->session, self->cluster->servers_path, &names);
  string_list_free(&names);
  return failure;
}

static void restore_watch(zookeeper_lease *self, atomic_bool *needed,
                          status *(*watch)(zookeeper_lease *self)) {
  if (!atomic_exchange(needed, false)) return;
  status *failure = watch(self);
  if (failure) {
    *needed = true;
  } else {
    lease_notify(&self->base); // For what changed while nothing watched.
  }
  status_free(failure);
}

// Takes the failure of a renewal, and returns it if the lease cannot recover.
static status *keep_if_final(zookeeper_lease *self, status *failure) {
  if (!failure || status_is(failure, STATUS_NOT_FOUND)) return failure;
  int64_t patience_us = TIMEOUTS_BEFORE_GIVING_UP * session_granted_us(self->session);
  if (steady_time_us() - self->renewed_us > patience_us) return failure;
  status_free(failure);
  if (!session_is_expired(self->session)) return NULL;
  return status_new(STATUS_UNAVAILABLE, "its ZooKeeper session expired");
}

static void report_validity(zookeeper_lease *self, bool *was_valid) {
  if (lease_is_valid(&self->base) == *was_valid) return;
  *was_valid = !*was_valid;
  if (*was_valid) {
    log_info("ZooKeeper has renewed the lease");
  } else {
    log_warning("ZooKeeper at %s has not renewed the lease in time; not serving until it does",
                self->cluster->address.hosts);
  }
  lease_notify(&self->base);
}

static void keep_lease(void *argument) {
  zookeeper_lease *self = argument;
  bool was_valid = true;
  status *final = NULL;
  while (!self->releasing && !final) {
    int64_t interval_us = session_granted_us(self->session) / RENEWALS_PER_TIMEOUT;
    report_validity(self, &was_valid);
    if (steady_time_us() >= self->renewed_us + interval_us || session_is_expired(self->session)) {
      final = keep_if_final(self, renew(self));
      if (final) break;
      report_validity(self, &was_valid);
    }
    restore_watch(self, &self->must_watch_master, watch_master);
    restore_watch(self, &self->must_watch_servers, watch_servers);
    int64_t soonest_us = deadline_after(MIN_OF(RETRY_US, interval_us));
    event_wait(&self->wake, MAX_OF(self->renewed_us + interval_us, soonest_us));
  }
  if (!final) return;
  self->base.lost = true;
  session_interrupt(self->session);
  log_failure(final, "the lease is lost");
  lease_notify(&self->base);
}

static status *create_with_parents(zookeeper_session *session, const char *path) {
  status *failure = session_create_persistent(session, path);
  const char *last_slash = strrchr(path, '/');
  if (!status_is(failure, STATUS_NOT_FOUND) || last_slash == path) return failure;
  status_free(failure);
  char *parent = string_format("%.*s", (int)(last_slash - path), path);
  failure = create_with_parents(session, parent);
  free(parent);
  return failure ? failure : session_create_persistent(session, path);
}

static status *try_to_establish(zookeeper_lease *self) {
  const zookeeper_coordinator *cluster = self->cluster;
  if (self->session && session_is_expired(self->session)) {
    session_close(self->session);
    self->session = NULL;
  }
  if (!self->session) {
    TRY(session_open(cluster->address.hosts, cluster->secret, cluster->lease_us, on_session_event,
                     self, &self->session));
  }
  TRY(create_with_parents(self->session, cluster->servers_path));
  // Those above the root may be shared with others.
  TRY(session_protect(self->session, cluster->address.root));
  TRY(session_protect(self->session, cluster->servers_path));
  TRY(watch_master(self));
  return renew(self);
}

static status *zookeeper_acquire(coordinator *service, int64_t deadline_us, const lease *blank,
                                 lease **out) {
  zookeeper_lease *self = NEW(zookeeper_lease);
  self->base = *blank;
  self->cluster = CONTAINER_OF(service, zookeeper_coordinator, base);

  status *failure;
  while (status_is(failure = try_to_establish(self), STATUS_UNAVAILABLE) &&
         steady_time_us() < deadline_us) {
    status_free(failure);
    int64_t retry_us = deadline_after(RETRY_US);
    event_wait(&self->wake, MIN_OF(deadline_us, retry_us));
  }
  if (failure) {
    session_close(self->session);
    free(self);
    return failure;
  }

  int64_t granted_ms = session_granted_us(self->session) / MILLISECOND_US;
  if (granted_ms != self->cluster->lease_us / MILLISECOND_US) {
    log_warning("ZooKeeper's session limits make the lease %lld ms", (long long)granted_ms);
  }
  self->keeper = thread_start("lease", keep_lease, self);
  *out = &self->base;
  return NULL;
}

static void zookeeper_release(lease *held) {
  zookeeper_lease *self = zookeeper_of(held);
  self->releasing = true;
  session_interrupt(self->session);
  event_set(&self->wake);
  thread_join(self->keeper);
  session_close(self->session);
  free(self->server_path);
  free(self);
}

// For a failure in which a missing node means that ROOT was deleted, and so the lease will be lost.
static status *missing_as_unavailable(status *failure) {
  return status_is(failure, STATUS_NOT_FOUND) ? status_recode(failure, STATUS_UNAVAILABLE)
                                              : failure;
}

// Creates the node unless it exists, and finds out whether it is ours.
static status *claim(zookeeper_lease *self, const char *path, const char *data, bool *won) {
  TRY(missing_as_unavailable(session_create_ephemeral(self->session, path, data)));
  status *failure = check_owned(self, path);
  *won = !failure;
  return status_unless(failure, STATUS_NOT_FOUND);
}

static status *zookeeper_register_server(lease *held, server_entry entry) {
  zookeeper_lease *self = zookeeper_of(held);
  char *path = string_format("%s/%s@%s", self->cluster->servers_path, entry.name, entry.address);
  bool won = false;
  status *failure = claim(self, path, "", &won);
  char *unset = NULL;
  if (!won || !atomic_compare_exchange_strong(&self->server_path, &unset, path)) free(path);
  return failure || won ? failure : name_taken_failure(entry.name);
}

static status *catch_up(zookeeper_lease *self) {
  return missing_as_unavailable(session_sync(self->session, self->cluster->servers_path));
}

static status *zookeeper_list_servers(lease *held, arena *pool, server_entry **servers,
                                      size_t *count) {
  zookeeper_lease *self = zookeeper_of(held);
  TRY(catch_up(self));
  string_list names = {0};
  TRY(missing_as_unavailable(
      session_watch_children(self->session, self->cluster->servers_path, &names)));

  *servers = ARENA_NEW(pool, server_entry, names.count);
  *count = 0;
  for (size_t i = 0; i < names.count; i++) {
    char *address = arena_copy_string(pool, names.items[i]);
    const char *name = strsep(&address, "@");
    if (address) (*servers)[(*count)++] = (server_entry){name, address};
  }
  string_list_free(&names);
  return NULL;
}

static status *zookeeper_campaign(lease *held, const char *address, bool *elected) {
  zookeeper_lease *self = zookeeper_of(held);
  bool won = self->is_master;
  if (!won) TRY(claim(self, self->cluster->master_path, address, &won));
  if (won) self->is_master = true;
  *elected = won;
  return NULL;
}

static status *zookeeper_find_master(lease *held, arena *pool, const char **address) {
  zookeeper_lease *self = zookeeper_of(held);
  TRY(catch_up(self));
  node_contents node = {0};
  status *failure = session_read(self->session, self->cluster->master_path, pool, &node);
  if (!failure) *address = node.data;
  if (!status_is(failure, STATUS_NOT_FOUND)) return failure;
  status_free(failure);
  return no_master_failure();
}

static void zookeeper_coordinator_close(coordinator *service) {
  zookeeper_coordinator *self = CONTAINER_OF(service, zookeeper_coordinator, base);
  zookeeper_address_free(&self->address);
  free(self->master_path);
  free(self->servers_path);
  free(self);
}

static const coordinator_methods zookeeper_methods = {
    .acquire = zookeeper_acquire,
    .release = zookeeper_release,
    .register_server = zookeeper_register_server,
    .list_servers = zookeeper_list_servers,
    .campaign = zookeeper_campaign,
    .find_master = zookeeper_find_master,
    .close = zookeeper_coordinator_close,
};

status *coordinator_open_zookeeper(const char *connection, int64_t lease_us, const char *secret,
                                   coordinator **out) {
  if (lease_us < MIN_LEASE_US || lease_us > MAX_LEASE_US) {
    return status_new(STATUS_INVALID_ARGUMENT, "a lease must last from 100ms to 1h");
  }
  zookeeper_address address;
  TRY(zookeeper_address_parse(connection, &address));

  zookeeper_coordinator *self = NEW(zookeeper_coordinator);
  *self = (zookeeper_coordinator){
      .base.methods = &zookeeper_methods,
      .address = address,
      .master_path = string_format("%s/master", address.root),
      .servers_path = string_format("%s/servers", address.root),
      .lease_us = lease_us,
      .secret = secret,
  };
  *out = &self->base;
  return NULL;
}
