#include "common/rpc/client.h"

#include "common/base/map.h"
#include "common/model/limits.h"
#include "common/rpc/sender.h"
#include "common/rpc/server.h"
#include "common/wire/message.h"

#include <grpc/grpc_security.h>

#define UNREACHABLE "cannot connect to "

typedef struct connection {
  char *address;
  grpc_channel *channel;
  reference_count references; // The client's table, and each call.
} connection;

typedef struct outgoing_call {
  rpc_stream stream;
  rpc_client *client;
  connection *link;
  LIST_ENTRY(outgoing_call) siblings;

  grpc_metadata sent_headers[2];
  size_t sent_header_count;
  grpc_metadata_array headers, trailers;
  inbound reply;
  grpc_status_code code;
  grpc_slice details;
  rpc_tag progressed, ended;

  // A single request.
  grpc_byte_buffer *request;
  rpc_done *done;
  void *context;

  // A stream. It has ended when both its messages and its status have.
  rpc_stream_events events;
  atomic_int open_halves;
} outgoing_call;

struct rpc_client {
  poller *events;
  call_census census;
  grpc_channel_credentials *credentials;
  bool uses_tls;
  char *authorization; // Or NULL. Only ever with TLS.

  mutex lock; // Guards the rest.
  map connections;
  LIST_HEAD(, outgoing_call) calls;
  bool cancelled;
};

static const grpc_arg channel_options[] = {
    CHANNEL_OPTION(GRPC_ARG_MINIMAL_STACK, 1),
    CHANNEL_OPTION(GRPC_ARG_ENABLE_DEADLINE_CHECKS, 1),
    CHANNEL_OPTION(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, 2 * MAX_MESSAGE_BYTES),
    CHANNEL_OPTION(GRPC_ARG_ENABLE_RETRIES, 0),
    CHANNEL_OPTION(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
    CHANNEL_OPTION(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1),
    // A new channel must not inherit a failed connection and its backoff.
    CHANNEL_OPTION(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
    // Despite its name, this is the time allowed for connecting.
    CHANNEL_OPTION(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000),
    CHANNEL_OPTION(GRPC_ARG_KEEPALIVE_TIME_MS, 2000),
    CHANNEL_OPTION(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000),
    CHANNEL_OPTION(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
    // Last, since it is only for TLS.
    {GRPC_ARG_STRING, GRPC_SSL_TARGET_NAME_OVERRIDE_ARG, {.string = SERVER_HOST_NAME}},
};

static grpc_channel_credentials *channel_credentials(const rpc_credentials *own) {
  if (!own) return grpc_insecure_credentials_create();
  grpc_ssl_pem_key_cert_pair pair = {own->key, own->certificate};
  return grpc_ssl_credentials_create(own->authority, own->certificate ? &pair : NULL, NULL, NULL);
}

// gRPC reads into large buffers that it frees at once. glibc gives those back to the kernel, and
// then faults them in again, until it has seen a larger block freed.
static void stop_heap_thrashing(void) {
  void *volatile block = allocate(8 * MIB);
  free(block);
}

static rpc_client *client_new(const rpc_credentials *credentials, poller *shared) {
  grpc_init();
  rpc_client *client = NEW(rpc_client);
  client->credentials = channel_credentials(credentials);
  client->uses_tls = credentials != NULL;
  if (credentials && credentials->token) {
    client->authorization = string_format("Bearer %s", credentials->token);
  }
  client->events = shared ? poller_hold(shared) : poller_new(1);
  return client;
}

rpc_client *rpc_client_new(const rpc_credentials *credentials) {
  stop_heap_thrashing();
  return client_new(credentials, NULL);
}

rpc_client *rpc_client_beside(const rpc_server *server) {
  return client_new(rpc_server_credentials(server), rpc_server_poller(server));
}

static connection *connection_new(const rpc_client *client, const char *address) {
  connection *link = NEW(connection);
  link->address = string_copy(address);
  atomic_init(&link->references, 1);
  char *target = string_format("dns:///%s", address);
  size_t option_count = COUNT_OF(channel_options) - !client->uses_tls;
  link->channel = grpc_channel_create(
      target, client->credentials, &(grpc_channel_args){option_count, (grpc_arg *)channel_options});
  free(target);
  return link;
}

static void connection_release(connection *link) {
  if (!reference_drop(&link->references)) return;
  grpc_channel_destroy(link->channel);
  free(link->address);
  free(link);
}

// So that the next call connects afresh, instead of waiting out gRPC's backoff.
static void forget(rpc_client *client, connection *link) {
  bytes key = bytes_of_string(link->address);
  mutex_lock(&client->lock);
  bool current = map_get(&client->connections, key) == link;
  if (current) map_remove(&client->connections, key);
  mutex_unlock(&client->lock);
  // The call that failed still holds it.
  if (current) INVARIANT(!reference_drop(&link->references));
}

void rpc_client_cancel(rpc_client *client) {
  mutex_lock(&client->lock);
  client->cancelled = true;
  outgoing_call *call;
  LIST_FOREACH (call, &client->calls, siblings) grpc_call_cancel(call->stream.call, NULL);
  mutex_unlock(&client->lock);
}

void rpc_client_free(rpc_client *client) {
  if (!client) return;
  rpc_client_cancel(client);
  census_wait_until_empty(&client->census);
  MAP_FOREACH (connection, link, &client->connections) connection_release(link);
  map_free(&client->connections);
  poller_release(client->events);
  grpc_channel_credentials_release(client->credentials);
  free(client->authorization);
  free(client);
  grpc_shutdown();
}

static void destroy_call(rpc_stream *stream) {
  outgoing_call *call = CONTAINER_OF(stream, outgoing_call, stream);
  rpc_client *client = call->client;
  connection_release(call->link);
  grpc_metadata_array_destroy(&call->headers);
  grpc_metadata_array_destroy(&call->trailers);
  grpc_slice_unref(call->details);
  for (size_t i = 0; i < call->sent_header_count; i++)
    grpc_slice_unref(call->sent_headers[i].value);
  grpc_byte_buffer_destroy(call->request);
  inbound_free(&call->reply);
  free(call);
  census_leave(&client->census);
}

static gpr_timespec deadline_to_grpc(int64_t deadline_us) {
  if (deadline_us == NO_DEADLINE) return gpr_inf_future(GPR_CLOCK_MONOTONIC);
  return gpr_time_from_micros(deadline_us - steady_time_us(), GPR_TIMESPAN);
}

static void add_header(outgoing_call *call, const char *key, bytes value) {
  grpc_metadata *added = &call->sent_headers[call->sent_header_count++];
  added->key = grpc_slice_from_static_string(key);
  added->value = grpc_slice_from_copied_buffer((const char *)value.data, value.size);
}

static outgoing_call *call_new(rpc_client *client, const char *address, const char *method,
                               int64_t deadline_us) {
  census_enter(&client->census);
  outgoing_call *call = NEW(outgoing_call);
  sender_init(&call->stream, destroy_call);
  call->client = client;
  call->details = grpc_empty_slice();
  if (client->authorization)
    add_header(call, "authorization", bytes_of_string(client->authorization));
  grpc_slice path = grpc_slice_from_copied_string(method);

  mutex_lock(&client->lock);
  call->link = map_get(&client->connections, bytes_of_string(address));
  if (!call->link) {
    call->link = connection_new(client, address);
    map_put(&client->connections, bytes_of_string(call->link->address), call->link);
  }
  reference_add(&call->link->references);
  call->stream.call =
      grpc_channel_create_call(call->link->channel, NULL, 0, poller_queue(client->events), path,
                               NULL, deadline_to_grpc(deadline_us), NULL);
  LIST_INSERT_HEAD(&client->calls, call, siblings);
  if (client->cancelled) grpc_call_cancel(call->stream.call, NULL);
  mutex_unlock(&client->lock);
  grpc_slice_unref(path);
  return call;
}

static grpc_op send_headers_op(outgoing_call *call) {
  return (grpc_op){.op = GRPC_OP_SEND_INITIAL_METADATA,
                   .data.send_initial_metadata = {.count = call->sent_header_count,
                                                  .metadata = call->sent_headers}};
}

static grpc_op receive_headers_op(outgoing_call *call) {
  return (grpc_op){.op = GRPC_OP_RECV_INITIAL_METADATA,
                   .data.recv_initial_metadata.recv_initial_metadata = &call->headers};
}

static grpc_op receive_message_op(outgoing_call *call) {
  return (grpc_op){.op = GRPC_OP_RECV_MESSAGE,
                   .data.recv_message.recv_message = &call->reply.received};
}

static grpc_op receive_status_op(outgoing_call *call) {
  return (grpc_op){.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
                   .data.recv_status_on_client = {.trailing_metadata = &call->trailers,
                                                  .status = &call->code,
                                                  .status_details = &call->details}};
}

// Takes the call off the client's list, and returns how it ended.
static status *conclude(outgoing_call *call) {
  rpc_client *client = call->client;
  mutex_lock(&client->lock);
  LIST_REMOVE(call, siblings);
  bool cancelled_here = client->cancelled;
  mutex_unlock(&client->lock);
  if (call->code == GRPC_STATUS_OK) return NULL;

  bytes text = bytes_of_slice(&call->details);
  status_code code = (status_code)call->code;
  // A server that is stopping cancels its calls.
  if (code == STATUS_CANCELLED && !cancelled_here) code = STATUS_UNAVAILABLE;
  status *failure = status_new(code, "%.*s", (int)text.size, (const char *)text.data);
  if (code != STATUS_UNAVAILABLE && code != STATUS_DEADLINE_EXCEEDED) return failure;
  grpc_connectivity_state state = grpc_channel_check_connectivity_state(call->link->channel, 0);
  if (code == STATUS_DEADLINE_EXCEEDED || state == GRPC_CHANNEL_READY) {
    return status_wrap(failure, "server %s", call->link->address);
  }
  forget(client, call->link);
  bool unreachable = strstr(status_message(failure), "failed to connect") ||
                     strstr(status_message(failure), "DNS resolution failed");
  if (!unreachable) return status_wrap(failure, "server %s", call->link->address);
  // gRPC's text is a chain of causes, of which the last says it all.
  const char *cause = strrchr(status_message(failure), ':');
  status *plain = status_new(code, UNREACHABLE "%s%s", call->link->address, cause ? cause : "");
  status_free(failure);
  return plain;
}

bool rpc_is_unreachable(const status *failure) {
  return bytes_has_prefix(bytes_of_string(status_message(failure)), LITERAL(UNREACHABLE));
}

static void on_replied(rpc_tag *tag, bool ok) {
  (void)ok;
  outgoing_call *call = CONTAINER_OF(tag, outgoing_call, ended);
  status *failure = conclude(call);
  call->done(call->context, failure, inbound_bytes(&call->reply));
  sender_release(&call->stream);
}

void rpc_start(rpc_client *client, const char *address, const char *method, bytes request,
               int64_t deadline_us, rpc_done *done, void *context) {
  rpc_start_for(client, &(rpc_identity){.is_trusted = true}, address, method, request, deadline_us,
                done, context);
}

void rpc_start_for(rpc_client *client, const rpc_identity *caller, const char *address,
                   const char *method, bytes request, int64_t deadline_us, rpc_done *done,
                   void *context) {
  // An empty header would leave the call with the server's own rights.
  INVARIANT(caller->is_trusted || caller->size > 0);
  outgoing_call *call = call_new(client, address, method, deadline_us);
  if (!caller->is_trusted) add_header(call, CALLER_HEADER, bytes_of(caller->digest, caller->size));
  call->done = done;
  call->context = context;
  buffer copy = {0};
  buffer_append(&copy, request);
  call->request = outbound_from(copy);
  const grpc_op ops[] = {
      send_headers_op(call),
      {.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = call->request},
      {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
      receive_headers_op(call),
      receive_message_op(call),
      receive_status_op(call),
  };
  rpc_start_batch(call->stream.call, ops, COUNT_OF(ops), &call->ended, on_replied);
}

typedef struct blocking_call {
  event finished;
  status *failure;
  buffer reply;
} blocking_call;

static void wake_caller(void *context, status *failure, bytes reply) {
  blocking_call *waiting = context;
  waiting->failure = failure;
  buffer_append(&waiting->reply, reply);
  event_set(&waiting->finished);
}

status *rpc_invoke(rpc_client *client, const char *address, const char *method,
                   const ProtobufCMessage *request, int64_t deadline_us, arena *pool,
                   const ProtobufCMessageDescriptor *reply_type, void *reply) {
  buffer packed = {0};
  message_pack(&packed, request);
  blocking_call waiting = {0};
  rpc_start(client, address, method, buffer_bytes(&packed), deadline_us, wake_caller, &waiting);
  buffer_free(&packed);
  event_wait(&waiting.finished, NO_DEADLINE);
  status *failure = waiting.failure;
  if (!failure) failure = message_unpack(pool, reply_type, buffer_bytes(&waiting.reply), reply);
  buffer_free(&waiting.reply);
  return failure;
}

static void end_half(outgoing_call *call) {
  if (--call->open_halves > 0) return;
  status *reason = conclude(call);
  if (!reason) {
    reason = status_new(STATUS_UNAVAILABLE, "server %s ended the stream", call->link->address);
  }
  call->events.ended(call->events.context, reason);
  sender_release(&call->stream);
}

static void on_stream_status(rpc_tag *tag, bool ok) {
  (void)ok;
  outgoing_call *call = CONTAINER_OF(tag, outgoing_call, ended);
  sender_break(&call->stream);
  end_half(call);
}

static void on_stream_message(rpc_tag *tag, bool ok);

static void receive_next(void *stream) {
  outgoing_call *call = CONTAINER_OF(stream, outgoing_call, stream);
  grpc_op op = receive_message_op(call);
  rpc_start_batch(call->stream.call, &op, 1, &call->progressed, on_stream_message);
}

static void on_stream_message(rpc_tag *tag, bool ok) {
  outgoing_call *call = CONTAINER_OF(tag, outgoing_call, progressed);
  if (!ok || !call->reply.received) {
    end_half(call);
    return;
  }
  call->events.received(call->events.context, inbound_bytes(&call->reply));
  inbound_clear(&call->reply);
  sender_time_receive(&call->stream, receive_next);
}

static void on_stream_headers(rpc_tag *tag, bool ok) {
  outgoing_call *call = CONTAINER_OF(tag, outgoing_call, progressed);
  if (ok && call->events.opened) call->events.opened(call->events.context);
  receive_next(&call->stream);
}

rpc_stream *rpc_stream_open(rpc_client *client, const char *address, const char *method,
                            rpc_stream_events events) {
  outgoing_call *call = call_new(client, address, method, NO_DEADLINE);
  call->events = events;
  call->open_halves = 2;
  // One for the events, and one for this function, since `ended` may close the handle.
  reference_add(&call->stream.references);
  reference_add(&call->stream.references);

  grpc_op status_op = receive_status_op(call);
  rpc_start_batch(call->stream.call, &status_op, 1, &call->ended, on_stream_status);
  const grpc_op ops[] = {send_headers_op(call), receive_headers_op(call)};
  rpc_start_batch(call->stream.call, ops, COUNT_OF(ops), &call->progressed, on_stream_headers);
  rpc_stream *stream = &call->stream;
  sender_release(stream);
  return stream;
}

void rpc_stream_cancel(rpc_stream *stream) {
  grpc_call_cancel(stream->call, NULL);
}

void rpc_stream_close(rpc_stream *stream) {
  if (!stream) return;
  rpc_stream_cancel(stream);
  sender_release(stream);
}
