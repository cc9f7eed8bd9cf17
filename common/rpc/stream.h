// The sending half of a gRPC stream whose messages can be joined by concatenation.
//
// What is written goes out at once if the stream is idle, and otherwise joins the next message. So
// load makes messages larger, and nothing ever waits for one to fill. What a gathering thread
// writes leaves together, and poller threads gather.
#pragma once

#include "common/base/buffer.h"
#include "common/base/gather.h"

typedef struct rpc_stream rpc_stream;

// Thread-safe, and never blocks. Copies `part`. On a broken stream it does nothing.
void rpc_stream_write(rpc_stream *stream, bytes part);
// The same without the copy: append the part to the buffer, and then end the write. The stream is
// locked in between.
buffer *rpc_stream_begin_write(rpc_stream *stream, size_t expected_bytes);
void rpc_stream_end_write(rpc_stream *stream);
// Says that the peer will send nothing until after the next write, so that none is listened for.
void rpc_stream_expect_silence(rpc_stream *stream);
// Written, but not yet accepted by the transport.
size_t rpc_stream_backlog(rpc_stream *stream);
