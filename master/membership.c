// Which servers are alive. One is admitted at its first heartbeat, and buried when its lease goes.
#include "common/base/escape.h"
#include "common/base/log.h"
#include "common/base/string_list.h"
#include "master/catalog_record.h"
#include "master/methods.h"
#include "stele/v1/cluster.pb-c.h"

#include <inttypes.h>

// Changes are announced; this is for one that was missed.
#define RELIST_US (5 * SECOND_US)
#define RETRY_US (100 * MILLISECOND_US)

static status *check_store(const leader *self, uint64_t caller_store) {
  uint64_t own = store_id(self->options->storage);
  if (caller_store == own) return NULL;
  return status_new(STATUS_FAILED_PRECONDITION,
                    "this server uses another store (%016" PRIx64 ") than the master at %s "
                    "(%016" PRIx64 "); give every process of a cluster the same --store, and each "
                    "cluster its own ZooKeeper path",
                    caller_store, self->options->address, own);
}

status *find_caller(const leader *self, uint64_t caller_store, const char *name,
                    catalog_server **out) {
  TRY(check_store(self, caller_store));
  *out = catalog_server_named(self->state, name);
  if (*out && !(*out)->dead) return NULL;
  const char *shown = PRINTABLE(bytes_of_string(name));
  return *out ? status_new(STATUS_ABORTED, "%s has been declared dead", shown)
              : status_new(STATUS_UNAVAILABLE, "the master does not see a lease of %s", shown);
}

// The heartbeat, if that is what the call is and its server is new. Otherwise NULL.
static const Stele__V1__HeartbeatRequest *as_newcomer(const leader *self, const request *call) {
  if (call->failure || call->method->caller != FROM_HEARTBEAT) return NULL;
  const Stele__V1__HeartbeatRequest *heartbeat = call->message;
  bool is_new = heartbeat->store_id == store_id(self->options->storage) &&
                !catalog_server_named(self->state, heartbeat->server);
  return is_new ? heartbeat : NULL;
}

// A tablet assigned to a server names its log, and could never be loaded again without it.
static status *check_log(const string_list *journals, const char *name) {
  if (bytes_has_prefix(bytes_of_string(name), LITERAL(SERVER_NAME_PREFIX)) &&
      sorted_strings_contain(journals, name)) {
    return NULL;
  }
  return status_new(STATUS_ABORTED, "%s has no log in the store", PRINTABLE(bytes_of_string(name)));
}

static void admit_newcomers(leader *self, request_queue *arrivals, const map *leases) {
  string_list journals = {0};
  status *failure = store_list_journals(self->options->storage, &journals);
  buffer record = {0};
  request *call;
  TAILQ_FOREACH (call, arrivals, link) {
    const Stele__V1__HeartbeatRequest *heartbeat = as_newcomer(self, call);
    if (failure || !heartbeat || !map_get(leases, bytes_of_string(heartbeat->server))) continue;
    call->failure = check_log(&journals, heartbeat->server);
    if (call->failure) continue;
    record_server(&record,
                  (server_record){.name = heartbeat->server, .address = heartbeat->address});
    chronicle_note(self->past, EVENT_JOIN, "%s joins at %s", heartbeat->server, heartbeat->address);
  }
  failure = status_first(failure, leader_write(self, &record));
  TAILQ_FOREACH (call, arrivals, link) {
    if (failure && as_newcomer(self, call)) {
      call->failure = status_recode(status_copy(failure), STATUS_UNAVAILABLE);
    }
  }
  status_free(failure);
  string_list_free(&journals);
}

// The writer of a log that is missing or damaged is fenced all the same. The log stays named, so
// its tablets report the loss instead of hiding it, and load once it has been put back and sealed.
static status *seal_log(const leader *self, catalog_server *server) {
  status *failure = store_seal_journal(self->options->storage, server->name);
  server->log_is_sealed = !failure;
  if (!status_is(failure, STATUS_NOT_FOUND) && !status_is(failure, STATUS_DATA_LOSS))
    return failure;
  if (!server->dead)
    log_warning("the log of %s is damaged: %s", server->name, status_message(failure));
  status_free(failure);
  return NULL;
}

// The seal comes first: it fixes what the next owners replay, and stops a server that wakes up.
static status *bury_leaseless(leader *self, const map *leases) {
  buffer record = {0};
  status *failure = NULL;
  MAP_FOREACH (catalog_server, server, &self->state->servers) {
    if (server->dead && server->log_references > 0 && !server->log_is_sealed) {
      status_free(seal_log(self, server));
    }
    if (server->dead || map_get(leases, bytes_of_string(server->name))) continue;
    status *unsealed = seal_log(self, server);
    if (!unsealed) {
      server_record buried = server_record_of(server);
      buried.dead = true;
      record_server(&record, buried);
    }
    if (!unsealed && !self->store_is_full) {
      chronicle_note(self->past, server->tablet_count ? EVENT_FAILOVER : EVENT_LEAVE,
                     "%s at %s is gone, leaving %zu tablets", server->name, server->address,
                     server->tablet_count);
    }
    failure = status_first(failure, unsealed);
  }
  return status_first(failure, leader_write(self, &record));
}

static bool all_admitted(const leader *self, const map *leases) {
  MAP_FOREACH (server_entry, entry, leases) {
    if (!catalog_server_named(self->state, entry->name)) return false;
  }
  return true;
}

static status *follow_leases(leader *self, request_queue *arrivals, bool has_newcomer) {
  arena pool = {0};
  map leases = {0};
  status *failure = leader_list_leases(self, &pool, &leases);
  if (!failure) {
    if (has_newcomer) admit_newcomers(self, arrivals, &leases);
    if (all_admitted(self, &leases)) self->gather_until_us = 0;
    failure = bury_leaseless(self, &leases);
  }
  map_free(&leases);
  arena_free(&pool);
  return failure;
}

void update_membership(leader *self, request_queue *arrivals) {
  bool has_newcomer = false;
  const request *call;
  TAILQ_FOREACH (call, arrivals, link) has_newcomer = has_newcomer || as_newcomer(self, call);
  if (!has_newcomer && steady_time_us() < self->list_leases_at_us) return;

  status *failure = follow_leases(self, arrivals, has_newcomer);
  self->list_leases_at_us = deadline_after(failure ? RETRY_US : RELIST_US);
  if (failure && !self->membership_is_stale) {
    log_warning("cannot follow the servers' leases for now: %s", status_message(failure));
  }
  self->membership_is_stale = failure != NULL;
  status_free(failure);
}
