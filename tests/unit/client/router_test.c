// Finding servers, retrying, and what a caller is told when that fails.
#include "fake_cluster.h"

#include "client/core/backoff.h"
#include "client/core/pager.h"
#include "common/model/limits.h"

#include <netinet/in.h>
#include <unistd.h>

static fake_cluster *cluster;
static const stele_call briefly = {.timeout_us = 300 * MILLISECOND_US};

static void start(void) {
  cluster = fake_start(test_seed());
  fake_lock(cluster);
  for (char key = 'a'; key <= 'z'; key++) fake_add_row(cluster, KEY_OF(key), 1);
  fake_unlock(cluster);
}

static void stop(void) {
  fake_stop(cluster);
}

static stele_error *increment(const char *row, const stele_call *call) {
  return stele_increment(cluster->table, stele_text(row), "f", stele_text("n"), 1, call, NULL);
}

static stele_error *get(const char *key, const stele_call *call) {
  stele_row *row;
  stele_error *error = stele_get(cluster->table, stele_text(key), NULL, call, &row);
  ck_assert(error ? !row : row->cell_count == 1);
  stele_free(row);
  return error;
}

// Operations follow these steps, and then the last for ever.
static const fake_step *steps;
static size_t steps_left;

static fake_step follow_steps(fake_cluster *self, const operation *request) {
  (void)self, (void)request;
  return steps_left > 1 ? (steps_left--, *steps++) : *steps;
}

static void set_script(const fake_step *given, size_t count) {
  fake_lock(cluster);
  steps = memcpy(ARENA_NEW(&cluster->pool, fake_step, count), given, count * sizeof *given);
  steps_left = count;
  cluster->script = follow_steps;
  fake_unlock(cluster);
}

#define SCRIPT(...) set_script((fake_step[]){__VA_ARGS__}, COUNT_OF(((fake_step[]){__VA_ARGS__})))
#define ASSERT_COUNT(field, expected)                                                              \
  ck_assert_uint_eq(fake_count(cluster, &cluster->field), expected)

static void move(const char *row, int server) {
  fake_lock(cluster);
  fake_move(cluster, bytes_of_string(row), server);
  fake_unlock(cluster);
}

static void set_flag(bool *flag, bool value) {
  fake_lock(cluster);
  *flag = value;
  fake_unlock(cluster);
}

typedef struct tally {
  atomic_size_t ended, by_code[STELE_OUTCOME_UNKNOWN + 1];
} tally;

static void count_end(tally *counts, stele_error *error) {
  counts->by_code[stele_error_code(error)]++;
  stele_error_free(error);
  counts->ended++;
}

static void count_get(void *counts, stele_error *error, const stele_row *row) {
  (void)row;
  count_end(counts, error);
}

static void count_write(void *counts, stele_error *error, const stele_write_result *result) {
  (void)result;
  count_end(counts, error);
}

static void start_increment(char row, const stele_call *call, tally *counts) {
  stele_mutation *changes = stele_mutation_new((stele_bytes){&row, 1});
  stele_mutation_increment(changes, "f", stele_text("n"), 1);
  stele_write_async(cluster->table, changes, call, count_write, counts);
  stele_mutation_free(changes);
}

START_TEST(many_calls_share_a_lookup_and_a_stream) {
  tally counts = {0};
  fake_lock(cluster); // Holds the answer back until all have been submitted.
  for (int i = 0; i < 500; i++) {
    stele_get_async(cluster->table, stele_text("a"), NULL, NULL, count_get, &counts);
  }
  size_t before = cluster->lookups;
  fake_unlock(cluster);
  WAIT_UNTIL(counts.ended == 500);
  ck_assert_uint_eq(counts.by_code[STELE_OK], 500);
  ASSERT_COUNT(operations, 500);
  ASSERT_COUNT(streams, 1);
  // A slow machine adds a few, for timeouts and silence.
  ck_assert_uint_lt(fake_count(cluster, &cluster->lookups) - before, 50);
}
END_TEST

START_TEST(stale_locations_heal) {
  ASSERT_DONE(get("x", NULL));
  fake_lock(cluster);
  fake_split(cluster, LITERAL("m"));
  fake_move(cluster, LITERAL("m"), 2);
  fake_unlock(cluster);
  ASSERT_DONE(increment("x", NULL));
  ASSERT_DONE(get("a", NULL));
  ASSERT_COUNT(applied.count, 1);
  ASSERT_COUNT(operations, 4);
}
END_TEST

START_TEST(a_dropped_and_recreated_table_heals) {
  ASSERT_DONE(get("a", NULL));
  set_flag(&cluster->dropped, true);
  ASSERT_ERROR(increment("a", NULL), STELE_NOT_FOUND, "table 't' not found");
  fake_lock(cluster);
  cluster->dropped = false;
  fake_merge_all(cluster);
  fake_unlock(cluster);
  ASSERT_DONE(increment("a", NULL));
}
END_TEST

START_TEST(learned_servers_outlive_the_seed) {
  ASSERT_DONE(get("a", NULL));
  fake_kill(cluster, 0);
  fake_kill(cluster, 1);
  move("a", 2);
  ASSERT_DONE(increment("a", NULL));
}
END_TEST

START_TEST(a_stale_server_is_not_believed_for_ever) {
  ASSERT_DONE(get("a", NULL));
  set_flag(&cluster->servers[0].stale, true);
  move("a", 2);
  ASSERT_DONE(get("a", NULL));
}
END_TEST

// The frozen servers keep their streams open, so only silence can tell.
START_TEST(calls_leave_a_frozen_server_once_the_tablet_moves) {
  ASSERT_DONE(get("a", NULL));
  set_flag(&cluster->servers[0].frozen, true);
  set_flag(&cluster->servers[1].frozen, true);
  tally counts = {0};
  start_increment('a', NULL, &counts);
  WAIT_UNTIL(fake_count(cluster, &cluster->operations) == 2);
  move("a", 2);
  WAIT_UNTIL(counts.ended);
  ck_assert_uint_eq(counts.by_code[STELE_OK], 1);
  ASSERT_COUNT(applied.count, 1);
}
END_TEST

START_TEST(a_slow_server_is_not_sent_a_call_twice) {
  ASSERT_DONE(get("a", NULL));
  SCRIPT({IGNORE, 0});
  tally counts = {0};
  size_t before = fake_count(cluster, &cluster->lookups);
  start_increment('a', NULL, &counts);
  WAIT_UNTIL(fake_count(cluster, &cluster->lookups) >= before + 3 &&
             fake_count(cluster, &cluster->operations) >= 2);
  ASSERT_COUNT(operations, 2);
  stele_client_close(cluster->client);
  cluster->client = NULL;
  ck_assert_uint_eq(counts.by_code[STELE_OUTCOME_UNKNOWN], 1);
}
END_TEST

START_TEST(a_write_whose_answer_is_lost_is_applied_once) {
  SCRIPT({BREAK_STREAM, 0}, {FAIL_AFTER, STATUS_OUTCOME_UNKNOWN}, {GARBLE_REPLY, 0},
         {REFUSE, STATUS_UNAVAILABLE}, {SERVE, 0});
  int64_t total;
  ASSERT_DONE(
      stele_increment(cluster->table, stele_text("a"), "f", stele_text("n"), 1, NULL, &total));
  ck_assert_int_eq(total, 1);
  ASSERT_COUNT(operations, 5);
  ASSERT_COUNT(applied.count, 1);
}
END_TEST

START_TEST(a_write_in_doubt_never_claims_to_have_failed) {
  ASSERT_DONE(get("a", NULL));
  SCRIPT({LOSE_REPLY, 0});
  ASSERT_ERROR(increment("a", &briefly), STELE_OUTCOME_UNKNOWN, cluster->servers[1].address);
  ASSERT_ERROR(get("a", &briefly), STELE_DEADLINE_EXCEEDED, cluster->servers[1].address);
  SCRIPT({BREAK_STREAM, 0}, {REFUSE, STATUS_RESOURCE_EXHAUSTED});
  ASSERT_ERROR(increment("a", NULL), STELE_OUTCOME_UNKNOWN, "as scripted");
  SCRIPT({FAIL_AFTER, STATUS_OUTCOME_UNKNOWN}, {REFUSE, STATUS_NOT_FOUND});
  ASSERT_ERROR(increment("a", NULL), STELE_OUTCOME_UNKNOWN, "as scripted");
}
END_TEST

START_TEST(a_write_that_was_not_applied_says_so) {
  move("a", NO_OWNER);
  ASSERT_ERROR(get("a", &briefly), STELE_DEADLINE_EXCEEDED, "timed out");
  ASSERT_ERROR(increment("a", &briefly), STELE_DEADLINE_EXCEEDED, "timed out");

  fake_kill(cluster, 2);
  move("a", 2);
  ASSERT_ERROR(increment("a", &briefly), STELE_DEADLINE_EXCEEDED, "timed out");

  move("a", 1);
  SCRIPT({REFUSE, STATUS_UNAVAILABLE}, {REFUSE, STATUS_RESOURCE_EXHAUSTED}, {SERVE, 0});
  ASSERT_ERROR(increment("a", NULL), STELE_RESOURCE_EXHAUSTED, "as scripted");
  ASSERT_COUNT(applied.count, 0);
}
END_TEST

START_TEST(lowest_pending_waits_for_the_oldest_write) {
  SCRIPT({LOSE_REPLY, 0}, {SERVE, 0});
  tally counts = {0};
  stele_call call = {.cancel = stele_cancel_new()};
  start_increment('a', &call, &counts);
  WAIT_UNTIL(fake_count(cluster, &cluster->operations) == 1);
  ASSERT_DONE(increment("b", NULL));
  stele_cancel_trigger(call.cancel);
  stele_cancel_free(call.cancel);
  WAIT_UNTIL(counts.ended);
  ck_assert_uint_eq(counts.by_code[STELE_OUTCOME_UNKNOWN], 1);
  ASSERT_DONE(increment("c", NULL));

  fake_lock(cluster);
  const fake_write *writes = cluster->applied.items;
  ck_assert_uint_eq(writes[1].id.lowest_pending, writes[0].id.sequence);
  ck_assert_uint_eq(writes[2].id.lowest_pending, writes[2].id.sequence);
  fake_unlock(cluster);
}
END_TEST

// As a tablet does whose results pile up behind an unfinished write.
static fake_step refuse_to_run_ahead(fake_cluster *self, const operation *request) {
  (void)self;
  write_id id = request->write.id;
  if (bytes_equal(request->write.row, LITERAL("a"))) return (fake_step){IGNORE, 0};
  if (id.lowest_pending < id.sequence) return (fake_step){REFUSE, STATUS_UNAVAILABLE};
  return (fake_step){SERVE, 0};
}

START_TEST(a_retry_says_which_writes_have_ended_since) {
  fake_lock(cluster);
  cluster->script = refuse_to_run_ahead;
  fake_unlock(cluster);
  tally stuck = {0}, behind = {0};
  stele_call call = {.cancel = stele_cancel_new()};
  start_increment('a', &call, &stuck);
  start_increment('b', NULL, &behind);
  WAIT_UNTIL(fake_count(cluster, &cluster->operations) >= 2);
  stele_cancel_trigger(call.cancel);
  stele_cancel_free(call.cancel);
  WAIT_UNTIL(stuck.ended && behind.ended);
  ck_assert_uint_eq(behind.by_code[STELE_OK], 1);
}

START_TEST(a_token_cancels_only_its_own_calls) {
  move("a", NO_OWNER);
  tally with = {0}, without = {0};
  stele_call call = {STELE_FOREVER, stele_cancel_new()};
  start_increment('a', &call, &with);
  stele_get_async(cluster->table, stele_text("a"), NULL, &call, count_get, &with);
  start_increment('a', NULL, &without);
  stele_cancel_trigger(call.cancel);
  WAIT_UNTIL(with.ended == 2);
  ck_assert_uint_eq(with.by_code[STELE_CANCELLED], 2);

  move("a", 1);
  WAIT_UNTIL(without.by_code[STELE_OK]);
  ASSERT_ERROR(increment("a", &call), STELE_CANCELLED, "cancelled");
  ASSERT_ERROR(stele_table_delete(cluster->table, &call), STELE_CANCELLED, "cancelled");
  ASSERT_COUNT(applied.count, 1);
  stele_cancel_free(call.cancel);
}
END_TEST

START_TEST(nobody_listening_fails_fast_and_says_what_to_do) {
  // Bound but not listening, so the port refuses connections and stays ours.
  int holder = socket(AF_INET, SOCK_STREAM, 0);
  INVARIANT(holder >= 0);
  struct sockaddr_in bound = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  ck_assert_int_eq(bind(holder, (struct sockaddr *)&bound, sizeof bound), 0);
  ck_assert_int_eq(getsockname(holder, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}), 0);
  char *dead = string_format("127.0.0.1:%d", ntohs(bound.sin_port));

  stele_client *client;
  ASSERT_DONE(stele_client_open(
      &(stele_client_options){.servers = dead, .timeout_us = STELE_FOREVER}, &client));
  stele_table *table = stele_client_table(client, "t");
  stele_bytes text = stele_text("a");
  ASSERT_ERROR(stele_set(table, text, "f", text, text, NULL), STELE_UNAVAILABLE, dead);
  ASSERT_ERROR(stele_table_delete(table, NULL), STELE_UNAVAILABLE, "stele-standalone");
  stele_client_close(client);

  char *both = string_format("%s, %s", dead, cluster->servers[0].address);
  ASSERT_DONE(stele_client_open(&(stele_client_options){.servers = both}, &client));
  ASSERT_DONE(stele_set(stele_client_table(client, "t"), text, "f", text, text, NULL));
  stele_client_close(client);
  free(both);
  free(dead);
  close(holder);
}
END_TEST

START_TEST(bad_input_is_refused_before_it_is_sent) {
  stele_client *client;
  ASSERT_ERROR(stele_client_open(&(stele_client_options){.servers = "nowhere"}, &client),
               STELE_INVALID_ARGUMENT, "nowhere");
  ASSERT_ERROR(stele_client_open(&(stele_client_options){.instance = "flat"}, &client),
               STELE_INVALID_ARGUMENT, "PROJECT/INSTANCE");
  ASSERT_ERROR(get("", NULL), STELE_INVALID_ARGUMENT, "non-empty");
  ASSERT_ERROR(increment("", NULL), STELE_INVALID_ARGUMENT, "non-empty");

  stele_bytes key = stele_text("a"),
              huge = {allocate_zeroed(1, MAX_ROW_KEY_BYTES + 1), MAX_ROW_KEY_BYTES + 1};
  ASSERT_ERROR(stele_set(cluster->table, huge, "f", key, key, NULL), STELE_INVALID_ARGUMENT,
               "limit");
  free((void *)huge.data);

  stele_filter *deep = stele_filter_pass_all();
  for (int i = 0; i < 100000; i++) deep = STELE_CHAIN(deep, stele_filter_latest(1));
  stele_row *row;
  ASSERT_ERROR(stele_get(cluster->table, key, deep, NULL, &row), STELE_INVALID_ARGUMENT, "filter");
  stele_filter_free(deep);

  stele_mutation *changes = stele_mutation_new(key);
  stele_mutation_else(changes);
  stele_mutation_delete_row(changes);
  ASSERT_ERROR(stele_write(cluster->table, changes, NULL, NULL), STELE_INVALID_ARGUMENT, "_if");
  stele_mutation_free(changes);
  ASSERT_COUNT(lookups, 0);
}
END_TEST

enum { WRITERS = 3, WRITES_EACH = 400 };

static void write_many(void *counts) {
  for (int i = 0; i < WRITES_EACH; i++) {
    char row[] = {(char)('a' + i % 26), '\0'};
    if (i % 8) {
      start_increment(*row, NULL, counts);
    } else {
      count_end(counts, increment(row, NULL));
    }
  }
}

START_TEST(every_write_is_applied_once_through_turmoil) {
  fake_lock(cluster);
  cluster->script = fake_turmoil;
  fake_unlock(cluster);
  tally counts = {0};
  pthread_t writers[WRITERS];
  for (int i = 0; i < WRITERS; i++) writers[i] = thread_start("writer", write_many, &counts);
  for (int i = 0; i < WRITERS; i++) thread_join(writers[i]);
  WAIT_UNTIL(counts.ended == WRITERS * WRITES_EACH);
  ck_assert_uint_eq(counts.by_code[STELE_OK], WRITERS * WRITES_EACH);
  ASSERT_COUNT(applied.count, WRITERS * WRITES_EACH);
}
END_TEST

typedef struct chain {
  router *routes;
  size_t left;
  uintptr_t lowest_frame, highest_frame;
  event ended;
} chain;

static void write_next(void *context, status *failure, const operation_result *result) {
  (void)result;
  chain *writes = context;
  status_free(failure);
  // The first waits for a look-up, and so moves the chain to another thread.
  uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
  if (writes->left == 1000) writes->highest_frame = frame;
  writes->lowest_frame = frame;
  if (writes->left-- == 0) {
    event_set(&writes->ended);
    return;
  }
  mutation change = {.kind = MUTATION_DELETE_ROW};
  // Every other one is refused at once.
  write_request request = {.row = bytes_of("a", writes->left % 2), .mutations = {&change, 1}};
  router_write(writes->routes, FAKE_TABLE, &request, until(NO_DEADLINE), write_next, writes);
}

START_TEST(the_local_server_is_called_directly_without_recursion) {
  chain writes = {.left = 2000};
  router_options options = {.servers = cluster->servers[0].address,
                            .local = fake_local_server(cluster)};
  ASSERT_OK(router_open(&options, &writes.routes));
  write_next(&writes, NULL, NULL);
  event_wait(&writes.ended, NO_DEADLINE);
  ASSERT_COUNT(applied.count, 1000);
  ASSERT_COUNT(streams, 0);
  ck_assert_uint_lt(writes.highest_frame + 4096 - writes.lowest_frame, 8192);

  move("a", 2);
  writes.left = 2;
  write_next(&writes, NULL, NULL);
  event_wait(&writes.ended, NO_DEADLINE);
  ASSERT_COUNT(applied.count, 1001);
  ASSERT_COUNT(streams, 1);
  router_close(writes.routes);
}
END_TEST

static _Atomic(operation_done *) late_done;
static void *late_context;

static void answer_later(void *server, const operation *request, operation_done *done,
                         void *context) {
  (void)server, (void)request;
  late_context = context;
  late_done = done;
}

static void count_operation(void *counts, status *failure, const operation_result *result) {
  (void)result;
  count_end(counts, (stele_error *)failure);
}

START_TEST(the_local_server_may_answer_after_the_call_has_ended) {
  router *routes;
  router_options options = {.servers = cluster->servers[0].address,
                            .local = {cluster->servers[1].address, answer_later, NULL}};
  ASSERT_OK(router_open(&options, &routes));
  tally counts = {0};
  mutation change = {.kind = MUTATION_DELETE_ROW};
  write_request request = {.row = LITERAL("a"), .mutations = {&change, 1}};
  router_write(routes, FAKE_TABLE, &request, until(NO_DEADLINE), count_operation, &counts);
  WAIT_UNTIL(late_done);
  router_cancel(routes);
  WAIT_UNTIL(counts.by_code[STELE_OUTCOME_UNKNOWN]);
  late_done(late_context, NULL, &(operation_result){0});
  router_close(routes);
  ck_assert_uint_eq(counts.ended, 1);
}
END_TEST

START_TEST(backing_off_adds_at_most_a_quarter_to_an_outage) {
  size_t attempts = 0;
  for (int64_t since = 123456, now = since; now < since + 4 * SECOND_US; attempts++) {
    int64_t next = backoff_until(since, now);
    ck_assert_int_gt(next, now);
    ck_assert_int_le(next - now, MAX_OF(MILLISECOND_US, (now - since) / 4));
    now = next;
  }
  ck_assert_uint_lt(attempts, 80);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start, stop);
  tcase_add_test(tests, many_calls_share_a_lookup_and_a_stream);
  tcase_add_test(tests, stale_locations_heal);
  tcase_add_test(tests, a_dropped_and_recreated_table_heals);
  tcase_add_test(tests, learned_servers_outlive_the_seed);
  tcase_add_test(tests, a_stale_server_is_not_believed_for_ever);
  tcase_add_test(tests, calls_leave_a_frozen_server_once_the_tablet_moves);
  tcase_add_test(tests, a_slow_server_is_not_sent_a_call_twice);
  tcase_add_test(tests, a_write_whose_answer_is_lost_is_applied_once);
  tcase_add_test(tests, a_write_in_doubt_never_claims_to_have_failed);
  tcase_add_test(tests, a_write_that_was_not_applied_says_so);
  tcase_add_test(tests, lowest_pending_waits_for_the_oldest_write);
  tcase_add_test(tests, a_retry_says_which_writes_have_ended_since);
  tcase_add_test(tests, a_token_cancels_only_its_own_calls);
  tcase_add_test(tests, nobody_listening_fails_fast_and_says_what_to_do);
  tcase_add_test(tests, bad_input_is_refused_before_it_is_sent);
  tcase_add_test(tests, every_write_is_applied_once_through_turmoil);
  tcase_add_test(tests, the_local_server_is_called_directly_without_recursion);
  tcase_add_test(tests, the_local_server_may_answer_after_the_call_has_ended);
  tcase_add_test(tests, backing_off_adds_at_most_a_quarter_to_an_outage);
}
