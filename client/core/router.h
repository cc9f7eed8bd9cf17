// Gets operations to the servers that own their rows: caches locations, shares one stream a server,
// and retries through moves and failovers. It lies under libstele, and under the Google API of a
// tablet server. Thread-safe; only router_close blocks.
#pragma once

#include "client/core/cancel.h"
#include "common/model/operation.h"
#include "common/rpc/credentials.h"

typedef struct router router;

// The tablet server in this process, which is called directly. It borrows `request` only until it
// returns or calls `done`, whichever comes first.
typedef struct local_server {
  const char *address;
  void (*execute)(void *server, const operation *request, operation_done *done, void *context);
  void *server;
} local_server;

typedef struct router_options {
  const char *servers; // ADDR[,...]: any servers of the cluster. Does not connect yet.
  local_server local;  // Optional.
  const rpc_credentials *credentials; // NULL for no TLS.
  const struct rpc_server *beside;    // Optional: lends its credentials and threads instead.
} router_options;

MUST_USE status *router_open(const router_options *options, router **out);
// Ends what is in flight, and fails whatever is submitted later.
void router_cancel(router *routes);
// Cancels, and waits for the callbacks.
void router_close(router *routes);

// `table` is a full name. Both it and `request`, whose id is ignored, are borrowed until the call
// returns. The write is applied at most once. OUTCOME_UNKNOWN if the deadline passes after it may
// have been applied; any other failure means that it was not.
void router_write(router *routes, const char *table, const write_request *request,
                  call_limits limits, operation_done *done, void *context);
