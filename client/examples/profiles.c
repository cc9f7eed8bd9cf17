// Profiles: one wide row a user, under a random id, with events as the versions of a column. One
// atomic write adds an event to two families, which forget it by different rules.
#include "example.h"

#include <sys/random.h>

static const stele_change families[] = {
    {STELE_CREATE_FAMILY, "recent", .gc = {STELE_GC_MAX_VERSIONS, .max_versions = 3}},
    {STELE_CREATE_FAMILY, "history", .gc = {STELE_GC_MAX_AGE, .max_age_us = 30 * STELE_DAY},
     .group = "cold"},
};

static void record(stele_table *table, stele_bytes user, const char *kind, const char *event,
                   int64_t time_us) {
  stele_mutation *changes = stele_mutation_new(user);
  stele_mutation_set_at(changes, "recent", stele_text(kind), time_us, stele_text(event));
  stele_mutation_set_at(changes, "history", stele_text(kind), time_us, stele_text(event));
  check(stele_write(table, changes, NULL, NULL));
  stele_mutation_free(changes);
}

// Takes `filter`.
static void show(stele_table *table, stele_bytes user, const char *title, stele_filter *filter) {
  stele_row *row;
  check(stele_get(table, user, filter, NULL, &row));
  printf("%s:", title);
  for (size_t i = 0; i < row->cell_count; i++) printf(" %.*s", TEXT(row->cells[i].value));
  printf("\n");
  stele_free(row);
  stele_filter_free(filter);
}

int main(void) {
  stele_client *client;
  check(stele_client_open(NULL, &client));
  stele_table *table = fresh_table(client, "example-profiles", families, COUNT_OF(families));

  // Random ids spread new users over every tablet; counted ones would all go to the last.
  uint64_t id;
  if (getentropy(&id, sizeof id) != 0) return EXIT_FAILURE;
  stele_key *key = stele_key_new();
  stele_key_uint64(key, id, STELE_ASCENDING);
  stele_bytes user = stele_key_bytes(key);

  int64_t now_us = stele_now();
  record(table, user, "search", "atlas", now_us - 45 * STELE_DAY);
  record(table, user, "search", "boots", now_us - 20 * STELE_DAY);
  record(table, user, "search", "compass", now_us - 9 * STELE_DAY);
  record(table, user, "search", "dinghy", now_us - 2 * STELE_DAY);
  record(table, user, "search", "engine", now_us);

  show(table, user, "recent", stele_filter_family("recent"));
  show(table, user, "history", stele_filter_family("history"));
  show(table, user, "this week",
       STELE_CHAIN(stele_filter_column("history", stele_text("search")),
                   stele_filter_time_range(now_us - 7 * STELE_DAY, 0)));

  stele_key_free(key);
  stele_client_close(client);
}
