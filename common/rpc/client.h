// The calling side of gRPC. Callbacks run on a poller thread and must not block.
// All calls are thread-safe.
#pragma once

#include "common/base/arena.h"
#include "common/base/status.h"
#include "common/rpc/address.h"
#include "common/rpc/credentials.h"
#include "common/rpc/stream.h"

#include <protobuf-c/protobuf-c.h>

// A connection to each address used.
typedef struct rpc_client rpc_client;
struct rpc_server;

// With a poller thread of its own; and with TLS, unless `credentials` is NULL. Copies what it
// needs.
rpc_client *rpc_client_new(const rpc_credentials *credentials);
// With the server's credentials and poller threads, so callbacks of different calls can run at
// once.
rpc_client *rpc_client_beside(const struct rpc_server *server);
// Ends every call and stream with CANCELLED, and fails later ones at once.
void rpc_client_cancel(rpc_client *client);
// Cancels, and waits for the callbacks. Every stream must be closed, by its callback at the latest.
void rpc_client_free(rpc_client *client);

// Takes `failure`; borrows `reply`.
typedef void rpc_done(void *context, status *failure, bytes reply);

// A server that cannot be reached is UNAVAILABLE at once, with its address in the message, and the
// next call tries to connect again. `done` never runs on the calling thread's stack.
void rpc_start(rpc_client *client, const char *address, const char *method, bytes request,
               int64_t deadline_us, rpc_done *done, void *context);
// The same from a server, for `caller`, whose rights then count in place of the server's.
void rpc_start_for(rpc_client *client, const rpc_identity *caller, const char *address,
                   const char *method, bytes request, int64_t deadline_us, rpc_done *done,
                   void *context);
// Whether a call or stream failed because no connection could be made, so that it reached no
// server.
bool rpc_is_unreachable(const status *failure);
// Blocks. `reply` is the address of a pointer to the descriptor's struct, unpacked into `pool`.
MUST_USE status *rpc_invoke(rpc_client *client, const char *address, const char *method,
                            const ProtobufCMessage *request, int64_t deadline_us, arena *pool,
                            const ProtobufCMessageDescriptor *reply_type, void *reply);

typedef struct rpc_stream_events {
  // Optional. The server accepted the stream. If this never ran, nothing written was acted upon,
  // provided that the first write waited for it.
  void (*opened)(void *context);
  // Borrows `message`.
  void (*received)(void *context, bytes message);
  // The last event, exactly once. Takes `reason`, which is never NULL.
  void (*ended)(void *context, status *reason);
  void *context;
} rpc_stream_events;

// Events may begin before this returns. A silent peer is pinged, and the stream ends within a few
// seconds of its last answer.
rpc_stream *rpc_stream_open(rpc_client *client, const char *address, const char *method,
                            rpc_stream_events events);
// Makes the stream end soon.
void rpc_stream_cancel(rpc_stream *stream);
// Gives up the handle, which stays valid until then. Cancels the stream if it is still open.
void rpc_stream_close(rpc_stream *stream);
