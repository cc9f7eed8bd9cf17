// A server that follows the differences ends up with the whole map.
#include "common/wire/message.h"
#include "master/map_update.h"
#include "simulation.h"
#include "tests/support/testing.h"

typedef struct known_tablet {
  uint64_t id, table_id, epoch;
  bool release;
  const char *owner;
} known_tablet;

static simulation *cluster;
static catalog_server *follower;
static ARRAY(known_tablet) known;
static uint64_t known_version;
static arena pool;

static void set_up(void) {
  cluster = simulation_new(test_seed());
  follower = simulation_add_server(cluster);
  known_version = 0;
}

static void tear_down(void) {
  simulation_free(cluster);
  ARRAY_FREE(&known);
  arena_free(&pool);
}

// Tables' and tablets' ids differ in the simulation, so one function serves for both.
static void forget(uint64_t id) {
  for (size_t i = known.count; i-- > 0;) {
    if (known.items[i].id != id && known.items[i].table_id != id) continue;
    known.items[i] = known.items[--known.count];
  }
}

static Stele__V1__MapUpdate *next_update(void) {
  return map_update_build(&pool, cluster->state, follower, known_version);
}

static void follow(const Stele__V1__MapUpdate *update) {
  for (size_t i = 0; i < update->n_dropped_tables; i++) forget(update->dropped_tables[i]);
  for (size_t i = 0; i < update->n_dropped_tablets; i++) forget(update->dropped_tablets[i]);
  for (size_t i = 0; i < update->n_tablets; i++) {
    const Stele__V1__TabletState *state = update->tablets[i];
    for (size_t j = 0; j < i; j++) INVARIANT(update->tablets[j]->id != state->id);
    INVARIANT(!state->manifest == (strcmp(state->owner, follower->name) != 0));
    forget(state->id);
    ARRAY_PUSH(&known, (known_tablet){state->id, state->table_id, state->epoch, state->release,
                                      arena_copy_string(&pool, state->owner)});
  }
  known_version = update->version;
}

static void assert_up_to_date(void) {
  ck_assert_uint_eq(known.count, cluster->state->tablets.count);
  for (size_t i = 0; i < known.count; i++) {
    const catalog_tablet *tablet = catalog_tablet_by_id(cluster->state, known.items[i].id);
    INVARIANT(tablet);
    tablet_entry entry = tablet_entry_of(tablet);
    INVARIANT(entry.epoch == known.items[i].epoch && entry.release == known.items[i].release &&
              strcmp(entry.owner, known.items[i].owner) == 0);
  }
}

START_TEST(differences_add_up_to_the_map) {
  rng *random = &cluster->random;
  follow(next_update());
  catalog_table *table = simulation_add_table(cluster, 3);
  catalog_server *other = simulation_add_server(cluster);
  for (int round = 0; round < 400; round++) {
    uint64_t choice = rng_below(random, 20);
    if (choice < 6) {
      planner_submit(cluster->plans,
                     &(intent_request){.kind = choice % 2 ? INTENT_SPLIT : INTENT_MERGE,
                                       .table_id = table->id,
                                       .rows.start = ROW_KEY(1 + rng_below(random, 8)),
                                       .by_user = true});
    } else if (choice == 6) {
      simulation_kill(cluster, other);
      other = simulation_add_server(cluster);
    } else if (choice == 7) {
      buffer record = {0};
      record_dropped_table(&record, table->id);
      simulation_apply(cluster, &record);
      table = simulation_add_table(cluster, 3);
    } else if (choice < 16) {
      simulation_run(cluster, 1000, 1000);
    } else {
      ck_assert(!next_update()->complete);
      follow(next_update());
      assert_up_to_date();
    }
  }
}

START_TEST(a_commit_of_files_is_no_news) {
  catalog_table *table = simulation_add_table(cluster, 3);
  simulation_run(cluster, 1000, 1000);
  follow(next_update());
  simulation_commit(cluster, table_tablet(table, 1), false);
  ck_assert_uint_eq(cluster->state->map_version, known_version);
  simulation_commit(cluster, table_tablet(table, 1), true);
  ck_assert_uint_eq(next_update()->n_tablets, 1);
  ck_assert_uint_eq(next_update()->n_tables, 0);
}

START_TEST(a_server_from_before_the_history_gets_the_whole_map) {
  catalog_table *table = simulation_add_table(cluster, 3);
  follow(next_update());
  simulation_run(cluster, 1000, 1000);
  uint64_t version = cluster->state->map_version, table_id = table->id;
  simulation_restart_master(cluster);
  follower = table_tablet(catalog_table_by_id(cluster->state, table_id), 0)->owner;
  ck_assert(next_update()->complete && next_update()->n_tablets == 3);
  follow(next_update());
  ck_assert_uint_eq(known_version, version);
  ck_assert(!next_update()->complete);
}

START_TEST(the_history_is_bounded) {
  catalog_table *table = simulation_add_table(cluster, 1);
  follow(next_update());
  tablet_entry entry = {
      .id = table_tablet(table, 0)->location.id, .table_id = table->id, .owner = ""};
  while (entry.epoch++ < 140000) {
    buffer record = {0};
    record_tablet(&record, &entry);
    simulation_apply(cluster, &record);
  }
  ck_assert_uint_lt(cluster->state->history.count, 100000);
  ck_assert(next_update()->complete);
  known_version = cluster->state->history_start;
  ck_assert(!next_update()->complete && next_update()->n_tablets == 1);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, differences_add_up_to_the_map);
  tcase_add_test(tests, a_commit_of_files_is_no_news);
  tcase_add_test(tests, a_server_from_before_the_history_gets_the_whole_map);
  tcase_add_test(tests, the_history_is_bounded);
}
