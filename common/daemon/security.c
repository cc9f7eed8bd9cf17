#include "common/daemon/security.h"

#include "common/access/issuer.h"

status *server_security_load(const char *directory, server_security *out) {
  TRY(rpc_credentials_load(directory, NULL, &out->credentials));
  if (!rpc_credentials_are_servers(out->credentials)) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "%s is not the server directory that 'stele security init' made", directory);
  }
  TRY(first_token_read(directory, out->first_token));
  return credential_file_read(directory, ZOOKEEPER_SECRET_FILE, &out->zookeeper_secret);
}

void server_security_free(server_security *security) {
  guard_free(security->guard);
  rpc_credentials_free(security->credentials);
  free(security->zookeeper_secret);
}
