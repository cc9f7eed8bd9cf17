#include "master/survey.h"

// Heartbeats come every second.
#define SILENCE_US (2500 * MILLISECOND_US)
#define OVER_MEAN 1.25

fitness server_fitness(const catalog_server *server, int64_t now_us) {
  if (server->dead || server->leaving) return FIT_FOR_NOTHING;
  if (server->drained) return FIT_DRAINED;
  return now_us - server->heard_at_us > SILENCE_US ? FIT_SILENT : FIT_FULLY;
}

double tablet_measure(const catalog_tablet *tablet, measure kind, int64_t now_us) {
  if (kind == MEASURE_LOAD) return tablet_rate(tablet, now_us);
  return kind == MEASURE_SIZE ? (double)tablet_bytes(tablet) : 1;
}

double measure_slack(measure kind) {
  static const double slack[MEASURES] = {200, 256 * MIB, 1};
  return slack[kind];
}

static server_load load_of(catalog_server *server, int64_t now_us) {
  server_load load = {.server = server, .fit = server_fitness(server, now_us)};
  const catalog_tablet *tablet;
  TAILQ_FOREACH (tablet, &server->tablets, link) {
    for (measure kind = 0; kind < MEASURES; kind++) {
      load.carried[kind] += tablet_measure(tablet, kind, now_us);
    }
  }
  return load;
}

survey survey_take(arena *pool, const catalog *state, int64_t now_us) {
  survey loads = {.now_us = now_us, .servers = ARENA_NEW(pool, server_load, state->servers.count)};
  MAP_FOREACH (catalog_server, server, &state->servers) {
    if (server->dead) continue;
    server_load load = load_of(server, now_us);
    loads.best_fit = MAX_OF(loads.best_fit, load.fit);
    server->survey_position = loads.count;
    loads.servers[loads.count++] = load;
  }
  for (size_t i = 0; i < loads.count; i++) {
    if (loads.servers[i].fit != loads.best_fit) continue;
    loads.best_fit_count++;
    for (measure kind = 0; kind < MEASURES; kind++) {
      loads.mean[kind] += loads.servers[i].carried[kind];
    }
  }
  for (measure kind = 0; kind < MEASURES; kind++) {
    loads.mean[kind] /= (double)MAX_OF(loads.best_fit_count, 1);
  }
  return loads;
}

bool survey_is_over(const survey *loads, const server_load *load, measure kind) {
  return load->carried[kind] > loads->mean[kind] * OVER_MEAN + measure_slack(kind);
}

void survey_count_table(const catalog_table *table, long *counts, long step) {
  for (size_t i = 0; i < table->tablets.count; i++) {
    const catalog_server *owner = table_tablet(table, i)->owner;
    if (owner) counts[owner->survey_position] += step;
  }
}
