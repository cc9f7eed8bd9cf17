// What clients and servers share in their dealings with gRPC. Private to this folder.
#pragma once

#include "common/base/buffer.h"
#include "common/rpc/poller.h"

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
