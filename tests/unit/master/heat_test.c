// The load's history stays small, and keeps the hot range, however many tablets there are.
#include "master/heat.h"
#include "simulation.h"
#include "tests/support/testing.h"

static simulation *cluster;
static heat_history history;
static heat_rates bands[MAX_HEAT_BANDS];

static void set_up(void) {
  cluster = simulation_new(test_seed());
  history = (heat_history){0};
}

static void tear_down(void) {
  heat_free(&history);
  simulation_free(cluster);
}

START_TEST(one_hot_tablet_among_thousands_keeps_its_place) {
  catalog_table *table = simulation_add_table(cluster, 100 * (size_t)MAX_HEAT_BANDS);
  for (size_t i = 0; i < table->tablets.count; i++) {
    table_tablet(table, i)->activity.reads_per_second = 1;
  }
  table_tablet(table, 1799)->activity.writes_per_second = 5000;
  heat_record(&history, cluster->state, 0);
  ck_assert_uint_le(heat_sample_at(&history, 0)->span_count, MAX_HEAT_SPANS);
  heat_project(heat_sample_at(&history, 0), table, bands);
  for (size_t i = 0; i < MAX_HEAT_BANDS; i++) {
    ck_assert_double_eq_tol(bands[i].reads, 100, 0.001);
    ck_assert_double_eq_tol(bands[i].writes, i == 17 ? 5000 : 0, 0.001);
  }
}

START_TEST(an_old_sample_is_laid_over_the_present_tablets) {
  catalog_table *table = simulation_add_table(cluster, 4);
  heat_span spans[] = {
      {table->id, {NO_BYTES, table_tablet(table, 1)->location.range.end}, {.reads = 10}},
      {table->id, {ROW_KEY(ROW_LIMIT - 9), ROW_KEY(ROW_LIMIT - 5)}, {.reads = 3}},
      {table->id, {ROW_KEY(ROW_LIMIT - 5), NO_BYTES}, {.reads = 4}},
      {table->id + 1, {NO_BYTES, NO_BYTES}, {.reads = 1000}},
  };
  heat_project(&(heat_sample){.spans = spans, .span_count = COUNT_OF(spans)}, table, bands);
  const double expected[] = {5, 5, 0, 7};
  for (size_t i = 0; i < COUNT_OF(expected); i++) ck_assert_double_eq(bands[i].reads, expected[i]);
}

START_TEST(the_oldest_samples_and_the_quietest_tables_are_dropped) {
  for (size_t i = 0; i <= MAX_HEAT_SPANS; i++) {
    table_tablet(simulation_add_table(cluster, 1), 0)->activity.reads_per_second = (double)i + 1;
  }
  for (int64_t time_us = 0; time_us < HEAT_SAMPLES + 7; time_us++) {
    heat_record(&history, cluster->state, time_us);
  }
  ck_assert_uint_eq(heat_sample_count(&history), HEAT_SAMPLES);
  const heat_sample *oldest = heat_sample_at(&history, 0);
  ck_assert_int_eq(oldest->wall_time_us, 7);
  ck_assert_uint_eq(oldest->span_count, MAX_HEAT_SPANS);
  ck_assert_double_eq(oldest->spans[MAX_HEAT_SPANS - 1].rates.reads, 2);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, one_hot_tablet_among_thousands_keeps_its_place);
  tcase_add_test(tests, an_old_sample_is_laid_over_the_present_tablets);
  tcase_add_test(tests, the_oldest_samples_and_the_quietest_tables_are_dropped);
}
