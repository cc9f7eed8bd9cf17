// The collector deletes what nobody needs, and nothing else.
#include "common/lease/local_faults.h"
#include "fake_cluster.h"
#include "tests/support/testing.h"

static fake_server *server;
static const Stele__V1__TabletState *tablet;

static void set_up(void) {
  cluster_set_up();
  server = fake_start();
  create_table(NULL);
  tablet = fake_await(server, "", 1);
}

// Replaces the tablet's files with a new one. Named first, it needs nobody to hold it.
static void flush(const char *name) {
  ASSERT_OK(fake_commit(server, tablet, name, false));
  write_blob(name);
}

// A round asks before it deletes, so the last one is over when the next one asks.
static void await_inquiries(size_t count) {
  count += server->inquiries;
  WAIT_UNTIL(server->inquiries >= count);
}

// Starts a round that suspects `name` and "old.sst", and leaves its question unanswered.
static void stall_round_on(const char *name) {
  flush("first.sst");
  flush("old.sst");
  WAIT_UNTIL(!blob_exists("first.sst"));
  check_cluster(); // Waits for the round to end.
  server->inquiries_wait = true;
  size_t before = server->inquiries;
  write_blob(name);
  ASSERT_OK(fake_commit(server, tablet, NULL, false));
  WAIT_UNTIL(server->inquiries > before);
}

START_TEST(files_go_once_nothing_names_or_holds_them) {
  write_blob("notes.txt");
  write_blob("abandoned.results");
  flush("read.sst");
  server->held_file = "read.sst";
  flush("named.sst");
  WAIT_UNTIL(!blob_exists("abandoned.results"));
  ck_assert_uint_eq(check_cluster()->n_orphans, 0);
  ck_assert(blob_exists("read.sst"));
  server->held_file = NULL;
  WAIT_UNTIL(!blob_exists("read.sst"));
  ck_assert(blob_exists("named.sst") && blob_exists("notes.txt"));

  Stele__V1__TableRequest request = STELE__V1__TABLE_REQUEST__INIT;
  request.table = TABLE;
  ASSERT_OK(ask_master(ADMIN_METHOD("DeleteTable"), &request));
  WAIT_UNTIL(!blob_exists("named.sst"));
}

START_TEST(nothing_goes_while_a_server_does_not_answer) {
  fake_server *other = fake_start();
  other->inquiries_fail = true;
  flush("old.sst");
  flush("new.sst");
  await_inquiries(2);
  ck_assert(blob_exists("old.sst"));
  fake_kill(other);
  WAIT_UNTIL(!blob_exists("old.sst"));
}

// It may have passed to a server that had been asked already.
START_TEST(a_file_that_was_named_at_any_moment_of_a_round_stays) {
  stall_round_on("passing.sst");
  ASSERT_OK(fake_commit(server, tablet, "passing.sst", false));
  if (_i) ASSERT_OK(fake_commit(server, tablet, NULL, false));
  fake_answer_inquiries(server);
  server->held_file = "passing.sst";
  WAIT_UNTIL(!blob_exists("old.sst"));
  check_cluster();
  ck_assert(blob_exists("passing.sst"));
}

START_TEST(a_deposed_master_deletes_nothing_that_its_successor_names) {
  test_master *sleeper = cluster.masters.items[0];
  stall_round_on("new.sst");
  // Whatever it next does to the store waits until the successor has named the file.
  size_t pause = simulated_disk_arm(
      cluster.disk, (disk_fault){.effect = DISK_PAUSE, .process = sleeper->process});
  local_fault_master(cluster.coordination, LEASE_CUT_OFF);
  local_fault_master(cluster.coordination, LEASE_EXPIRED);
  await_active(start_master(cluster.coordination));
  ASSERT_OK(fake_commit(server, tablet, "new.sst", false));
  fake_answer_inquiries(server);
  WAIT_UNTIL(simulated_disk_struck(cluster.disk, pause));
  simulated_disk_resume(cluster.disk, pause);
  WAIT_UNTIL(!blob_exists("old.sst"));
  stop_master(sleeper);
  ck_assert(blob_exists("new.sst"));
}

START_TEST(a_full_disk_fails_changes_until_the_collector_has_made_room) {
  flush("old.sst");
  server->inquiries_fail = true;
  buffer large = {0};
  memset(buffer_extend(&large, MIB), 1, MIB);
  ASSERT_OK(store_write_blob(cluster.storage, "abandoned.sst", buffer_bytes(&large)));
  buffer_free(&large);
  simulated_disk_set_free_bytes(cluster.disk, 0);
  status *failure;
  while (!(failure = fake_commit(server, tablet, "old.sst", false))) {
  }
  ASSERT_FAILS(failure, STATUS_RESOURCE_EXHAUSTED, "the store is full");
  ck_assert_uint_eq(list_tablets()->tablets[0]->file_count, 1);
  server->inquiries_fail = false;
  WAIT_UNTIL(!blob_exists("abandoned.sst"));
  ASSERT_OK(fake_commit(server, tablet, "old.sst", false));
  ck_assert(journal_exists("catalog-00000000000000000001"));
}

START_TEST(check_names_missing_files_and_logs_and_lists_orphans) {
  flush("lost.sst");
  Stele__V1__CheckResponse *sound = check_cluster();
  ck_assert(sound->n_faults == 0 && sound->n_orphans == 0);
  ck_assert(sound->table_count == 1 && sound->tablet_count == 1 && sound->file_count == 1);

  ASSERT_OK(store_delete_blob(cluster.storage, "lost.sst"));
  ASSERT_OK(store_delete_journal(cluster.storage, server->name));
  Stele__V1__CheckResponse *found;
  do { // The collector's first round may get to it first.
    write_blob("orphan.sst");
    found = check_cluster();
  } while (found->n_orphans == 0);
  ck_assert_str_eq(found->orphans[0], "orphan.sst");
  ck_assert_uint_eq(found->n_faults, 2);
  ck_assert_str_eq(found->faults[0], TABLE " at '': missing file lost.sst");
  ck_assert_str_eq(found->faults[1], TABLE " at '': missing log server-0");
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, cluster_tear_down);
  tcase_add_test(tests, files_go_once_nothing_names_or_holds_them);
  tcase_add_test(tests, nothing_goes_while_a_server_does_not_answer);
  tcase_add_loop_test(tests, a_file_that_was_named_at_any_moment_of_a_round_stays, 0, 2);
  tcase_add_test(tests, a_deposed_master_deletes_nothing_that_its_successor_names);
  tcase_add_test(tests, a_full_disk_fails_changes_until_the_collector_has_made_room);
  tcase_add_test(tests, check_names_missing_files_and_logs_and_lists_orphans);
}
