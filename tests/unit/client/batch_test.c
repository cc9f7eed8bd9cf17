#include "fake_cluster.h"

#include "common/base/encoding.h"

static fake_cluster *cluster;

static void start(void) {
  cluster = fake_start(test_seed());
}

static void stop(void) {
  fake_stop(cluster);
}

static void set_script(fake_step (*script)(fake_cluster *, const operation *)) {
  fake_lock(cluster);
  cluster->script = script;
  fake_unlock(cluster);
}

// The value starts with the tag. Row 0 is the empty key, which is refused.
static bool add(stele_batch *batch, uint8_t row, uint64_t tag, size_t value_size) {
  uint8_t *value = allocate_zeroed(1, value_size);
  put_u64(value, tag);
  stele_mutation *changes = stele_mutation_new((stele_bytes){&row, row != 0});
  stele_mutation_set(changes, "f", stele_text("q"), (stele_bytes){value, value_size});
  bool healthy = stele_batch_add(batch, changes, tag);
  stele_mutation_free(changes);
  free(value);
  return healthy;
}

START_TEST(each_row_keeps_its_order_through_turmoil) {
  enum { ROWS = 20, WRITES = 1500 };
  fake_lock(cluster);
  for (uint8_t row = 1; row <= ROWS; row++) fake_add_row(cluster, KEY_OF(row), 1);
  fake_unlock(cluster);
  set_script(fake_turmoil);
  rng chance = {test_seed()};
  stele_batch *batch =
      stele_batch_open(cluster->table, &(stele_batch_options){.max_bytes = 64 * KIB});
  for (uint64_t tag = 1; tag <= WRITES; tag++) {
    ck_assert(add(batch, (uint8_t)(1 + rng_below(&chance, ROWS)), tag, tag % 500 ? 8 : 100 * KIB));
  }
  ASSERT_DONE(stele_batch_close(batch));

  fake_lock(cluster);
  ck_assert_uint_eq(cluster->applied.count, WRITES);
  uint64_t latest[ROWS + 1] = {0};
  for (size_t i = 0; i < WRITES; i++) {
    const fake_write *write = &cluster->applied.items[i];
    ck_assert_uint_gt(load_u64(write->value.data), latest[write->row.data[0]]);
    latest[write->row.data[0]] = load_u64(write->value.data);
  }
  fake_unlock(cluster);
}
END_TEST

static fake_step refuse_row_seven(fake_cluster *self, const operation *request) {
  (void)self;
  bool refused = request->write.row.data[0] == 7;
  return refused ? (fake_step){REFUSE, STATUS_NOT_FOUND} : (fake_step){SERVE, STATUS_OK};
}

typedef struct failures {
  stele_code by_tag[30];
  pthread_t caller;
} failures;

static void note_failure(void *context, stele_bytes row, uint64_t tag, const stele_error *error) {
  failures *noted = context;
  ck_assert(pthread_equal(pthread_self(), noted->caller));
  ck_assert_uint_eq(row.size ? *(const uint8_t *)row.data : 0, tag % 10);
  ck_assert_int_eq(noted->by_tag[tag], STELE_OK);
  noted->by_tag[tag] = stele_error_code(error);
}

START_TEST(each_failed_write_is_reported_and_the_rest_go_on) {
  set_script(refuse_row_seven);
  failures noted = {.caller = pthread_self()};
  stele_batch *batch = stele_batch_open(
      cluster->table, &(stele_batch_options){.failed = note_failure, .context = &noted});
  for (uint64_t tag = 0; tag < 30; tag++) ck_assert(!add(batch, tag % 10, tag, 8));
  ASSERT_ERROR(stele_batch_flush(batch), STELE_INVALID_ARGUMENT, "6 writes failed");
  for (uint64_t tag = 0; tag < 30; tag++) {
    ck_assert_int_eq(noted.by_tag[tag], tag % 10 == 0   ? STELE_INVALID_ARGUMENT
                                        : tag % 10 == 7 ? STELE_NOT_FOUND
                                                        : STELE_OK);
  }
  ck_assert(add(batch, 1, 1, 8));
  ASSERT_DONE(stele_batch_close(batch));
  ck_assert_uint_eq(fake_count(cluster, &cluster->applied.count), 25);
}
END_TEST

static fake_step ignore_all(fake_cluster *self, const operation *request) {
  (void)self, (void)request;
  return (fake_step){IGNORE, STATUS_OK};
}

static atomic_size_t added;

static void add_hundred(void *batch) {
  for (uint8_t row = 1; row <= 100; row++, added++) add(batch, row, row, 10 * KIB);
}

START_TEST(a_full_batch_holds_its_caller_back) {
  set_script(ignore_all);
  stele_cancel *cancel = stele_cancel_new();
  stele_batch_options options = {.max_bytes = 100 * KIB, .call.cancel = cancel};
  stele_batch *batch = stele_batch_open(cluster->table, &options);
  pthread_t adder = thread_start("adder", add_hundred, batch);
  // The look-ups come from the server's long silence.
  WAIT_UNTIL(fake_count(cluster, &cluster->operations) >= 9 &&
             fake_count(cluster, &cluster->lookups) >= 2);
  ck_assert_uint_le(added, 9);
  stele_cancel_trigger(cancel);
  stele_cancel_free(cancel);
  thread_join(adder);
  ASSERT_ERROR(stele_batch_close(batch), STELE_OUTCOME_UNKNOWN, "100 writes failed");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start, stop);
  tcase_add_test(tests, each_row_keeps_its_order_through_turmoil);
  tcase_add_test(tests, each_failed_write_is_reported_and_the_rest_go_on);
  tcase_add_test(tests, a_full_batch_holds_its_caller_back);
}
