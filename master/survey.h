// What each live server carries, as the input of the master's decisions.
#pragma once

#include "master/catalog.h"

// In the order in which the balancer cares about them.
typedef enum measure {
  MEASURE_LOAD, // Requests a second.
  MEASURE_SIZE, // Bytes.
  MEASURE_COUNT,
  MEASURES,
} measure;

// How fit a server is to be given tablets; each is better than the one before.
typedef enum fitness {
  FIT_FOR_NOTHING, // Dead, or shutting down.
  FIT_DRAINED,
  FIT_SILENT, // It has missed heartbeats, and may be about to lose its lease.
  FIT_FULLY,
} fitness;

typedef struct server_load {
  catalog_server *server;
  fitness fit;
  double carried[MEASURES];
  size_t changes; // Splits, merges and moves under way that involve it.
} server_load;

typedef struct survey {
  int64_t now_us;
  server_load *servers; // The live ones; each server's `survey_position` is its index.
  size_t count;
  fitness best_fit;
  size_t best_fit_count;
  double mean[MEASURES]; // Over the servers with the best fit.
} survey;

fitness server_fitness(const catalog_server *server, int64_t now_us);
double tablet_measure(const catalog_tablet *tablet, measure kind, int64_t now_us);
// A difference between servers that is too small to act on.
double measure_slack(measure kind);

// Takes time in proportion to the number of tablets. Valid until the catalog changes.
survey survey_take(arena *pool, const catalog *state, int64_t now_us);

static inline server_load *survey_of(const survey *loads, const catalog_server *server) {
  return &loads->servers[server->survey_position];
}

// Whether the server carries so much more than the mean that it should shed some.
bool survey_is_over(const survey *loads, const server_load *load, measure kind);
// Adds `step` to the entry of `counts` for the owner of each of the table's tablets.
void survey_count_table(const catalog_table *table, long *counts, long step);
