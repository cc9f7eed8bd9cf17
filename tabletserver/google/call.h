// What every method of Google's API does at its start and at its end.
#pragma once

#include "client/core/router.h"
#include "common/rpc/server.h"
#include "common/wire/message.h"

// Room on the stack to unpack an ordinary request without touching the heap.
typedef struct request_space {
  uint64_t words[1024];
} request_space;

// As message_unpack, and UNIMPLEMENTED if the request holds, at any depth, a field that our
// trimmed protos leave out.
MUST_USE status *request_unpack(arena *pool, const ProtobufCMessageDescriptor *type, bytes encoded,
                                void *out);

// How long the call's next step may wait for the cluster, and whose rights it has.
call_limits limits_of_rpc(const rpc_call *call);
// The same for a step that changes something. It ends just before the caller gives up, since some
// clients send a write again after their own time-out.
call_limits write_limits_of(const rpc_call *call);

// The code that Google's clients are given. It is one that they retry only if nothing was changed.
status_code public_code(const status *failure);
// Takes `failure`, which may be NULL.
void call_finish(rpc_call *call, status *failure);
