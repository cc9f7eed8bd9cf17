// A server's limit on the memory that its calls hold together.
#include "common/base/thread.h"
#include "common/rpc/client.h"
#include "common/rpc/server.h"
#include "tests/support/testing.h"

#define LIMIT_BYTES MIB

static rpc_server *server;
static rpc_client *client;
static rpc_call *_Atomic held;

static void hold(void *context, rpc_call *call, bytes request) {
  (void)context, (void)request;
  held = call;
}

static void answer(void *context, rpc_call *call, bytes request) {
  (void)context, (void)request;
  rpc_reply_bytes(call, (buffer){0});
}

static worker_pool *stay_on_poller(void *context, size_t request_bytes) {
  (void)context, (void)request_bytes;
  return NULL;
}

typedef struct outcome {
  event ended;
  status_code code;
} outcome;

static void note(void *context, status *failure, bytes reply) {
  (void)reply;
  outcome *result = context;
  result->code = status_code_of(failure);
  status_free(failure);
  event_set(&result->ended);
}

static void start(const char *method, size_t size, outcome *result) {
  uint8_t *zeroes = allocate_zeroed(size, 1);
  rpc_start(client, rpc_server_address(server), method, bytes_of(zeroes, size), NO_DEADLINE, note,
            result);
  free(zeroes);
}

static status_code code_of(const char *method, size_t size) {
  outcome result = {0};
  start(method, size, &result);
  event_wait(&result.ended, NO_DEADLINE);
  return result.code;
}

START_TEST(large_requests_are_refused_first_and_only_while_the_server_is_full) {
  ASSERT_OK(rpc_server_open("127.0.0.1:0", NULL, &server));
  rpc_server_share(server, (rpc_sharing){"/shared/", LIMIT_BYTES, stay_on_poller, NULL});
  rpc_server_add(server, "/shared/Hold", hold, NULL);
  rpc_server_add(server, "/shared/Answer", answer, NULL);
  rpc_server_add(server, "/exempt/Answer", answer, NULL);
  rpc_server_start(server);
  client = rpc_client_new(NULL);

  bool twice_over = _i;
  outcome first = {0};
  held = NULL;
  start("/shared/Hold", (twice_over ? 2 : 1) * LIMIT_BYTES, &first);
  WAIT_UNTIL(held);
  ck_assert(rpc_server_is_full(held));
  ck_assert_int_eq(code_of("/shared/Answer", 100 * KIB), STATUS_UNAVAILABLE);
  ck_assert_int_eq(code_of("/shared/Answer", 10), twice_over ? STATUS_UNAVAILABLE : STATUS_OK);
  ck_assert_int_eq(code_of("/exempt/Answer", 100 * KIB), STATUS_OK);

  buffer large = {0};
  memset(buffer_extend(&large, 3 * LIMIT_BYTES), 0, 3 * LIMIT_BYTES);
  rpc_reply_bytes(held, large);
  event_wait(&first.ended, NO_DEADLINE);
  WAIT_UNTIL(code_of("/shared/Answer", 100 * KIB) == STATUS_OK);
  rpc_client_free(client);
  rpc_server_close(server);
}

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, large_requests_are_refused_first_and_only_while_the_server_is_full, 0,
                      2);
}
