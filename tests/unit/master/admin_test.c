// Administration, against scripted tablet servers.
#include "common/model/limits.h"
#include "fake_cluster.h"
#include "tests/support/testing.h"

static Stele__V1__TableRequest table_request(const char *name, uint64_t request_id) {
  Stele__V1__TableRequest request = STELE__V1__TABLE_REQUEST__INIT;
  request.table = (char *)name;
  request.request_id = request_id;
  return request;
}

static Stele__V1__ChangeTableRequest change_request(schema_change change, uint64_t request_id) {
  Stele__V1__ChangeTableRequest request = STELE__V1__CHANGE_TABLE_REQUEST__INIT;
  request.table = TABLE;
  request.changes = schema_changes_to_wire(&cluster.pool, &change, 1);
  request.n_changes = 1;
  request.request_id = request_id;
  return request;
}

static Stele__V1__Schema *get_table(void) {
  Stele__V1__TableRequest request = table_request(TABLE, 0);
  Stele__V1__Schema *reply = NULL;
  ASSERT_OK(
      call_master(ADMIN_METHOD("GetTable"), &request, &stele__v1__schema__descriptor, &reply));
  return reply;
}

static size_t count_tables(const char *instance) {
  Stele__V1__ListTablesRequest request = STELE__V1__LIST_TABLES_REQUEST__INIT;
  request.instance = (char *)instance;
  Stele__V1__ListTablesResponse *reply = NULL;
  ASSERT_OK(call_master(ADMIN_METHOD("ListTables"), &request,
                        &stele__v1__list_tables_response__descriptor, &reply));
  return reply->n_tables;
}

static void assert_file(const Stele__V1__TabletState *tablet, size_t position, const char *start,
                        const char *end) {
  ck_assert_uint_gt(tablet->manifest->n_files, position);
  ASSERT_BYTES(bytes_from_wire(tablet->manifest->files[position]->start), bytes_of_string(start));
  ASSERT_BYTES(bytes_from_wire(tablet->manifest->files[position]->end), bytes_of_string(end));
}

START_TEST(a_repeated_request_succeeds_and_does_nothing_more) {
  ProtobufCBinaryData keys[] = {bytes_to_wire(LITERAL("q")), bytes_to_wire(LITERAL("c")),
                                bytes_to_wire(LITERAL("q"))};
  Stele__V1__CreateTableRequest create = STELE__V1__CREATE_TABLE_REQUEST__INIT;
  create.table = TABLE, create.request_id = 1, create.splits = keys, create.n_splits = 3;
  Stele__V1__ChangeTableRequest change = change_request((schema_change){.name = "f"}, 2);
  for (int attempt = 0; attempt < 2; attempt++) {
    ASSERT_OK(ask_master(ADMIN_METHOD("CreateTable"), &create));
    ASSERT_OK(ask_master(ADMIN_METHOD("ChangeTable"), &change));
    stop_master(cluster.masters.items[attempt]);
    await_active(start_master(cluster.coordination));
  }
  ck_assert_uint_eq(list_tablets()->n_tablets, 3);
  ck_assert_uint_eq(get_table()->n_families, 1);
  create.request_id = change.request_id = 3;
  ASSERT_FAILS(ask_master(ADMIN_METHOD("CreateTable"), &create), STATUS_ALREADY_EXISTS, "'t'");
  ASSERT_FAILS(ask_master(ADMIN_METHOD("ChangeTable"), &change), STATUS_ALREADY_EXISTS, "'f'");

  Stele__V1__TableRequest removal = table_request(TABLE, 4);
  ASSERT_OK(ask_master(ADMIN_METHOD("DeleteTable"), &removal));
  ASSERT_OK(ask_master(ADMIN_METHOD("CreateTable"), &create));
  ASSERT_OK(ask_master(ADMIN_METHOD("DeleteTable"), &removal));
  ck_assert_uint_eq(count_tables("projects/p/instances/i"), 1);
  ck_assert_uint_eq(count_tables("projects/p/instances/"), 0);
  ck_assert_uint_eq(count_tables(""), 1);
}

START_TEST(bad_requests_name_their_cause_and_change_nothing) {
  fake_server *server = fake_start();
  create_table("m");
  Stele__V1__ChangeTableRequest protect =
      change_request((schema_change){CHANGE_SET_TABLE, .sets = SETS_DELETION_PROTECTION,
                                     .deletion_protection = true},
                     0);
  ASSERT_OK(ask_master(ADMIN_METHOD("ChangeTable"), &protect));
  uint64_t version = server->version;

  Stele__V1__TableRequest table = table_request(TABLE, 0);
  ASSERT_FAILS(ask_master(ADMIN_METHOD("DeleteTable"), &table), STATUS_FAILED_PRECONDITION,
               "protection");
  table = table_request(TABLE "2", 0);
  ASSERT_FAILS(ask_master(ADMIN_METHOD("GetTable"), &table), STATUS_NOT_FOUND, "'t2'");
  table = table_request("t", 0);
  ASSERT_FAILS(ask_master(ADMIN_METHOD("GetTable"), &table), STATUS_INVALID_ARGUMENT, "projects/");

  ProtobufCBinaryData empty = {0};
  Stele__V1__CreateTableRequest create = STELE__V1__CREATE_TABLE_REQUEST__INIT;
  create.table = TABLE "2", create.splits = &empty, create.n_splits = 1;
  ASSERT_FAILS(ask_master(ADMIN_METHOD("CreateTable"), &create), STATUS_INVALID_ARGUMENT,
               "split key 1");
  Stele__V1__TabletRequest at = tablet_request("");
  ASSERT_FAILS(ask_master(ADMIN_METHOD("Split"), &at), STATUS_INVALID_ARGUMENT, "non-empty");
  at = tablet_request("n");
  ASSERT_FAILS(ask_master(ADMIN_METHOD("Merge"), &at), STATUS_FAILED_PRECONDITION, "starts at 'n'");
  ASSERT_FAILS(ask_master(ADMIN_METHOD("Move"), &at), STATUS_NOT_FOUND, "no tablet server");
  Stele__V1__DropRowsRequest drop = STELE__V1__DROP_ROWS_REQUEST__INIT;
  drop.table = TABLE;
  ASSERT_FAILS(ask_master(ADMIN_METHOD("DropRows"), &drop), STATUS_INVALID_ARGUMENT, "which rows");
  Stele__V1__DrainRequest drain = STELE__V1__DRAIN_REQUEST__INIT;
  drain.address = (char *)server->address;
  ASSERT_FAILS(ask_master(ADMIN_METHOD("Drain"), &drain), STATUS_FAILED_PRECONDITION, "no other");

  at = tablet_request("m"); // Neither has anything to do.
  at.address = (char *)server->address;
  ASSERT_OK(ask_master(ADMIN_METHOD("Split"), &at));
  ASSERT_OK(ask_master(ADMIN_METHOD("Move"), &at));
  ck_assert_uint_eq(server->version, version);
}

// Whatever depth is accepted can be backed up, and the servers and the next master can read it.
START_TEST(a_deeply_nested_rule_is_stored_or_refused_whole) {
  fake_start();
  create_table(NULL);
  gc_rule rules[60] = {{.kind = GC_MAX_VERSIONS, .max_versions = 1}};
  status *failure = NULL;
  size_t depth = 1;
  for (; depth < COUNT_OF(rules) && !failure; depth++) {
    rules[depth] = (gc_rule){.kind = GC_UNION, .children = &rules[depth - 1], .child_count = 1};
    schema_change change = {depth > 1 ? CHANGE_UPDATE_FAMILY : CHANGE_CREATE_FAMILY, "f", SETS_GC,
                            .gc = rules[depth]};
    Stele__V1__ChangeTableRequest request = change_request(change, 0);
    failure = ask_master(ADMIN_METHOD("ChangeTable"), &request);
  }
  ASSERT_FAILS(failure, STATUS_INVALID_ARGUMENT, "nested");
  Stele__V1__CreateBackupRequest backup = STELE__V1__CREATE_BACKUP_REQUEST__INIT;
  backup.name = "projects/p/instances/i/backups/b";
  backup.table = TABLE;
  ASSERT_OK(ask_master(ADMIN_METHOD("CreateBackup"), &backup));
  ck_assert_uint_eq(depth - 1, MAX_GC_RULE_DEPTH); // rules[depth - 1] is one level too deep.
  stop_master(cluster.masters.items[0]);
  await_active(start_master(cluster.coordination));
  ck_assert_uint_eq(count_tables(""), 1);
}

START_TEST(a_change_returns_once_every_live_server_has_it) {
  fake_server *prompt = fake_start(), *frozen = fake_start();
  create_table(NULL);
  frozen->frozen = true;
  Stele__V1__ChangeTableRequest first = change_request((schema_change){.name = "a"}, 0);
  Stele__V1__ChangeTableRequest second = change_request((schema_change){.name = "b"}, 0);
  background_call *early = start_call(ADMIN_METHOD("ChangeTable"), &first, MINUTE_US);
  WAIT_UNTIL(frozen->last_answer == STATUS_CANCELLED);
  background_call *patient = start_call(ADMIN_METHOD("ChangeTable"), &second, MINUTE_US);
  WAIT_UNTIL(get_table()->n_families == 2);
  Stele__V1__TabletRequest at = tablet_request("");
  at.address = list_tablets()->tablets[0]->address;
  background_call *hasty = start_call(ADMIN_METHOD("Move"), &at, 200 * MILLISECOND_US);
  ASSERT_FAILS(finish_call(hasty), STATUS_DEADLINE_EXCEEDED, "");
  ck_assert(!patient->finished);

  frozen->frozen = false;
  if (_i) fake_kill(frozen);
  ASSERT_OK(finish_call(patient));
  ASSERT_OK(finish_call(early));
  ck_assert_uint_eq(prompt->whole_maps, 1);
}

START_TEST(a_split_a_drop_and_a_merge_edit_only_the_references) {
  fake_server *server = fake_start();
  create_table(NULL);
  Stele__V1__TabletRequest at = tablet_request("m");
  background_call *call = start_call(ADMIN_METHOD("Split"), &at, MINUTE_US);
  ASSERT_OK(fake_commit(server, fake_await_release(server, ""), "a.sst", true));
  ASSERT_OK(finish_call(call));
  assert_file(fake_await(server, "", 2), 0, "", "m");
  assert_file(fake_await(server, "m", 2), 0, "m", "");

  Stele__V1__RowRange rows = STELE__V1__ROW_RANGE__INIT;
  rows.start = bytes_to_wire(LITERAL("c")), rows.end = bytes_to_wire(LITERAL("m"));
  Stele__V1__DropRowsRequest drop = STELE__V1__DROP_ROWS_REQUEST__INIT;
  drop.table = TABLE, drop.rows = &rows;
  call = start_call(ADMIN_METHOD("DropRows"), &drop, MINUTE_US);
  ASSERT_OK(fake_commit(server, fake_await_release(server, ""), "a.sst", true));
  ASSERT_OK(finish_call(call));
  assert_file(fake_await(server, "", 3), 0, "", "c");
  fake_await(server, "m", 2);

  call = start_call(ADMIN_METHOD("Merge"), &at, MINUTE_US);
  for (size_t i = 0; !call->finished; i++) { // A slow test may have to release one twice.
    const Stele__V1__TabletState *half = fake_tablet(server, i % 2 ? "m" : "");
    if (half && half->release) ASSERT_OK(fake_commit(server, half, "a.sst", true));
    sleep_us(MILLISECOND_US);
  }
  ASSERT_OK(finish_call(call));
  ck_assert_ptr_null(fake_tablet(server, "m"));
  ck_assert_uint_eq(fake_tablet(server, "")->manifest->n_files, 1);
  assert_file(fake_tablet(server, ""), 0, "", "");
}

START_TEST(a_tablet_whose_owner_dies_is_recovered_before_it_is_split) {
  fake_server *dying = fake_start();
  create_table(NULL);
  fake_server *heir = fake_start();
  Stele__V1__TabletRequest at = tablet_request("m");
  background_call *call = start_call(ADMIN_METHOD("Split"), &at, MINUTE_US);
  fake_await_release(dying, "");
  fake_kill(dying);
  const Stele__V1__TabletState *whole = fake_await_release(heir, "");
  ck_assert_uint_eq(whole->manifest->n_logs, 2);
  ck_assert_uint_eq(list_tablets()->n_tablets, 1);
  ASSERT_OK(fake_commit(heir, whole, "recovered.sst", true));
  ASSERT_OK(finish_call(call));
  assert_file(fake_await(heir, "m", 3), 0, "m", "");
}

START_TEST(an_abandoned_split_leaves_the_tablet_served) {
  fake_server *server = fake_start();
  create_table(NULL);
  Stele__V1__TabletRequest at = tablet_request("m");
  background_call *call = start_call(ADMIN_METHOD("Split"), &at, _i ? MINUTE_US : SECOND_US);
  const Stele__V1__TabletState *tablet = fake_await_release(server, "");
  if (_i) {
    stop_master(cluster.masters.items[0]);
    await_active(start_master(cluster.coordination));
  }
  ASSERT_FAILS(finish_call(call), _i ? STATUS_UNAVAILABLE : STATUS_DEADLINE_EXCEEDED, "");
  list_tablets(); // The master has had a turn since.
  ASSERT_OK(fake_commit(server, tablet, "a.sst", true));
  assert_file(fake_await(server, "", 2), 0, "", "");
}

START_TEST(a_move_and_a_drain_hand_tablets_over) {
  fake_server *first = fake_start();
  create_table(NULL);
  fake_server *second = fake_start();
  Stele__V1__TabletRequest at = tablet_request("anything");
  at.address = (char *)second->address;
  background_call *call = start_call(ADMIN_METHOD("Move"), &at, MINUTE_US);
  ASSERT_OK(fake_commit(first, fake_await_release(first, ""), NULL, true));
  ASSERT_OK(finish_call(call));
  ck_assert_uint_eq(fake_await(second, "", 2)->manifest->n_logs, 1);

  Stele__V1__DrainRequest drain = STELE__V1__DRAIN_REQUEST__INIT;
  drain.address = (char *)second->address;
  call = start_call(ADMIN_METHOD("Drain"), &drain, MINUTE_US);
  const Stele__V1__TabletState *leaving = fake_await_release(second, "");
  ck_assert(!call->finished);
  ASSERT_OK(fake_commit(second, leaving, NULL, true));
  ASSERT_OK(finish_call(call));
  fake_await(first, "", 3);
  ASSERT_FAILS(ask_master(ADMIN_METHOD("Move"), &at), STATUS_FAILED_PRECONDITION, "drained");

  Stele__V1__LocateRequest locate = STELE__V1__LOCATE_REQUEST__INIT;
  locate.table = TABLE;
  Stele__V1__LocateResponse *found = NULL;
  ASSERT_OK(call_master(LOCATE_METHOD, &locate, &stele__v1__locate_response__descriptor, &found));
  ck_assert_str_eq(found->tablets[0]->address, first->address);
  ck_assert_uint_eq(found->n_servers, 2);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, cluster_set_up, cluster_tear_down);
  tcase_add_test(tests, a_repeated_request_succeeds_and_does_nothing_more);
  tcase_add_test(tests, bad_requests_name_their_cause_and_change_nothing);
  tcase_add_test(tests, a_deeply_nested_rule_is_stored_or_refused_whole);
  tcase_add_loop_test(tests, a_change_returns_once_every_live_server_has_it, 0, 2);
  tcase_add_test(tests, a_split_a_drop_and_a_merge_edit_only_the_references);
  tcase_add_test(tests, a_tablet_whose_owner_dies_is_recovered_before_it_is_split);
  tcase_add_loop_test(tests, an_abandoned_split_leaves_the_tablet_served, 0, 2);
  tcase_add_test(tests, a_move_and_a_drain_hand_tablets_over);
}
