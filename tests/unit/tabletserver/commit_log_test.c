// The commit log's admission of writes.
#include "tabletserver/log/commit_log.h"

#include "common/store/journal/format.h"
#include "tests/support/simulated_disk.h"
#include "tests/support/testing.h"

static void ignore_failure(void *context) {
  (void)context;
}

static void ignore_sync(void *context, status *failure) {
  (void)context;
  status_free(failure);
}

static void add_write(commit_log *log, bytes value) {
  lsm_entry entry = {.kind = ENTRY_CELL, .value = value};
  commit_log_add(log, &(log_record){.write = {LITERAL("row"), 1, &entry, 1}}, ignore_sync, NULL);
}

START_TEST(a_batch_stays_far_below_a_journal_record_whatever_the_memory) {
  simulated_disk *disk = simulated_disk_new(test_seed());
  store *storage = NULL;
  ASSERT_OK(simulated_store_open(simulated_process_new(disk), &storage));
  lsm_engine *engine = lsm_engine_new(&(lsm_options){.storage = storage, .memory_bytes = 64 * MIB});
  static log_meter meter;
  commit_log_options options = {.storage = storage,
                                .name = "server-1",
                                .engine = engine,
                                .max_pending_bytes = 4 * GIB,
                                .meter = &meter,
                                .on_failure = ignore_failure};
  commit_log *log = NULL;
  ASSERT_OK(commit_log_create(&options, &log));
  size_t fault = simulated_disk_arm(disk, (disk_fault){.effect = DISK_PAUSE, .calls = CALL_WRITE});
  add_write(log, LITERAL("stalls the log"));
  WAIT_UNTIL(simulated_disk_struck(disk, fault));

  ASSERT_OK(commit_log_admit(log));
  size_t size = MAX_RECORD_BYTES / 8;
  uint8_t *value = allocate_zeroed(1, size);
  add_write(log, bytes_of(value, size));
  free(value);
  ASSERT_FAILS(commit_log_admit(log), STATUS_UNAVAILABLE, "overloaded");

  commit_log_abandon(log);
  simulated_disk_resume(disk, fault);
  commit_log_close(log);
  lsm_engine_free(engine);
  store_close(storage);
  simulated_disk_free(disk);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_batch_stays_far_below_a_journal_record_whatever_the_memory);
}
