// Makes tokens, keys and certificates, and the directories that hold them. Everything written is
// private to its owner, and nothing that exists is overwritten.
//
//   DIR/authority   ca.pem and its key, needed only to issue certificates
//   DIR/server      for --security
//   DIR/admin       for --credentials: the first admin's token
#pragma once

#include "common/rpc/credentials.h"

// In a server's directory, besides its credentials.
#define FIRST_TOKEN_FILE "first-token.sha256"
#define ZOOKEEPER_SECRET_FILE "zookeeper-secret"

// 256 random bits, as text. For free().
NEVER_NULL char *token_new(void);
MUST_USE status *first_token_read(const char *server_directory, uint8_t digest[DIGEST_BYTES]);

// `hosts` are the names and IP addresses by which Google's clients and browsers reach the servers.
MUST_USE status *issue_cluster(const char *directory, const char *const *hosts, size_t host_count);
// Makes `out` a user's directory with a certificate, signed by the authority in `directory`.
MUST_USE status *issue_user_certificate(const char *directory, const char *user, const char *out,
                                        uint8_t digest[DIGEST_BYTES]);
// Makes `out` a user's directory with a token. `authority` is the text of ca.pem.
MUST_USE status *issue_token_directory(const char *authority, const char *token, const char *out);
// Removes what one of the last two made.
void issued_directory_remove(const char *out);
