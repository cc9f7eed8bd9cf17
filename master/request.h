// A call to the master, from its arrival to its answer.
#pragma once

#include "common/access/policy.h"
#include "common/base/arena.h"
#include "common/rpc/server.h"

#include <sys/queue.h>

typedef struct leader leader;
typedef struct request request;

// A step in answering a request. It never waits: it fails, or sets `reply`, or sets `resume`.
typedef status *request_step(leader *self, request *call);

typedef enum caller_kind {
  FROM_USER,
  FROM_HEARTBEAT,
  FROM_COMMIT,
} caller_kind;

typedef struct master_method {
  const char *path;
  const ProtobufCMessageDescriptor *type;
  caller_kind caller;
  request_step *begin;
} master_method;

struct request {
  const master_method *method;
  rpc_call *call;
  bytes encoded;
  arena pool;
  void *message;           // Of the method's type.
  access_policy *policy;   // As it was when the call was let in.
  const access_user *user; // In `policy`. NULL for a trusted caller.

  const ProtobufCMessage *reply;
  status *failure; // Set by work done for many requests at once.
  // While set, the request waits, and this runs after each turn. It clears itself when done.
  request_step *resume;
  int64_t resume_at_us;    // When it needs a turn at the latest.
  const char *waiting_for; // For the message if its deadline passes.

  struct intent *change; // Submitted to the planner, or NULL.
  uint64_t awaited_version;
  const char *awaited_server;
  TAILQ_ENTRY(request) link;
};

typedef TAILQ_HEAD(request_queue, request) request_queue;

request *request_new(const master_method *method, rpc_call *call, bytes encoded);
// Both answer the call and free the request. The first takes `failure`; NULL sends the reply.
void request_finish(request *self, status *failure);
void request_finish_all(request_queue *queue, const status *failure);
// Takes the first request off the queue. NULL if there is none.
request *request_take(request_queue *queue);

// Ends with an entry whose path is NULL.
extern const master_method master_methods[];
