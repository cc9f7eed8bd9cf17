// Calls of one request and any number of replies, straight on gRPC's C core. They are made as the
// floor's are, so that a server sees the two differ in their messages alone.
#pragma once

#include "common/base/buffer.h"
#include "common/base/status.h"

#include <grpc/grpc.h>

// The minimal stack, for both sides, and a connection of its own for each channel.
extern const grpc_channel_args bare_arguments;
// Needs grpc_init.
grpc_channel *bare_channel_new(const char *address);

// A connection, and the thread that runs its callbacks.
typedef struct bare_client bare_client;

bare_client *bare_client_new(const char *address);
// Once its calls have ended.
void bare_client_free(bare_client *client);
// Lives as long as the client.
void *bare_method(bare_client *client, const char *path);

typedef struct bare_events {
  void (*received)(void *context, bytes reply); // May be NULL.
  void (*ended)(void *context, status *failure);
  void *context;
  bool streams; // There may be more than one reply.
} bare_events;

// Takes the memory of `request`.
void bare_call_start(bare_client *client, void *method, buffer request, bare_events events);
