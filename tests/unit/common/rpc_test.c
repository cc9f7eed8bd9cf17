#include "common/base/thread.h"
#include "common/rpc/client.h"
#include "common/rpc/server.h"
#include "tests/support/testing.h"

static void echo(void *context, rpc_call *call, bytes request) {
  (void)context;
  buffer reply = {0};
  buffer_append(&reply, request);
  rpc_reply_bytes(call, reply);
}

static void refuse(void *context, rpc_call *call, bytes request) {
  (void)context, (void)request;
  rpc_finish(call, status_new(STATUS_NOT_FOUND, "no such thing"));
}

static void hold(void *slot, rpc_call *call, bytes request) {
  (void)request;
  *(rpc_call * _Atomic *)slot = call;
}

static void echo_message(void *call, const bytes *message) {
  if (!message) {
    rpc_finish(call, NULL);
    return;
  }
  rpc_stream_write(rpc_call_stream(call), *message);
  rpc_receive(call, echo_message, call);
}

static void echo_stream(void *context, rpc_call *call) {
  (void)context;
  rpc_receive(call, echo_message, call);
}

static rpc_call *_Atomic held;
static atomic_bool stuck;
static event unstuck;

static void stick(void *context, rpc_call *call, bytes request) {
  stuck = true;
  event_wait(&unstuck, NO_DEADLINE);
  echo(context, call, request);
}

static rpc_server *serve(const char *address) {
  rpc_server *server = NULL;
  ASSERT_OK(rpc_server_open(address, NULL, &server));
  rpc_server_add(server, "/t/Echo", echo, NULL);
  rpc_server_add(server, "/t/Refuse", refuse, NULL);
  rpc_server_add(server, "/t/Hold", hold, (void *)&held);
  rpc_server_add(server, "/t/Stick", stick, NULL);
  rpc_server_add_stream(server, "/t/Stream", echo_stream, NULL);
  rpc_server_start(server);
  return server;
}

typedef struct outcome {
  event finished;
  status *failure;
  buffer received;
  atomic_size_t received_bytes, messages, openings;
} outcome;

static void record_opening(void *context) {
  ((outcome *)context)->openings++;
}

static void record_message(void *context, bytes message) {
  outcome *seen = context;
  buffer_append(&seen->received, message);
  seen->messages++;
  seen->received_bytes += message.size;
}

static void record_end(void *context, status *failure) {
  outcome *seen = context;
  seen->failure = failure;
  event_set(&seen->finished);
}

static void record_reply(void *context, status *failure, bytes reply) {
  record_message(context, reply);
  record_end(context, failure);
}

static status *await_end(outcome *seen) {
  event_wait(&seen->finished, NO_DEADLINE);
  buffer_free(&seen->received);
  return seen->failure;
}

static status *call_echoing(rpc_client *client, const char *address, const char *method,
                            bytes request, int64_t timeout_us) {
  outcome seen = {0};
  rpc_start(client, address, method, request, deadline_after(timeout_us), record_reply, &seen);
  event_wait(&seen.finished, NO_DEADLINE);
  if (!seen.failure) ASSERT_BYTES(buffer_bytes(&seen.received), request);
  buffer_free(&seen.received);
  return seen.failure;
}

static rpc_stream *open_stream(rpc_client *client, const char *address, outcome *seen) {
  return rpc_stream_open(client, address, "/t/Stream",
                         (rpc_stream_events){record_opening, record_message, record_end, seen});
}

START_TEST(calls_return_replies_and_failures) {
  rpc_server *server = serve("127.0.0.1:0");
  const char *address = rpc_server_address(server);
  rpc_client *client = rpc_client_new(NULL);
  static uint8_t large[5 * MIB] = {1, 2, 3};
  ASSERT_OK(call_echoing(client, address, "/t/Echo", bytes_of(large, sizeof large), MINUTE_US));
  ASSERT_OK(call_echoing(client, address, "/t/Echo", NO_BYTES, NO_DEADLINE));
  ASSERT_FAILS(call_echoing(client, address, "/t/Refuse", NO_BYTES, MINUTE_US), STATUS_NOT_FOUND,
               "no such thing");
  ASSERT_FAILS(call_echoing(client, address, "/t/Other", NO_BYTES, MINUTE_US), STATUS_UNIMPLEMENTED,
               "does not serve /t/Other");
  rpc_client_free(client);
  rpc_server_close(server);
}

START_TEST(a_handler_learns_that_its_caller_left) {
  rpc_server *server = serve("127.0.0.1:0");
  rpc_client *client = rpc_client_new(NULL);
  outcome seen = {0};
  rpc_start(client, rpc_server_address(server), "/t/Hold", NO_BYTES, deadline_after(MINUTE_US),
            record_reply, &seen);
  WAIT_UNTIL(held);
  ck_assert(!rpc_is_cancelled(held));
  ck_assert_int_lt(rpc_deadline_us(held), deadline_after(2 * MINUTE_US));
  ck_assert(bytes_has_prefix(rpc_header(held, "user-agent"), LITERAL("grpc-c")));
  rpc_client_cancel(client);
  ASSERT_FAILS(await_end(&seen), STATUS_CANCELLED, "");
  WAIT_UNTIL(rpc_is_cancelled(held));
  rpc_finish(held, NULL);
  rpc_client_free(client);
  rpc_server_close(server);
}

START_TEST(a_restarted_server_is_reached_by_the_next_call) {
  rpc_server *server = serve("127.0.0.1:0"), *second = NULL;
  char *address = string_copy(rpc_server_address(server));
  ASSERT_FAILS(rpc_server_open(address, NULL, &second), STATUS_UNAVAILABLE, "in use");
  rpc_server_close(server);

  rpc_client *client = rpc_client_new(NULL);
  status *failure = call_echoing(client, address, "/t/Echo", NO_BYTES, MINUTE_US);
  ck_assert(rpc_is_unreachable(failure));
  ASSERT_FAILS(failure, STATUS_UNAVAILABLE, "Connection refused");
  outcome seen = {0};
  rpc_stream *stream = open_stream(client, address, &seen);
  ASSERT_FAILS(await_end(&seen), STATUS_UNAVAILABLE, address);
  ck_assert_uint_eq(seen.openings, 0);
  rpc_stream_close(stream);

  server = serve(address);
  ASSERT_OK(call_echoing(client, address, "/t/Echo", LITERAL("again"), MINUTE_US));
  rpc_client_free(client);
  rpc_server_close(server);
  free(address);
}

START_TEST(stream_writes_join_and_keep_their_order) {
  rpc_server *server = serve("127.0.0.1:0");
  rpc_client *client = rpc_client_new(NULL);
  outcome seen = {0};
  rpc_stream *stream = open_stream(client, rpc_server_address(server), &seen);
  buffer expected = {0};
  gather_begin();
  for (uint32_t i = 0; i < 1000000; i++) {
    rpc_stream_write(stream, bytes_of(&i, sizeof i));
    buffer_append(&expected, bytes_of(&i, sizeof i));
  }
  gather_end();
  WAIT_UNTIL(seen.received_bytes == expected.size);
  ASSERT_BYTES(buffer_bytes(&seen.received), buffer_bytes(&expected));
  ck_assert_uint_eq(seen.messages, 4);
  ck_assert_uint_eq(seen.openings, 1);

  rpc_server_close(server);
  ASSERT_FAILS(await_end(&seen), STATUS_UNAVAILABLE, "");
  rpc_stream_write(stream, LITERAL("too late"));
  rpc_stream_close(stream);
  rpc_client_free(client);
  buffer_free(&expected);
}

START_TEST(a_stuck_handler_does_not_stop_the_server) {
  rpc_server *server = serve("127.0.0.1:0");
  const char *address = rpc_server_address(server);
  // With no thread of its own to poll for the server.
  rpc_client *client = rpc_client_beside(server);
  outcome seen = {0};
  rpc_start(client, address, "/t/Stick", NO_BYTES, NO_DEADLINE, record_reply, &seen);
  WAIT_UNTIL(stuck);
  ASSERT_OK(call_echoing(client, address, "/t/Echo", LITERAL("meanwhile"), MINUTE_US));
  event_set(&unstuck);
  ASSERT_OK(await_end(&seen));
  rpc_server_close(server);
  rpc_client_free(client);
}

static rpc_stream *_Atomic quiet_stream;

static void record_and_expect_silence(void *seen, bytes message) {
  rpc_stream_expect_silence(quiet_stream);
  record_message(seen, message);
}

START_TEST(a_silent_stream_hears_later_answers_and_its_end) {
  rpc_server *server = serve("127.0.0.1:0");
  rpc_client *client = rpc_client_new(NULL);
  outcome seen = {0};
  quiet_stream =
      rpc_stream_open(client, rpc_server_address(server), "/t/Stream",
                      (rpc_stream_events){NULL, record_and_expect_silence, record_end, &seen});
  for (size_t sent = 1; sent <= 200; sent++) {
    rpc_stream_write(quiet_stream, LITERAL("x"));
    WAIT_UNTIL(seen.received_bytes == sent);
  }
  rpc_server_close(server);
  ASSERT_FAILS(await_end(&seen), STATUS_UNAVAILABLE, "");
  rpc_stream_close(quiet_stream);
  rpc_client_free(client);
}

START_TEST(addresses_are_checked_and_classified) {
  const char *malformed[] = {"", "host", ":80", "host:", "host:65536", "a b:1", "[::1:80", "h:1/x"};
  for (size_t i = 0; i < COUNT_OF(malformed); i++) {
    ASSERT_FAILS(rpc_address_validate(malformed[i]), STATUS_INVALID_ARGUMENT, "HOST:PORT");
  }
  const struct {
    const char *address;
    address_reach reach;
  } cases[] = {{"127.0.0.2:1", REACH_LOOPBACK},
               {"[::1]:1", REACH_LOOPBACK},
               {"0.0.0.0:1", REACH_WILDCARD},
               {"[::]:1", REACH_WILDCARD},
               {"192.0.2.1:1", REACH_NETWORK}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    address_reach reach = REACH_LOOPBACK;
    ASSERT_OK(rpc_address_reach(cases[i].address, &reach));
    ck_assert_int_eq(reach, cases[i].reach);
  }
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, calls_return_replies_and_failures);
  tcase_add_test(tests, a_handler_learns_that_its_caller_left);
  tcase_add_test(tests, a_restarted_server_is_reached_by_the_next_call);
  tcase_add_test(tests, stream_writes_join_and_keep_their_order);
  tcase_add_test(tests, a_stuck_handler_does_not_stop_the_server);
  tcase_add_test(tests, a_silent_stream_hears_later_answers_and_its_end);
  tcase_add_test(tests, addresses_are_checked_and_classified);
}
