// The tablet server. Whenever it loses its lease or its log, it drops its tablets and joins again.
#pragma once

#include "common/access/guard.h"
#include "common/lease/coordinator.h"
#include "common/rpc/server.h"
#include "common/store/store.h"

typedef struct tablet_server tablet_server;

// The pointers are borrowed until tablet_server_free.
typedef struct tablet_server_options {
  store *storage;
  coordinator *coordination;
  rpc_server *server;  // Not started yet.
  const char *address; // Where others reach `server`.
  uint64_t memory_bytes;
  size_t (*resident_bytes)(size_t limit_bytes); // Optional; see lsm_options.
  access_guard *guard;                          // NULL if the server is open.
  // Takes a failure that waiting will not cure, such as the wrong store. Must not block.
  void (*on_fatal)(void *context, status *failure);
  void *context;
} tablet_server_options;

// Takes a lease, creates a log, and adds its methods to the server. If the store has no room for
// the log, it starts all the same, and joins once there is.
MUST_USE status *tablet_server_start(const tablet_server_options *options, tablet_server **out);
// Whether a master has answered it by the deadline.
bool tablet_server_await_master(tablet_server *self, int64_t deadline_us);

// For --http, from any thread. `self` is a tablet_server.
bool tablet_server_is_ready(void *self);
void tablet_server_write_metrics(void *self, buffer *out);

// Hands its tablets over, if a master is there to take them, and leaves the cluster. It still
// forwards Google's API.
void tablet_server_leave(tablet_server *self);
// Leaves, if it has not yet, without a handover, and finishes every call.
void tablet_server_stop(tablet_server *self);
// After tablet_server_stop, once the server is closed.
void tablet_server_free(tablet_server *self);
