// Servers and masters come, go and come back, against scripted tablet servers.
#include "common/lease/local_faults.h"
#include "fake_cluster.h"
#include "tests/support/testing.h"

static test_master *first_master(void) {
  return cluster.masters.items[0];
}

static void assert_log(const Stele__V1__TabletState *tablet, size_t position,
                       const fake_server *writer, uint64_t epoch) {
  ck_assert_uint_gt(tablet->manifest->n_logs, position);
  ck_assert_str_eq(tablet->manifest->logs[position]->name, writer->name);
  ck_assert_uint_eq(tablet->manifest->logs[position]->epoch, epoch);
}

static bool fails_with(status *failure, status_code code) {
  bool matches = status_code_of(failure) == code;
  status_free(failure);
  return matches;
}

static status *list_tables(void) {
  Stele__V1__ListTablesRequest request = STELE__V1__LIST_TABLES_REQUEST__INIT;
  return ask_master(ADMIN_METHOD("ListTables"), &request);
}

START_TEST(a_server_without_a_lease_is_sealed_before_its_tablet_moves) {
  fake_server *lost = fake_start();
  create_table(NULL);
  const Stele__V1__TabletState *before = fake_await(lost, "", 1);
  lost->log_floor = 7;
  ASSERT_OK(fake_commit(lost, before, "flushed.sst", false));
  fake_server *heir = fake_start();
  ck_assert_ptr_null(fake_tablet(heir, "")->manifest);

  size_t sealing = simulated_disk_arm(
      cluster.disk, (disk_fault){.effect = DISK_PAUSE, .calls = CALL_RENAME, .path = lost->name});
  local_fault_server(cluster.coordination, lost->name, LEASE_CUT_OFF);
  local_fault_server(cluster.coordination, lost->name, LEASE_EXPIRED);
  WAIT_UNTIL(simulated_disk_struck(cluster.disk, sealing));
  ck_assert_uint_eq(fake_tablet(heir, "")->epoch, 1);
  simulated_disk_resume(cluster.disk, sealing);

  const Stele__V1__TabletState *after = fake_await(heir, "", 2);
  assert_log(after, 0, lost, 1);
  assert_log(after, 1, heir, 2);
  ck_assert_uint_eq(after->manifest->logs[0]->floor, 7);

  // It wakes, and can neither write nor compact the file away.
  ASSERT_FAILS(journal_append(lost->log, LITERAL("late")), STATUS_FENCED, "");
  ASSERT_FAILS(fake_commit(lost, before, NULL, false), STATUS_ABORTED, "declared dead");
  WAIT_UNTIL(lost->last_answer == STATUS_ABORTED);
  ck_assert_uint_eq(list_tablets()->tablets[0]->file_count, 1);
  ck_assert_uint_eq(heir->whole_maps, 1);
}

START_TEST(an_interrupted_recovery_keeps_every_log_until_it_commits) {
  fake_server *servers[3] = {fake_start()};
  create_table(NULL);
  for (size_t i = 1; i < 3; i++) {
    servers[i] = fake_start();
    fake_kill(servers[i - 1]);
    fake_await(servers[i], "", i + 1);
  }
  const Stele__V1__TabletState *tablet = fake_tablet(servers[2], "");
  for (size_t i = 0; i < 3; i++) assert_log(tablet, i, servers[i], i + 1);

  fake_server *slow = fake_new(), *stray = fake_new(); // Neither has sent a heartbeat.
  fake_kill(stray);
  WAIT_UNTIL(!journal_exists(stray->name));
  ck_assert_uint_eq(check_cluster()->n_faults, 0);
  ck_assert(journal_exists(servers[0]->name) && journal_exists(servers[1]->name));

  ASSERT_OK(fake_commit(servers[2], tablet, NULL, false));
  WAIT_UNTIL(!journal_exists(servers[0]->name) && !journal_exists(servers[1]->name));
  ck_assert(journal_exists(servers[2]->name) && journal_exists(slow->name));
  ASSERT_FAILS(journal_append(servers[0]->log, LITERAL("late")), STATUS_FENCED, "");
}

START_TEST(a_lost_log_holds_up_only_its_own_tablets) {
  fake_server *lost = fake_start();
  create_table(NULL);
  fake_server *heir = fake_start();
  ASSERT_OK(store_delete_journal(cluster.storage, lost->name));
  fake_kill(lost);
  assert_log(fake_await(heir, "", 2), 0, lost, 1);
  ck_assert_uint_eq(check_cluster()->n_faults, 1);

  journal *restored;
  ASSERT_OK(journal_create(cluster.storage, lost->name, &restored));
  fake_start(); // Spares the wait for the next look at the leases.
  ASSERT_FAILS(journal_check(restored), STATUS_FENCED, "");
  journal_close(restored);
}

START_TEST(a_tablet_that_returns_names_only_its_new_epoch) {
  fake_server *home = fake_start();
  create_table(NULL);
  const Stele__V1__TabletState *first_stay = fake_await(home, "", 1);
  ASSERT_OK(fake_commit(home, first_stay, "kept.sst", true));
  const Stele__V1__TabletState *second_stay = fake_await(home, "", 2);
  ck_assert_uint_eq(second_stay->manifest->n_logs, 1);
  assert_log(second_stay, 0, home, 2);

  ASSERT_OK(fake_commit(home, first_stay, NULL, true));
  ck_assert_uint_eq(list_tablets()->tablets[0]->file_count, 1);
}

START_TEST(a_commit_that_arrives_after_a_later_one_is_ignored) {
  fake_server *server = fake_start();
  create_table(NULL);
  const Stele__V1__TabletState *tablet = fake_await(server, "", 1);
  server->commit_sequence = 5;
  ASSERT_OK(fake_commit(server, tablet, "newer.sst", false));
  stop_master(first_master());
  await_active(start_master(cluster.coordination));
  server->commit_sequence = 4;
  ASSERT_OK(fake_commit(server, tablet, NULL, false));
  ck_assert_uint_eq(list_tablets()->tablets[0]->file_count, 1);
}

START_TEST(a_master_that_is_behind_a_server_does_not_send_it_a_map) {
  fake_server *server = fake_start();
  create_table(NULL);
  fake_await(server, "", 1);
  Stele__V1__HeartbeatRequest request = STELE__V1__HEARTBEAT_REQUEST__INIT;
  request.server = server->name;
  request.store_id = store_id(cluster.storage);
  request.map_version = server->version + 1000;
  ASSERT_FAILS(ask_master(HEARTBEAT_METHOD, &request), STATUS_UNAVAILABLE, "a later master");
}

START_TEST(only_a_server_with_a_lease_a_log_and_the_right_store_is_admitted) {
  fake_server *server = fake_new();
  create_table(NULL);
  Stele__V1__HeartbeatRequest request = STELE__V1__HEARTBEAT_REQUEST__INIT;
  request.server = server->name;
  request.store_id = store_id(cluster.storage) + 1;
  ASSERT_FAILS(ask_master(HEARTBEAT_METHOD, &request), STATUS_FAILED_PRECONDITION, "--store");
  request.store_id--;
  ASSERT_OK(store_delete_journal(cluster.storage, server->name));
  ASSERT_FAILS(ask_master(HEARTBEAT_METHOD, &request), STATUS_ABORTED, "no log");
  request.server = SERVER_NAME_PREFIX "unknown";
  ASSERT_FAILS(ask_master(HEARTBEAT_METHOD, &request), STATUS_UNAVAILABLE, "lease");
  ck_assert_str_eq(list_tablets()->tablets[0]->address, "");
  fake_await(fake_start(), "", 1);
}

START_TEST(a_standby_relays_and_then_carries_on_where_the_master_stopped) {
  fake_server *staying = fake_start(), *dying = fake_start();
  create_table("m");
  test_master *standby = start_master(cluster.coordination);
  const Stele__V1__TabletState *tablet = fake_tablet(staying, "");
  bool owns_first = tablet->manifest != NULL;
  cluster.master_address = standby->address;
  WAIT_UNTIL(fails_with(list_tables(), STATUS_OK));
  ASSERT_FAILS(fake_commit(staying, tablet, NULL, false), STATUS_UNAVAILABLE, "not the active");

  local_fault_master(cluster.coordination, LEASE_CUT_OFF);
  fake_kill(dying);
  local_fault_master(cluster.coordination, LEASE_EXPIRED);
  await_active(standby);
  assert_log(fake_await(staying, owns_first ? "m" : "", 2), 0, dying, 1);
  fake_await(staying, owns_first ? "" : "m", 1);
  ck_assert_uint_eq(staying->whole_maps, 1);

  // The old master finds out, and stands again.
  local_fault_master(cluster.coordination, LEASE_RECONNECTED);
  stop_master(standby);
  await_active(first_master());
  ck_assert_str_eq(list_tablets()->tablets[owns_first]->address, staying->address);
  ck_assert_ptr_null(first_master()->fatal);
}

START_TEST(a_restarted_cluster_shares_its_tablets_from_the_start) {
  create_table("m");
  stop_master(first_master());
  fake_server *early = fake_new(), *late = fake_new();
  early->frozen = false;
  int64_t started_us = steady_time_us();
  await_active(start_master(cluster.coordination));
  WAIT_UNTIL(early->version > 0);
  late->frozen = _i;
  WAIT_UNTIL(*fake_tablet(early, "")->owner);
  // Only a server that is very late gets none.
  ck_assert(strcmp(fake_tablet(early, "")->owner, fake_tablet(early, "m")->owner) != 0 ||
            steady_time_us() - started_us >= 500 * MILLISECOND_US);
}

START_TEST(an_outage_that_leaves_the_leases_alive_costs_nothing) {
  fake_server *server = fake_start();
  create_table(NULL);
  uint64_t version = server->version;
  local_fault_master(cluster.coordination, LEASE_CUT_OFF);
  local_fault_server(cluster.coordination, server->name, LEASE_CUT_OFF);
  ASSERT_FAILS(list_tables(), STATUS_UNAVAILABLE, "ZooKeeper");
  local_fault_master(cluster.coordination, LEASE_RECONNECTED);
  await_active(first_master());
  ASSERT_OK(fake_commit(server, fake_await(server, "", 1), NULL, false));
  ASSERT_OK(journal_append(server->log, LITERAL("still mine")));
  ck_assert_uint_eq(server->version, version);
}

START_TEST(a_failed_sync_ends_the_term_and_is_not_retried) {
  fake_server *server = fake_start();
  create_table(NULL);
  const Stele__V1__TabletState *tablet = fake_await(server, "", 1);
  simulated_disk_arm(cluster.disk, (disk_fault){.calls = CALL_SYNC, .path = "catalog-"});
  ASSERT_FAILS(fake_commit(server, tablet, "a.sst", false), STATUS_UNAVAILABLE, "stepping down");
  await_active(first_master());
  ck_assert(journal_exists("catalog-00000000000000000002"));
  server->commit_sequence--;
  ASSERT_OK(fake_commit(server, tablet, "a.sst", false));
  ck_assert_uint_eq(list_tablets()->tablets[0]->file_count, 1);
  ck_assert_str_eq(list_tablets()->tablets[0]->address, server->address);
  ck_assert_ptr_null(first_master()->fatal);
}

START_TEST(a_master_of_another_zookeeper_fences_the_first_cluster_once) {
  fake_server *server = fake_start();
  create_table(NULL);
  coordinator *elsewhere = coordinator_open_local();
  test_master *rival = start_master(elsewhere);
  await_active(rival);
  ASSERT_FAILS(journal_append(server->log, LITERAL("late")), STATUS_FENCED, "");
  WAIT_UNTIL(first_master()->fatal);
  ASSERT_FAILS(status_copy(first_master()->fatal), STATUS_FAILED_PRECONDITION, "--zookeeper");
  ck_assert_str_eq(list_tablets()->tablets[0]->address, "");
  ck_assert_uint_eq(check_cluster()->n_faults, 0);
  ck_assert_ptr_null(rival->fatal);
  stop_master(rival);
  coordinator_close(elsewhere);
}

START_TEST(a_damaged_catalog_stops_the_master) {
  stop_master(first_master());
  journal *writer;
  ASSERT_OK(journal_create(cluster.storage, "catalog-00000000000000000002", &writer));
  ASSERT_OK(journal_append(writer, LITERAL("\x01\x05nonsense")));
  journal_close(writer);
  test_master *next = start_master(cluster.coordination);
  WAIT_UNTIL(next->fatal);
  ASSERT_FAILS(status_copy(next->fatal), STATUS_DATA_LOSS, "catalog-00000000000000000002");
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, cluster_set_up, cluster_tear_down);
  tcase_add_test(tests, a_server_without_a_lease_is_sealed_before_its_tablet_moves);
  tcase_add_test(tests, an_interrupted_recovery_keeps_every_log_until_it_commits);
  tcase_add_test(tests, a_lost_log_holds_up_only_its_own_tablets);
  tcase_add_test(tests, a_tablet_that_returns_names_only_its_new_epoch);
  tcase_add_test(tests, a_commit_that_arrives_after_a_later_one_is_ignored);
  tcase_add_test(tests, a_master_that_is_behind_a_server_does_not_send_it_a_map);
  tcase_add_test(tests, only_a_server_with_a_lease_a_log_and_the_right_store_is_admitted);
  tcase_add_test(tests, a_standby_relays_and_then_carries_on_where_the_master_stopped);
  tcase_add_loop_test(tests, a_restarted_cluster_shares_its_tablets_from_the_start, 0, 2);
  tcase_add_test(tests, an_outage_that_leaves_the_leases_alive_costs_nothing);
  tcase_add_test(tests, a_failed_sync_ends_the_term_and_is_not_retried);
  tcase_add_test(tests, a_master_of_another_zookeeper_fences_the_first_cluster_once);
  tcase_add_test(tests, a_damaged_catalog_stops_the_master);
}
