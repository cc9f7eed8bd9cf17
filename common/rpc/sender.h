// The inside of an rpc_stream, which servers' calls and clients' streams embed. Private to this
// folder. gRPC allows a call one send at a time; this queues the rest.
#pragma once

#include "common/base/status.h"
#include "common/rpc/stream.h"
#include "common/rpc/transport.h"

#include <sys/queue.h>

typedef struct queued_message {
  STAILQ_ENTRY(queued_message) link;
  buffer contents;
} queued_message;

struct rpc_stream {
  grpc_call *call;
  reference_count references; // The owner's, and one for each pending event or gathering thread.
  void (*destroy)(rpc_stream *stream);
  atomic_bool broken;
  atomic_size_t *meter; // Optional: the sum of many streams' backlogs, roughly.

  mutex lock; // Guards the rest.
  STAILQ_HEAD(, queued_message) queue;
  buffer joining; // Goes after the queue.
  size_t part_start, backlog_bytes, last_joined_bytes, metered_bytes;
  bool sending, gathered;
  bool silent;           // Nothing will arrive until something is sent.
  gather_flush *receive; // To run when the silence ends.
  void (*on_drained)(void *context);
  void *drained_context;

  // What a server has yet to do, besides messages.
  bool owes_headers, owes_close_watch, owes_status;
  status *outcome;

  // The send in flight.
  rpc_tag sent;
  grpc_byte_buffer *in_flight;
  size_t in_flight_bytes;
  int was_cancelled;
  rpc_tag closed;
};

// `stream` starts zeroed. `destroy` runs when the last reference goes.
void sender_init(rpc_stream *stream, void (*destroy)(rpc_stream *stream));
void sender_release(rpc_stream *stream);

// Queues a message that is joined with no other; NULL only sends what is owed.
void sender_send(rpc_stream *stream, buffer *message);
// As sender_send, followed by the call's status. Takes `outcome`.
void sender_finish(rpc_stream *stream, buffer *message, status *outcome);
// The call has ended: nothing more is sent.
void sender_break(rpc_stream *stream);
// Breaks a server's stream as soon as its caller goes away, unless the call is finished already.
void sender_watch_for_close(rpc_stream *stream);
// Runs `receive`, which asks gRPC for the next message, on the stream. It does so after any
// send that is in sight: asked before, gRPC sends a packet just to update the flow-control window,
// and wakes the peer for it.
// The caller holds a reference for the receive.
void sender_time_receive(rpc_stream *stream, gather_flush *receive);
void sender_when_drained(rpc_stream *stream, void (*ready)(void *context), void *context);
