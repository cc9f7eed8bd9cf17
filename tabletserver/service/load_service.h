// Serves bulk loads: builds their files, and has the master add them to the table.
#pragma once

#include "common/rpc/client.h"
#include "common/rpc/server.h"
#include "tabletserver/cluster/node.h"

typedef struct load_service load_service;

// Borrows all three. `calls` reaches the master.
load_service *load_service_new(rpc_server *server, node *home, rpc_client *calls);
// Gives up waiting for the master. Only once the server's last incarnation has ended.
void load_service_stop(load_service *self);
// Once the RPC server is closed.
void load_service_free(load_service *self);
