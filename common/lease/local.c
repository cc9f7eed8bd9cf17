// The coordinator of a single process: a list of leases under one lock.
#include "common/lease/backend.h"
#include "common/lease/local_faults.h"

#include <sys/queue.h>

// The coordinator's lock guards every field after `base`.
typedef struct local_lease {
  lease base;
  TAILQ_ENTRY(local_lease) link;
  char *server_name, *server_address; // NULL unless registered.
  char *master_address;               // NULL unless elected.
  bool cut_off, expired;
} local_lease;

typedef struct local_coordinator {
  coordinator base;
  mutex lock; // Held while `on_change` runs, so that a release waits for it.
  TAILQ_HEAD(, local_lease) leases;
} local_coordinator;

static local_coordinator *lock_coordinator(coordinator *service) {
  local_coordinator *self = CONTAINER_OF(service, local_coordinator, base);
  mutex_lock(&self->lock);
  return self;
}

static status *unlock_with(local_coordinator *self, status *result) {
  mutex_unlock(&self->lock);
  return result;
}

static local_lease *local_of(lease *held) {
  return CONTAINER_OF(held, local_lease, base);
}

static void notify_all(local_coordinator *self) {
  local_lease *each;
  TAILQ_FOREACH (each, &self->leases, link) lease_notify(&each->base);
}

static status *check_in_touch(lease *held) {
  if (lease_is_valid(held)) return NULL;
  return status_new(STATUS_UNAVAILABLE, "the lease %s", held->lost ? "is lost" : "is cut off");
}

static bool is_live_server(const local_lease *candidate) {
  return candidate->server_name && !candidate->expired;
}

static local_lease *live_master(local_coordinator *self) {
  local_lease *each;
  TAILQ_FOREACH (each, &self->leases, link) {
    if (each->master_address && !each->expired) return each;
  }
  return NULL;
}

static status *local_acquire(coordinator *service, int64_t deadline_us, const lease *blank,
                             lease **out) {
  (void)deadline_us;
  local_lease *added = NEW(local_lease);
  added->base = *blank;
  added->base.valid_until_us = NO_DEADLINE;
  local_coordinator *self = lock_coordinator(service);
  TAILQ_INSERT_TAIL(&self->leases, added, link);
  *out = &added->base;
  return unlock_with(self, NULL);
}

static void local_release(lease *held) {
  local_lease *own = local_of(held);
  local_coordinator *self = lock_coordinator(held->service);
  TAILQ_REMOVE(&self->leases, own, link);
  notify_all(self);
  mutex_unlock(&self->lock);
  free(own->server_name);
  free(own->server_address);
  free(own->master_address);
  free(own);
}

static status *register_locked(local_coordinator *self, local_lease *own, server_entry entry) {
  TRY(check_in_touch(&own->base));
  local_lease *each;
  TAILQ_FOREACH (each, &self->leases, link) {
    if (!is_live_server(each) || strcmp(each->server_name, entry.name) != 0) continue;
    return each == own ? NULL : name_taken_failure(entry.name);
  }
  INVARIANT(!own->server_name);
  own->server_name = string_copy(entry.name);
  own->server_address = string_copy(entry.address);
  notify_all(self);
  return NULL;
}

static status *local_register_server(lease *held, server_entry entry) {
  local_coordinator *self = lock_coordinator(held->service);
  return unlock_with(self, register_locked(self, local_of(held), entry));
}

static status *local_list_servers(lease *held, arena *pool, server_entry **servers, size_t *count) {
  local_coordinator *self = lock_coordinator(held->service);
  status *failure = check_in_touch(held);
  if (failure) return unlock_with(self, failure);

  size_t lease_count = 0;
  local_lease *each;
  TAILQ_FOREACH (each, &self->leases, link) lease_count++;
  *servers = ARENA_NEW(pool, server_entry, lease_count);
  *count = 0;
  TAILQ_FOREACH (each, &self->leases, link) {
    if (!is_live_server(each)) continue;
    (*servers)[(*count)++] = (server_entry){arena_copy_string(pool, each->server_name),
                                            arena_copy_string(pool, each->server_address)};
  }
  return unlock_with(self, NULL);
}

static status *local_campaign(lease *held, const char *address, bool *elected) {
  local_coordinator *self = lock_coordinator(held->service);
  status *failure = check_in_touch(held);
  if (failure) return unlock_with(self, failure);

  if (!live_master(self)) {
    local_of(held)->master_address = string_copy(address);
    notify_all(self);
  }
  *elected = live_master(self) == local_of(held);
  return unlock_with(self, NULL);
}

static status *local_find_master(lease *held, arena *pool, const char **address) {
  local_coordinator *self = lock_coordinator(held->service);
  status *failure = check_in_touch(held);
  if (failure) return unlock_with(self, failure);

  const local_lease *master = live_master(self);
  if (master) *address = arena_copy_string(pool, master->master_address);
  return unlock_with(self, master ? NULL : no_master_failure());
}

static void local_close(coordinator *service) {
  local_coordinator *self = CONTAINER_OF(service, local_coordinator, base);
  INVARIANT(TAILQ_EMPTY(&self->leases));
  free(self);
}

static const coordinator_methods local_methods = {
    .acquire = local_acquire,
    .release = local_release,
    .register_server = local_register_server,
    .list_servers = local_list_servers,
    .campaign = local_campaign,
    .find_master = local_find_master,
    .close = local_close,
};

coordinator *coordinator_open_local(void) {
  local_coordinator *self = NEW(local_coordinator);
  self->base.methods = &local_methods;
  TAILQ_INIT(&self->leases);
  return &self->base;
}

// A NULL `server` stands for the master.
static bool has_role(const local_lease *candidate, const char *server) {
  if (!server) return candidate->master_address;
  return candidate->server_name && (strcmp(candidate->server_name, server) == 0 ||
                                    strcmp(candidate->server_address, server) == 0);
}

static bool inject_fault(coordinator *service, const char *server, lease_fault fault) {
  INVARIANT(service->methods == &local_methods);
  local_coordinator *self = lock_coordinator(service);
  bool matched = false;
  local_lease *each;
  TAILQ_FOREACH (each, &self->leases, link) {
    bool applies = fault == LEASE_RECONNECTED ? each->cut_off : !each->expired;
    if (!applies || !has_role(each, server)) continue;
    matched = true;
    if (fault == LEASE_EXPIRED) {
      each->expired = true;
    } else {
      each->cut_off = fault == LEASE_CUT_OFF;
    }
    each->base.lost = each->expired && !each->cut_off;
    each->base.valid_until_us = each->cut_off || each->expired ? 0 : NO_DEADLINE;
  }
  notify_all(self);
  mutex_unlock(&self->lock);
  return matched;
}

bool local_fault_server(coordinator *service, const char *server, lease_fault fault) {
  return inject_fault(service, server, fault);
}

bool local_fault_master(coordinator *service, lease_fault fault) {
  return inject_fault(service, NULL, fault);
}
