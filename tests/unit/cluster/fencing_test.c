// The ways in which systems like this one have lost data on the tablet server's side.
#include "common/base/thread.h"
#include "common/lease/local_faults.h"
#include "common/rpc/client.h"
#include "common/wire/catalog_wire.h"
#include "ledger.h"

static const stele_call brief = {.timeout_us = 200 * STELE_MILLISECOND};

static local_cluster *cluster;
static ledger book;

static void set_up(void) {
  cluster = cluster_start(test_seed());
  cluster_create_table(cluster);
  book = (ledger){.table = cluster->table};
  ledger_write(&book, 12);
}

static void tear_down(void) {
  cluster_free(cluster);
}

static int other_server(int index) {
  return FIRST_SERVER + SECOND_SERVER - index;
}

static void restart(int index) {
  cluster_kill(cluster, index);
  cluster_launch(cluster, index);
}

static void fault_lease(int index, lease_fault fault) {
  ck_assert(local_fault_server(cluster->coordination, cluster->members[index].address, fault));
}

static void move_to(int index) {
  SUCCEEDS(
      stele_table_move(cluster->table, stele_text("d"), cluster->members[index].address, NULL));
}

// A client that knows only that member, and has cached the row's present location.
static stele_client *client_of(int index) {
  stele_client *client = NULL;
  SUCCEEDS(stele_client_open(&(stele_client_options){.servers = cluster->members[index].address},
                             &client));
  SUCCEEDS(stele_set(stele_client_table(client, "t"), stele_text("e"), "a", stele_text("q"),
                     stele_text("old"), NULL));
  return client;
}

static void assert_value(stele_table *table, const char *row, const char *expected) {
  stele_row *found = NULL;
  SUCCEEDS(stele_get(table, stele_text(row), NULL, NULL, &found));
  ck_assert_uint_ge(found->cell_count, 1);
  ASSERT_BYTES(bytes_of(found->cells[0].value.data, found->cells[0].value.size),
               bytes_of_string(expected));
  stele_free(found);
}

static void set_value(const char *row, const char *value) {
  SUCCEEDS(
      stele_set(cluster->table, stele_text(row), "a", stele_text("q"), stele_text(value), NULL));
}

typedef struct background_write {
  event finished;
  stele_error *error;
} background_write;

static void on_written(void *context, stele_error *error, const stele_write_result *result) {
  (void)result;
  background_write *write = context;
  write->error = error;
  event_set(&write->finished);
}

// Returns once the write has been applied, and its server is stuck in the given call on its log.
static size_t stall_write(background_write *write, stele_table *table, int owner, disk_call call) {
  size_t fault =
      simulated_disk_arm(cluster->disk, (disk_fault){.effect = DISK_PAUSE,
                                                     .process = cluster->members[owner].process,
                                                     .calls = call,
                                                     .path = "journals/"});
  stele_mutation *changes = stele_mutation_new(stele_text("e"));
  stele_mutation_append(changes, "a", stele_text("q"), stele_text("+"));
  stele_write_async(table, changes, NULL, on_written, write);
  stele_mutation_free(changes);
  WAIT_UNTIL(simulated_disk_struck(cluster->disk, fault));
  return fault;
}

static void finish_write(background_write *write, size_t fault) {
  simulated_disk_resume(cluster->disk, fault);
  event_wait(&write->finished, NO_DEADLINE);
  SUCCEEDS(write->error);
}

START_TEST(a_server_that_cannot_confirm_its_lease_answers_nothing) {
  int owner = cluster_owner(cluster, "d");
  fault_lease(owner, LEASE_CUT_OFF);
  stele_row *row = NULL;
  ASSERT_FAILS(as_status(stele_get(cluster->table, stele_text("d"), NULL, &brief, &row)),
               STATUS_DEADLINE_EXCEEDED, "");
  fault_lease(owner, LEASE_RECONNECTED);
  ledger_verify(&book);
  ck_assert_int_eq(cluster_owner(cluster, "d"), owner);
}

START_TEST(a_write_that_wakes_after_its_log_was_sealed_is_not_acknowledged_there) {
  int owner = cluster_owner(cluster, "d");
  stele_client *client = client_of(owner);
  background_write write = {0};
  size_t fault = stall_write(&write, stele_client_table(client, "t"), owner, CALL_WRITE);
  fault_lease(owner, LEASE_CUT_OFF);
  fault_lease(owner, LEASE_EXPIRED);
  WAIT_UNTIL(cluster_owner(cluster, "d") != owner);
  ledger_verify(&book);

  finish_write(&write, fault);
  assert_value(cluster->table, "e", "old+");
  stele_client_close(client);
}

START_TEST(a_write_is_invisible_until_it_is_synced) {
  set_value("e", "old");
  background_write write = {0};
  size_t fault = stall_write(&write, cluster->table, cluster_owner(cluster, "e"), CALL_SYNC);
  assert_value(cluster->table, "e", "old");
  finish_write(&write, fault);
  assert_value(cluster->table, "e", "old+");
}

START_TEST(a_failed_sync_ends_the_log) {
  set_value("e", "old");
  int owner = cluster_owner(cluster, "d");
  size_t fault =
      simulated_disk_arm(cluster->disk, (disk_fault){.effect = DISK_FAIL,
                                                     .process = cluster->members[owner].process,
                                                     .calls = CALL_SYNC,
                                                     .path = "journals/"});
  ledger_write(&book, 3);
  ck_assert(simulated_disk_struck(cluster->disk, fault));
  simulated_disk_cut_power(cluster->disk);
  cluster_revive(cluster);
  ledger_verify(&book);
}

START_TEST(the_log_is_kept_until_a_master_has_recorded_the_flush) {
  int owner = cluster_owner(cluster, "d");
  ledger_write(&book, 60);
  cluster_kill(cluster, MASTER);
  uint64_t blobs = simulated_disk_usage(cluster->disk, ".sst").files;
  ASSERT_FAILS(as_status(stele_table_flush(cluster->table, &brief)), STATUS_DEADLINE_EXCEEDED, "");
  WAIT_UNTIL(simulated_disk_usage(cluster->disk, ".sst").files > blobs);
  ledger_write(&book, 20);
  ledger_verify(&book);

  restart(owner);
  cluster_launch(cluster, MASTER);
  ledger_verify(&book);
}

// Whether the member tells a collector what it holds, under the name of any of `logs`.
static bool lists_held_files(int index, const string_list *logs) {
  rpc_client *calls = rpc_client_new(NULL);
  arena pool = {0};
  bool listed = false;
  for (size_t i = 0; i < logs->count && !listed; i++) {
    Stele__V1__HeldFilesRequest question = STELE__V1__HELD_FILES_REQUEST__INIT;
    question.server = logs->items[i];
    Stele__V1__HeldFilesResponse *reply = NULL;
    status *failure = rpc_invoke(calls, cluster->members[index].address, HELD_FILES_METHOD,
                                 &question.base, deadline_after(MINUTE_US), &pool,
                                 &stele__v1__held_files_response__descriptor, &reply);
    listed = !failure;
    if (failure) ASSERT_FAILS(failure, STATUS_ABORTED, "has ended");
  }
  arena_free(&pool);
  rpc_client_free(calls);
  return listed;
}

static bool has_prepared_commit(void) {
  stele_error_free(stele_table_flush(cluster->table, &brief));
  return simulated_disk_usage(cluster->disk, RESULT_FILE_SUFFIX).files > 0;
}

// The commit may still reach a master, and name files that the server has let go.
START_TEST(a_server_that_abandons_a_commit_no_longer_says_which_files_are_free) {
  int owner = cluster_owner(cluster, "d");
  string_list logs = {0};
  ASSERT_OK(store_list_journals(cluster->members[owner].storage, &logs));
  cluster_kill(cluster, MASTER);
  WAIT_UNTIL(has_prepared_commit());
  ck_assert(lists_held_files(owner, &logs));

  // The stalled log keeps the incarnation from finishing.
  background_write write = {0};
  size_t fault = stall_write(&write, cluster->table, owner, CALL_WRITE);
  fault_lease(owner, LEASE_EXPIRED);
  WAIT_UNTIL(!lists_held_files(owner, &logs));
  string_list_free(&logs);

  cluster_launch(cluster, MASTER);
  finish_write(&write, fault);
  ledger_verify(&book);
}

START_TEST(a_tablet_that_returns_does_not_replay_its_earlier_stay) {
  int owner = cluster_owner(cluster, "d");
  set_value("e", "deleted later");
  // Another tablet's write keeps that part of the log from being trimmed.
  SUCCEEDS(
      stele_table_move(cluster->table, stele_text("y"), cluster->members[owner].address, NULL));
  set_value("y", "pins the log");
  set_value("e", "deleted later");
  move_to(other_server(owner));
  stele_mutation *changes = stele_mutation_new(stele_text("e"));
  stele_mutation_delete_row(changes);
  SUCCEEDS(stele_write(cluster->table, changes, NULL, NULL));
  stele_mutation_free(changes);
  move_to(owner);

  restart(owner);
  stele_row *row = NULL;
  SUCCEEDS(stele_get(cluster->table, stele_text("e"), NULL, NULL, &row));
  ck_assert_uint_eq(row->cell_count, 0);
  stele_free(row);
  assert_value(cluster->table, "y", "pins the log");
  ledger_verify(&book);
}

START_TEST(a_recovery_that_never_flushed_needs_both_logs) {
  int first = cluster_owner(cluster, "d"), second = other_server(first);
  simulated_process *heir = cluster->members[second].process;
  size_t fault = simulated_disk_arm(
      cluster->disk,
      (disk_fault){.effect = DISK_PAUSE, .process = heir, .calls = CALL_CREATE, .path = ".sst"});
  cluster_kill(cluster, first);
  WAIT_UNTIL(simulated_disk_struck(cluster->disk, fault));
  ledger_write(&book, 1);

  // Another table's flush makes the heir commit.
  stele_table *other = stele_client_table(cluster->client, "other");
  const stele_change change = {.kind = STELE_CREATE_FAMILY, .name = "a"};
  SUCCEEDS(stele_table_create(other, &(stele_table_options){.changes = &change, .change_count = 1},
                              NULL));
  SUCCEEDS(stele_set(other, stele_text("r"), "a", stele_text("q"), stele_text("v"), NULL));
  SUCCEEDS(stele_table_flush(other, NULL));

  simulated_process_crash(heir);
  simulated_disk_resume(cluster->disk, fault);
  cluster_revive(cluster);
  ledger_verify(&book);
}

START_TEST(flushed_writes_leave_the_log) {
  static const uint8_t value[10000];
  for (int i = 0; i < 100; i++) {
    SUCCEEDS(stele_set(cluster->table, stele_text("e"), "a", stele_text("q"),
                       (stele_bytes){value, sizeof value}, NULL));
  }
  uint64_t before = simulated_disk_usage(cluster->disk, "journals/server-").bytes;
  SUCCEEDS(stele_table_flush(cluster->table, NULL));
  WAIT_UNTIL(simulated_disk_usage(cluster->disk, "journals/server-").bytes < before / 2);
  restart(FIRST_SERVER);
  restart(SECOND_SERVER);
  ledger_verify(&book);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, a_server_that_cannot_confirm_its_lease_answers_nothing);
  tcase_add_test(tests, a_write_that_wakes_after_its_log_was_sealed_is_not_acknowledged_there);
  tcase_add_test(tests, a_write_is_invisible_until_it_is_synced);
  tcase_add_test(tests, a_failed_sync_ends_the_log);
  tcase_add_test(tests, the_log_is_kept_until_a_master_has_recorded_the_flush);
  tcase_add_test(tests, a_server_that_abandons_a_commit_no_longer_says_which_files_are_free);
  tcase_add_test(tests, a_tablet_that_returns_does_not_replay_its_earlier_stay);
  tcase_add_test(tests, a_recovery_that_never_flushed_needs_both_logs);
  tcase_add_test(tests, flushed_writes_leave_the_log);
}
