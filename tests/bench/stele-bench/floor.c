#include "tests/bench/stele-bench/floor.h"

#include "tests/bench/stele-bench/bare_call.h"
#include "tests/bench/stele-bench/child.h"

#include <grpc/grpc_security.h>

#define CALL_METHOD "/floor/Call"
#define STREAM_METHOD "/floor/Stream"
#define STREAM_MESSAGE_BYTES (256 * KIB)
enum { CALLS_AWAITED = 64 };

typedef struct exchange {
  bool streams, answered;
  grpc_call *call;
  grpc_metadata_array headers, trailers;
  grpc_byte_buffer *sent, *received;
  gpr_timespec deadline;
  grpc_status_code code;
  grpc_slice details;
  int cancelled;
  int64_t started_us;
} exchange;

static void exchange_reset(exchange *spent) {
  if (spent->call) grpc_call_unref(spent->call);
  grpc_metadata_array_destroy(&spent->headers);
  grpc_metadata_array_destroy(&spent->trailers);
  grpc_byte_buffer_destroy(spent->sent);
  grpc_byte_buffer_destroy(spent->received);
  grpc_slice_unref(spent->details);
  *spent = (exchange){.streams = spent->streams};
}

// Shares `contents`, so that no bytes are copied.
static grpc_op send_op(exchange *self, grpc_slice contents) {
  grpc_byte_buffer_destroy(self->sent);
  self->sent = grpc_raw_byte_buffer_create(&contents, 1);
  return (grpc_op){.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = self->sent};
}

static void start_batch(exchange *self, const grpc_op *ops, size_t count) {
  INVARIANT(grpc_call_start_batch(self->call, ops, count, self, NULL) == GRPC_CALL_OK);
}

static grpc_event next_event(grpc_completion_queue *queue) {
  return grpc_completion_queue_next(queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
}

static grpc_slice zeroes(size_t size) {
  return grpc_slice_new(allocate_zeroed(1, size), size, free);
}

static void answer(exchange *self, grpc_slice reply) {
  const grpc_op ops[] = {
      {.op = GRPC_OP_SEND_INITIAL_METADATA},
      send_op(self, reply),
      {.op = GRPC_OP_SEND_STATUS_FROM_SERVER},
      {.op = GRPC_OP_RECV_CLOSE_ON_SERVER, .data.recv_close_on_server = {&self->cancelled}},
  };
  size_t first = self->answered ? 1 : 0, end = self->streams ? 2 : COUNT_OF(ops);
  self->answered = true;
  start_batch(self, ops + first, end - first);
}

void floor_serve(size_t reply_bytes) {
  grpc_init();
  grpc_completion_queue *queue = grpc_completion_queue_create_for_next(NULL);
  grpc_server *server = grpc_server_create(&bare_arguments, NULL);
  grpc_server_register_completion_queue(server, queue, NULL);
  void *methods[2];
  for (int streams = 0; streams < 2; streams++) {
    methods[streams] =
        grpc_server_register_method(server, streams ? STREAM_METHOD : CALL_METHOD, NULL,
                                    GRPC_SRM_PAYLOAD_READ_INITIAL_BYTE_BUFFER, 0);
  }
  int port =
      grpc_server_add_http2_port(server, "127.0.0.1:0", grpc_insecure_server_credentials_create());
  grpc_server_start(server);
  fprintf(stderr, "floor" READY_MARK "127.0.0.1:%d\n", port);

  const grpc_slice replies[2] = {zeroes(reply_bytes), zeroes(STREAM_MESSAGE_BYTES)};
  static exchange exchanges[CALLS_AWAITED + 1] = {{.streams = true}};
  for (size_t posted = 0;;) {
    grpc_event happened = {.success = false};
    exchange *self =
        posted < COUNT_OF(exchanges) ? &exchanges[posted++] : (happened = next_event(queue)).tag;
    if (happened.success && (self->streams || !self->answered)) {
      answer(self, replies[self->streams]);
      continue;
    }
    exchange_reset(self);
    grpc_server_request_registered_call(server, methods[self->streams], &self->call,
                                        &self->deadline, &self->headers, &self->received, queue,
                                        queue, self);
  }
}

typedef struct floor_client {
  grpc_channel *channel;
  grpc_completion_queue *queue;
  void *method;
} floor_client;

static grpc_op receive_op(exchange *self) {
  grpc_byte_buffer_destroy(self->received);
  self->received = NULL;
  return (grpc_op){.op = GRPC_OP_RECV_MESSAGE, .data.recv_message = {&self->received}};
}

static void begin_call(const floor_client *client, exchange *self) {
  exchange_reset(self);
  self->started_us = steady_time_us();
  self->call =
      grpc_channel_create_registered_call(client->channel, NULL, 0, client->queue, client->method,
                                          gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
  const grpc_op ops[] = {
      {.op = GRPC_OP_SEND_INITIAL_METADATA},
      send_op(self, grpc_empty_slice()),
      {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
      {.op = GRPC_OP_RECV_INITIAL_METADATA, .data.recv_initial_metadata = {&self->headers}},
      receive_op(self),
      {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
       .data.recv_status_on_client = {&self->trailers, &self->code, &self->details}},
  };
  start_batch(self, ops, COUNT_OF(ops) - self->streams);
}

static bool exchange_until(const floor_client *client, bool streams, size_t count, int64_t end_us,
                           meter *measured) {
  exchange *exchanges = allocate_zeroed(count, sizeof *exchanges);
  exchanges[0].streams = streams;
  for (size_t i = 0; i < count; i++) begin_call(client, &exchanges[i]);
  bool all_answered = true;
  for (size_t pending = count; pending > 0;) {
    exchange *self = next_event(client->queue).tag;
    int64_t now_us = steady_time_us();
    all_answered &= self->received != NULL;
    if (self->received) measured->bytes += grpc_byte_buffer_length(self->received);
    if (!streams) meter_record_latency(measured, now_us - self->started_us);
    if (now_us >= end_us || !all_answered) {
      exchange_reset(self);
      pending--;
    } else if (streams) {
      grpc_op op = receive_op(self);
      start_batch(self, &op, 1);
    } else {
      begin_call(client, self);
    }
  }
  free(exchanges);
  return all_answered;
}

status *floor_run(floor_kind kind, const char *name, const bench_settings *settings,
                  meter *measured) {
  char size[24];
  snprintf(size, sizeof size, "%llu", (unsigned long long)settings->value_bytes);
  child server;
  TRY(child_start((const char *[]){"stele-bench", FLOOR_SERVER_ARGUMENT, size, NULL}, &server));

  grpc_init();
  bool streams = kind == FLOOR_STREAM;
  floor_client client = {bare_channel_new(server.address),
                         grpc_completion_queue_create_for_next(NULL), NULL};
  client.method =
      grpc_channel_register_call(client.channel, streams ? STREAM_METHOD : CALL_METHOD, NULL, NULL);

  meter_start(measured, server.pid);
  bool answered = exchange_until(&client, streams, streams ? 1 : settings->in_flight,
                                 deadline_after(settings->duration_us), measured);
  measured->operations = measured->bytes / settings->value_bytes;
  if (answered) meter_print(measured, name, settings->json);

  grpc_channel_destroy(client.channel);
  grpc_completion_queue_shutdown(client.queue);
  grpc_completion_queue_destroy(client.queue);
  grpc_shutdown();
  child_stop(&server);
  return answered ? NULL : status_new(STATUS_UNAVAILABLE, "a call went unanswered");
}
