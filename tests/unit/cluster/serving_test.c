// How a tablet server serves under a hot row, a full disk, damage and very wide rows.
#include "common/base/random.h"
#include "common/base/thread.h"
#include "ledger.h"

static local_cluster *cluster;
static ledger book;

static void set_up(void) {
  cluster = cluster_start(test_seed());
  cluster_create_table(cluster);
  book = (ledger){.table = cluster->table};
}

static void tear_down(void) {
  cluster_free(cluster);
}

static void restart_servers(void) {
  cluster_kill(cluster, FIRST_SERVER);
  cluster_kill(cluster, SECOND_SERVER);
  cluster_revive(cluster);
}

static status *try_get(const char *row) {
  stele_row *found = NULL;
  status *failure = as_status(stele_get(cluster->table, stele_text(row), NULL, NULL, &found));
  stele_free(found);
  return failure;
}

static status *try_set(const char *row, stele_bytes value) {
  return as_status(stele_set(cluster->table, stele_text(row), "a", stele_text("q"), value, NULL));
}

static status_code code_of(status *failure) {
  status_code code = status_code_of(failure);
  status_free(failure);
  return code;
}

enum { INCREMENTS = 500 };
static atomic_int answers, sum_of_totals;

static void on_incremented(void *context, stele_error *error, const stele_write_result *result) {
  (void)context;
  int64_t total = 0;
  SUCCEEDS(error);
  ck_assert(stele_cell_int64(result->row.cells, &total));
  sum_of_totals += (int)total;
  answers++;
}

START_TEST(increments_of_one_row_share_syncs) {
  ASSERT_OK(try_set("e", stele_text("warms the path")));
  uint64_t syncs = simulated_disk_usage(cluster->disk, "journals/server-").syncs;
  size_t fault = simulated_disk_arm(
      cluster->disk,
      (disk_fault){.effect = DISK_PAUSE, .calls = CALL_WRITE, .path = "journals/server-"});
  stele_mutation *changes = stele_mutation_new(stele_text("d"));
  stele_mutation_increment(changes, "a", stele_text("hot"), 1);
  for (int i = 0; i < INCREMENTS; i++) {
    stele_write_async(cluster->table, changes, NULL, on_incremented, NULL);
  }
  stele_mutation_free(changes);
  // It follows them on the stream, so they have all arrived when it returns.
  ASSERT_OK(try_get("d"));
  simulated_disk_resume(cluster->disk, fault);
  WAIT_UNTIL(answers == INCREMENTS);
  ck_assert_int_eq(sum_of_totals, INCREMENTS * (INCREMENTS + 1) / 2);
  ck_assert_uint_lt(simulated_disk_usage(cluster->disk, "journals/server-").syncs, syncs + 25);
}

static void on_written(void *context, stele_error *error, const stele_write_result *result) {
  (void)context, (void)result;
  SUCCEEDS(error);
  answers++;
}

START_TEST(each_write_gets_a_timestamp_of_its_own) {
  stele_mutation *changes = stele_mutation_new(stele_text("d"));
  stele_mutation_set(changes, "a", stele_text("q"), stele_text("event"));
  for (int i = 0; i < INCREMENTS; i++) {
    stele_write_async(cluster->table, changes, NULL, on_written, NULL);
  }
  stele_mutation_free(changes);
  WAIT_UNTIL(answers == INCREMENTS);
  stele_row *found = NULL;
  SUCCEEDS(stele_get(cluster->table, stele_text("d"), NULL, NULL, &found));
  ck_assert_uint_eq(found->cell_count, INCREMENTS);
  stele_free(found);
}

START_TEST(an_unsynced_write_is_acknowledged_early_and_read_back) {
  ASSERT_OK(try_set("e", stele_text("old")));
  size_t fault = simulated_disk_arm(
      cluster->disk,
      (disk_fault){.effect = DISK_PAUSE, .calls = CALL_WRITE, .path = "journals/server-"});
  stele_mutation *changes = stele_mutation_new(stele_text("e"));
  stele_mutation_set(changes, "a", stele_text("q"), stele_text("new"));
  stele_mutation_durability(changes, STELE_UNSYNCED);
  SUCCEEDS(stele_write(cluster->table, changes, NULL, NULL));
  stele_mutation_free(changes);

  stele_row *found = NULL;
  const stele_call brief = {.timeout_us = 100 * STELE_MILLISECOND};
  ASSERT_FAILS(as_status(stele_get(cluster->table, stele_text("e"), NULL, &brief, &found)),
               STATUS_DEADLINE_EXCEEDED, "");
  stele_scan *rows = stele_scan_open(cluster->table, NULL, &brief);
  ck_assert_ptr_null(stele_scan_next(rows));
  ASSERT_FAILS(as_status(stele_scan_close(rows)), STATUS_DEADLINE_EXCEEDED, "");
  ASSERT_OK(try_get("f"));
  simulated_disk_resume(cluster->disk, fault);
  SUCCEEDS(stele_get(cluster->table, stele_text("e"), NULL, NULL, &found));
  ck_assert_uint_eq(found->cell_count, 2);
  stele_free(found);
}

static void ignore_row(void *context, stele_error *error, const stele_row *row) {
  (void)context, (void)row;
  stele_error_free(error);
}

static void ignore_write(void *context, stele_error *error, const stele_write_result *result) {
  (void)result;
  ignore_row(context, error, NULL);
}

static size_t count_cells(stele_table *table, const char *row) {
  stele_row *found = NULL;
  SUCCEEDS(stele_get(table, stele_text(row), NULL, NULL, &found));
  size_t count = found->cell_count;
  stele_free(found);
  return count;
}

// Left unread, they would fill the stream, and hold up what the server has yet to read of it.
START_TEST(answers_to_cancelled_calls_are_still_read) {
  static uint8_t value[200 * KIB];
  ASSERT_OK(try_set("e", (stele_bytes){value, sizeof value}));
  stele_call call = {.cancel = stele_cancel_new()};
  stele_mutation *changes = stele_mutation_new(stele_text("f"));
  stele_mutation_set(changes, "a", stele_text("q"), stele_text("behind them"));
  for (int i = 0; i < 1000; i++) {
    stele_get_async(cluster->table, stele_text("e"), NULL, &call, ignore_row, NULL);
  }
  stele_write_async(cluster->table, changes, &call, ignore_write, NULL);
  stele_cancel_trigger(call.cancel);
  stele_cancel_free(call.cancel);
  stele_mutation_free(changes);

  stele_client *other = NULL;
  stele_client_options options = {.servers = cluster->members[FIRST_SERVER].address};
  SUCCEEDS(stele_client_open(&options, &other));
  WAIT_UNTIL(count_cells(stele_client_table(other, "t"), "f") == 1);
  stele_client_close(other);
}

START_TEST(a_full_disk_refuses_writes_serves_reads_and_recovers) {
  ledger_write(&book, 10);
  simulated_disk_set_free_bytes(cluster->disk, 0);
  WAIT_UNTIL(code_of(as_status(stele_set(
                 cluster->table, stele_text("e"), "a", stele_text("q"), stele_text("v"),
                 &(stele_call){.timeout_us = STELE_SECOND}))) == STATUS_RESOURCE_EXHAUSTED);
  ASSERT_FAILS(try_set("e", stele_text("v")), STATUS_RESOURCE_EXHAUSTED, "the store is full");
  ASSERT_OK(try_get("c"));
  ASSERT_FAILS(as_status(stele_table_flush(cluster->table, NULL)), STATUS_RESOURCE_EXHAUSTED, "");

  simulated_disk_set_free_bytes(cluster->disk, GIB);
  WAIT_UNTIL(code_of(try_set("e", stele_text("v"))) == STATUS_OK);
  WAIT_UNTIL(code_of(try_set("y", stele_text("v"))) == STATUS_OK);
  ledger_write(&book, 10);
  SUCCEEDS(stele_table_flush(cluster->table, NULL));
  restart_servers();
  ledger_verify(&book);
}

START_TEST(servers_started_on_a_full_disk_wait_for_room) {
  ledger_write(&book, 10);
  for (int i = 0; i < MEMBERS; i++) cluster_kill(cluster, i);
  simulated_disk_set_free_bytes(cluster->disk, 0);
  cluster_revive(cluster);
  for (int i = 0; i < MEMBERS; i++) {
    simulated_process *process = cluster->members[i].process;
    ck_assert_ptr_nonnull(process);
    // A second try at creating a journal shows that it outlived the first.
    size_t retry = simulated_disk_arm(
        cluster->disk, (disk_fault){DISK_PAUSE, process, CALL_CREATE, "staging/", .skip = 1});
    WAIT_UNTIL(simulated_disk_struck(cluster->disk, retry));
    simulated_disk_resume(cluster->disk, retry);
  }
  ck_assert(!tablet_server_is_ready(cluster->members[FIRST_SERVER].tablets));

  simulated_disk_set_free_bytes(cluster->disk, GIB);
  ledger_verify(&book);
  WAIT_UNTIL(code_of(try_set("e", stele_text("v"))) == STATUS_OK);
}

static bool reports_free_space(void) {
  buffer metrics = {0};
  tablet_server_write_metrics(cluster->members[FIRST_SERVER].tablets, &metrics);
  bool is_there = strstr(buffer_string(&metrics), "store_free_bytes");
  buffer_free(&metrics);
  return is_there;
}

START_TEST(free_space_is_reported_only_if_the_store_can_tell) {
  ck_assert(reports_free_space());
  simulated_disk_hide_free_bytes(cluster->disk);
  restart_servers();
  ck_assert(!reports_free_space());
}

START_TEST(a_damaged_file_is_named_and_other_tablets_serve) {
  ASSERT_OK(try_set("d", stele_text("the only cell in the only file")));
  SUCCEEDS(stele_table_flush(cluster->table, NULL));
  ASSERT_OK(try_set("y", stele_text("elsewhere")));
  // In a data block, and then in the footer.
  simulated_disk_corrupt(cluster->disk, ".sst",
                         _i ? simulated_disk_usage(cluster->disk, ".sst").bytes - 20 : 10);
  restart_servers();
  ASSERT_FAILS(try_get("d"), STATUS_DATA_LOSS, ".sst");
  ASSERT_OK(try_get("y"));
  stele_check_report *report = NULL;
  SUCCEEDS(stele_check(cluster->client, NULL, &report));
  ck_assert_uint_ge(report->fault_count, 1);
  ck_assert_ptr_nonnull(strstr(report->faults[0], ".sst"));
  stele_free(report);
}

enum { COLUMNS = 200 };

// Writes a row of many pages, and returns a scan that has read `*cells` of it.
static stele_scan *begin_wide_row(size_t *cells) {
  static uint8_t value[20000];
  stele_mutation *changes = stele_mutation_new(stele_text("d"));
  for (uint32_t i = 0; i < COLUMNS; i++) {
    stele_mutation_set(changes, "a", (stele_bytes){&i, sizeof i},
                       (stele_bytes){value, sizeof value});
  }
  SUCCEEDS(stele_write(cluster->table, changes, NULL, NULL));
  stele_mutation_free(changes);
  SUCCEEDS(stele_table_flush(cluster->table, NULL));

  stele_scan *scan = stele_scan_open(
      cluster->table, &(stele_scan_options){.in_parts = true, .page_bytes = 4096}, NULL);
  const stele_row *part = stele_scan_next(scan);
  ck_assert(part && part->continues);
  *cells = part->cell_count;
  return scan;
}

static void finish_wide_row(stele_scan *scan, size_t cells) {
  for (const stele_row *part; (part = stele_scan_next(scan));) {
    cells = part->abandoned ? 0 : cells + part->cell_count;
  }
  SUCCEEDS(stele_scan_close(scan));
  ck_assert_uint_eq(cells, COLUMNS);
}

START_TEST(a_row_of_many_pages_is_read_from_one_state) {
  size_t cells = 0;
  stele_scan *scan = begin_wide_row(&cells);
  stele_mutation *changes = stele_mutation_new(stele_text("d"));
  stele_mutation_delete_row(changes);
  SUCCEEDS(stele_write(cluster->table, changes, NULL, NULL));
  SUCCEEDS(stele_table_compact(cluster->table, NULL));
  finish_wide_row(scan, cells);
  stele_mutation_free(changes);
}

START_TEST(a_row_starts_again_if_a_former_owner_cannot_finish_it) {
  size_t cells = 0;
  stele_scan *scan = begin_wide_row(&cells);
  int former = cluster_owner(cluster, "d"), heir = FIRST_SERVER + SECOND_SERVER - former;
  SUCCEEDS(stele_table_move(cluster->table, stele_text("d"), cluster->members[heir].address, NULL));
  size_t fault =
      simulated_disk_arm(cluster->disk, (disk_fault){DISK_FAIL, cluster->members[former].process,
                                                     CALL_READ, .path = ".sst"});
  finish_wide_row(scan, cells);
  ck_assert(simulated_disk_struck(cluster->disk, fault));
}

START_TEST(dropped_data_gives_its_space_back) {
  static uint8_t value[100000];
  rng source = {1};
  for (size_t i = 0; i < sizeof value; i++) value[i] = (uint8_t)rng_next(&source);
  ASSERT_OK(try_set("d", (stele_bytes){value, sizeof value}));
  ASSERT_OK(try_set("e", stele_text("small")));
  SUCCEEDS(stele_table_flush(cluster->table, NULL));
  ck_assert_uint_gt(simulated_disk_usage(cluster->disk, ".sst").bytes, sizeof value);

  const stele_change drop = {.kind = STELE_DROP_FAMILY, .name = "a"};
  stele_range prefix = {stele_text("d"), stele_text("e")};
  SUCCEEDS(_i == 0   ? stele_table_change(cluster->table, &drop, 1, NULL)
           : _i == 1 ? stele_table_drop_rows(cluster->table, prefix, NULL)
                     : stele_table_delete(cluster->table, NULL));
  WAIT_UNTIL(simulated_disk_usage(cluster->disk, ".sst").bytes < sizeof value / 10);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, increments_of_one_row_share_syncs);
  tcase_add_test(tests, each_write_gets_a_timestamp_of_its_own);
  tcase_add_test(tests, an_unsynced_write_is_acknowledged_early_and_read_back);
  tcase_add_test(tests, answers_to_cancelled_calls_are_still_read);
  tcase_add_test(tests, a_full_disk_refuses_writes_serves_reads_and_recovers);
  tcase_add_test(tests, servers_started_on_a_full_disk_wait_for_room);
  tcase_add_test(tests, free_space_is_reported_only_if_the_store_can_tell);
  tcase_add_loop_test(tests, a_damaged_file_is_named_and_other_tablets_serve, 0, 2);
  tcase_add_test(tests, a_row_of_many_pages_is_read_from_one_state);
  tcase_add_test(tests, a_row_starts_again_if_a_former_owner_cannot_finish_it);
  tcase_add_loop_test(tests, dropped_data_gives_its_space_back, 0, 3);
}
