#include "tabletserver/service/data_service.h"

#include "common/wire/operation_wire.h"

// A stream is not read further while this much of its work is under way, or of its results unsent.
// Flow control then carries the wait back to the client. Few results are held, so that they are
// still in the processor's cache when they leave.
#define STREAM_WINDOW_BYTES (16 * MIB)
#define UNSENT_WINDOW_BYTES MIB
// The limit on unsent results while the server as a whole holds too much.
#define NARROW_WINDOW_BYTES (256 * KIB)
// A message of a few operations, from a client that waits for each answer.
#define SMALL_MESSAGE_BYTES KIB
// What the unknown result of a read counts as.
#define READ_WEIGHT_BYTES (128 * KIB)
#define OPERATION_WEIGHT_BYTES 256

typedef struct session {
  executor *runner;
  rpc_call *call;
  uint64_t caller;            // 0 if it is trusted to name one in each operation.
  reference_count references; // The reading side, and each operation.
  atomic_size_t working_bytes;
  atomic_bool awaits_operations;

  // The reading side's, which runs on one thread at a time.
  buffer stashed; // A message that the window cut short.
  decoder unread;
  bool message_is_small;
  status *failure;
} session;

typedef struct accepted_operation {
  session *origin;
  uint64_t tag;
  size_t weight_bytes;
} accepted_operation;

static void session_release(session *self) {
  if (!reference_drop(&self->references)) return;
  rpc_finish(self->call, self->failure);
  buffer_free(&self->stashed);
  free(self);
}

static void read_on(session *self);

static void read_on_gathering(void *self) {
  gather_begin();
  read_on(self);
  gather_end();
}

// On a worker, since the thread that opened the window may be the log's.
static void resume(void *argument) {
  session *self = argument;
  lanes *threads = &self->runner->threads;
  worker_pool_submit(lanes_must_give_way(threads, self) ? threads->bulk : threads->workers,
                     read_on_gathering, self);
}

static bool claim_resumption(session *self) {
  return self->awaits_operations && self->working_bytes <= STREAM_WINDOW_BYTES / 2 &&
         atomic_exchange(&self->awaits_operations, false);
}

static void send_result(session *self, uint64_t tag, status *failure,
                        const operation_result *result) {
  rpc_stream *stream = rpc_call_stream(self->call);
  size_t expected_bytes = OPERATION_WEIGHT_BYTES + (result ? result->cells.size : 0);
  result_encode(rpc_stream_begin_write(stream, expected_bytes), tag, failure, result);
  rpc_stream_end_write(stream);
  status_free(failure);
}

static void on_done(void *context, status *failure, const operation_result *result) {
  accepted_operation *accepted = context;
  session *self = accepted->origin;
  send_result(self, accepted->tag, failure, result);
  self->working_bytes -= accepted->weight_bytes;
  free(accepted);
  if (claim_resumption(self)) resume(self);
  session_release(self);
}

// Fails only if there is no telling whose failure it is.
static status *accept_operation(session *self, bytes element) {
  uint64_t space[512], tag = 0;
  arena pool = arena_over(space, sizeof space);
  operation request;
  status *failure = operation_decode(&pool, element, &tag, &request);
  if (!failure) {
    if (self->caller) request.caller = self->caller;
    if (self->message_is_small) lanes_note_read(&self->runner->threads, self, &request);
    accepted_operation *accepted = allocate(sizeof *accepted);
    size_t weight_bytes = element.size + (request.kind == OPERATION_READ ? READ_WEIGHT_BYTES
                                                                         : OPERATION_WEIGHT_BYTES);
    *accepted = (accepted_operation){self, tag, weight_bytes};
    self->working_bytes += weight_bytes;
    reference_add(&self->references);
    executor_run(self->runner, &request, on_done, accepted);
  } else if (tag != 0) {
    send_result(self, tag, failure, NULL);
    failure = NULL;
  }
  arena_free(&pool);
  return failure;
}

static void stash(session *self) {
  if (self->stashed.size > 0) return;
  buffer_append(&self->stashed, self->unread.rest);
  self->unread = decoder_of(buffer_bytes(&self->stashed));
}

static bool has_too_much_unsent(const session *self) {
  size_t unsent_bytes = rpc_stream_backlog(rpc_call_stream(self->call));
  return unsent_bytes > UNSENT_WINDOW_BYTES ||
         (unsent_bytes > NARROW_WINDOW_BYTES && rpc_server_is_full(self->call));
}

// A broken stream drains at once, so reading on from here would recurse.
static void on_drained(void *argument) {
  session *self = argument;
  if (rpc_is_cancelled(self->call) || lanes_must_give_way(&self->runner->threads, self)) {
    resume(self);
  } else {
    read_on_gathering(self);
  }
}

// True if the window is closed; reading then goes on from elsewhere when it opens.
static bool pause_if_full(session *self) {
  bool busy = self->working_bytes > STREAM_WINDOW_BYTES;
  if (!busy && !has_too_much_unsent(self)) return false;
  stash(self);
  if (!busy) {
    rpc_when_drained(self->call, on_drained, self);
    return true;
  }
  // From the next line on, another thread may be the reading side, and may end the session.
  reference_add(&self->references);
  self->awaits_operations = true;
  if (claim_resumption(self)) resume(self);
  session_release(self);
  return true;
}

static void on_message(void *argument, const bytes *message) {
  session *self = argument;
  if (!message) {
    session_release(self);
    return;
  }
  self->unread = decoder_of(*message);
  self->message_is_small = message->size <= SMALL_MESSAGE_BYTES;
  if (message->size >= BULK_MESSAGE_BYTES && lanes_must_give_way(&self->runner->threads, self)) {
    stash(self);
    resume(self);
  } else {
    read_on(self);
  }
}

static void read_on(session *self) {
  while (self->unread.rest.size > 0 && !self->failure) {
    gather_flush_overdue();
    if (pause_if_full(self)) return;
    bytes element;
    if (stream_next_element(&self->unread, &element)) {
      self->failure = accept_operation(self, element);
    } else if (self->unread.failed) {
      self->failure = status_new(STATUS_INVALID_ARGUMENT, "malformed Operations message");
    }
  }
  buffer_free(&self->stashed);
  if (self->failure) {
    session_release(self);
  } else {
    rpc_receive(self->call, on_message, self);
  }
}

static void handle_execute(void *runner, rpc_call *call) {
  session *self = NEW(session);
  self->runner = runner;
  self->call = call;
  self->caller = rpc_caller(call);
  atomic_init(&self->references, 1);
  rpc_receive(call, on_message, self);
}

static void handle_locate(void *known, rpc_call *call, bytes encoded) {
  arena pool = {0};
  buffer reply = {0};
  Stele__V1__LocateRequest *request = NULL;
  status *failure =
      message_unpack(&pool, &stele__v1__locate_request__descriptor, encoded, &request);
  if (!failure) failure = cluster_map_locate(known, request, &reply);
  arena_free(&pool);
  if (failure) {
    rpc_finish(call, failure);
  } else {
    rpc_reply_bytes(call, reply);
  }
}

void data_service_add(rpc_server *server, node *home) {
  rpc_server_add_stream(server, EXECUTE_METHOD, handle_execute, &home->runner);
  rpc_server_add(server, LOCATE_METHOD, handle_locate, &home->known);
}
