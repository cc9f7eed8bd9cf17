// The master: a standby until it is elected, and again whenever it loses its lease.
#pragma once

#include "common/access/guard.h"
#include "common/lease/coordinator.h"
#include "common/rpc/server.h"
#include "common/store/store.h"

typedef struct master master;

// All zeroes is an open cluster.
typedef struct master_security {
  access_guard *guard;
  const uint8_t *first_token; // Its digest.
  bool shares_policy;         // With the guard, which no tablet server in this process supplies.
  bool may_ignore_users;      // Serve, with no guard, a store that has users.
} master_security;

// The pointers are borrowed until master_free.
typedef struct master_options {
  store *storage;
  coordinator *coordination;
  rpc_server *server;  // Not started yet.
  const char *address; // Where others reach `server`.
  // How long a server must stay overloaded before its tablets are moved or split; 0 for the
  // default. Small tablets merge after being quiet for 30 times as long.
  int64_t observation_us;
  master_security security;
  // Takes a failure that waiting will not cure, such as a damaged catalog. Must not block.
  void (*on_fatal)(void *context, status *failure);
  void *context;
} master_options;

// Takes a lease, adds its methods to the server, and stands for election in the background.
MUST_USE status *master_start(const master_options *options, master **out);
// For --http, from any thread. `self` is a master, which is ready while it holds a valid lease.
bool master_is_ready(void *self);
void master_write_metrics(void *self, buffer *out);
// Gives up the lease and finishes every call. Later calls are UNAVAILABLE.
void master_stop(master *self);
// After master_stop, once the server is closed.
void master_free(master *self);
