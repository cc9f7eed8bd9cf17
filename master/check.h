// Compares the catalog with itself and with the store.
#pragma once

#include "common/rpc/client.h"
#include "master/leader.h"

// Sets the call's reply. Runs on the collector's thread, so that nothing is deleted meanwhile.
MUST_USE status *check_run(leader *active, rpc_client *calls, request *call);
