#include "master/review.h"

#include "master/balancer.h"

// Requests a second. Between the two, a tablet is neither split for its load nor merged.
#define HOT_RATE 500
#define QUIET_RATE 10

enum {
  MAX_CHANGES_PER_SERVER = 4,
  QUIET_OBSERVATIONS = 30,
  // Neighbours merge when together they are this many times below the split size, so that the
  // halves of a split are far from merging, and the result of a merge far from splitting.
  MERGE_SIZE_DIVISOR = 4,
};

bool review_is_settled(const review *self, const catalog_tablet *tablet) {
  return tablet->owner && !tablet->release && !tablet->activity.problem &&
         tablet->activity.claimed_step != self->step_number &&
         tablet->owner->applied_version >= tablet->changed_version;
}

bool review_is_idle(const server_load *load) {
  return load->fit == FIT_FULLY && load->changes == 0 && load->server->applied_version > 0;
}

static void involve(review *self, catalog_tablet *tablet) {
  tablet->activity.claimed_step = self->step_number;
  survey_of(&self->loads, tablet->owner)->changes++;
}

void review_propose(review *self, catalog_tablet *tablet, intent_request request) {
  involve(self, tablet);
  request.table_id = tablet->table->id;
  ARRAY_PUSH(&self->proposals, request);
}

static bool splits_tablet(const catalog_tablet *tablet, bytes row) {
  row_range range = tablet->location.range;
  return row_range_contains(range, row) && !bytes_equal(row, range.start);
}

// Notes how long the server has been overloaded and its tablets quiet, and splits the large ones.
static void observe_server(review *self, server_load *load) {
  int64_t now_us = self->loads.now_us;
  catalog_server *server = load->server;
  bool over = survey_is_over(&self->loads, load, MEASURE_LOAD);
  if (!over || !server->overloaded_since_us) server->overloaded_since_us = over ? now_us : 0;

  catalog_tablet *tablet;
  TAILQ_FOREACH (tablet, &server->tablets, link) {
    tablet_activity *activity = &tablet->activity;
    bool quiet = tablet_rate(tablet, now_us) < QUIET_RATE;
    if (!quiet || !activity->quiet_since_us) activity->quiet_since_us = quiet ? now_us : 0;
    load->changes += tablet->release || activity->claimed_step == self->step_number;
  }
  TAILQ_FOREACH (tablet, &server->tablets, link) {
    if (load->changes >= MAX_CHANGES_PER_SERVER || load->fit == FIT_FOR_NOTHING) break;
    bytes row = tablet->activity.size_split_key;
    if (row.size > 0 && tablet_bytes(tablet) >= tablet->table->definition->split_bytes &&
        splits_tablet(tablet, row) && review_is_settled(self, tablet)) {
      review_propose(self, tablet,
                     (intent_request){.kind = INTENT_SPLIT, .rows.start = row, .reason = "size"});
    }
  }
}

// For an overloaded server that no move has relieved: its hottest range is too large a piece.
static void split_hottest(review *self, const server_load *load) {
  int64_t now_us = self->loads.now_us;
  double highest = MAX_OF(HOT_RATE, self->loads.mean[MEASURE_LOAD] / 2);
  catalog_tablet *tablet, *hottest = NULL;
  TAILQ_FOREACH (tablet, &load->server->tablets, link) {
    const tablet_activity *activity = &tablet->activity;
    if (tablet_rate(tablet, now_us) >= highest && now_us >= activity->inherited_until_us &&
        activity->hot_row.size == 0 && splits_tablet(tablet, activity->load_split_key) &&
        review_is_settled(self, tablet)) {
      hottest = tablet;
      highest = tablet_rate(tablet, now_us);
    }
  }
  if (!hottest) return;
  review_propose(self, hottest,
                 (intent_request){.kind = INTENT_SPLIT,
                                  .rows.start = hottest->activity.load_split_key,
                                  .spreads = true,
                                  .reason = "load"});
}

static bool may_merge(const review *self, const catalog_tablet *tablet) {
  int64_t since_us = tablet->activity.quiet_since_us;
  return since_us && self->loads.now_us - since_us >= QUIET_OBSERVATIONS * self->observation_us &&
         review_is_settled(self, tablet) && review_is_idle(survey_of(&self->loads, tablet->owner));
}

static void merge_small(review *self, const catalog_table *table) {
  uint64_t small_bytes = table->definition->split_bytes / MERGE_SIZE_DIVISOR;
  for (size_t i = 1; i < table->tablets.count; i++) {
    catalog_tablet *lower = table_tablet(table, i - 1), *upper = table_tablet(table, i);
    if (upper->user_boundary || tablet_bytes(lower) + tablet_bytes(upper) >= small_bytes ||
        !may_merge(self, lower) || !may_merge(self, upper)) {
      continue;
    }
    involve(self, lower);
    review_propose(self, upper,
                   (intent_request){.kind = INTENT_MERGE,
                                    .rows.start = upper->location.range.start,
                                    .reason = "small and quiet"});
  }
}

void review_run(review *self) {
  for (size_t i = 0; i < self->loads.count; i++) observe_server(self, &self->loads.servers[i]);
  if (self->loads.best_fit != FIT_FULLY) return;
  balance_measure(self, MEASURE_LOAD);
  for (size_t i = 0; i < self->loads.count; i++) {
    const server_load *load = &self->loads.servers[i];
    if (review_is_idle(load) && balancer_should_shed(self, load, MEASURE_LOAD)) {
      split_hottest(self, load);
    }
  }
  balance_measure(self, MEASURE_SIZE);
  balance_measure(self, MEASURE_COUNT);
  balance_tables(self);
  MAP_FOREACH (catalog_table, table, &self->state->tables) merge_small(self, table);
}
