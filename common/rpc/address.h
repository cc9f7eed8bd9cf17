// Network addresses, always written HOST:PORT, with an IPv6 host in brackets.
#pragma once

#include "common/base/bytes.h"
#include "common/base/status.h"

MUST_USE status *rpc_address_validate(const char *address);
// All that comes before the port of a valid address.
bytes rpc_address_host(const char *address);

struct addrinfo;
// For freeaddrinfo.
MUST_USE status *rpc_address_resolve(const char *address, struct addrinfo **out);

typedef enum address_reach {
  REACH_LOOPBACK, // Only this machine can connect.
  REACH_NETWORK,
  REACH_WILDCARD, // Every interface, so it does not tell others where to connect.
} address_reach;

// Resolves the host.
MUST_USE status *rpc_address_reach(const char *address, address_reach *out);
