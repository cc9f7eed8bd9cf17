#include "common/rpc/credentials.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <pthread.h>
#include <stdio.h>

#define MAX_FILE_BYTES (64 * KIB)

status *credential_file_read(const char *directory, const char *name, char **out) {
  *out = NULL;
  char *path = string_format("%s/%s", directory, name), *text = allocate(MAX_FILE_BYTES + 1);
  FILE *file = fopen(path, "re");
  size_t size = file ? fread(text, 1, MAX_FILE_BYTES, file) : 0;
  status *failure = NULL;
  if (!file || ferror(file)) {
    failure = status_from_errno(errno, "cannot read %s", path);
  } else if (size == MAX_FILE_BYTES) {
    failure = status_new(STATUS_INVALID_ARGUMENT, "%s is too large for a credential", path);
  } else {
    while (size > 0 && isspace((unsigned char)text[size - 1])) size--;
    *out = string_format("%.*s", (int)size, text);
  }
  if (file) fclose(file);
  OPENSSL_cleanse(text, size);
  free(text);
  free(path);
  return failure;
}

static status *read_if_present(const char *directory, const char *name, char **out) {
  return status_unless(credential_file_read(directory, name, out), STATUS_NOT_FOUND);
}

static X509 *parse_certificate(const char *pem) {
  BIO *source = BIO_new_mem_buf(pem, -1);
  X509 *parsed = PEM_read_bio_X509(source, NULL, NULL, NULL);
  BIO_free(source);
  return parsed;
}

bool pem_parse_pair(const char *certificate_pem, const char *key_pem, X509 **certificate,
                    EVP_PKEY **key) {
  *certificate = parse_certificate(certificate_pem);
  BIO *source = BIO_new_mem_buf(key_pem, -1);
  *key = PEM_read_bio_PrivateKey(source, NULL, NULL, "");
  BIO_free(source);
  return *certificate && *key && X509_check_private_key(*certificate, *key);
}

bool rpc_credentials_are_servers(const rpc_credentials *loaded) {
  if (!loaded->certificate || loaded->token) return false;
  X509 *own = parse_certificate(loaded->certificate);
  char name[sizeof SERVER_COMMON_NAME + 1] = "";
  X509_NAME_get_text_by_NID(X509_get_subject_name(own), NID_commonName, name, sizeof name);
  X509_free(own);
  return strcmp(name, SERVER_COMMON_NAME) == 0;
}

// gRPC would only report that it cannot connect, or cannot listen.
static const char *find_fault(const rpc_credentials *loaded) {
  X509 *authority = parse_certificate(loaded->authority);
  bool has_authority = authority != NULL;
  X509_free(authority);
  if (!has_authority) return AUTHORITY_FILE " is not a certificate";
  for (const char *at = loaded->token; at && *at; at++) {
    if (*at <= ' ' || *at > '~') return "the token has a character that no token has";
  }
  if (!loaded->certificate) return NULL;

  X509 *own;
  EVP_PKEY *key;
  const char *fault = NULL;
  if (!pem_parse_pair(loaded->certificate, loaded->key, &own, &key)) {
    fault = CERTIFICATE_FILE " and " KEY_FILE " are not a certificate and its key";
  } else if (X509_cmp_current_time(X509_get0_notAfter(own)) <= 0) {
    fault = CERTIFICATE_FILE " has expired";
  }
  EVP_PKEY_free(key);
  X509_free(own);
  return fault;
}

static status *load(const char *directory, rpc_credentials *loaded) {
  TRY(credential_file_read(directory, AUTHORITY_FILE, &loaded->authority));
  TRY(read_if_present(directory, CERTIFICATE_FILE, &loaded->certificate));
  if (loaded->certificate) TRY(credential_file_read(directory, KEY_FILE, &loaded->key));
  if (!loaded->token) TRY(read_if_present(directory, TOKEN_FILE, &loaded->token));
  const char *fault = find_fault(loaded);
  return fault ? status_new(STATUS_INVALID_ARGUMENT, "%s: %s", directory, fault) : NULL;
}

status *rpc_credentials_load(const char *directory, const char *token, rpc_credentials **out) {
  rpc_credentials *loaded = NEW(rpc_credentials);
  if (token) loaded->token = string_copy(token);
  status *failure = load(directory, loaded);
  if (failure) rpc_credentials_free(loaded);
  *out = failure ? NULL : loaded;
  return failure;
}

void rpc_credentials_free(rpc_credentials *loaded) {
  if (!loaded) return;
  free(loaded->authority);
  free(loaded->certificate);
  free(loaded->key);
  free(loaded->token);
  free(loaded);
}

// Finding the algorithm costs more than hashing a token does, so it is done once.
static EVP_MD *sha256;

static void fetch_sha256(void) {
  sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
}

// `kind` keeps a certificate, which is public, from serving as a token.
static void digest_of(char kind, bytes text, uint8_t digest[DIGEST_BYTES]) {
  static pthread_once_t fetched = PTHREAD_ONCE_INIT;
  pthread_once(&fetched, fetch_sha256);
  while (text.size > 0 && isspace(text.data[text.size - 1])) text.size--;
  EVP_MD_CTX *state = EVP_MD_CTX_new();
  INVARIANT(state && EVP_DigestInit_ex(state, sha256, NULL) && EVP_DigestUpdate(state, &kind, 1) &&
            EVP_DigestUpdate(state, text.data, text.size) &&
            EVP_DigestFinal_ex(state, digest, NULL));
  EVP_MD_CTX_free(state);
}

void digest_token(bytes token, uint8_t digest[DIGEST_BYTES]) {
  digest_of('t', token, digest);
}

void digest_certificate(bytes pem, uint8_t digest[DIGEST_BYTES]) {
  digest_of('c', pem, digest);
}
