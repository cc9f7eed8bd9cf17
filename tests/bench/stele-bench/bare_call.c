#include "tests/bench/stele-bench/bare_call.h"

#include "common/rpc/transport.h"

#include <grpc/grpc_security.h>

static const grpc_arg options[] = {
    CHANNEL_OPTION(GRPC_ARG_MINIMAL_STACK, 1),
    CHANNEL_OPTION(GRPC_ARG_ENABLE_RETRIES, 0),
    CHANNEL_OPTION(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
    CHANNEL_OPTION(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, -1),
    CHANNEL_OPTION(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
};
const grpc_channel_args bare_arguments = {COUNT_OF(options), (grpc_arg *)options};

struct bare_client {
  grpc_channel *channel;
  poller *events;
};

typedef struct bare_call {
  rpc_tag tag;
  bare_events events;
  grpc_call *call;
  grpc_byte_buffer *request;
  inbound reply;
  grpc_metadata_array headers, trailers;
  grpc_status_code code;
  grpc_slice details;
} bare_call;

grpc_channel *bare_channel_new(const char *address) {
  grpc_channel_credentials *credentials = grpc_insecure_credentials_create();
  grpc_channel *channel = grpc_channel_create(address, credentials, &bare_arguments);
  grpc_channel_credentials_release(credentials);
  return channel;
}

bare_client *bare_client_new(const char *address) {
  grpc_init();
  bare_client *client = NEW(bare_client);
  client->channel = bare_channel_new(address);
  client->events = poller_new(1);
  return client;
}

void bare_client_free(bare_client *client) {
  grpc_channel_destroy(client->channel);
  poller_release(client->events);
  free(client);
  grpc_shutdown();
}

void *bare_method(bare_client *client, const char *path) {
  return grpc_channel_register_call(client->channel, path, NULL, NULL);
}

static grpc_op reply_op(bare_call *self) {
  return (grpc_op){.op = GRPC_OP_RECV_MESSAGE, .data.recv_message = {&self->reply.received}};
}

static grpc_op status_op(bare_call *self) {
  return (grpc_op){.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
                   .data.recv_status_on_client = {&self->trailers, &self->code, &self->details}};
}

static bool deliver_reply(bare_call *self) {
  if (!self->reply.received) return false;
  if (self->events.received) {
    self->events.received(self->events.context, inbound_bytes(&self->reply));
  }
  inbound_clear(&self->reply);
  return true;
}

static void on_status(rpc_tag *tag, bool ok) {
  (void)ok;
  bare_call *self = (bare_call *)tag;
  deliver_reply(self);
  bytes details = bytes_of_slice(&self->details);
  status *failure = self->code == GRPC_STATUS_OK
                        ? NULL
                        : status_new((status_code)self->code, "%.*s", (int)details.size,
                                     (const char *)details.data);
  bare_events events = self->events;
  grpc_call_unref(self->call);
  grpc_byte_buffer_destroy(self->request);
  inbound_free(&self->reply);
  grpc_metadata_array_destroy(&self->headers);
  grpc_metadata_array_destroy(&self->trailers);
  grpc_slice_unref(self->details);
  free(self);
  events.ended(events.context, failure);
}

static void on_reply(rpc_tag *tag, bool ok) {
  (void)ok;
  bare_call *self = (bare_call *)tag;
  bool more = deliver_reply(self);
  grpc_op next = more ? reply_op(self) : status_op(self);
  rpc_start_batch(self->call, &next, 1, tag, more ? on_reply : on_status);
}

void bare_call_start(bare_client *client, void *method, buffer request, bare_events events) {
  bare_call *self = NEW(bare_call);
  self->events = events;
  self->request = outbound_from(request);
  self->call =
      grpc_channel_create_registered_call(client->channel, NULL, 0, poller_queue(client->events),
                                          method, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
  const grpc_op ops[] = {
      {.op = GRPC_OP_SEND_INITIAL_METADATA},
      {.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = self->request},
      {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
      {.op = GRPC_OP_RECV_INITIAL_METADATA, .data.recv_initial_metadata = {&self->headers}},
      reply_op(self),
      status_op(self),
  };
  rpc_start_batch(self->call, ops, COUNT_OF(ops) - events.streams, &self->tag,
                  events.streams ? on_reply : on_status);
}
