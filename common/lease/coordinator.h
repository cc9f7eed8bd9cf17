// Who is alive, and who is master: ZooKeeper, or its stand-in within one process.
//
// A lease is one session with the coordinator. What its holder registers vanishes with it. The
// holder stops trusting a lease before anyone else can see it gone. All calls are thread-safe.
#pragma once

#include "common/base/arena.h"
#include "common/base/status.h"

typedef struct coordinator coordinator;
typedef struct lease lease;

// `connection` is HOST:PORT[,...][/path]; the path, /stele by default, is created if need be. Does
// not connect yet.
// With a `secret`, which is borrowed, only those who know it can read or change the cluster's
// nodes.
MUST_USE status *coordinator_open_zookeeper(const char *connection, int64_t lease_us,
                                            const char *secret, coordinator **out);
// Its leases last until they are released.
coordinator *coordinator_open_local(void);
// After all its leases have been released.
void coordinator_close(coordinator *service);

// `on_change` runs, on any thread and possibly for nothing, when the servers, the master or the
// lease's own state may have changed (the servers: once they have been listed). It may run before
// this returns, and must neither block nor call into the lease.
// UNAVAILABLE, naming the address, if the coordinator is not reached by the deadline.
MUST_USE status *lease_acquire(coordinator *service, int64_t deadline_us,
                               void (*on_change)(void *context), void *context, lease **out);
// Ends the session at once. `on_change` does not run after this returns.
void lease_release(lease *held);

// Whether the holder may answer requests now. Takes no lock. May turn false and then true again,
// when an outage ends with the session alive.
bool lease_is_valid(const lease *held);
// The session is gone for good.
bool lease_is_lost(const lease *held);

// The calls below ask the coordinator, and are UNAVAILABLE while it cannot be reached. Each may be
// repeated after a failure.

typedef struct server_entry {
  const char *name; // Of the incarnation, and of its commit log.
  const char *address;
} server_entry;

// At most one server a lease. The name holds neither "/" nor "@", and the address no "/".
MUST_USE status *lease_register_server(lease *held, server_entry self);
// Includes every server registered before the call whose lease still holds.
MUST_USE status *lease_list_servers(lease *held, arena *pool, server_entry **servers,
                                    size_t *count);

// Becomes master if there is none. `*elected` then stays true for the life of the lease.
MUST_USE status *lease_campaign(lease *held, const char *address, bool *elected);
// NOT_FOUND while there is no master.
MUST_USE status *lease_find_master(lease *held, arena *pool, const char **address);
