// A tablet server's dealings with the master that begin elsewhere: it passes administration on to
// the master, and tells the master's collector which files it holds.
#pragma once

#include "common/rpc/client.h"
#include "common/rpc/server.h"
#include "tabletserver/cluster/node.h"

// Borrowed until the server is closed.
typedef struct master_service {
  node *home;
  rpc_client *calls;
} master_service;

void master_service_add(rpc_server *server, master_service *service);
