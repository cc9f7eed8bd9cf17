// Answers a call with what another server said to it.
#pragma once

#include "common/rpc/client.h"
#include "common/rpc/server.h"

// An rpc_done whose context is the rpc_call. A relay that is cancelled, because this server is
// stopping, ends as UNAVAILABLE, so that the caller asks another.
rpc_done rpc_relay_reply;
