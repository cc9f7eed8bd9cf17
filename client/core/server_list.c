#include "client/core/server_list.h"

#include "common/base/thread.h"
#include "common/rpc/client.h"

// How long a server that failed is passed over, while there are others.
#define SUSPICION_US (5 * SECOND_US)

typedef struct known_server {
  char *address;
  int64_t suspect_until_us;
  bool unreachable;
} known_server;

typedef ARRAY(known_server) known_servers;

struct server_list {
  mutex lock;          // Guards all the rest.
  known_servers known; // The seeds come first.
  size_t seed_count, current;
  bool any_answered;
};

static known_server *find(const known_servers *known, const char *address) {
  for (size_t i = 0; i < known->count; i++) {
    if (strcmp(known->items[i].address, address) == 0) return &known->items[i];
  }
  return NULL;
}

static void known_servers_free(known_servers *known) {
  for (size_t i = 0; i < known->count; i++) free(known->items[i].address);
  ARRAY_FREE(known);
}

status *server_list_new(const char *seeds, server_list **out) {
  server_list *servers = NEW(server_list);
  char *text = string_copy(seeds), *rest = text;
  status *failure = NULL;
  for (char *address; !failure && (address = strtok_r(rest, ", ", &rest));) {
    failure = rpc_address_validate(address);
    if (find(&servers->known, address)) continue;
    ARRAY_PUSH(&servers->known, (known_server){.address = string_copy(address)});
  }
  free(text);
  servers->seed_count = servers->known.count;
  if (servers->seed_count == 0) {
    failure = status_first(
        failure, status_new(STATUS_INVALID_ARGUMENT, "no server address was given; use HOST:PORT"));
  }
  if (failure) server_list_free(servers);
  *out = failure ? NULL : servers;
  return failure;
}

void server_list_free(server_list *servers) {
  if (!servers) return;
  known_servers_free(&servers->known);
  free(servers);
}

char *server_list_pick(server_list *servers) {
  int64_t now_us = steady_time_us();
  mutex_lock(&servers->lock);
  // The first from `current` on that is not suspect, or else the one that failed longest ago.
  known_server *known = servers->known.items;
  size_t first = servers->current, best = first;
  for (size_t i = 1; i < servers->known.count && known[best].suspect_until_us > now_us; i++) {
    size_t other = (first + i) % servers->known.count;
    if (known[other].suspect_until_us < known[best].suspect_until_us) best = other;
  }
  servers->current = best;
  char *address = string_copy(known[best].address);
  mutex_unlock(&servers->lock);
  return address;
}

static void carry_over(known_servers *next, const known_servers *before, const char *address) {
  if (find(next, address)) return;
  const known_server *known = find(before, address);
  ARRAY_PUSH(next, (known_server){.address = string_copy(address),
                                  .suspect_until_us = known ? known->suspect_until_us : 0});
}

void server_list_learn(server_list *servers, char *const *addresses, size_t count) {
  enum { MAX_LEARNED = 32 };
  mutex_lock(&servers->lock);
  known_servers before = servers->known, next = {0};
  for (size_t i = 0; i < servers->seed_count; i++) {
    carry_over(&next, &before, before.items[i].address);
  }
  const char *current = before.items[servers->current].address;
  carry_over(&next, &before, current);
  const known_server *kept = find(&next, current);
  INVARIANT(kept && next.items);
  servers->current = (size_t)(kept - next.items);
  for (size_t i = 0; i < MIN_OF(count, MAX_LEARNED); i++) carry_over(&next, &before, addresses[i]);
  servers->known = next;
  mutex_unlock(&servers->lock);
  known_servers_free(&before);
}

void server_list_rotate(server_list *servers) {
  mutex_lock(&servers->lock);
  servers->current = (servers->current + 1) % servers->known.count;
  mutex_unlock(&servers->lock);
}

// Whether another server, or the same one later, may well answer.
static bool is_transient(const status *failure) {
  return status_is(failure, STATUS_UNAVAILABLE) || status_is(failure, STATUS_DEADLINE_EXCEEDED) ||
         status_is(failure, STATUS_CANCELLED);
}

// Takes `failure`. The next call tries every seed again.
static status *give_up(server_list *servers, status *failure) {
  buffer seeds = {0};
  for (size_t i = 0; i < servers->known.count; i++) {
    buffer_printf(&seeds, "%s%s", i ? ", " : "", servers->known.items[i].address);
    servers->known.items[i].unreachable = false;
  }
  failure = status_wrap(
      failure,
      "no Stele server answers at %s; start one (stele-standalone --store DIR), "
      "give the right address (STELE_SERVER), or, if it is secure, credentials (STELE_CREDENTIALS)",
      buffer_string(&seeds));
  buffer_free(&seeds);
  return failure;
}

status *server_list_report(server_list *servers, const char *address, status *failure,
                           bool *retry) {
  *retry = is_transient(failure);
  bool unreachable = rpc_is_unreachable(failure);
  mutex_lock(&servers->lock);
  known_server *known = find(&servers->known, address);
  if (known) {
    known->suspect_until_us = *retry ? deadline_after(SUSPICION_US) : 0;
    known->unreachable = unreachable;
  }
  if (!*retry) servers->any_answered = true;

  bool hopeless = !servers->any_answered;
  for (size_t i = 0; hopeless && i < servers->known.count; i++) {
    hopeless = servers->known.items[i].unreachable;
  }
  if (hopeless) {
    failure = give_up(servers, failure);
    *retry = false;
  }
  mutex_unlock(&servers->lock);
  return failure;
}
