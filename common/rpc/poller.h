// A completion queue and the thread that polls it. Private to this folder.
#pragma once

#include "common/base/buffer.h"
#include "common/base/thread.h"

#include <grpc/grpc.h>

// Sits inside whatever is waiting for a gRPC event.
typedef struct rpc_tag {
  void (*_Atomic complete)(struct rpc_tag *tag, bool ok);
} rpc_tag;

// Readies `tag` for one event. All that the caller did before is visible to `complete`.
void *rpc_tag_arm(rpc_tag *tag, void (*complete)(rpc_tag *tag, bool ok));
void rpc_start_batch(grpc_call *call, const grpc_op *ops, size_t count, rpc_tag *tag,
                     void (*complete)(rpc_tag *tag, bool ok));

typedef struct poller {
  grpc_completion_queue *queue;
  pthread_t thread;
} poller;

void poller_start(poller *self);
// Once no more events can be asked for.
void poller_stop(poller *self);

// Counts the calls that can still ask for events.
typedef struct call_census {
  mutex lock;
  condition emptied;
  size_t live;
} call_census;

void census_enter(call_census *census);
void census_leave(call_census *census);
void census_wait_until_empty(call_census *census);

// A received message; all zeroes is none.
typedef struct inbound {
  grpc_byte_buffer *received;
  buffer joined;
} inbound;

// The message in one piece, valid until inbound_clear.
bytes inbound_bytes(inbound *message);
// Keeps a little memory for the next message.
void inbound_clear(inbound *message);
void inbound_free(inbound *message);

// Takes the memory of `message`.
grpc_byte_buffer *outbound_from(buffer message);

static inline bytes bytes_of_slice(const grpc_slice *slice) {
  return bytes_of(GRPC_SLICE_START_PTR(*slice), GRPC_SLICE_LENGTH(*slice));
}

#define CHANNEL_OPTION(name, number)                                                               \
  {                                                                                                \
    GRPC_ARG_INTEGER, (name), {                                                                    \
      .integer = (number)                                                                          \
    }                                                                                              \
  }
