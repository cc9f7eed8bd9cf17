// Stele's own data service: the stream that carries a client's operations, and location look-ups.
#pragma once

#include "common/rpc/server.h"
#include "tabletserver/cluster/node.h"

void data_service_add(rpc_server *server, node *home);
