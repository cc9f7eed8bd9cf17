// A fault at every call in turn, on the simulated disk.
#include "common/base/thread.h"
#include "records.h"
#include "tests/support/simulated_disk.h"
#include "tests/support/testing.h"

enum {
  RECORD_BYTES = 6000,
  SMALL_RECORD_BYTES = 300,
  RECORDS = 24,
  TRIM_LAG = 3,
  BLOB_BYTES = 3000
};
static const disk_fault_effect failures[] = {DISK_FAIL, DISK_CRASH, DISK_POWER_CUT};

static store *open_as(simulated_process *process) {
  store *storage;
  ASSERT_OK(simulated_store_open(process, &storage));
  return storage;
}

static store *open_new(simulated_disk *disk) {
  return open_as(simulated_process_new(disk));
}

// What the store has acknowledged.
typedef struct promises {
  uint64_t id, records, first_needed;
  bool journal_created, blob_written, doomed_blob_deleted;
} promises;

static status *write_journal(store *storage, promises *made) {
  journal *writer;
  TRY(journal_create(storage, "log", &writer));
  made->journal_created = true;
  status *failure = NULL;
  while (made->records < RECORDS && !failure) {
    failure = append_numbered(writer, RECORD_BYTES, &made->records, made->records + 1);
    if (failure) {
      ck_assert_int_eq(status_code_of(failure), STATUS_OUTCOME_UNKNOWN);
      ASSERT_FAILS(journal_append(writer, LITERAL("again")), STATUS_OUTCOME_UNKNOWN, "log");
    } else if (made->records % TRIM_LAG == 0) {
      made->first_needed = made->records - 1;
      failure = journal_trim(writer, made->first_needed);
    }
  }
  journal_close(writer);
  return failure;
}

static status *write_blobs(store *storage, bytes contents, promises *made) {
  TRY(store_write_blob(storage, "doomed", contents));
  TRY(store_write_blob(storage, "kept", contents));
  made->blob_written = true;
  TRY(store_delete_blob(storage, "doomed"));
  made->doomed_blob_deleted = true;
  return NULL;
}

static promises run_writer(simulated_process *process, bytes contents) {
  promises made = {0};
  store *storage = NULL;
  status *failure = simulated_store_open(process, &storage);
  if (!failure) made.id = store_id(storage);
  if (!failure) failure = write_blobs(storage, contents, &made);
  if (!failure) failure = write_journal(storage, &made);
  status_free(failure);
  store_close(storage);
  return made;
}

// Returns the journal's end, or UINT64_MAX if there is no journal.
static uint64_t check_promises(simulated_disk *disk, const promises *made, bytes contents) {
  store *storage = open_new(disk);
  if (made->id) ck_assert_uint_eq(store_id(storage), made->id);
  buffer found = {0};
  if (made->blob_written) {
    ASSERT_OK(store_read_blob(storage, "kept", &found));
    ASSERT_BYTES(buffer_bytes(&found), contents);
  }
  if (made->doomed_blob_deleted) {
    ASSERT_FAILS(store_read_blob(storage, "doomed", &found), STATUS_NOT_FOUND, "doomed");
  }
  string_list journals = {0};
  ASSERT_OK(store_list_journals(storage, &journals));
  uint64_t end = UINT64_MAX;
  if (made->journal_created || journals.count) {
    end = recover_numbered(storage, "log", RECORD_BYTES, made->first_needed);
    ck_assert_uint_le(end - made->records, 1);
  }
  string_list_free(&journals);
  buffer_free(&found);
  store_close(storage);
  return end;
}

START_TEST(a_writer_keeps_its_promises_through_a_fault_at_any_call) {
  buffer space = {0};
  bytes contents = numbered_record(1, BLOB_BYTES, &space);
  uint64_t call = 0;
  for (bool struck = true; struck; call++) {
    simulated_disk *disk = simulated_disk_new(test_seed() + call);
    size_t fault = simulated_disk_arm(disk, (disk_fault){.effect = failures[_i], .skip = call});
    promises made = run_writer(simulated_process_new(disk), contents);
    struck = simulated_disk_struck(disk, fault);
    simulated_disk_resume(disk, fault);
    if (!struck) ck_assert_uint_eq(made.records, RECORDS);

    // What a recovery saw in the cache must outlast a power cut too.
    uint64_t end = check_promises(disk, &made, contents);
    simulated_disk_cut_power(disk);
    uint64_t end_afterwards = check_promises(disk, &made, contents);
    if (end != UINT64_MAX) ck_assert_uint_eq(end_afterwards, end);
    simulated_disk_free(disk);
  }
  ck_assert_uint_gt(call, 4 * RECORDS);
  buffer_free(&space);
}
END_TEST

// A journal whose writer crashed with its last record written but not synced.
static uint64_t abandon_journal(simulated_disk *disk) {
  store *storage = open_new(disk);
  journal *writer;
  ASSERT_OK(journal_create(storage, "log", &writer));
  uint64_t count = 0;
  ASSERT_OK(append_numbered(writer, SMALL_RECORD_BYTES, &count, 2));
  simulated_disk_arm(disk, (disk_fault){.effect = DISK_CRASH, .calls = CALL_SYNC});
  ASSERT_FAILS(append_numbered(writer, SMALL_RECORD_BYTES, &count, 3), STATUS_OUTCOME_UNKNOWN, "");
  journal_close(writer);
  store_close(storage);
  return count;
}

START_TEST(an_interrupted_seal_can_be_repeated) {
  for (uint64_t call = 0, struck = true; struck; call++) {
    simulated_disk *disk = simulated_disk_new(test_seed() + call);
    uint64_t acknowledged = abandon_journal(disk);
    store *first = open_new(disk);
    size_t fault = simulated_disk_arm(disk, (disk_fault){.effect = failures[_i], .skip = call});
    status *failure = store_seal_journal(first, "log");
    struck = simulated_disk_struck(disk, fault);
    simulated_disk_resume(disk, fault);
    ck_assert_int_eq(status_code_of(failure), struck ? STATUS_UNAVAILABLE : STATUS_OK);
    status_free(failure);
    store_close(first);

    store *second = open_new(disk);
    uint64_t end = recover_numbered(second, "log", SMALL_RECORD_BYTES, 0);
    ck_assert_uint_ge(end, acknowledged);
    simulated_disk_cut_power(disk);
    store_close(second);
    store *third = open_new(disk);
    ck_assert_uint_eq(recover_numbered(third, "log", SMALL_RECORD_BYTES, 0), end);
    store_close(third);
    simulated_disk_free(disk);
  }
}
END_TEST

START_TEST(an_interrupted_delete_leaves_all_of_a_journal_or_none) {
  for (uint64_t call = 0, struck = true; struck; call++) {
    simulated_disk *disk = simulated_disk_new(test_seed() + call);
    uint64_t acknowledged = abandon_journal(disk);
    store *storage = open_new(disk);
    size_t fault = simulated_disk_arm(disk, (disk_fault){.effect = failures[_i], .skip = call});
    status *failure = store_delete_journal(storage, "log");
    struck = simulated_disk_struck(disk, fault);
    simulated_disk_resume(disk, fault);
    simulated_disk_cut_power(disk);
    store_close(storage);

    storage = open_new(disk);
    string_list journals = {0};
    ASSERT_OK(store_list_journals(storage, &journals));
    if (journals.count) {
      ck_assert_ptr_nonnull(failure);
      ck_assert_uint_ge(recover_numbered(storage, "log", SMALL_RECORD_BYTES, 0), acknowledged);
      ASSERT_OK(store_delete_journal(storage, "log"));
    }
    ck_assert_uint_eq(simulated_disk_usage(disk, "0000000000").bytes, 0);
    status_free(failure);
    string_list_free(&journals);
    store_close(storage);
    simulated_disk_free(disk);
  }
}
END_TEST

typedef struct actor {
  store *storage;
  journal *writer;
  size_t record_bytes;
  uint64_t count;
  status *failure;
  atomic_bool done;
} actor;

static void append_all(void *argument) {
  actor *self = argument;
  self->failure = append_numbered(self->writer, self->record_bytes, &self->count, RECORDS / 3);
  self->done = true;
}

static void recover(void *argument) {
  actor *self = argument;
  self->count = recover_numbered(self->storage, "log", SMALL_RECORD_BYTES, 0);
  self->done = true;
}

// `_i` says whether the journal is also deleted while the writer is paused.
START_TEST(a_writer_paused_at_any_call_acknowledges_nothing_past_the_seal) {
  for (uint64_t call = 0, struck = true; struck; call++) {
    simulated_disk *disk = simulated_disk_new(test_seed() + call);
    simulated_process *process = simulated_process_new(disk);
    actor old = {.storage = open_as(process), .record_bytes = RECORD_BYTES};
    store *successor = open_new(disk);
    ASSERT_OK(journal_create(old.storage, "log", &old.writer));
    size_t pause = simulated_disk_arm(disk, (disk_fault){DISK_PAUSE, process, .skip = call});
    pthread_t thread = thread_start("writer", append_all, &old);
    WAIT_UNTIL((struck = simulated_disk_struck(disk, pause)) || old.done);

    uint64_t end = recover_numbered(successor, "log", RECORD_BYTES, 0);
    if (_i) ASSERT_OK(store_delete_journal(successor, "log"));
    simulated_disk_resume(disk, pause);
    thread_join(thread);
    ck_assert_uint_le(old.count, end);
    if (old.failure) ASSERT_FAILS(old.failure, STATUS_FENCED, "log");
    ASSERT_FAILS(journal_append(old.writer, LITERAL("late")), STATUS_FENCED, "log");
    journal_close(old.writer);
    if (_i) {
      ck_assert_uint_eq(simulated_disk_usage(disk, "0000000").bytes, 0);
    } else {
      ck_assert_uint_eq(recover_numbered(successor, "log", RECORD_BYTES, 0), end);
    }
    store_close(old.storage);
    store_close(successor);
    simulated_disk_free(disk);
  }
}
END_TEST

START_TEST(sealers_agree_though_a_write_lands_between_them) {
  for (uint64_t call = 0, struck = true; struck; call++) {
    simulated_disk *disk = simulated_disk_new(test_seed() + call);
    actor old = {.storage = open_new(disk), .record_bytes = SMALL_RECORD_BYTES};
    ASSERT_OK(journal_create(old.storage, "log", &old.writer));
    ASSERT_OK(append_numbered(old.writer, SMALL_RECORD_BYTES, &old.count, 1));
    simulated_process *slow_process = simulated_process_new(disk);
    actor slow = {.storage = open_as(slow_process)}, quick = {.storage = open_new(disk)};

    size_t write = simulated_disk_arm(disk, (disk_fault){DISK_PAUSE, .calls = CALL_WRITE});
    pthread_t writer = thread_start("writer", append_all, &old);
    WAIT_UNTIL(simulated_disk_struck(disk, write));
    size_t pause = simulated_disk_arm(disk, (disk_fault){DISK_PAUSE, slow_process, .skip = call});
    pthread_t sealer = thread_start("sealer", recover, &slow);
    WAIT_UNTIL((struck = simulated_disk_struck(disk, pause)) || slow.done);

    simulated_disk_resume(disk, write);
    thread_join(writer);
    recover(&quick);
    simulated_disk_resume(disk, pause);
    thread_join(sealer);
    ck_assert_uint_eq(slow.count, quick.count);
    ck_assert_uint_ge(quick.count, old.count);
    status_free(old.failure);
    journal_close(old.writer);
    store_close(old.storage);
    store_close(slow.storage);
    store_close(quick.storage);
    simulated_disk_free(disk);
  }
}
END_TEST

START_TEST(the_end_outlasts_a_late_write_and_a_power_cut) {
  for (uint64_t round = 0; round < 32; round++) {
    simulated_disk *disk = simulated_disk_new(test_seed() + round);
    actor old = {.storage = open_new(disk), .record_bytes = SMALL_RECORD_BYTES};
    actor sealer = {.storage = open_new(disk)};
    ASSERT_OK(journal_create(old.storage, "log", &old.writer));
    size_t write =
        simulated_disk_arm(disk, (disk_fault){DISK_PAUSE, .calls = CALL_WRITE, .skip = 1});
    pthread_t writer = thread_start("writer", append_all, &old);
    WAIT_UNTIL(simulated_disk_struck(disk, write));
    recover(&sealer);
    simulated_disk_resume(disk, write);
    thread_join(writer);
    ASSERT_FAILS(old.failure, STATUS_FENCED, "log");

    simulated_disk_cut_power(disk);
    store *rebooted = open_new(disk);
    ck_assert_uint_eq(recover_numbered(rebooted, "log", SMALL_RECORD_BYTES, 0), sealer.count);
    journal_close(old.writer);
    store_close(old.storage);
    store_close(sealer.storage);
    store_close(rebooted);
    simulated_disk_free(disk);
  }
}
END_TEST

START_TEST(trimming_everything_in_the_middle_of_a_roll_keeps_the_end) {
  simulated_disk *disk = simulated_disk_new(test_seed());
  store *storage = open_new(disk);
  journal *writer;
  ASSERT_OK(journal_create(storage, "log", &writer));
  ASSERT_OK(journal_append(writer, LITERAL("small")));
  // This record needs a second segment, and is the first thing written there.
  static const uint8_t big[RECORD_BYTES];
  simulated_disk_arm(disk, (disk_fault){.calls = CALL_WRITE, .path = "0000000001"});
  ASSERT_FAILS(journal_append(writer, bytes_of(big, sizeof big)), STATUS_OUTCOME_UNKNOWN, "log");
  simulated_disk_corrupt(disk, "0000000001", 0); // Not even its header arrived.
  ASSERT_OK(journal_trim(writer, 1));
  ASSERT_OK(store_seal_journal(storage, "log"));
  journal_close(writer);
  store_close(storage);
  simulated_disk_free(disk);
}
END_TEST

void add_tests(TCase *tests) {
  int kinds = COUNT_OF(failures);
  tcase_add_loop_test(tests, a_writer_keeps_its_promises_through_a_fault_at_any_call, 0, kinds);
  tcase_add_loop_test(tests, an_interrupted_seal_can_be_repeated, 0, kinds);
  tcase_add_loop_test(tests, an_interrupted_delete_leaves_all_of_a_journal_or_none, 0, kinds);
  tcase_add_loop_test(tests, a_writer_paused_at_any_call_acknowledges_nothing_past_the_seal, 0, 2);
  tcase_add_test(tests, sealers_agree_though_a_write_lands_between_them);
  tcase_add_test(tests, the_end_outlasts_a_late_write_and_a_power_cut);
  tcase_add_test(tests, trimming_everything_in_the_middle_of_a_roll_keeps_the_end);
}
