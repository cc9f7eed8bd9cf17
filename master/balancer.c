#include "master/balancer.h"

#include <math.h>

// A move for a lesser aim leaves its target under this share of the mean: well short of shedding.
#define ROOM_OVER_MEAN 1.1
// A piece larger than this share of a gap would mostly just reverse it.
#define MAX_SHARE_OF_GAP 0.75
// Counts may differ by this share of their mean, and always by one.
#define COUNT_TOLERANCE 0.1

enum {
  TARGETS_TRIED = 8,
  // A tablet moved for its load stays put this long, so that noise cannot bounce it.
  PINNED_OBSERVATIONS = 30,
};

static const char *const reasons[MEASURES] = {"load", "size", "count"};

static bool counts_differ(double more, double fewer, double mean) {
  return more - fewer >= MAX_OF(2, mean * COUNT_TOLERANCE);
}

bool balancer_should_shed(const review *self, const server_load *load, measure kind) {
  if (kind == MEASURE_COUNT) return load->carried[kind] > self->loads.mean[kind];
  if (kind == MEASURE_SIZE) return survey_is_over(&self->loads, load, kind);
  int64_t since_us = load->server->overloaded_since_us;
  return since_us && self->loads.now_us - since_us >= self->observation_us;
}

// Whether the tablet may go to `target` without harm to the aims that outrank `aim`.
static bool may_move(const review *self, const catalog_tablet *tablet, const server_load *target,
                     measure aim) {
  int64_t now_us = self->loads.now_us;
  if (!review_is_settled(self, tablet) || now_us < tablet->activity.pinned_until_us) return false;
  for (measure kind = 0; kind < aim; kind++) {
    double added = tablet_measure(tablet, kind, now_us), slack = measure_slack(kind);
    double room = self->loads.mean[kind] * ROOM_OVER_MEAN + slack / 2 - target->carried[kind];
    if (added > room && added > slack / 200) return false;
  }
  return true;
}

static void propose_move(review *self, catalog_tablet *tablet, server_load *target,
                         const char *reason, int64_t pin_us) {
  target->changes++;
  review_propose(self, tablet,
                 (intent_request){.kind = INTENT_MOVE,
                                  .rows.start = tablet->location.range.start,
                                  .target = target->server->name,
                                  .pin_us = pin_us,
                                  .reason = reason});
}

// The tablet that comes nearest to halving the gap in load or size, or NULL.
static catalog_tablet *pick_to_level(const review *self, const server_load *source,
                                     const server_load *target, measure kind) {
  double gap = source->carried[kind] - target->carried[kind];
  double least_useful = source->carried[kind] / source->carried[MEASURE_COUNT] / 4;
  double best_distance = INFINITY;
  catalog_tablet *tablet, *best = NULL;
  TAILQ_FOREACH (tablet, &source->server->tablets, link) {
    double piece = tablet_measure(tablet, kind, self->loads.now_us);
    double distance = fabs(piece - gap / 2);
    if (piece >= least_useful && piece <= gap * MAX_SHARE_OF_GAP && distance < best_distance &&
        may_move(self, tablet, target, kind)) {
      best = tablet;
      best_distance = distance;
    }
  }
  return best;
}

// Adds `step` to the tally of each tablet's table.
static void tally_tables(arena *pool, map *tallies, const catalog_server *server, long step) {
  const catalog_tablet *tablet;
  TAILQ_FOREACH (tablet, &server->tablets, link) {
    long *tally = map_get(tallies, KEY_OF(tablet->table->id));
    if (!tally) map_put(tallies, KEY_OF(tablet->table->id), tally = ARENA_NEW(pool, long, 1));
    *tally += step;
  }
}

// A tablet of the table that the source has most more of than the target, or NULL.
static catalog_tablet *pick_to_even_count(const review *self, const server_load *source,
                                          const server_load *target) {
  if (!counts_differ(source->carried[MEASURE_COUNT], target->carried[MEASURE_COUNT],
                     self->loads.mean[MEASURE_COUNT])) {
    return NULL;
  }
  map surpluses = {0};
  tally_tables(self->pool, &surpluses, source->server, 1);
  tally_tables(self->pool, &surpluses, target->server, -1);
  long best_surplus = 0;
  catalog_tablet *tablet, *best = NULL;
  TAILQ_FOREACH (tablet, &source->server->tablets, link) {
    long surplus = *(long *)map_get(&surpluses, KEY_OF(tablet->table->id));
    if (surplus > best_surplus && may_move(self, tablet, target, MEASURE_COUNT)) {
      best = tablet;
      best_surplus = surplus;
    }
  }
  map_free(&surpluses);
  return best;
}

static int compare_carried(const void *a, const void *b, void *kind) {
  double left = (*(server_load *const *)a)->carried[*(measure *)kind];
  double right = (*(server_load *const *)b)->carried[*(measure *)kind];
  return (left > right) - (left < right);
}

// `ranked` has the lightest first.
static void relieve(review *self, const server_load *source, server_load **ranked, measure kind) {
  for (size_t tried = 0; tried < TARGETS_TRIED; ranked++) {
    server_load *target = *ranked;
    if (target == source || target->carried[kind] >= self->loads.mean[kind]) return;
    if (!review_is_idle(target)) continue;
    tried++;
    catalog_tablet *tablet = kind == MEASURE_COUNT ? pick_to_even_count(self, source, target)
                                                   : pick_to_level(self, source, target, kind);
    if (!tablet) continue;
    INVARIANT(kind < MEASURES);
    int64_t pin_us = kind == MEASURE_LOAD ? PINNED_OBSERVATIONS * self->observation_us : 0;
    propose_move(self, tablet, target, reasons[kind], pin_us);
    return;
  }
}

void balance_measure(review *self, measure kind) {
  size_t count = self->loads.count;
  server_load **ranked = ARENA_NEW(self->pool, server_load *, count);
  for (size_t i = 0; i < count; i++) ranked[i] = &self->loads.servers[i];
  qsort_r(ranked, count, sizeof(server_load *), compare_carried, &kind);
  for (size_t i = count; i-- > 0;) {
    if (review_is_idle(ranked[i]) && balancer_should_shed(self, ranked[i], kind)) {
      relieve(self, ranked[i], ranked, kind);
    }
  }
}

// Of the idle servers, the one with the fewest of a table's tablets, and then the fewest in all.
static server_load *find_sparsest(const review *self, const long *counts) {
  server_load *servers = self->loads.servers, *best = NULL;
  for (size_t i = 0; i < self->loads.count; i++) {
    if (!review_is_idle(&servers[i])) continue;
    long fewer = best ? counts[best - servers] - counts[i] : 1;
    if (fewer > 0 ||
        (fewer == 0 && servers[i].carried[MEASURE_COUNT] < best->carried[MEASURE_COUNT])) {
      best = &servers[i];
    }
  }
  return best;
}

static void spread_table(review *self, const catalog_table *table, const long *counts) {
  double mean = (double)table->tablets.count / (double)self->loads.best_fit_count;
  server_load *target = find_sparsest(self, counts);
  long fewest = target ? counts[target - self->loads.servers] : 0, most = 0;
  if (!target || (double)fewest >= mean) return;
  catalog_tablet *best = NULL;
  for (size_t i = 0; i < table->tablets.count; i++) {
    catalog_tablet *tablet = table_tablet(table, i);
    if (!tablet->owner) continue;
    long count = counts[tablet->owner->survey_position];
    if (count > most && review_is_idle(survey_of(&self->loads, tablet->owner)) &&
        may_move(self, tablet, target, MEASURE_COUNT)) {
      best = tablet;
      most = count;
    }
  }
  if (best && counts_differ((double)most, (double)fewest, mean)) {
    propose_move(self, best, target, "spreading its table", 0);
  }
}

void balance_tables(review *self) {
  long *counts = ARENA_NEW(self->pool, long, self->loads.count);
  MAP_FOREACH (catalog_table, table, &self->state->tables) {
    if (table->tablets.count < 2) continue;
    survey_count_table(table, counts, 1);
    spread_table(self, table, counts);
    survey_count_table(table, counts, -1);
  }
}
