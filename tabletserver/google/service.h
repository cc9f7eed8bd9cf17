// Google's Cloud Bigtable API. Every call goes through a router, so any server answers for the
// whole cluster.
#pragma once

#include "client/core/router.h"
#include "common/rpc/server.h"

typedef struct google_service google_service;

// Adds its methods to `server`, which has not started yet.
google_service *google_service_new(rpc_server *server, router *routes);
// After `server` is closed.
void google_service_free(google_service *service);
