// A gRPC server, with up to a poller thread a core. Callbacks run on those and must not block.
#pragma once

#include "common/base/status.h"
#include "common/base/worker_pool.h"
#include "common/rpc/credentials.h"
#include "common/rpc/stream.h"

#include <protobuf-c/protobuf-c.h>

typedef struct rpc_server rpc_server;
// Belongs to the handler until it calls rpc_reply or rpc_finish, exactly once, from any thread.
typedef struct rpc_call rpc_call;

// Binds HOST:PORT. Port 0 picks a free one. Uses TLS unless `credentials` is NULL, and borrows them
// until the server is closed.
MUST_USE status *rpc_server_open(const char *address, const rpc_credentials *credentials,
                                 rpc_server **out);
const char *rpc_server_address(const rpc_server *server);
const rpc_credentials *rpc_server_credentials(const rpc_server *server);
struct poller *rpc_server_poller(const rpc_server *server);

// Returns the reason to refuse a call. It is asked before any request is read, with NULL, and then
// with the request of a method that takes one.
typedef status *rpc_gate(void *context, const rpc_call *call, const bytes *request);
// A server with TLS must have one before it starts.
void rpc_server_set_gate(rpc_server *server, rpc_gate *gate, void *context);

// How the callers of some single-request methods share the server.
typedef struct rpc_sharing {
  const char *method_prefix;
  // For their requests, and the unsent messages of all calls. Past it a large request is refused
  // as UNAVAILABLE, and past twice as much any is.
  size_t limit_bytes;
  // Where the handler of a request is to run; NULL for the poller.
  worker_pool *(*divert)(void *context, size_t request_bytes);
  void *context;
} rpc_sharing;

// Before rpc_server_start.
void rpc_server_share(rpc_server *server, rpc_sharing sharing);
// Whether the call's server is past that limit.
bool rpc_server_is_full(const rpc_call *call);

// For a method that takes one request, which stays valid until the call is finished.
typedef void rpc_handler(void *context, rpc_call *call, bytes request);
// For a method that takes a stream: runs when the call begins.
typedef void rpc_stream_handler(void *context, rpc_call *call);

// Before rpc_server_start. The first to add a method keeps it. Others are UNIMPLEMENTED.
void rpc_server_add(rpc_server *server, const char *method, rpc_handler *handle, void *context);
// The handler runs on `workers`, and may block.
void rpc_server_add_blocking(rpc_server *server, const char *method, rpc_handler *handle,
                             void *context, worker_pool *workers);
void rpc_server_add_stream(rpc_server *server, const char *method, rpc_stream_handler *handle,
                           void *context);
void rpc_server_start(rpc_server *server);
// Turns new calls away, and waits until those with a single request have finished, or the deadline.
void rpc_server_stop_accepting(rpc_server *server, int64_t deadline_us);
// Cancels every call, and waits until the handlers have finished them all.
void rpc_server_close(rpc_server *server);

// Sends one last message, and success.
void rpc_reply(rpc_call *call, const ProtobufCMessage *reply);
void rpc_reply_bytes(rpc_call *call, buffer reply);
// Takes `failure`, which may be NULL. Messages already sent go first.
void rpc_finish(rpc_call *call, status *failure);
// Queues a message of a streamed reply, and takes its memory.
void rpc_send(rpc_call *call, buffer message);
// Flow control: runs `ready` once, on a poller thread or before returning, when the transport has
// accepted all that was sent, or the call is broken. One may be pending at a time.
void rpc_when_drained(rpc_call *call, void (*ready)(void *context), void *context);

// Asks for the next message of a request stream. `message` is borrowed until `received` returns,
// and NULL when the stream has ended. One may be pending at a time.
void rpc_receive(rpc_call *call, void (*received)(void *context, const bytes *message),
                 void *context);
// Valid until the call is finished.
rpc_stream *rpc_call_stream(rpc_call *call);

// The caller has gone, or its deadline has passed.
bool rpc_is_cancelled(const rpc_call *call);
// On the steady clock, or NO_DEADLINE.
int64_t rpc_deadline_us(const rpc_call *call);
// NULL if the server has no such method.
const char *rpc_method(const rpc_call *call);
const rpc_identity *rpc_identity_of(const rpc_call *call);
// The id of the caller's credential, or 0 for a trusted caller.
uint64_t rpc_caller(const rpc_call *call);
// Empty if absent. Valid until the call is finished.
bytes rpc_header(const rpc_call *call, const char *key);
