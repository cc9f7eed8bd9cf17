// The sending half of a gRPC stream whose messages can be joined by concatenation.
//
// What is written goes out at once if the stream is idle, and otherwise joins the next message. So
// load makes messages larger, and nothing ever waits for one to fill.
#pragma once

#include "common/base/buffer.h"

typedef struct rpc_stream rpc_stream;

// Thread-safe, and never blocks. Copies `part`. On a broken stream it does nothing.
void rpc_stream_write(rpc_stream *stream, bytes part);
// Written, but not yet accepted by the transport.
size_t rpc_stream_backlog(rpc_stream *stream);

// Between these two calls, which nest, the calling thread's writes are held back so that they leave
// together. Every callback from a poller thread already runs between them.
void rpc_gather_begin(void);
void rpc_gather_end(void);
