// Placement, balancing, and automatic splits and merges, in the simulation.
#include "master/survey.h"
#include "simulation.h"
#include "tests/support/testing.h"

enum { MAX_SERVERS = 12 };
#define SPLIT_BYTES (512.0 * MIB)

static simulation *cluster;
static catalog_server *servers[MAX_SERVERS];
static size_t server_count;

static void set_up(void) {
  cluster = simulation_new(test_seed());
  server_count = 0;
}

static void tear_down(void) {
  simulation_free(cluster);
}

static void add_servers(size_t count) {
  while (count--) servers[server_count++] = simulation_add_server(cluster);
}

static void run_for(int64_t seconds) {
  simulation_run(cluster, seconds * SECOND_US, SECOND_US);
}

static void add_band(const catalog_table *table, uint64_t first, uint64_t end, double size,
                     double rate) {
  ARRAY_PUSH(&cluster->bands, (band){table->id, first, end, size, rate});
}

typedef struct extremes {
  double least, most;
} extremes;

// Over the live servers. `table` may be NULL for all.
static extremes carried(const catalog_table *table, measure kind) {
  extremes found = {1e300, 0};
  for (size_t i = 0; i < server_count; i++) {
    if (servers[i]->dead) continue;
    double sum = 0;
    const catalog_tablet *tablet;
    TAILQ_FOREACH (tablet, &servers[i]->tablets, link) {
      if (!table || tablet->table == table) sum += tablet_measure(tablet, kind, NO_DEADLINE);
    }
    found = (extremes){MIN_OF(found.least, sum), MAX_OF(found.most, sum)};
  }
  return found;
}

static void assert_even(const catalog_table *table, double tolerance) {
  extremes counts = carried(table, MEASURE_COUNT);
  ck_assert_double_le(counts.most - counts.least, tolerance);
}

static void assert_at_rest(void) {
  size_t before = simulation_change_count(cluster);
  run_for(700);
  ck_assert_uint_eq(simulation_change_count(cluster), before);
  ck_assert(TAILQ_EMPTY(&cluster->state->unowned));
}

START_TEST(new_tables_are_spread_without_a_move) {
  add_servers(5);
  catalog_table *first = simulation_add_table(cluster, 23),
                *second = simulation_add_table(cluster, 7);
  for (int i = 0; i < 10; i++) simulation_add_table(cluster, 1);
  run_for(1);
  assert_even(first, 1);
  assert_even(second, 1);
  assert_even(NULL, 1);
  assert_at_rest();
  ck_assert_uint_eq(simulation_change_count(cluster), 0);
}

START_TEST(tablets_wait_for_a_server) {
  catalog_table *table = simulation_add_table(cluster, 3);
  uint64_t records = cluster->state->record_count;
  run_for(5);
  ck_assert_uint_eq(cluster->state->record_count, records);
  add_servers(1);
  planner_run(cluster->plans, cluster->now_us);
  ck_assert_uint_eq(servers[0]->tablet_count, 3);
  const catalog_tablet *tablet = table_tablet(table, 1);
  ck_assert_uint_eq(tablet->epoch, 1);
  ck_assert_uint_eq(tablet->contents.log_count, 1);
  ck_assert_str_eq(tablet->contents.logs[0].name, servers[0]->name);
}

START_TEST(a_dead_servers_tablets_are_recovered_by_many) {
  add_servers(7);
  simulation_add_table(cluster, 84);
  run_for(1);
  add_servers(1); // Empty, and so the most inviting.
  simulation_kill(cluster, servers[0]);
  planner_run(cluster->plans, cluster->now_us);
  size_t recovering = 0;
  for (size_t i = 1; i < server_count; i++) {
    size_t replays = 0;
    const catalog_tablet *tablet;
    TAILQ_FOREACH (tablet, &servers[i]->tablets, link) replays += tablet->contents.log_count == 2;
    ck_assert_uint_le(replays, 4);
    recovering += replays;
  }
  ck_assert_uint_eq(recovering, 12);
}

START_TEST(unfit_servers_are_a_last_resort) {
  add_servers(4);
  cluster->now_us += 3 * SECOND_US;
  servers[0]->heard_at_us = cluster->now_us;
  servers[2]->drained = true;
  servers[3]->leaving = true;
  simulation_add_table(cluster, 6);
  for (size_t i = 0; i < 3; i++) {
    planner_run(cluster->plans, cluster->now_us);
    ck_assert_uint_eq(servers[i]->tablet_count, 6);
    simulation_kill(cluster, servers[i]);
  }
  planner_run(cluster->plans, cluster->now_us);
  ck_assert_uint_eq(servers[3]->tablet_count, 0);
}

START_TEST(new_servers_get_a_share_of_each_table) {
  add_servers(1);
  catalog_table *first = simulation_add_table(cluster, 12),
                *second = simulation_add_table(cluster, 8);
  run_for(1);
  add_servers(3);
  run_for(60);
  assert_even(first, 0);
  assert_even(second, 0);
  ck_assert_uint_le(cluster->changes[INTENT_MOVE], 18); // 15 are needed.
  assert_at_rest();
}

START_TEST(a_table_is_spread_even_when_the_counts_are_level) {
  add_servers(1);
  catalog_table *first = simulation_add_table(cluster, 6);
  run_for(1);
  servers[0]->leaving = true;
  add_servers(1);
  catalog_table *second = simulation_add_table(cluster, 6);
  run_for(1);
  servers[0]->leaving = false;
  run_for(30);
  assert_even(first, 0);
  assert_even(second, 0);
  assert_at_rest();
}

START_TEST(levelling_the_counts_does_not_upset_the_sizes) {
  add_servers(1);
  catalog_table *table = simulation_add_table(cluster, 8);
  add_band(table, 0, ROW_LIMIT / 2, 4 * 500.0 * MIB, 0);
  run_for(2);
  add_servers(1);
  run_for(30);
  assert_even(table, 0);
  ck_assert_uint_eq(cluster->changes[INTENT_MOVE], 4);
  ck_assert_double_eq(carried(table, MEASURE_SIZE).most, 2 * 500.0 * MIB);
}

START_TEST(a_large_tablet_splits_until_its_parts_fit) {
  add_servers(3);
  catalog_table *table = simulation_add_table(cluster, 1);
  add_band(table, 0, ROW_LIMIT, 12 * SPLIT_BYTES, 0);
  run_for(100);
  ck_assert_uint_eq(table->tablets.count, 16);
  assert_even(table, 1);
  assert_at_rest();
}

START_TEST(a_large_row_is_not_split) {
  add_servers(2);
  catalog_table *table = simulation_add_table(cluster, 1);
  add_band(table, 1000, 1001, 3 * SPLIT_BYTES, 0);
  run_for(60);
  ck_assert_uint_le(table->tablets.count, 2);
  assert_at_rest();
}

START_TEST(a_hot_range_is_split_and_spread) {
  add_servers(4);
  catalog_table *table = simulation_add_table(cluster, 4);
  add_band(table, 5000, 9000, 0, 40000);
  run_for(OBSERVATION_US / SECOND_US);
  ck_assert_uint_eq(simulation_change_count(cluster), 0);
  run_for(120);
  ck_assert_double_le(carried(NULL, MEASURE_LOAD).most, 13000);
  ck_assert_uint_le(table->tablets.count, 12);
  assert_at_rest();
}

START_TEST(a_burst_or_a_hot_row_or_a_lone_server_causes_no_split) {
  add_servers(_i == 2 ? 1 : 3);
  catalog_table *table = simulation_add_table(cluster, 3);
  add_band(table, 5000, _i == 1 ? 5001 : 9000, 0, 40000);
  run_for(5);
  if (_i == 0) cluster->bands.count = 0;
  assert_at_rest();
  ck_assert_uint_eq(simulation_change_count(cluster), 0);
}

START_TEST(small_quiet_neighbours_merge_but_for_a_users_boundaries) {
  add_servers(3);
  catalog_table *table = simulation_add_table(cluster, 3);
  add_band(table, 0, ROW_LIMIT, 10 * SPLIT_BYTES, 0);
  run_for(60);
  ck_assert_uint_eq(table->tablets.count, 12);

  cluster->bands.items[0].bytes = 2 * SPLIT_BYTES; // Pairs are still a third of the split size.
  assert_at_rest();
  cluster->bands.items[0] = (band){table->id, 0, ROW_LIMIT, MIB, 12 * 20};
  assert_at_rest();
  cluster->bands.items[0].rate = 0;
  run_for(290);
  ck_assert_uint_eq(table->tablets.count, 12);
  run_for(700);
  ck_assert_uint_eq(table->tablets.count, 3);
  ck_assert(bytes_equal(table_tablet(table, 1)->location.range.start, ROW_KEY(ROW_LIMIT / 3)));
}

START_TEST(a_drained_server_is_emptied_and_stays_so) {
  add_servers(3);
  simulation_add_table(cluster, 120);
  run_for(1);
  servers[0]->drained = true;
  run_for(5);
  ck_assert_uint_eq(servers[0]->tablet_count, 0);
  ck_assert_uint_eq(servers[1]->tablet_count, 60);
  simulation_add_table(cluster, 4);
  assert_at_rest();
  ck_assert_uint_eq(servers[0]->tablet_count, 0);
}

START_TEST(any_steady_workload_comes_to_rest_in_balance) {
  rng *random = &cluster->random;
  random->state += (uint64_t)_i;
  add_servers(1 + rng_below(random, 3));
  for (int i = 0; i < 4; i++) {
    catalog_table *table = simulation_add_table(cluster, 1 + rng_below(random, 12));
    for (int j = 0; j < 2; j++) {
      uint64_t first = rng_below(random, ROW_LIMIT / 2);
      add_band(table, first, first + 1000 + rng_below(random, ROW_LIMIT / 2),
               rng_fraction(random) * 4 * SPLIT_BYTES, rng_fraction(random) * 8000);
    }
  }
  run_for(30);
  add_servers(2 + rng_below(random, 5));
  run_for(1000);
  assert_at_rest();
  arena pool = {0};
  double mean = survey_take(&pool, cluster->state, cluster->now_us).mean[MEASURE_LOAD];
  arena_free(&pool);
  ck_assert_double_le(carried(NULL, MEASURE_LOAD).most, 1.5 * mean);
}

START_TEST(noise_in_the_load_moves_nothing) {
  add_servers(4);
  catalog_table *table = simulation_add_table(cluster, 16);
  add_band(table, 0, ROW_LIMIT, 0, 40000);
  cluster->noise = 0.6;
  assert_at_rest();
  ck_assert_uint_eq(simulation_change_count(cluster), 0);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, new_tables_are_spread_without_a_move);
  tcase_add_test(tests, tablets_wait_for_a_server);
  tcase_add_test(tests, a_dead_servers_tablets_are_recovered_by_many);
  tcase_add_test(tests, unfit_servers_are_a_last_resort);
  tcase_add_test(tests, new_servers_get_a_share_of_each_table);
  tcase_add_test(tests, a_table_is_spread_even_when_the_counts_are_level);
  tcase_add_test(tests, levelling_the_counts_does_not_upset_the_sizes);
  tcase_add_test(tests, a_large_tablet_splits_until_its_parts_fit);
  tcase_add_test(tests, a_large_row_is_not_split);
  tcase_add_test(tests, a_hot_range_is_split_and_spread);
  tcase_add_loop_test(tests, a_burst_or_a_hot_row_or_a_lone_server_causes_no_split, 0, 3);
  tcase_add_test(tests, small_quiet_neighbours_merge_but_for_a_users_boundaries);
  tcase_add_test(tests, a_drained_server_is_emptied_and_stays_so);
  tcase_add_loop_test(tests, any_steady_workload_comes_to_rest_in_balance, 0, 3);
  tcase_add_test(tests, noise_in_the_load_moves_nothing);
}
