#include "common/rpc/server.h"

#include "common/base/escape.h"
#include "common/model/limits.h"
#include "common/rpc/address.h"
#include "common/rpc/peer.h"
#include "common/rpc/sender.h"
#include "common/wire/message.h"

#include <grpc/grpc_security.h>
#include <grpc/support/log.h>

// Roughly what gRPC and a handler keep for a call; and a request that is no larger is small.
#define CALL_WEIGHT_BYTES (16 * KIB)

typedef struct served_method {
  const char *name; // NULL for the one that stands for all others.
  void *registration;
  rpc_handler *handle;
  rpc_stream_handler *handle_stream;
  void *context;
  worker_pool *workers; // For a handler that blocks.
} served_method;

struct rpc_server {
  grpc_server *core;
  char *address;
  const rpc_credentials *credentials;
  rpc_gate *gate;
  void *gate_context;
  rpc_sharing sharing;
  atomic_size_t held_bytes;
  poller *events;
  ARRAY(served_method) methods; // Fixed once started.
  call_census calls;
  atomic_size_t single_request_calls; // That have arrived.
  bool shutting_down;
  rpc_tag shutdown;
};

struct rpc_call {
  rpc_stream stream;
  rpc_server *server;
  const served_method *method;
  rpc_tag arrived;
  grpc_call_details details;
  grpc_metadata_array headers;
  rpc_identity caller;

  inbound request;
  bytes contents; // Of a single request.
  size_t weight_bytes;
  rpc_tag received;
  void (*on_received)(void *context, const bytes *message);
  void *received_context;
};

static const grpc_arg server_options[] = {
    CHANNEL_OPTION(GRPC_ARG_MINIMAL_STACK, 1),
    CHANNEL_OPTION(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 1),
    CHANNEL_OPTION(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, MAX_MESSAGE_BYTES),
    // Otherwise two servers could share a port without a word.
    CHANNEL_OPTION(GRPC_ARG_ALLOW_REUSEPORT, 0),
    // Clients ping silent streams, and must not be dropped for it.
    CHANNEL_OPTION(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0),
    CHANNEL_OPTION(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1),
    // Finds the clients that vanished.
    CHANNEL_OPTION(GRPC_ARG_KEEPALIVE_TIME_MS, 60000),
    CHANNEL_OPTION(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60000),
    CHANNEL_OPTION(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
};

// Whatever matters in gRPC's own log also arrives as a status.
static void drop_log_line(gpr_log_func_args *line) {
  (void)line;
}

static grpc_server_credentials *port_credentials(const rpc_credentials *own) {
  if (!own) return grpc_insecure_server_credentials_create();
  grpc_ssl_pem_key_cert_pair pair = {own->key, own->certificate};
  return grpc_ssl_server_credentials_create_ex(
      own->authority, &pair, 1, GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY, NULL);
}

status *rpc_server_open(const char *address, const rpc_credentials *credentials, rpc_server **out) {
  TRY(rpc_address_validate(address));
  if (!getenv("GRPC_VERBOSITY")) gpr_set_log_function(drop_log_line);
  grpc_init();
  rpc_server *server = NEW(rpc_server);
  server->credentials = credentials;
  server->core = grpc_server_create(
      &(grpc_channel_args){COUNT_OF(server_options), (grpc_arg *)server_options}, NULL);
  // Two at least, so that one can stand in for the other.
  server->events = poller_new(MAX_OF(core_count(), 2));
  grpc_server_register_completion_queue(server->core, poller_queue(server->events), NULL);

  grpc_server_credentials *for_port = port_credentials(credentials);
  int port = grpc_server_add_http2_port(server->core, address, for_port);
  grpc_server_credentials_release(for_port);
  if (port == 0) {
    rpc_server_close(server);
    return status_new(STATUS_UNAVAILABLE,
                      "cannot listen on %s: the port is in use, or the address is not this "
                      "machine's; choose another with --listen",
                      address);
  }
  server->address = string_format("%.*s:%d", (int)rpc_address_host(address).size, address, port);
  *out = server;
  return NULL;
}

const char *rpc_server_address(const rpc_server *server) {
  return server->address;
}

const rpc_credentials *rpc_server_credentials(const rpc_server *server) {
  return server->credentials;
}

struct poller *rpc_server_poller(const rpc_server *server) {
  return server->events;
}

void rpc_server_set_gate(rpc_server *server, rpc_gate *gate, void *context) {
  server->gate = gate;
  server->gate_context = context;
}

void rpc_server_share(rpc_server *server, rpc_sharing sharing) {
  server->sharing = sharing;
}

bool rpc_server_is_full(const rpc_call *call) {
  const rpc_server *server = call->server;
  return server->sharing.limit_bytes && server->held_bytes > server->sharing.limit_bytes;
}

// Not with TLS, where a stranger must not be able to make the server hold a large request.
static bool arrives_with_request(const rpc_server *server, const served_method *method) {
  return method->handle && !server->credentials;
}

static void add_method(rpc_server *server, served_method method) {
  for (size_t i = 0; i < server->methods.count; i++) {
    if (strcmp(server->methods.items[i].name, method.name) == 0) return;
  }
  method.registration = grpc_server_register_method(server->core, method.name, NULL,
                                                    arrives_with_request(server, &method)
                                                        ? GRPC_SRM_PAYLOAD_READ_INITIAL_BYTE_BUFFER
                                                        : GRPC_SRM_PAYLOAD_NONE,
                                                    0);
  method.name = string_copy(method.name);
  ARRAY_PUSH(&server->methods, method);
}

void rpc_server_add(rpc_server *server, const char *method, rpc_handler *handle, void *context) {
  add_method(server, (served_method){.name = method, .handle = handle, .context = context});
}

void rpc_server_add_blocking(rpc_server *server, const char *method, rpc_handler *handle,
                             void *context, worker_pool *workers) {
  add_method(server, (served_method){
                         .name = method, .handle = handle, .context = context, .workers = workers});
}

void rpc_server_add_stream(rpc_server *server, const char *method, rpc_stream_handler *handle,
                           void *context) {
  add_method(server, (served_method){.name = method, .handle_stream = handle, .context = context});
}

static void destroy_call(rpc_stream *stream) {
  rpc_call *call = CONTAINER_OF(stream, rpc_call, stream);
  rpc_server *server = call->server;
  if (stream->call && call->method->handle) server->single_request_calls--;
  if (call->weight_bytes) server->held_bytes -= call->weight_bytes;
  inbound_free(&call->request);
  grpc_call_details_destroy(&call->details);
  grpc_metadata_array_destroy(&call->headers);
  free(call);
  census_leave(&server->calls);
}

static void on_arrived(rpc_tag *tag, bool ok);

static void await_call(rpc_server *server, const served_method *method) {
  grpc_completion_queue *queue = poller_queue(server->events);
  census_enter(&server->calls);
  rpc_call *call = NEW(rpc_call);
  sender_init(&call->stream, destroy_call);
  call->stream.owes_headers = call->stream.owes_close_watch = true;
  call->stream.meter = &server->held_bytes;
  call->server = server;
  call->method = method;
  grpc_call_details_init(&call->details);
  grpc_metadata_array_init(&call->headers);

  void *tag = rpc_tag_arm(&call->arrived, on_arrived);
  grpc_call_error error =
      method->registration
          ? grpc_server_request_registered_call(
                server->core, method->registration, &call->stream.call, &call->details.deadline,
                &call->headers,
                arrives_with_request(server, method) ? &call->request.received : NULL, queue, queue,
                tag)
          : grpc_server_request_call(server->core, &call->stream.call, &call->details,
                                     &call->headers, queue, queue, tag);
  INVARIANT(error == GRPC_CALL_OK);
}

// Finishes the call if the gate refuses it.
static bool passes_gate(rpc_call *call, const bytes *request) {
  const rpc_server *server = call->server;
  status *refusal = server->gate ? server->gate(server->gate_context, call, request) : NULL;
  if (refusal) rpc_finish(call, refusal);
  return !refusal;
}

static void run_handler(void *argument) {
  rpc_call *call = argument;
  call->method->handle(call->method->context, call, call->contents);
}

static void handle_request(void *argument) {
  rpc_call *call = argument;
  if (call->method->workers) {
    worker_pool_submit(call->method->workers, run_handler, call);
    return;
  }
  gather_begin();
  run_handler(call);
  gather_end();
}

static void handle_shared_request(rpc_call *call) {
  rpc_server *server = call->server;
  const rpc_sharing *sharing = &server->sharing;
  size_t size = call->contents.size;
  if (server->held_bytes > sharing->limit_bytes * (size > CALL_WEIGHT_BYTES ? 1 : 2)) {
    rpc_finish(call, status_new(STATUS_UNAVAILABLE, "the server is overloaded; try again"));
    return;
  }
  call->weight_bytes = size + CALL_WEIGHT_BYTES;
  server->held_bytes += call->weight_bytes;
  worker_pool *lane = sharing->divert(sharing->context, size);
  if (lane) {
    worker_pool_submit(lane, handle_request, call);
  } else {
    handle_request(call);
  }
}

static void dispatch_request(rpc_call *call) {
  if (!call->request.received) {
    rpc_finish(call, status_new(STATUS_INVALID_ARGUMENT, "the call has no request message"));
    return;
  }
  call->contents = inbound_bytes(&call->request);
  if (!passes_gate(call, &call->contents)) return;
  const char *shared = call->server->sharing.method_prefix;
  if (shared && strncmp(call->method->name, shared, strlen(shared)) == 0) {
    handle_shared_request(call);
  } else {
    handle_request(call);
  }
}

static void on_request(rpc_tag *tag, bool ok) {
  (void)ok;
  rpc_call *call = CONTAINER_OF(tag, rpc_call, received);
  dispatch_request(call);
  sender_watch_for_close(&call->stream);
  sender_release(&call->stream);
}

static void receive_message(rpc_call *call, void (*complete)(rpc_tag *tag, bool ok)) {
  grpc_op op = {.op = GRPC_OP_RECV_MESSAGE,
                .data.recv_message.recv_message = &call->request.received};
  rpc_start_batch(call->stream.call, &op, 1, &call->received, complete);
}

// False if it has to wait for the request first.
static bool dispatch(rpc_call *call) {
  const served_method *method = call->method;
  call->caller.is_trusted = !call->server->credentials;
  if (call->server->credentials) {
    call->caller = peer_identify(call->stream.call, rpc_header(call, "authorization"),
                                 rpc_header(call, CALLER_HEADER));
  }
  if (!passes_gate(call, NULL)) return true;
  if (!method->name) {
    rpc_finish(call, status_new(STATUS_UNIMPLEMENTED, "this Stele server does not serve %s",
                                PRINTABLE(bytes_of_slice(&call->details.method))));
  } else if (method->handle_stream) {
    sender_send(&call->stream, NULL);
    method->handle_stream(method->context, call);
  } else if (arrives_with_request(call->server, method)) {
    dispatch_request(call);
  } else {
    reference_add(&call->stream.references);
    receive_message(call, on_request);
    return false;
  }
  return true;
}

static void on_arrived(rpc_tag *tag, bool ok) {
  rpc_call *call = CONTAINER_OF(tag, rpc_call, arrived);
  if (call->stream.call && call->method->handle) call->server->single_request_calls++;
  if (ok) {
    await_call(call->server, call->method);
    reference_add(&call->stream.references);
    // Only afterwards, so that a call answered at once costs gRPC a single batch.
    if (dispatch(call)) sender_watch_for_close(&call->stream);
  }
  sender_release(&call->stream);
}

void rpc_server_start(rpc_server *server) {
  INVARIANT(server->gate || !server->credentials);
  ARRAY_PUSH(&server->methods, (served_method){0});
  grpc_server_start(server->core);
  for (size_t p = 0; p < core_count(); p++) {
    for (size_t m = 0; m < server->methods.count; m++) {
      await_call(server, &server->methods.items[m]);
    }
  }
}

static void on_shutdown(rpc_tag *tag, bool ok) {
  (void)ok;
  census_leave(&CONTAINER_OF(tag, rpc_server, shutdown)->calls);
}

void rpc_server_stop_accepting(rpc_server *server, int64_t deadline_us) {
  if (server->shutting_down) return;
  server->shutting_down = true;
  census_enter(&server->calls);
  grpc_server_shutdown_and_notify(server->core, poller_queue(server->events),
                                  rpc_tag_arm(&server->shutdown, on_shutdown));
  while (server->single_request_calls > 0 && steady_time_us() < deadline_us) {
    sleep_us(MILLISECOND_US);
  }
}

void rpc_server_close(rpc_server *server) {
  if (!server) return;
  rpc_server_stop_accepting(server, 0);
  grpc_server_cancel_all_calls(server->core);
  census_wait_until_empty(&server->calls);
  grpc_server_destroy(server->core);
  poller_release(server->events);
  for (size_t i = 0; i < server->methods.count; i++) free((char *)server->methods.items[i].name);
  ARRAY_FREE(&server->methods);
  free(server->address);
  free(server);
  grpc_shutdown();
}

void rpc_reply_bytes(rpc_call *call, buffer reply) {
  sender_finish(&call->stream, &reply, NULL);
  sender_release(&call->stream);
}

void rpc_reply(rpc_call *call, const ProtobufCMessage *reply) {
  buffer packed = {0};
  message_pack(&packed, reply);
  rpc_reply_bytes(call, packed);
}

void rpc_finish(rpc_call *call, status *failure) {
  sender_finish(&call->stream, NULL, failure);
  sender_release(&call->stream);
}

void rpc_send(rpc_call *call, buffer message) {
  sender_send(&call->stream, &message);
}

void rpc_when_drained(rpc_call *call, void (*ready)(void *context), void *context) {
  sender_when_drained(&call->stream, ready, context);
}

static void on_received(rpc_tag *tag, bool ok) {
  rpc_call *call = CONTAINER_OF(tag, rpc_call, received);
  // The handler may ask for the next message while it still holds this one.
  inbound message = call->request;
  call->request = (inbound){0};
  ok = ok && message.received;
  bytes contents = inbound_bytes(&message);
  call->on_received(call->received_context, ok ? &contents : NULL);
  inbound_free(&message);
  sender_release(&call->stream);
}

static void receive_from_stream(void *stream) {
  receive_message(CONTAINER_OF(stream, rpc_call, stream), on_received);
}

void rpc_receive(rpc_call *call, void (*received)(void *context, const bytes *message),
                 void *context) {
  call->on_received = received;
  call->received_context = context;
  reference_add(&call->stream.references);
  sender_time_receive(&call->stream, receive_from_stream);
}

rpc_stream *rpc_call_stream(rpc_call *call) {
  return &call->stream;
}

bool rpc_is_cancelled(const rpc_call *call) {
  return call->stream.broken || rpc_deadline_us(call) <= steady_time_us();
}

int64_t rpc_deadline_us(const rpc_call *call) {
  gpr_timespec deadline = call->details.deadline;
  if (deadline.tv_sec >= NO_DEADLINE / SECOND_US) return NO_DEADLINE;
  gpr_timespec left = gpr_time_sub(deadline, gpr_now(deadline.clock_type));
  return deadline_after(left.tv_sec * SECOND_US + left.tv_nsec / 1000);
}

const char *rpc_method(const rpc_call *call) {
  return call->method->name;
}

const rpc_identity *rpc_identity_of(const rpc_call *call) {
  return &call->caller;
}

uint64_t rpc_caller(const rpc_call *call) {
  return credential_id(call->caller.digest);
}

bytes rpc_header(const rpc_call *call, const char *key) {
  for (size_t i = 0; i < call->headers.count; i++) {
    const grpc_metadata *header = &call->headers.metadata[i];
    if (bytes_equal(bytes_of_slice(&header->key), bytes_of_string(key))) {
      return bytes_of_slice(&header->value);
    }
  }
  return NO_BYTES;
}
