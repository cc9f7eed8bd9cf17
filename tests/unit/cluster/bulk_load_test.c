// Bulk loads: all or nothing, whatever happens to the tablets, the servers or the master meanwhile.
#include "client/core/admin.h"
#include "client/core/load_stream.h"
#include "client/library/library.h"
#include "common/base/random.h"
#include "common/lease/local_faults.h"
#include "common/rpc/client.h"
#include "common/wire/catalog_wire.h"
#include "common/wire/load_wire.h"
#include "local_cluster.h"

enum { ROWS = 260, VALUE_BYTES = 8000, LOADED_US = 1000 };

static local_cluster *cluster;

static void set_up(void) {
  cluster = cluster_start(test_seed());
  cluster_create_table(cluster);
}

static void tear_down(void) {
  cluster_free(cluster);
}

static status *add_text(stele_load *load, const char *row, const char *name, const char *value) {
  stele_cell cell = {stele_text(name), stele_text("q"), LOADED_US, .value = stele_text(value)};
  return as_status(stele_load_add(load, stele_text(row), &cell, 1));
}

static stele_load *open_load(void) {
  stele_load *load;
  SUCCEEDS(stele_load_open(cluster->table, &(stele_load_options){.memory_bytes = MIB}, &load));
  return load;
}

// The rows a0 to z9, in order, each with a cell in both groups. Returns once files are being built.
static stele_load *start_load(void) {
  static uint8_t value[VALUE_BYTES];
  rng source = {1};
  for (size_t i = 0; i < sizeof value; i++) value[i] = (uint8_t)rng_next(&source);
  stele_load *load = open_load();
  for (int i = 0; i < ROWS; i++) {
    char row[] = {(char)('a' + i / 10), (char)('0' + i % 10), '\0'};
    ASSERT_OK(add_text(load, row, "b", row));
    stele_cell cell = {stele_text("a"), stele_text("q"), LOADED_US, .value = {value, sizeof value}};
    SUCCEEDS(stele_load_add(load, stele_text(row), &cell, 1));
  }
  WAIT_UNTIL(simulated_disk_usage(cluster->disk, ".sst").files >= 2);
  return load;
}

static size_t count_cells(void) {
  size_t count = 0;
  stele_scan *scan = stele_scan_open(cluster->table, &(stele_scan_options){0}, NULL);
  for (const stele_row *row; (row = stele_scan_next(scan));) count += row->cell_count;
  SUCCEEDS(stele_scan_close(scan));
  return count;
}

// Of the row's last cell.
static void assert_value(const char *key, const char *expected) {
  stele_row *row = NULL;
  SUCCEEDS(stele_get(cluster->table, stele_text(key), NULL, NULL, &row));
  stele_bytes value = row->cell_count ? row->cells[row->cell_count - 1].value : stele_text("none");
  ASSERT_BYTES(bytes_of(value.data, value.size), bytes_of_string(expected));
  stele_free(row);
}

static void assert_all_loaded(void) {
  ck_assert_uint_eq(count_cells(), (size_t)2 * ROWS);
  assert_value("a0", "a0");
  assert_value("z9", "z9");
  cluster_assert_sound(cluster);
}

static void assert_no_trace(void) {
  WAIT_UNTIL(simulated_disk_usage(cluster->disk, ".sst").files == 0);
  ck_assert_uint_eq(count_cells(), 0);
  cluster_assert_sound(cluster);
}

// A NULL value deletes the row.
static void write_row(const char *row, const char *value) {
  stele_mutation *changes = stele_mutation_new(stele_text(row));
  if (value) {
    stele_mutation_set_at(changes, "b", stele_text("q"), LOADED_US, stele_text(value));
  } else {
    stele_mutation_delete_row(changes);
  }
  SUCCEEDS(stele_write(cluster->table, changes, NULL, NULL));
  stele_mutation_free(changes);
}

static void kill_servers(void) {
  cluster_kill(cluster, FIRST_SERVER);
  cluster_kill(cluster, SECOND_SERVER);
  cluster_revive(cluster);
}

START_TEST(a_load_follows_splits_merges_and_moves) {
  const stele_change small = {.kind = STELE_SET_TABLE, .split_bytes = 3 * MIB / 2};
  SUCCEEDS(stele_table_change(cluster->table, &small, 1, NULL));
  stele_load *load = start_load();
  SUCCEEDS(stele_table_split(cluster->table, stele_text("c5"), NULL));
  SUCCEEDS(stele_table_split(cluster->table, stele_text("t"), NULL));
  SUCCEEDS(stele_table_merge(cluster->table, stele_text("m"), NULL));
  int other = FIRST_SERVER + SECOND_SERVER - cluster_owner(cluster, "u");
  SUCCEEDS(
      stele_table_move(cluster->table, stele_text("u"), cluster->members[other].address, NULL));
  ck_assert_uint_eq(count_cells(), 0);
  SUCCEEDS(stele_load_commit(load));
  ck_assert_uint_lt(simulated_disk_usage(cluster->disk, "journals/").bytes_written, MIB);
  kill_servers();
  assert_all_loaded();
}

START_TEST(the_collector_spares_the_files_of_a_living_load) {
  stele_load *load = start_load();
  uint64_t staged = simulated_disk_usage(cluster->disk, ".sst").files;
  ASSERT_OK(store_write_blob(cluster->members[MASTER].storage, "orphan.sst", LITERAL("x")));
  // Dropping a file starts a round.
  write_row("0", "dropped");
  SUCCEEDS(stele_table_drop_rows(cluster->table, (stele_range){.end = stele_text("1")}, NULL));
  WAIT_UNTIL(simulated_disk_usage(cluster->disk, ".sst").files <= staged);
  SUCCEEDS(stele_load_commit(load));
  assert_all_loaded();
}

START_TEST(loaded_cells_count_as_written_at_the_commit) {
  stele_load *load = start_load();
  ASSERT_OK(add_text(load, "a1", "b", "given again"));
  write_row("a2", NULL);
  write_row("a3", "earlier");
  write_row("y3", "earlier");
  SUCCEEDS(stele_load_commit(load));
  write_row("a4", NULL);
  write_row("a5", "later");
  for (int round = 0; round < 3; round++) {
    if (round == 1) kill_servers();
    if (round == 2) SUCCEEDS(stele_table_compact(cluster->table, NULL));
    const char *expected[][2] = {{"a1", "given again"}, {"a2", "a2"},   {"a3", "a3"},
                                 {"y3", "y3"},          {"a4", "none"}, {"a5", "later"}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) assert_value(expected[i][0], expected[i][1]);
  }
}

START_TEST(a_load_that_is_abandoned_or_has_a_bad_row_leaves_no_trace) {
  stele_load *load = start_load();
  if (_i) {
    ASSERT_FAILS(add_text(load, "", "b", ""), STATUS_INVALID_ARGUMENT, "non-empty");
    ASSERT_FAILS(as_status(stele_load_commit(load)), STATUS_INVALID_ARGUMENT, "non-empty");
  } else {
    stele_load_abandon(load);
  }
  assert_no_trace();
}

START_TEST(a_load_whose_server_is_killed_leaves_no_trace) {
  stele_load *load = start_load();
  kill_servers();
  ASSERT_FAILS(as_status(stele_load_commit(load)), STATUS_UNAVAILABLE, "");
  assert_no_trace();
}

// Its stream lives on, but for a while nobody asked it which files it holds.
START_TEST(a_load_whose_server_lost_its_lease_is_refused) {
  stele_load *load = start_load();
  for (int i = FIRST_SERVER; i < MEMBERS; i++) {
    ck_assert(
        local_fault_server(cluster->coordination, cluster->members[i].address, LEASE_EXPIRED));
  }
  ck_assert_uint_eq(count_cells(), 0);
  ASSERT_FAILS(as_status(stele_load_commit(load)), STATUS_ABORTED, "");
  assert_no_trace();
}

// What a request that was long on its way would ask, when the collector may have been first.
START_TEST(the_master_takes_no_files_from_a_dead_server) {
  stele_cluster *before = NULL;
  SUCCEEDS(stele_list_servers(cluster->client, NULL, &before));
  kill_servers();
  ck_assert_uint_eq(count_cells(), 0);
  stele_schema *table = NULL;
  SUCCEEDS(stele_table_describe(cluster->table, NULL, &table));

  arena pool = {0};
  file_ref gone = {"collected.sst", {LITERAL("a"), LITERAL("z")}, .sequence = 1};
  Stele__V1__AddFilesRequest late = STELE__V1__ADD_FILES_REQUEST__INIT;
  late.server = (char *)before->servers[0].name;
  late.table_id = table->id;
  late.files = manifest_to_wire(&pool, &(manifest){.files = &gone, .file_count = 1});
  rpc_client *calls = rpc_client_new(NULL);
  Stele__V1__Done *reply;
  ASSERT_FAILS(rpc_invoke(calls, cluster->members[MASTER].address, ADD_FILES_METHOD, &late.base,
                          deadline_after(MINUTE_US), &pool, &stele__v1__done__descriptor, &reply),
               STATUS_ABORTED, "lost its lease");
  rpc_client_free(calls);
  arena_free(&pool);
  stele_free(table);
  stele_free(before);
  assert_no_trace();
}

START_TEST(a_load_into_a_dropped_family_is_refused) {
  stele_load *load = start_load();
  const stele_change drop = {.kind = STELE_DROP_FAMILY, .name = "b"};
  SUCCEEDS(stele_table_change(cluster->table, &drop, 1, NULL));
  ASSERT_FAILS(as_status(stele_load_commit(load)), STATUS_FAILED_PRECONDITION, "family 'b'");
  assert_no_trace();
}

static atomic_bool commit_has_returned;

static void commit_load(void *load) {
  SUCCEEDS(stele_load_commit(load));
  commit_has_returned = true;
}

START_TEST(a_commit_rides_out_a_crash_of_the_master) {
  stele_load *load = start_load();
  ck_assert_uint_eq(count_cells(), 0);
  size_t fault =
      simulated_disk_arm(cluster->disk, (disk_fault){.effect = DISK_CRASH,
                                                     .process = cluster->members[MASTER].process,
                                                     .calls = CALL_SYNC,
                                                     .skip = (uint64_t)_i});
  commit_has_returned = false;
  pthread_t committer = thread_start("commit", commit_load, load);
  WAIT_UNTIL(simulated_disk_struck(cluster->disk, fault) || commit_has_returned);
  simulated_disk_resume(cluster->disk, fault);
  cluster_kill(cluster, MASTER);
  cluster_revive(cluster);
  thread_join(committer);
  assert_all_loaded();
}

// Each follows a sound cell of row "b". The families' ids are filled in.
static const struct {
  const char *row, *value, *complaint;
  int family; // Its place in the schema; -1 is the token family.
  int64_t timestamp_us;
  size_t missing_bytes;
} bad_cells[] = {
    {"a", "", "out of order", .family = 0},          {"b", "", "out of order", .family = 0},
    {"c", "", "negative", .timestamp_us = -1},       {"c", "", "no family", .family = -1},
    {"c", "short", "8 bytes", .family = 2},          {"c", "\xff", "UTF-8", .family = 3},
    {"c", "value", "cut short", .missing_bytes = 1},
};

START_TEST(the_server_checks_every_cell_itself) {
  const stele_change typed[] = {
      {.kind = STELE_CREATE_FAMILY, .name = "sum", .aggregate = STELE_AGGREGATE_SUM},
      {.kind = STELE_CREATE_FAMILY, .name = "text", .holds_text = true}};
  SUCCEEDS(stele_table_change(cluster->table, typed, COUNT_OF(typed), NULL));
  router *routes = cluster->client->routes;
  schema *table;
  ASSERT_OK(admin_get_table(routes, cluster->table->name, until(NO_DEADLINE), &table));
  for (size_t i = 0; i < COUNT_OF(bad_cells); i++) {
    int place = bad_cells[i].family;
    buffer cells = {0};
    load_cell_encode(&cells, &(load_cell){LITERAL("b"), .family_id = table->families[0].id});
    load_cell_encode(&cells, &(load_cell){bytes_of_string(bad_cells[i].row), NO_BYTES,
                                          bytes_of_string(bad_cells[i].value),
                                          place < 0 ? TOKEN_FAMILY_ID : table->families[place].id,
                                          bad_cells[i].timestamp_us});
    cells.size -= bad_cells[i].missing_bytes;
    load_stream *stream;
    ASSERT_OK(load_stream_open(routes, table, MINUTE_US, NULL, &stream));
    ASSERT_OK(load_stream_add(stream, buffer_bytes(&cells)));
    ASSERT_FAILS(load_stream_commit(stream), place < 0 ? STATUS_NOT_FOUND : STATUS_INVALID_ARGUMENT,
                 bad_cells[i].complaint);
    load_stream_close(stream);
    buffer_free(&cells);
  }
  schema_release(table);
  SUCCEEDS(stele_load_commit(open_load()));
  assert_no_trace();
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, a_load_follows_splits_merges_and_moves);
  tcase_add_test(tests, the_collector_spares_the_files_of_a_living_load);
  tcase_add_test(tests, loaded_cells_count_as_written_at_the_commit);
  tcase_add_loop_test(tests, a_load_that_is_abandoned_or_has_a_bad_row_leaves_no_trace, 0, 2);
  tcase_add_test(tests, a_load_whose_server_is_killed_leaves_no_trace);
  tcase_add_test(tests, a_load_whose_server_lost_its_lease_is_refused);
  tcase_add_test(tests, the_master_takes_no_files_from_a_dead_server);
  tcase_add_test(tests, a_load_into_a_dropped_family_is_refused);
  tcase_add_loop_test(tests, a_commit_rides_out_a_crash_of_the_master, 0, 4);
  tcase_add_test(tests, the_server_checks_every_cell_itself);
}
