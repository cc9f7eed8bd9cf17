// How administrative calls are repeated. tests/cluster/test_library.py checks what they do.
#include "fake_cluster.h"

#include "common/wire/catalog_wire.h"
#include "stele/v1/admin.pb-c.h"

static rpc_server *server;
static stele_client *client;
static stele_table *table;

static atomic_size_t attempts, refusals;
static _Atomic(rpc_call *) stalled;
static atomic_bool stall_next;
static atomic_uint_fast64_t first_id, last_id;

static void delete_table(void *context, rpc_call *call, bytes encoded) {
  (void)context;
  arena pool = {0};
  Stele__V1__TableRequest *request;
  INVARIANT(!message_unpack(&pool, &stele__v1__table_request__descriptor, encoded, &request));
  last_id = request->request_id;
  if (attempts++ == 0) first_id = request->request_id;
  arena_free(&pool);
  if (atomic_exchange(&stall_next, false)) {
    stalled = call;
  } else if (attempts <= refusals) {
    rpc_finish(call, status_new(STATUS_UNAVAILABLE, "there is no master"));
  } else {
    rpc_reply_bytes(call, (buffer){0});
  }
}

static void start(void) {
  ASSERT_OK(rpc_server_open("127.0.0.1:0", NULL, &server));
  rpc_server_add(server, ADMIN_METHOD("DeleteTable"), delete_table, NULL);
  rpc_server_add(server, ADMIN_METHOD("GetTable"), delete_table, NULL);
  rpc_server_start(server);
  ASSERT_DONE(
      stele_client_open(&(stele_client_options){.servers = rpc_server_address(server)}, &client));
  table = stele_client_table(client, "t");
}

static void stop(void) {
  stele_client_close(client);
  if (stalled) rpc_finish(stalled, NULL);
  if (server) rpc_server_close(server);
}

START_TEST(a_change_waits_for_a_master_under_one_id) {
  refusals = 5;
  stall_next = true;
  ASSERT_DONE(stele_table_delete(table, NULL));
  ck_assert_uint_ge(attempts, 6);
  ck_assert_uint_ne(first_id, 0);
  ck_assert_uint_eq(first_id, last_id);
}
END_TEST

START_TEST(only_a_change_is_in_doubt_at_its_deadline) {
  refusals = SIZE_MAX;
  stele_call briefly = {.timeout_us = 100 * MILLISECOND_US};
  stele_schema *description;
  ASSERT_ERROR(stele_table_describe(table, &briefly, &description), STELE_DEADLINE_EXCEEDED,
               "timed out");
  ck_assert_ptr_null(description);
  ASSERT_ERROR(stele_table_delete(table, &briefly), STELE_OUTCOME_UNKNOWN, "may or may not");
}
END_TEST

static void cancel_once_stalled(void *cancel) {
  while (!stalled) sleep_us(MILLISECOND_US);
  stele_cancel_trigger(cancel);
}

START_TEST(a_token_interrupts_a_call) {
  stall_next = true;
  refusals = SIZE_MAX;
  stele_call call = {STELE_FOREVER, stele_cancel_new()};
  pthread_t canceller = thread_start("canceller", cancel_once_stalled, call.cancel);
  ASSERT_ERROR(stele_table_delete(table, &call), STELE_OUTCOME_UNKNOWN, "cancelled");
  thread_join(canceller);
  stele_cancel_free(call.cancel);
}
END_TEST

static void die_once_stalled(void *unused) {
  (void)unused;
  while (!stalled) sleep_us(MILLISECOND_US);
  rpc_finish(atomic_exchange(&stalled, NULL), status_new(STATUS_UNAVAILABLE, "dying"));
  rpc_server_close(server);
}

START_TEST(a_change_is_in_doubt_if_its_only_server_dies) {
  stall_next = true;
  refusals = SIZE_MAX;
  pthread_t killer = thread_start("killer", die_once_stalled, NULL);
  ASSERT_ERROR(stele_table_delete(table, NULL), STELE_OUTCOME_UNKNOWN, "no Stele server answers");
  thread_join(killer);
  server = NULL;
}
END_TEST

START_TEST(a_bad_rule_is_refused_before_it_is_sent) {
  stele_change change = {STELE_CREATE_FAMILY, "f", .gc.max_versions = 3};
  ASSERT_ERROR(stele_table_change(table, &change, 1, NULL), STELE_INVALID_ARGUMENT, "no kind");
  change.gc = (stele_gc_rule){STELE_GC_UNION, .children = &change.gc, .child_count = 1};
  ASSERT_ERROR(stele_table_change(table, &change, 1, NULL), STELE_INVALID_ARGUMENT, "rule");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start, stop);
  tcase_add_test(tests, a_change_waits_for_a_master_under_one_id);
  tcase_add_test(tests, only_a_change_is_in_doubt_at_its_deadline);
  tcase_add_test(tests, a_token_interrupts_a_call);
  tcase_add_test(tests, a_change_is_in_doubt_if_its_only_server_dies);
  tcase_add_test(tests, a_bad_rule_is_refused_before_it_is_sent);
}
