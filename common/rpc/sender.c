#include "common/rpc/sender.h"

// Joining stops here, so that a long backlog is passed on, and freed, in pieces.
#define JOINED_MESSAGE_BYTES MIB
// Peers refuse trailers over 8 KiB, and percent-encoding can triple a message.
#define MAX_STATUS_MESSAGE_BYTES (2 * KIB)

// A small backlog is not metered, so that small replies do not contend for the meter.
#define METER_STEP_BYTES (32 * KIB)

// A message costs each side some 25 us. After this long, letting the peer begin is worth another.
#define SEND_PATIENCE_US 100

void sender_init(rpc_stream *stream, void (*destroy)(rpc_stream *stream)) {
  atomic_init(&stream->references, 1);
  stream->destroy = destroy;
  STAILQ_INIT(&stream->queue);
}

static bool take_message(rpc_stream *stream, buffer *message) {
  queued_message *first = STAILQ_FIRST(&stream->queue);
  if (first) {
    STAILQ_REMOVE_HEAD(&stream->queue, link);
    *message = first->contents;
    free(first);
    return true;
  }
  if (stream->joining.size == 0) return false;
  stream->last_joined_bytes = MIN_OF(stream->joining.size, JOINED_MESSAGE_BYTES);
  *message = buffer_take(&stream->joining);
  return true;
}

static bool has_messages(const rpc_stream *stream) {
  return !STAILQ_EMPTY(&stream->queue) || stream->joining.size > 0;
}

static void discard_messages(rpc_stream *stream) {
  for (buffer message; take_message(stream, &message); buffer_free(&message)) {
    stream->backlog_bytes -= message.size;
  }
}

static void meter_backlog(rpc_stream *stream, size_t backlog_bytes) {
  size_t rounded = backlog_bytes - backlog_bytes % METER_STEP_BYTES;
  if (!stream->meter || rounded == stream->metered_bytes) return;
  atomic_fetch_add(stream->meter, rounded - stream->metered_bytes); // Wraps, for a fall.
  stream->metered_bytes = rounded;
}

void sender_release(rpc_stream *stream) {
  if (!reference_drop(&stream->references)) return;
  discard_messages(stream);
  meter_backlog(stream, 0);
  buffer_free(&stream->joining);
  status_free(stream->outcome);
  if (stream->call) grpc_call_unref(stream->call);
  stream->destroy(stream);
}

static grpc_op close_watch_op(rpc_stream *stream) {
  stream->owes_close_watch = false;
  return (grpc_op){.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
                   .data.recv_close_on_server.cancelled = &stream->was_cancelled};
}

static grpc_op status_op(rpc_stream *stream, grpc_slice *details) {
  stream->owes_status = false;
  status_code code = status_code_of(stream->outcome);
  if (code > STATUS_UNAUTHENTICATED) code = STATUS_UNAVAILABLE;
  const char *text = status_message(stream->outcome);
  *details = grpc_slice_from_copied_buffer(text, MIN_OF(strlen(text), MAX_STATUS_MESSAGE_BYTES));
  return (grpc_op){.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
                   .data.send_status_from_server = {.status = (grpc_status_code)code,
                                                    .status_details = code ? details : NULL}};
}

static void on_sent(rpc_tag *tag, bool ok);

// Starts the next send if there is none in flight. Called with the lock, and releases it.
static void pump_and_unlock(rpc_stream *stream) {
  if (stream->broken) discard_messages(stream);
  meter_backlog(stream, stream->backlog_bytes);
  grpc_op ops[4];
  size_t count = 0;
  grpc_slice details = grpc_empty_slice();
  void (*drained)(void *context) = NULL;
  void *drained_context = stream->drained_context;

  if (!stream->sending) {
    if (stream->owes_headers) ops[count++] = (grpc_op){.op = GRPC_OP_SEND_INITIAL_METADATA};
    stream->owes_headers = false;
    buffer message;
    if (take_message(stream, &message)) {
      stream->in_flight_bytes = message.size;
      stream->in_flight = outbound_from(message);
      ops[count++] = (grpc_op){.op = GRPC_OP_SEND_MESSAGE,
                               .data.send_message.send_message = stream->in_flight};
    }
    if (stream->owes_status && !has_messages(stream)) {
      ops[count++] = status_op(stream, &details);
      if (stream->owes_close_watch) ops[count++] = close_watch_op(stream);
    }
    stream->sending = count > 0;
    if (!stream->sending) {
      drained = stream->on_drained;
      stream->on_drained = NULL;
    }
  }
  gather_flush *receive = NULL;
  if (!stream->silent || stream->broken) {
    receive = stream->receive;
    stream->receive = NULL;
  }
  mutex_unlock(&stream->lock);

  if (count > 0) {
    reference_add(&stream->references);
    rpc_start_batch(stream->call, ops, count, &stream->sent, on_sent);
    grpc_slice_unref(details);
  }
  if (receive) receive(stream);
  if (drained) drained(drained_context);
}

static void on_sent(rpc_tag *tag, bool ok) {
  rpc_stream *stream = CONTAINER_OF(tag, rpc_stream, sent);
  grpc_byte_buffer_destroy(stream->in_flight);
  mutex_lock(&stream->lock);
  stream->backlog_bytes -= stream->in_flight_bytes;
  stream->in_flight = NULL;
  stream->in_flight_bytes = 0;
  stream->sending = false;
  if (!ok) stream->broken = true;
  pump_and_unlock(stream);
  sender_release(stream);
}

static void enqueue(rpc_stream *stream, buffer contents) {
  queued_message *added = allocate(sizeof *added);
  added->contents = contents;
  STAILQ_INSERT_TAIL(&stream->queue, added, link);
}

static void send_gathered(void *subject) {
  rpc_stream *stream = subject;
  mutex_lock(&stream->lock);
  stream->gathered = false;
  pump_and_unlock(stream);
  sender_release(stream);
}

buffer *rpc_stream_begin_write(rpc_stream *stream, size_t expected_bytes) {
  mutex_lock(&stream->lock);
  buffer *joining = &stream->joining;
  if (joining->size > 0 && joining->size + expected_bytes > JOINED_MESSAGE_BYTES) {
    enqueue(stream, buffer_take(joining));
  }
  // Under steady load each message is about as large as the last, which saves regrowing it.
  buffer_reserve(joining, expected_bytes + (joining->data ? 0 : stream->last_joined_bytes));
  stream->part_start = joining->size;
  return joining;
}

void rpc_stream_end_write(rpc_stream *stream) {
  stream->backlog_bytes += stream->joining.size - stream->part_start;
  stream->silent = false;
  gather_count();
  if (!stream->gathered) {
    if (!gather_defer(send_gathered, stream, SEND_PATIENCE_US)) {
      pump_and_unlock(stream);
      return;
    }
    stream->gathered = true;
    reference_add(&stream->references);
  }
  mutex_unlock(&stream->lock);
}

void rpc_stream_write(rpc_stream *stream, bytes part) {
  buffer_append(rpc_stream_begin_write(stream, part.size), part);
  rpc_stream_end_write(stream);
}

void rpc_stream_expect_silence(rpc_stream *stream) {
  mutex_lock(&stream->lock);
  stream->silent = true;
  mutex_unlock(&stream->lock);
}

void sender_time_receive(rpc_stream *stream, gather_flush *receive) {
  mutex_lock(&stream->lock);
  bool waits_for_send = stream->silent && !stream->broken;
  if (waits_for_send) stream->receive = receive;
  mutex_unlock(&stream->lock);
  if (waits_for_send) return;
  // A busy thread wants the next message at once, to answer both together.
  if (gather_is_busy() || !gather_defer(receive, stream, 0)) receive(stream);
}

size_t rpc_stream_backlog(rpc_stream *stream) {
  mutex_lock(&stream->lock);
  size_t backlog_bytes = stream->backlog_bytes;
  mutex_unlock(&stream->lock);
  return backlog_bytes;
}

static void add_message(rpc_stream *stream, buffer *message) {
  if (!message) return;
  stream->backlog_bytes += message->size;
  enqueue(stream, buffer_take(message));
}

void sender_send(rpc_stream *stream, buffer *message) {
  mutex_lock(&stream->lock);
  add_message(stream, message);
  pump_and_unlock(stream);
}

void sender_finish(rpc_stream *stream, buffer *message, status *outcome) {
  mutex_lock(&stream->lock);
  add_message(stream, message);
  stream->owes_status = true;
  stream->outcome = outcome;
  pump_and_unlock(stream);
}

void sender_break(rpc_stream *stream) {
  mutex_lock(&stream->lock);
  stream->broken = true;
  pump_and_unlock(stream);
}

static void on_closed(rpc_tag *tag, bool ok) {
  (void)ok;
  rpc_stream *stream = CONTAINER_OF(tag, rpc_stream, closed);
  sender_break(stream);
  sender_release(stream);
}

void sender_watch_for_close(rpc_stream *stream) {
  mutex_lock(&stream->lock);
  bool owed = stream->owes_close_watch;
  grpc_op op = close_watch_op(stream);
  mutex_unlock(&stream->lock);
  if (!owed) return;
  reference_add(&stream->references);
  rpc_start_batch(stream->call, &op, 1, &stream->closed, on_closed);
}

void sender_when_drained(rpc_stream *stream, void (*ready)(void *context), void *context) {
  mutex_lock(&stream->lock);
  stream->on_drained = ready;
  stream->drained_context = context;
  pump_and_unlock(stream);
}
