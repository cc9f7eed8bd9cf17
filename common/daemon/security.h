// A server's --security directory, and the guard that it puts on the port.
#pragma once

#include "common/access/guard.h"

// All zeroes is an open server.
typedef struct server_security {
  rpc_credentials *credentials;
  char *zookeeper_secret;
  uint8_t first_token[DIGEST_BYTES];
  access_guard *guard;
} server_security;

// Leaves `guard` to the caller. Free `out` whatever the outcome.
MUST_USE status *server_security_load(const char *directory, server_security *out);
void server_security_free(server_security *security);
