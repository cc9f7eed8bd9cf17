#include "common/rpc/peer.h"

#include <grpc/grpc_security.h>
#include <strings.h>

#define BEARER "Bearer "

// gRPC has verified the certificate against the cluster's authority.
static bytes certificate_property(const grpc_auth_context *peer, const char *name) {
  if (!peer) return NO_BYTES;
  grpc_auth_property_iterator all = grpc_auth_context_find_properties_by_name(peer, name);
  const grpc_auth_property *first = grpc_auth_property_iterator_next(&all);
  return first ? bytes_of(first->value, first->value_length) : NO_BYTES;
}

rpc_identity peer_identify(grpc_call *call, bytes authorization, bytes vouched_for) {
  rpc_identity found = {0};
  size_t prefix = strlen(BEARER);
  if (authorization.size > prefix &&
      strncasecmp((const char *)authorization.data, BEARER, prefix) == 0) {
    digest_token(bytes_of(authorization.data + prefix, authorization.size - prefix), found.digest);
    found.size = DIGEST_BYTES;
    return found;
  }
  grpc_auth_context *peer = grpc_call_auth_context(call);
  bytes pem = certificate_property(peer, GRPC_X509_PEM_CERT_PROPERTY_NAME);
  if (bytes_equal(certificate_property(peer, GRPC_X509_CN_PROPERTY_NAME),
                  LITERAL(SERVER_COMMON_NAME))) {
    found.is_trusted = vouched_for.size == 0;
    if (vouched_for.size == DIGEST_BYTES || vouched_for.size == sizeof(uint64_t)) {
      bytes_put(found.digest, vouched_for);
      found.size = vouched_for.size;
    }
  } else if (pem.size > 0) {
    digest_certificate(pem, found.digest);
    found.size = DIGEST_BYTES;
  }
  grpc_auth_context_release(peer);
  return found;
}
