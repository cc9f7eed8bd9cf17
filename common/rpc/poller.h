// A completion queue and the threads that poll it. Private to this folder.
//
// gRPC's pollers take turns at one epoll set, and each turn wakes a thread, which more than doubles
// the cost of a lone request. So one thread polls, and the others join in only while it cannot
// cope.
#pragma once

#include "common/base/thread.h"

#include <grpc/grpc.h>

// Sits inside whatever is waiting for a gRPC event.
typedef struct rpc_tag {
  void (*_Atomic complete)(struct rpc_tag *tag, bool ok);
  const void *source; // The call, if there is one yet.
} rpc_tag;

// Readies `tag` for one event. All that the caller did before is visible to `complete`.
void *rpc_tag_arm(rpc_tag *tag, void (*complete)(rpc_tag *tag, bool ok));
void rpc_start_batch(grpc_call *call, const grpc_op *ops, size_t count, rpc_tag *tag,
                     void (*complete)(rpc_tag *tag, bool ok));

typedef struct poller poller;

// After grpc_init. With one thread, events are handled in order.
poller *poller_new(size_t thread_count);
poller *poller_hold(poller *self);
// The last holder stops it, once no more events can be asked for, and not from one of its threads.
void poller_release(poller *self);
grpc_completion_queue *poller_queue(const poller *self);
