#include "common/http/http_server.h"

#include "common/rpc/address.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <strings.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 256, MAX_CONNECTIONS_A_PEER = 64, IDLE_SECONDS = 20 };

struct http_server {
  http_options options;
  struct MHD_Daemon *daemon;
};

static const char *const fixed_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

static const char *value_of(struct MHD_Connection *connection, enum MHD_ValueKind kind,
                            const char *name) {
  const char *value = MHD_lookup_connection_value(connection, kind, name);
  return value ? value : "";
}

const char *http_query_value(const http_request *request, const char *name) {
  return value_of(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static char *host_of(struct MHD_Connection *connection) {
  char *host = string_copy(value_of(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST));
  char *colon = strrchr(host, ':');
  if (colon && !strchr(colon, ']')) *colon = '\0';
  return host;
}

static char *token_of(struct MHD_Connection *connection) {
  static const char scheme[] = "Bearer ";
  const char *header = value_of(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
  if (strncasecmp(header, scheme, strlen(scheme)) == 0) return string_copy(header + strlen(scheme));
  char *password = NULL;
  MHD_free(MHD_basic_auth_get_username_password(connection, &password));
  char *token = string_copy(password ? password : "");
  MHD_free(password);
  return token;
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, http_reply reply) {
  struct MHD_Response *response =
      MHD_create_response_from_buffer(reply.body.size, reply.body.data, MHD_RESPMEM_MUST_COPY);
  buffer_free(&reply.body);
  if (!response) return MHD_NO;
  for (size_t i = 0; i < COUNT_OF(fixed_headers); i++) {
    MHD_add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
  }
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                          reply.type ? reply.type : "text/plain; charset=utf-8");
  if (reply.code == MHD_HTTP_UNAUTHORIZED) {
    MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"Stele\"");
  } else if (reply.code == MHD_HTTP_METHOD_NOT_ALLOWED) {
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
  }
  enum MHD_Result result = MHD_queue_response(connection, reply.code, response);
  MHD_destroy_response(response);
  return result;
}

// NOLINTBEGIN(readability-non-const-parameter): the library sets the signature.
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **progress) {
  (void)version, (void)upload;
  http_server *server = context;
  if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
    return send_reply(connection, (http_reply){.code = MHD_HTTP_METHOD_NOT_ALLOWED});
  }
  // An answer to the first call, which brings only the headers, would close the connection.
  if (!*progress) {
    *progress = server;
    return MHD_YES;
  }
  if (*upload_size) return MHD_NO;
  char *host = host_of(connection), *token = token_of(connection);
  http_reply reply = server->options.handle(server->options.context,
                                            &(http_request){path, host, token, connection});
  free(host);
  free(token);
  return send_reply(connection, reply);
}
// NOLINTEND(readability-non-const-parameter)

// The library could bind it, but would not say why it failed.
static status *listen_at(const char *address, int *out) {
  struct addrinfo *found = NULL;
  TRY(rpc_address_resolve(address, &found));
  int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  bool listening = listener >= 0 &&
                   setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                   bind(listener, found->ai_addr, found->ai_addrlen) == 0 &&
                   listen(listener, SOMAXCONN) == 0;
  status *failure = listening ? NULL : status_from_errno(errno, "cannot listen on %s", address);
  freeaddrinfo(found);
  if (failure && listener >= 0) close(listener);
  *out = listener;
  return failure;
}

status *http_server_start(const http_options *options, http_server **out) {
  int listener = -1;
  TRY(listen_at(options->address, &listener));
  http_server *server = NEW(http_server);
  server->options = *options;
  struct MHD_OptionItem tls[] = {
      {options->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, (void *)options->key},
      {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->certificate},
      {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
      {MHD_OPTION_END, 0, NULL}};
  unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                   (options->key ? MHD_USE_TLS : 0);
  server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, server,
                                    MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
                                    MAX_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
                                    MAX_CONNECTIONS_A_PEER, MHD_OPTION_CONNECTION_TIMEOUT,
                                    IDLE_SECONDS, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
  if (!server->daemon) {
    free(server);
    return status_new(STATUS_FAILED_PRECONDITION, "cannot serve on %s%s", options->address,
                      options->key ? " with this certificate and key" : "");
  }
  *out = server;
  return NULL;
}

unsigned http_server_port(const http_server *server) {
  return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
}

void http_server_stop(http_server *server) {
  if (!server) return;
  MHD_stop_daemon(server->daemon);
  free(server);
}
