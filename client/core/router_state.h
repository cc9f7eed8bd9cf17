// What the router's files share.
//
// A call in the router is doing one of three things:
//   pausing   until attend_at_us, after a failure;
//   parked    on its table, until a look-up covers its row (locator.c);
//   assigned  to a link, and sent unless the link's stream is still opening (link.c).
// A call whose server stays silent is parked as well as assigned, to learn if its tablet has moved.
//
// One lock guards the router and all that hangs from it. No callback of a caller runs under it:
// such work is queued on the thread as an errand, and run by router_unlock. Lock order: the router,
// then a cancel token, the server list or an RPC stream.
#pragma once

#include "client/core/routed_call.h"
#include "client/core/server_list.h"
#include "common/base/map.h"
#include "common/model/tablet_index.h"
#include "common/rpc/client.h"

// How long a server may sit on a call before the router asks whether the tablet has moved.
#define SILENCE_US (250 * MILLISECOND_US)

typedef TAILQ_HEAD(call_list, routed_call) call_list;

// The way to one server. It lasts as long as the router.
typedef struct server_link {
  router *routes;
  char *address;
  bool is_local;
  rpc_stream *stream; // NULL until it is needed, and again when it has broken.
  bool is_open;
  size_t answers_owed; // On the stream, also to calls that have given up.
  call_list calls;
} server_link;

typedef struct cached_tablet {
  tablet_location location; // With no address: see `link`.
  server_link *link;        // NULL while the tablet has no owner.
  bool stale;
  uint64_t lookup; // The latest that named it.
} cached_tablet;

// Lasts while it has calls, tablets or a look-up.
typedef struct table_routes {
  router *routes;
  char *name;
  size_t call_count;
  tablet_index tablets;
  call_list parked;
  uint64_t lookup_count;
  char *asked;              // The server that has the look-up in flight, or NULL.
  const routed_call *asker; // The parked call whose row that is about, or NULL if it has left.
} table_routes;

struct router {
  rpc_client *rpc;
  server_list *servers;
  local_server local;
  uint64_t client_id;
  pthread_t timer;
  event wake;                 // For the timer.
  reference_count references; // One until it closes, and one for each call of the local server.
  event unreferenced;

  mutex lock; // Guards all below.
  map tables; // By name.
  map links;  // By address.
  map sent;   // Calls, by tag.
  call_list calls;
  call_list writes; // By rising sequence.
  uint64_t last_tag, last_sequence;
  int64_t sweep_at_us;
  int64_t lookup_timeout_us;
  bool cancelled, closed;
};

// router.c. All but the first need the lock.
void router_lock(router *routes);
void router_unlock(router *routes);
// Sends the call to its tablet's cached owner, or parks it.
void call_dispatch(router *routes, routed_call *call, int64_t now_us);
// Gives up the current attempt, whose outcome is unknown if it was sent.
void call_withdraw(router *routes, routed_call *call);
// These take `failure`. The first pauses the call, the second ends it.
void call_retry(router *routes, routed_call *call, status *failure);
void call_fail(router *routes, routed_call *call, status *failure);
// Takes the answer to the attempt with that tag, and `failure`. If the answer is a success that
// ends a call, returns the call, to be finished outside the lock.
routed_call *call_answered(router *routes, uint64_t tag, status *failure);
// Has link_execute_locally called outside the lock.
void call_queue_locally(routed_call *call);

// link.c. All but the last two need the lock.
server_link *link_to(router *routes, const char *address);
void link_send(server_link *link, routed_call *call, const tablet_location *tablet);
void link_execute_locally(routed_call *call);
void link_free(server_link *link);

// locator.c. All need the lock.
table_routes *locator_enter(router *routes, const char *table);
void locator_leave(table_routes *table);
void locator_free(table_routes *table);
// The tablet that the call aims at, or NULL.
cached_tablet *locator_find(const routed_call *call);
void locator_park(routed_call *call);
void locator_unpark(routed_call *call);
