#include "common/access/issuer.h"

#include "common/access/policy.h"
#include "common/base/buffer.h"
#include "common/base/escape.h"
#include "common/base/random.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>
#include <unistd.h>

#define AUTHORITY_KEY_FILE "ca-key.pem"
#define HOST_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_*"

enum { TOKEN_BYTES = 32, VALID_DAYS = 3650, CLOCK_SKEW_SECONDS = 24 * 60 * 60 };

static char *hex_of(const char *prefix, const uint8_t *raw, size_t size) {
  buffer text = {0};
  buffer_append(&text, bytes_of_string(prefix));
  for (size_t i = 0; i < size; i++) buffer_printf(&text, "%02x", raw[i]);
  buffer_append_byte(&text, 0);
  return (char *)text.data;
}

char *token_new(void) {
  uint8_t secret[TOKEN_BYTES];
  INVARIANT(RAND_priv_bytes(secret, sizeof secret) == 1);
  return hex_of("stele_", secret, sizeof secret);
}

status *first_token_read(const char *server_directory, uint8_t digest[DIGEST_BYTES]) {
  char *text;
  TRY(credential_file_read(server_directory, FIRST_TOKEN_FILE, &text));
  size_t size = 0;
  bool valid = OPENSSL_hexstr2buf_ex(digest, DIGEST_BYTES, &size, text, '\0');
  free(text);
  if (valid && size == DIGEST_BYTES && credential_id(digest) != 0) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT, "%s/" FIRST_TOKEN_FILE " is not a SHA-256",
                    server_directory);
}

// ---- Files

typedef struct named_text {
  const char *name, *text;
} named_text;

static status *write_file(const char *directory, named_text file) {
  char *path = string_format("%s/%s", directory, file.name);
  int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  bool written =
      descriptor >= 0 && dprintf(descriptor, "%s\n", file.text) > 0 && fsync(descriptor) == 0;
  status *failure = written ? NULL : status_from_errno(errno, "cannot write %s", path);
  if (descriptor >= 0) close(descriptor);
  free(path);
  return failure;
}

// `files` ends with one that has no name.
static status *write_directory(const char *path, const named_text *files) {
  if (mkdir(path, S_IRWXU) != 0) return status_from_errno(errno, "cannot create %s", path);
  for (; files->name; files++) TRY(write_file(path, *files));
  return NULL;
}

static status *write_subdirectory(const char *parent, const char *name, const named_text *files) {
  char *path = string_format("%s/%s", parent, name);
  status *failure = write_directory(path, files);
  free(path);
  return failure;
}

status *issue_token_directory(const char *authority, const char *token, const char *out) {
  return write_directory(out,
                         (named_text[]){{AUTHORITY_FILE, authority}, {TOKEN_FILE, token}, {0}});
}

void issued_directory_remove(const char *out) {
  static const char *const names[] = {AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE, TOKEN_FILE};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    char *path = string_format("%s/%s", out, names[i]);
    unlink(path);
    free(path);
  }
  rmdir(out);
}

// ---- Certificates

typedef struct key_pair {
  X509 *certificate;
  EVP_PKEY *key;
  char *certificate_pem, *key_pem;
} key_pair;

static void key_pair_free(key_pair *pair) {
  X509_free(pair->certificate);
  EVP_PKEY_free(pair->key);
  free(pair->certificate_pem);
  free(pair->key_pem);
}

// Frees `sink`, and leaves out the last newline.
static char *text_of(BIO *sink) {
  char *data;
  long size = BIO_get_mem_data(sink, &data);
  char *text = string_format("%.*s", (int)size - 1, data);
  BIO_free(sink);
  return text;
}

static void extend(X509 *subject, X509 *issuer, int kind, const char *value) {
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, subject, NULL, NULL, 0);
  X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
  INVARIANT(extension && X509_add_ext(subject, extension, -1));
  X509_EXTENSION_free(extension);
}

// With no `authority` it makes one. Only a certificate with `host_names` can serve.
static key_pair key_pair_new(const key_pair *authority, const char *name, const char *host_names) {
  key_pair pair = {.certificate = X509_new(), .key = EVP_EC_gen("P-256")};
  const key_pair *signer = authority ? authority : &pair;
  X509 *made = pair.certificate, *issuer = signer->certificate;
  INVARIANT(made && pair.key && X509_set_version(made, X509_VERSION_3) &&
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), random_id()) &&
            X509_gmtime_adj(X509_getm_notBefore(made), -CLOCK_SKEW_SECONDS) &&
            X509_time_adj_ex(X509_getm_notAfter(made), VALID_DAYS, 0, NULL) &&
            X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                       (const uint8_t *)name, -1, -1, 0) &&
            X509_set_issuer_name(made, X509_get_subject_name(issuer)) &&
            X509_set_pubkey(made, pair.key));
  extend(made, issuer, NID_subject_key_identifier, "hash");
  extend(made, issuer, NID_basic_constraints,
         authority ? "critical,CA:FALSE" : "critical,CA:TRUE,pathlen:0");
  extend(made, issuer, NID_key_usage,
         authority ? "critical,digitalSignature" : "critical,keyCertSign");
  if (authority) {
    extend(made, issuer, NID_authority_key_identifier, "keyid");
    extend(made, issuer, NID_ext_key_usage, host_names ? "serverAuth,clientAuth" : "clientAuth");
  }
  if (host_names) extend(made, issuer, NID_subject_alt_name, host_names);

  BIO *certificate = BIO_new(BIO_s_mem()), *key = BIO_new(BIO_s_mem());
  INVARIANT(X509_sign(made, signer->key, EVP_sha256()) && PEM_write_bio_X509(certificate, made) &&
            PEM_write_bio_PrivateKey(key, pair.key, NULL, NULL, 0, NULL, NULL));
  pair.certificate_pem = text_of(certificate);
  pair.key_pem = text_of(key);
  return pair;
}

static status *list_host_names(const char *const *hosts, size_t count, buffer *out) {
  buffer_printf(out, "DNS:" SERVER_HOST_NAME ",DNS:localhost,IP:127.0.0.1,IP:::1");
  for (size_t i = 0; i < count; i++) {
    struct in6_addr ip;
    bool is_ip = inet_pton(AF_INET, hosts[i], &ip) == 1 || inet_pton(AF_INET6, hosts[i], &ip) == 1;
    if (!is_ip && (!*hosts[i] || hosts[i][strspn(hosts[i], HOST_CHARACTERS)])) {
      return status_new(STATUS_INVALID_ARGUMENT, "'%s' is neither a host name nor an IP address",
                        PRINTABLE(bytes_of_string(hosts[i])));
    }
    buffer_printf(out, ",%s:%s", is_ip ? "IP" : "DNS", hosts[i]);
  }
  return NULL;
}

static status *write_cluster(const char *directory, const key_pair *authority,
                             const key_pair *server) {
  char *token = token_new(), *zookeeper_secret = token_new();
  uint8_t digest[DIGEST_BYTES];
  digest_token(bytes_of_string(token), digest);
  char *first_token = hex_of("", digest, sizeof digest);
  named_text trusted = {AUTHORITY_FILE, authority->certificate_pem};
  const named_text for_authority[] = {trusted, {AUTHORITY_KEY_FILE, authority->key_pem}, {0}};
  const named_text for_admin[] = {trusted, {TOKEN_FILE, token}, {0}};
  const named_text for_server[] = {trusted,
                                   {CERTIFICATE_FILE, server->certificate_pem},
                                   {KEY_FILE, server->key_pem},
                                   {FIRST_TOKEN_FILE, first_token},
                                   {ZOOKEEPER_SECRET_FILE, zookeeper_secret},
                                   {0}};
  status *failure = write_subdirectory(directory, "authority", for_authority);
  if (!failure) failure = write_subdirectory(directory, "server", for_server);
  if (!failure) failure = write_subdirectory(directory, "admin", for_admin);
  free(first_token);
  free(zookeeper_secret);
  free(token);
  return failure;
}

status *issue_cluster(const char *directory, const char *const *hosts, size_t host_count) {
  buffer host_names = {0};
  status *failure = list_host_names(hosts, host_count, &host_names);
  if (!failure && mkdir(directory, S_IRWXU) != 0 && errno != EEXIST) {
    failure = status_from_errno(errno, "cannot create %s", directory);
  }
  if (!failure) {
    key_pair authority = key_pair_new(NULL, "stele authority", NULL);
    key_pair server = key_pair_new(&authority, SERVER_COMMON_NAME, buffer_string(&host_names));
    failure = write_cluster(directory, &authority, &server);
    key_pair_free(&server);
    key_pair_free(&authority);
  }
  buffer_free(&host_names);
  return failure;
}

static status *read_authority(const char *directory, key_pair *out) {
  TRY(credential_file_read(directory, "authority/" AUTHORITY_FILE, &out->certificate_pem));
  TRY(credential_file_read(directory, "authority/" AUTHORITY_KEY_FILE, &out->key_pem));
  if (pem_parse_pair(out->certificate_pem, out->key_pem, &out->certificate, &out->key)) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT, "%s/authority does not hold a certificate and its key",
                    directory);
}

status *issue_user_certificate(const char *directory, const char *user, const char *out,
                               uint8_t digest[DIGEST_BYTES]) {
  TRY(user_name_validate(user));
  key_pair authority = {0};
  status *failure = read_authority(directory, &authority);
  if (!failure) {
    key_pair issued = key_pair_new(&authority, user, NULL);
    digest_certificate(bytes_of_string(issued.certificate_pem), digest);
    failure = write_directory(out, (named_text[]){{AUTHORITY_FILE, authority.certificate_pem},
                                                  {CERTIFICATE_FILE, issued.certificate_pem},
                                                  {KEY_FILE, issued.key_pem},
                                                  {0}});
    key_pair_free(&issued);
  }
  key_pair_free(&authority);
  return failure;
}
