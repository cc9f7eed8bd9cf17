#include "master/planner.h"

#include "master/review.h"

// For the splits, merges and moves that nobody asked for.
#define AUTOMATIC_TIMEOUT_US MINUTE_US
#define WRITE_RETRY_US (250 * MILLISECOND_US)
// A review looks at every tablet. These space reviews so that they take a small share of a core.
#define REVIEW_GAP_US (10 * MILLISECOND_US)
#define REVIEW_GAP_PER_TABLET_US 10

enum { DRAINED_AT_ONCE = 16 };

struct planner {
  planner_options options;
  rng ids;
  TAILQ_HEAD(, intent) intents; // Oldest first.
  uint64_t step_count;
  uint64_t reviewed_records;
  int64_t reviewed_at_us, retry_at_us;
  bool review_wanted;
};

planner *planner_new(const planner_options *options) {
  planner *self = NEW(planner);
  self->options = *options;
  self->ids.state = options->seed;
  TAILQ_INIT(&self->intents);
  return self;
}

void planner_free(planner *self) {
  if (!self) return;
  for (intent *each = TAILQ_FIRST(&self->intents), *next; each; each = next) {
    next = TAILQ_NEXT(each, link);
    intent_free(each);
  }
  free(self);
}

static intent *add_intent(planner *self, const intent_request *request, int64_t deadline_us) {
  intent *added = intent_new(request, deadline_us);
  TAILQ_INSERT_TAIL(&self->intents, added, link);
  return added;
}

intent *planner_submit(planner *self, const intent_request *request) {
  INVARIANT(request->by_user);
  self->retry_at_us = 0;
  return add_intent(self, request, NO_DEADLINE);
}

void planner_withdraw(planner *self, intent *submitted) {
  TAILQ_REMOVE(&self->intents, submitted, link);
  intent_free(submitted);
}

void planner_note_activity(planner *self) {
  self->review_wanted = true;
}

static int64_t next_review_us(const planner *self) {
  const catalog *state = self->options.state;
  int64_t gap_us = REVIEW_GAP_US + REVIEW_GAP_PER_TABLET_US * (int64_t)state->tablets.count;
  bool wanted = self->review_wanted || self->reviewed_records != state->record_count;
  return self->reviewed_at_us +
         (wanted ? gap_us : MAX_OF(gap_us, self->options.observation_us / 2));
}

static void count_arrivals(const planner *self, const survey *loads) {
  const intent *each;
  TAILQ_FOREACH (each, &self->intents, link) {
    if (each->state == INTENT_FINISHED || !each->request.target) continue;
    const catalog_server *target = catalog_server_named(self->options.state, each->request.target);
    if (target && !target->dead) survey_of(loads, target)->changes++;
  }
}

// True if it added intents.
static bool run_review(planner *self, plan_step *step) {
  review look = {.state = step->state,
                 .loads = survey_take(&step->pool, step->state, step->now_us),
                 .step_number = step->number,
                 .observation_us = self->options.observation_us,
                 .pool = &step->pool};
  count_arrivals(self, &look.loads);
  review_run(&look);
  size_t count = look.proposals.count;
  for (size_t i = 0; i < count; i++) {
    add_intent(self, &look.proposals.items[i], step->now_us + AUTOMATIC_TIMEOUT_US);
  }
  ARRAY_FREE(&look.proposals);
  self->reviewed_at_us = step->now_us;
  self->reviewed_records = step->state->record_count;
  self->review_wanted = false;
  return count > 0;
}

// Released, the tablets are placed like any others.
static void drain_server(plan_step *step, const catalog_server *server) {
  size_t releasing = 0;
  const catalog_tablet *tablet;
  TAILQ_FOREACH (tablet, &server->tablets, link) {
    releasing += tablet->release && !tablet->activity.problem;
  }
  TAILQ_FOREACH (tablet, &server->tablets, link) {
    if (releasing >= DRAINED_AT_ONCE) return;
    if (tablet->release || tablet->activity.claimed_step == step->number) continue;
    record_release(&step->record, tablet);
    releasing++;
  }
}

static void drain_servers(plan_step *step, fitness best_fit) {
  if (best_fit != FIT_FULLY) return;
  MAP_FOREACH (catalog_server, server, &step->state->servers) {
    if (server->drained) drain_server(step, server);
  }
}

static void assign_tablets(plan_step *step, fitness best_fit) {
  const catalog_tablet *tablet;
  TAILQ_FOREACH (tablet, &step->state->unowned, link) {
    if (best_fit == FIT_FOR_NOTHING) break;
    if (tablet->activity.held_step == step->number) continue;
    ARRAY_PUSH(&step->placings, placing_of(tablet, step->now_us));
  }
  placement_choose(step->state, step->now_us, &step->placings);
  for (size_t i = 0; i < step->placings.count; i++) {
    placing *placed = &step->placings.items[i];
    if (placed->chosen) tablet_entry_assign(&step->pool, &placed->entry, placed->chosen->name);
    record_tablet(&step->record, &placed->entry);
  }
}

static void build_record(planner *self, plan_step *step) {
  intent *each;
  TAILQ_FOREACH (each, &self->intents, link) {
    if (each->state == INTENT_WAITING) intent_advance(each, step);
  }
  fitness best_fit = FIT_FOR_NOTHING;
  MAP_FOREACH (catalog_server, server, &step->state->servers) {
    best_fit = MAX_OF(best_fit, server_fitness(server, step->now_us));
  }
  drain_servers(step, best_fit);
  assign_tablets(step, best_fit);
}

// The placings' ids and figures are all that is still valid of them.
static void pass_activity_on(const planner *self, const plan_step *step) {
  for (size_t i = 0; i < step->placings.count; i++) {
    const placing *placed = &step->placings.items[i];
    tablet_activity *activity = &catalog_tablet_by_id(step->state, placed->entry.id)->activity;
    activity->inherited_rate = placed->rate;
    activity->inherited_until_us = step->now_us + self->options.observation_us;
    if (placed->pin_us) activity->pinned_until_us = step->now_us + placed->pin_us;
  }
}

// `outcome` is that of the step's record.
static void settle_intents(planner *self, const status *outcome) {
  for (intent *each = TAILQ_FIRST(&self->intents), *next; each; each = next) {
    next = TAILQ_NEXT(each, link);
    if (outcome && each->state != INTENT_FINISHED) intent_finish(each, status_copy(outcome));
    if (each->state == INTENT_RECORDING) {
      intent_finish(each, NULL);
      if (self->options.on_change) self->options.on_change(self->options.context, &each->request);
    }
    if (each->state == INTENT_FINISHED && !each->request.by_user) planner_withdraw(self, each);
  }
}

// True if another step may find more to do.
static bool take_step(planner *self, int64_t now_us) {
  plan_step step = {.state = self->options.state,
                    .now_us = now_us,
                    .number = ++self->step_count,
                    .ids = &self->ids};
  build_record(self, &step);
  bool progressed = step.record.size > 0;
  status *failure = NULL;
  if (progressed) failure = self->options.write(self->options.context, buffer_bytes(&step.record));
  if (progressed && !failure) pass_activity_on(self, &step);
  settle_intents(self, failure);
  if (failure) {
    self->retry_at_us = now_us + WRITE_RETRY_US;
    progressed = false;
  } else if (!progressed && now_us >= next_review_us(self)) {
    progressed = run_review(self, &step);
  }
  status_free(failure);
  buffer_free(&step.record);
  ARRAY_FREE(&step.placings);
  arena_free(&step.pool);
  return progressed;
}

int64_t planner_run(planner *self, int64_t now_us) {
  while (now_us >= self->retry_at_us && take_step(self, now_us)) {
  }
  if (now_us < self->retry_at_us) return self->retry_at_us;
  int64_t next_us = next_review_us(self);
  const intent *each;
  TAILQ_FOREACH (each, &self->intents, link) {
    if (each->state != INTENT_WAITING) continue;
    next_us = MIN_OF(next_us, MIN_OF(each->give_back_at_us, each->deadline_us));
  }
  return next_us;
}
