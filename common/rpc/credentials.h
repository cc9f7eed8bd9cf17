// What a server or a client proves itself with, and whom it trusts. Each is a directory:
//
//   ca.pem                     the cluster's certificate authority
//   certificate.pem, key.pem   a server's, or a user's
//   token                      a user's bearer token
#pragma once

#include "common/base/bytes.h"
#include "common/base/status.h"

#include <openssl/types.h>

#define AUTHORITY_FILE "ca.pem"
#define CERTIFICATE_FILE "certificate.pem"
#define KEY_FILE "key.pem"
#define TOKEN_FILE "token"

// The common name of the servers' certificate. No user can have a name with a space.
#define SERVER_COMMON_NAME "stele server"
// Clients ask every server for this name, so a new server needs no new certificate.
#define SERVER_HOST_NAME "stele.internal"

// All but `authority` may be NULL.
typedef struct rpc_credentials {
  char *authority, *certificate, *key, *token;
} rpc_credentials;

// `token`, if not NULL, is used in place of the directory's.
MUST_USE status *rpc_credentials_load(const char *directory, const char *token,
                                      rpc_credentials **out);
void rpc_credentials_free(rpc_credentials *loaded);
bool rpc_credentials_are_servers(const rpc_credentials *loaded);
// False unless they are a certificate and its key. Free both results whatever the outcome.
bool pem_parse_pair(const char *certificate_pem, const char *key_pem, X509 **certificate,
                    EVP_PKEY **key);
// A small text file, less the space at its end. For free().
MUST_USE status *credential_file_read(const char *directory, const char *name, char **out);

// A token or a user's certificate is known to servers only by its SHA-256.
enum { DIGEST_BYTES = 32 };
void digest_token(bytes token, uint8_t digest[DIGEST_BYTES]);
void digest_certificate(bytes pem, uint8_t digest[DIGEST_BYTES]);

// A credential's id is the start of its digest. In place of a caller's id, 0 stands for a server,
// or for anyone where there is no security.
static inline uint64_t credential_id(const uint8_t *digest) {
  uint64_t id;
  memcpy(&id, digest, sizeof id);
  return id;
}

// Who makes a call.
typedef struct rpc_identity {
  bool is_trusted; // A server that speaks for itself, or anyone where there is no security.
  // Otherwise a digest; or only an id, if a server vouches for it; or nothing, for a stranger.
  size_t size;
  uint8_t digest[DIGEST_BYTES];
} rpc_identity;

// What a server passes on for the caller with that id.
static inline rpc_identity identity_of_caller(uint64_t caller) {
  rpc_identity vouched = {.is_trusted = caller == 0, .size = sizeof caller};
  memcpy(vouched.digest, &caller, sizeof caller);
  return vouched;
}

// Carries an identity's digest or id. Believed only from a server.
#define CALLER_HEADER "stele-caller-bin"
