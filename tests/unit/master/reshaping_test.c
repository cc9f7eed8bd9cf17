// Splits, merges, moves and dropped rows lose no write and revive none, whatever crashes when.
#include "master/reshape.h"
#include "simulation.h"
#include "tests/support/testing.h"

enum { ROWS = 32, SERVERS = 3 };
#define ROW(index) (ROW_LIMIT / ROWS * (index))
#define TICK_US (10 * MILLISECOND_US)

// A write is in its owner's log until a flush puts it in a file.
typedef struct written {
  uint64_t row, epoch;
  const char *log, *file;
  bool dropped;
} written;

static simulation *cluster;
static uint64_t table_id;
static ARRAY(written) writes;
static arena names;

static catalog_table *table(void) {
  return catalog_table_by_id(cluster->state, table_id);
}

static catalog_tablet *tablet_at(uint64_t row) {
  return simulation_tablet_at(table(), row);
}

static bool replays(const catalog_tablet *tablet, const written *write) {
  for (size_t i = 0; i < tablet->contents.log_count && !write->file; i++) {
    log_ref log = tablet->contents.logs[i];
    if (log.epoch == write->epoch && strcmp(log.name, write->log) == 0) return true;
  }
  return false;
}

static void flush_writes(void *context, const catalog_tablet *tablet, const char *file) {
  (void)context;
  for (size_t i = 0; i < writes.count; i++) {
    written *write = &writes.items[i];
    if (!write->file && tablet_at(write->row) == tablet && replays(tablet, write)) {
      write->file = arena_copy_string(&names, file);
    }
  }
}

static void note_drop(void *context, const intent_request *done) {
  (void)context;
  for (size_t i = 0; i < writes.count && done->kind == INTENT_DROP_ROWS; i++) {
    writes.items[i].dropped |= row_range_contains(done->rows, ROW_KEY(writes.items[i].row));
  }
}

static void write_row(uint64_t row) {
  const catalog_tablet *tablet = tablet_at(row);
  if (!tablet->owner) return;
  ARRAY_PUSH(&writes, (written){.row = row,
                                .epoch = tablet->epoch,
                                .log = arena_copy_string(&names, tablet->owner->name)});
}

static void assert_sound(void) {
  bytes covered = NO_BYTES;
  for (size_t i = 0; i < table()->tablets.count; i++) {
    ASSERT_BYTES(table_tablet(table(), i)->location.range.start, covered);
    covered = table_tablet(table(), i)->location.range.end;
  }
  ck_assert_uint_eq(covered.size, 0);
  for (size_t i = 0; i < writes.count; i++) {
    const written *write = &writes.items[i];
    const catalog_tablet *tablet = tablet_at(write->row);
    size_t copies = replays(tablet, write);
    for (size_t j = 0; j < tablet->contents.file_count && write->file; j++) {
      file_ref file = tablet->contents.files[j];
      copies +=
          !strcmp(file.name, write->file) && row_range_contains(file.range, ROW_KEY(write->row));
    }
    if (copies != !write->dropped) ck_abort_msg("write %zu is there %zu times", i, copies);
  }
}

static void tick(void) {
  simulation_run(cluster, TICK_US, TICK_US);
}

static void set_up(void) {
  cluster = simulation_new(test_seed());
  cluster->on_flush = flush_writes;
  cluster->on_change = note_drop;
  for (int i = 0; i < SERVERS; i++) simulation_add_server(cluster);
  table_id = simulation_add_table(cluster, 2)->id;
  tick();
  for (int i = 0; i < ROWS; i++) write_row(ROW(i));
}

static void tear_down(void) {
  simulation_free(cluster);
  ARRAY_FREE(&writes);
  arena_free(&names);
}

static catalog_server *live_server_other_than(const catalog_server *unwanted) {
  catalog_server *chosen = NULL;
  uint64_t seen = 0;
  MAP_FOREACH (catalog_server, server, &cluster->state->servers) {
    if (server->dead || server == unwanted) continue;
    if (rng_below(&cluster->random, ++seen) == 0) chosen = server;
  }
  return chosen;
}

static intent *submit(intent_kind kind, uint64_t first, uint64_t end, uint64_t request_id) {
  return planner_submit(
      cluster->plans,
      &(intent_request){.kind = kind,
                        .table_id = table_id,
                        .rows = {ROW_KEY(first), ROW_KEY(end)},
                        .target = kind == INTENT_MOVE
                                      ? live_server_other_than(tablet_at(first)->owner)->name
                                      : NULL,
                        .by_user = true,
                        .request_id = request_id});
}

static void replace_server(const catalog_server *server) {
  if (server) simulation_kill(cluster, server);
  if (server) simulation_add_server(cluster);
}

// Half of a tick: the planner's, or the servers'.
static void take_step(int step) {
  if (step % 2) {
    simulation_heartbeats(cluster);
  } else {
    planner_run(cluster->plans, cluster->now_us += TICK_US);
  }
  for (int i = 0; i < ROWS; i += 3) write_row(ROW(i));
  assert_sound();
}

enum { KINDS = INTENT_DROP_ROWS + 1, STEPS = 5, MASTER_CRASHES = 1, OWNER_CRASHES = 2 };

START_TEST(a_change_survives_a_crash_at_every_step) {
  intent_kind kind = _i % KINDS;
  int crash_step = _i / KINDS % STEPS, victims = 1 + _i / KINDS / STEPS;
  uint64_t row = kind == INTENT_MERGE ? ROW(16) : ROW(10);
  intent *change = submit(kind, row, ROW(20), 77);
  for (int step = 0; step < 30; step++) {
    if (step == crash_step && (victims & OWNER_CRASHES)) replace_server(tablet_at(row)->owner);
    if (step == crash_step && (victims & MASTER_CRASHES)) {
      simulation_restart_master(cluster);
      change = submit(kind, row, ROW(20), 77);
    }
    take_step(step);
  }
  ck_assert_int_eq(change->state, INTENT_FINISHED);
  ASSERT_OK(status_copy(change->failure));
  ck_assert(catalog_remembers_request(cluster->state, 77));
  ck_assert_uint_eq(table()->tablets.count, 2 + (kind == INTENT_SPLIT) - (kind == INTENT_MERGE));
  if (kind != INTENT_MOVE) ck_assert_uint_eq(cluster->changes[kind], 1);
}

START_TEST(random_changes_and_crashes_keep_every_write) {
  rng *random = &cluster->random;
  random->state += (uint64_t)_i;
  for (int round = 0; round < 600; round++) {
    uint64_t first = 1 + rng_below(random, ROWS - 1), choice = rng_below(random, 100);
    catalog_tablet *tablet = tablet_at(ROW(first));
    if (choice < 16) {
      submit(choice % KINDS, ROW(first), ROW(first + 1 + rng_below(random, ROWS - first)), 0);
    } else if (choice < 20) {
      replace_server(tablet->owner);
    } else if (choice < 22) {
      simulation_restart_master(cluster);
    } else if (choice < 26) {
      cluster->sluggish = choice < 24 ? tablet->owner : NULL;
    } else if (choice < 28) {
      cluster->records_left = choice < 27 ? 0 : SIZE_MAX;
    } else if (choice < 34 && tablet->owner) {
      simulation_commit(cluster, tablet, choice < 30);
    } else if (choice < 60) {
      write_row(ROW(first));
    } else if (choice < 80) {
      simulation_heartbeats(cluster);
    } else {
      planner_run(cluster->plans, cluster->now_us += 3 * TICK_US);
    }
    assert_sound();
  }
  cluster->sluggish = NULL;
  cluster->records_left = SIZE_MAX;
  simulation_run(cluster, 400 * TICK_US, TICK_US);
  assert_sound();
  for (size_t i = 0; i < table()->tablets.count; i++) {
    ck_assert(table_tablet(table(), i)->owner && !table_tablet(table(), i)->release);
  }
}

START_TEST(a_split_is_one_record_after_the_release) {
  catalog_server *owner = tablet_at(ROW(4))->owner;
  uint64_t parent = tablet_at(ROW(4))->location.id;
  submit(INTENT_SPLIT, ROW(4), ROW_LIMIT, 0);
  take_step(0);
  take_step(1);
  cluster->records_left = 1;
  take_step(2);
  for (int i = 3; i <= 4; i++) {
    ck_assert_ptr_eq(tablet_at(ROW(i))->owner, owner);
    ck_assert_uint_eq(tablet_at(ROW(i))->epoch, 2);
    ck_assert_uint_ne(tablet_at(ROW(i))->location.id, parent);
  }
  ck_assert(tablet_at(ROW(4))->user_boundary);
}

START_TEST(a_tablet_does_not_wait_long_for_a_slow_neighbour) {
  catalog_server *quick = tablet_at(0)->owner;
  cluster->sluggish = tablet_at(ROW(16))->owner;
  intent *change = submit(_i ? INTENT_DROP_ROWS : INTENT_MERGE, ROW(16 - _i), ROW(20), 0);
  int unserved_ticks = 0;
  for (int i = 0; i < 300; i++) {
    tick();
    unserved_ticks += !tablet_at(0)->owner;
  }
  ck_assert_int_eq(unserved_ticks, 4);
  ck_assert_ptr_eq(tablet_at(0)->owner, quick);
  ck_assert_int_eq(change->state, INTENT_WAITING);
  cluster->sluggish = NULL;
  tick();
  tick();
  ck_assert(change->state == INTENT_FINISHED && !change->failure);
  assert_sound();
}

// As a server does that cannot load the tablet.
static void hand_back(const catalog_tablet *tablet) {
  tablet_entry entry = tablet_entry_of(tablet);
  ck_assert(entry.release);
  entry.owner = "", entry.release = false;
  entry.contents.log_count--;
  buffer record = {0};
  record_tablet(&record, &entry);
  simulation_apply(cluster, &record);
}

START_TEST(a_tablet_handed_back_with_its_logs_is_not_edited) {
  replace_server(tablet_at(0)->owner);
  intent *change = submit(INTENT_DROP_ROWS, 0, ROW(8), 0);
  planner_run(cluster->plans, cluster->now_us);
  for (int tries = 0; change->state == INTENT_WAITING; tries++) {
    ck_assert_int_lt(tries, 20);
    hand_back(tablet_at(0));
    planner_run(cluster->plans, cluster->now_us);
    if (_i) tablet_at(0)->activity.problem = string_copy("bad checksum");
    planner_run(cluster->plans, cluster->now_us);
  }
  ASSERT_FAILS(status_copy(change->failure), STATUS_FAILED_PRECONDITION,
               _i ? "bad checksum" : "cannot be recovered");
  assert_sound();
}

START_TEST(the_rows_of_a_tablet_with_a_lost_file_can_be_dropped) {
  tablet_at(0)->activity.problem = string_copy("no such file");
  intent *change = submit(INTENT_DROP_ROWS, 0, ROW(16), 0);
  planner_run(cluster->plans, cluster->now_us);
  hand_back(tablet_at(0));
  planner_run(cluster->plans, cluster->now_us);
  ck_assert(change->state == INTENT_FINISHED && !change->failure);
  assert_sound();
}

START_TEST(a_merge_undoes_a_split_and_keeps_the_higher_counters) {
  const char *results[] = {"a.results", "b.results"};
  file_ref files[] = {{"wide", ALL_ROWS, 100, 0},
                      {"low", {LITERAL("a"), LITERAL("c")}, 10, 0},
                      {"bulk", ALL_ROWS, 10, 5}};
  manifest parent = {files, 3, 9, 1000, NULL, 0, results, 1};
  row_range below = {NO_BYTES, LITERAL("m")}, above = {LITERAL("m"), NO_BYTES};
  manifest lower = manifest_narrow(&names, &parent, ALL_ROWS, below);
  manifest upper = manifest_narrow(&names, &parent, ALL_ROWS, above);
  ck_assert_uint_eq(lower.file_count, 3);
  ck_assert_uint_eq(lower.files[1].bytes, 10);
  ck_assert_uint_eq(upper.file_count, 2);
  ck_assert(upper.last_sequence == 9 && upper.last_timestamp_us == 1000);
  ck_assert_uint_eq(upper.result_file_count, 1);

  lower.last_sequence = 20;
  upper.last_timestamp_us = 2000;
  upper.result_file_count = 2;
  ((file_ref *)upper.files)[1].sequence = 6;
  manifest joined = manifest_join(&names, &lower, below, &upper, above);
  ck_assert(joined.last_sequence == 20 && joined.last_timestamp_us == 2000);
  ck_assert_uint_eq(joined.result_file_count, 2);
  ck_assert_uint_eq(joined.file_count, 4); // The halves of "bulk" differ in sequence.
  ck_assert(row_range_covers(joined.files[3].range, ALL_ROWS) && joined.files[3].bytes == 100);
}

// The upper tablet has compacted its half of the file away, and deleted rows with it.
START_TEST(a_merge_does_not_widen_a_files_range) {
  file_ref shared = {"shared", ALL_ROWS, 100, 0};
  manifest lower = {.files = &shared, .file_count = 1}, upper = {0};
  manifest joined = manifest_join(&names, &lower, (row_range){NO_BYTES, LITERAL("m")}, &upper,
                                  (row_range){LITERAL("m"), NO_BYTES});
  ASSERT_BYTES(joined.files[0].range.end, LITERAL("m"));
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_loop_test(tests, a_change_survives_a_crash_at_every_step, 0, KINDS * STEPS * 3);
  tcase_add_loop_test(tests, random_changes_and_crashes_keep_every_write, 0, 8);
  tcase_add_test(tests, a_split_is_one_record_after_the_release);
  tcase_add_loop_test(tests, a_tablet_does_not_wait_long_for_a_slow_neighbour, 0, 2);
  tcase_add_loop_test(tests, a_tablet_handed_back_with_its_logs_is_not_edited, 0, 2);
  tcase_add_test(tests, the_rows_of_a_tablet_with_a_lost_file_can_be_dropped);
  tcase_add_test(tests, a_merge_undoes_a_split_and_keeps_the_higher_counters);
  tcase_add_test(tests, a_merge_does_not_widen_a_files_range);
}
