// The commit log's admission of writes, and when it syncs them.
#include "tabletserver/log/commit_log.h"

#include "common/base/gather.h"
#include "common/store/journal/format.h"
#include "tests/support/simulated_disk.h"
#include "tests/support/testing.h"

static simulated_disk *disk;
static store *storage;
static lsm_engine *engine;
static commit_log *subject;
static atomic_size_t synced;

static void ignore_failure(void *context) {
  (void)context;
}

static void count_sync(void *context, status *failure) {
  (void)context;
  synced += !failure;
  status_free(failure);
}

static void add_write(bytes value) {
  lsm_entry entry = {.kind = ENTRY_CELL, .value = value};
  commit_log_add(subject, &(log_record){.write = {LITERAL("row"), 1, &entry, 1}}, count_sync, NULL);
}

static void set_up(void) {
  disk = simulated_disk_new(test_seed());
  ASSERT_OK(simulated_store_open(simulated_process_new(disk), &storage));
  engine = lsm_engine_new(&(lsm_options){.storage = storage, .memory_bytes = 64 * MIB});
  static log_meter meter;
  commit_log_options options = {.storage = storage,
                                .name = "server-1",
                                .engine = engine,
                                .max_pending_bytes = 4 * GIB,
                                .meter = &meter,
                                .on_failure = ignore_failure};
  ASSERT_OK(commit_log_create(&options, &subject));
}

static void tear_down(void) {
  commit_log_close(subject);
  lsm_engine_free(engine);
  store_close(storage);
  simulated_disk_free(disk);
}

START_TEST(a_batch_stays_far_below_a_journal_record_whatever_the_memory) {
  size_t fault = simulated_disk_arm(disk, (disk_fault){.effect = DISK_PAUSE, .calls = CALL_WRITE});
  add_write(LITERAL("stalls the log"));
  WAIT_UNTIL(simulated_disk_struck(disk, fault));

  ASSERT_OK(commit_log_admit(subject));
  size_t size = MAX_RECORD_BYTES / 8;
  uint8_t *value = allocate_zeroed(1, size);
  add_write(bytes_of(value, size));
  free(value);
  ASSERT_FAILS(commit_log_admit(subject), STATUS_UNAVAILABLE, "overloaded");

  commit_log_abandon(subject);
  simulated_disk_resume(disk, fault);
}

START_TEST(gathered_writes_share_a_sync) {
  int64_t began_us = steady_time_us();
  gather_begin();
  for (int i = 0; i < 10; i++) {
    add_write(LITERAL("v"));
    sleep_us(MILLISECOND_US); // The log's thread has every chance to take it.
  }
  gather_end();
  WAIT_UNTIL(synced == 10);
  // The log also takes what there is whenever it probes the store, twice a second.
  int64_t probes = 1 + (steady_time_us() - began_us) / (500 * MILLISECOND_US);
  ck_assert_int_le((int64_t)commit_log_position(subject), 1 + probes);
}

static void close_log(void *closed) {
  commit_log_close(subject);
  *(atomic_bool *)closed = true;
}

START_TEST(the_log_outlasts_a_thread_that_has_yet_to_wake_it) {
  gather_begin();
  add_write(LITERAL("v"));
  ASSERT_OK(commit_log_sync(subject));
  ck_assert_uint_eq(synced, 1);

  atomic_bool closed = false;
  pthread_t closer = thread_start("closer", close_log, &closed);
  sleep_us(50 * MILLISECOND_US);
  ck_assert(!closed);
  gather_end();
  thread_join(closer);
  subject = NULL;
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, a_batch_stays_far_below_a_journal_record_whatever_the_memory);
  tcase_add_test(tests, gathered_writes_share_a_sync);
  tcase_add_test(tests, the_log_outlasts_a_thread_that_has_yet_to_wake_it);
}
