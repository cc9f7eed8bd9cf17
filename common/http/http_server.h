// A read-only HTTP server with a thread a connection, so that its handler may block.
#pragma once

#include "common/base/buffer.h"
#include "common/base/status.h"

typedef struct http_server http_server;

// The strings are borrowed until the handler returns.
typedef struct http_request {
  const char *path;
  const char *host;  // The Host header without its port. Empty if there is none.
  const char *token; // A bearer token or a password. Empty if there is neither.
  struct MHD_Connection *connection;
} http_request;

// Empty if absent.
const char *http_query_value(const http_request *request, const char *name);

typedef struct http_reply {
  unsigned code;
  const char *type; // NULL is plain text.
  buffer body;
} http_reply;

typedef struct http_options {
  const char *address;           // HOST:PORT. Port 0 picks a free one.
  const char *certificate, *key; // PEM, borrowed. With them it speaks only HTTPS.
  http_reply (*handle)(void *context, const http_request *request);
  void *context;
} http_options;

MUST_USE status *http_server_start(const http_options *options, http_server **out);
unsigned http_server_port(const http_server *server);
// Waits for the handlers.
void http_server_stop(http_server *server);
