// Makes the local coordinator's leases fail as ZooKeeper's can, for tests.
#pragma once

#include "common/lease/coordinator.h"

typedef enum lease_fault {
  // The holder is cut off: its lease is invalid and its calls fail. The others still see it.
  LEASE_CUT_OFF,
  // The holder is back in touch, and learns whether its lease has expired meanwhile.
  LEASE_RECONNECTED,
  // The others see the lease gone. A holder that is cut off is not told until it reconnects.
  LEASE_EXPIRED,
} lease_fault;

// Both need a coordinator from coordinator_open_local, and return whether a lease matched.
// `server` is a registered name or address. LEASE_RECONNECTED also reaches a former server or
// master that expired while it was cut off.
bool local_fault_server(coordinator *service, const char *server, lease_fault fault);
bool local_fault_master(coordinator *service, lease_fault fault);
