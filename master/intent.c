#include "master/intent.h"

#include "common/base/escape.h"
#include "master/reshape.h"
#include "master/survey.h"

#define FIRST_PATIENCE_US (40 * MILLISECOND_US)
#define MAX_PATIENCE_US (10 * SECOND_US)

// A tablet that cannot be loaded comes back with its logs, often before its problem is reported.
enum { MAX_RECOVERIES = 16 };

// The neighbouring tablets that an intent edits.
typedef struct span {
  const catalog_table *table;
  size_t first, count;
} span;

intent *intent_new(const intent_request *request, int64_t deadline_us) {
  intent *self = NEW(intent);
  self->request = *request;
  self->request.rows = row_range_copy(&self->pool, request->rows);
  if (request->target) self->request.target = arena_copy_string(&self->pool, request->target);
  self->deadline_us = deadline_us;
  self->patience_us = FIRST_PATIENCE_US;
  self->give_back_at_us = NO_DEADLINE;
  return self;
}

void intent_free(intent *self) {
  status_free(self->failure);
  arena_free(&self->pool);
  free(self);
}

void intent_finish(intent *self, status *failure) {
  self->state = INTENT_FINISHED;
  self->failure = failure;
}

static catalog_tablet *span_tablet(span tablets, size_t i) {
  return table_tablet(tablets.table, tablets.first + i);
}

static bool starts_at(const catalog_tablet *tablet, bytes row) {
  return bytes_equal(tablet->location.range.start, row);
}

static status *find_span(const intent_request *request, const plan_step *step, span *out) {
  const catalog_table *table = catalog_table_by_id(step->state, request->table_id);
  if (!table) return status_new(STATUS_NOT_FOUND, "the table has been deleted meanwhile");
  row_range rows = request->rows;
  span found = {table, tablet_index_search(&table->tablets, rows.start), 1};
  if (found.first == table->tablets.count) {
    return status_new(STATUS_DATA_LOSS, "no tablet holds row '%s'", PRINTABLE(rows.start));
  }
  if (request->kind == INTENT_MERGE) {
    if (found.first == 0 || !starts_at(span_tablet(found, 0), rows.start)) {
      return status_new(STATUS_FAILED_PRECONDITION,
                        "no tablet of table '%s' starts at '%s'; list its tablets to see the "
                        "boundaries",
                        table_short_name(table->definition->name), PRINTABLE(rows.start));
    }
    found = (span){table, found.first - 1, 2};
  }
  bool takes_all_rows = request->kind == INTENT_DROP_ROWS || request->kind == INTENT_ADD_FILES;
  while (takes_all_rows && found.first + found.count < table->tablets.count &&
         row_is_before_end(span_tablet(found, found.count)->location.range.start, rows.end)) {
    found.count++;
  }
  *out = found;
  return NULL;
}

static bool needs_replay(const catalog_tablet *tablet) {
  return tablet->contents.log_count > (tablet->owner != NULL);
}

static status *check_editable(const intent *self, span tablets) {
  for (size_t i = 0; i < tablets.count; i++) {
    const catalog_tablet *tablet = span_tablet(tablets, i);
    const char *problem = tablet->activity.problem;
    if (!needs_replay(tablet) || (!problem && self->recoveries <= MAX_RECOVERIES)) continue;
    return status_new(STATUS_FAILED_PRECONDITION,
                      "the tablet that starts at '%s' cannot be recovered: %s",
                      PRINTABLE(tablet->location.range.start),
                      problem ? problem : "see the tablet servers' logs");
  }
  if (self->request.kind == INTENT_MERGE && !self->request.by_user &&
      span_tablet(tablets, 1)->user_boundary) {
    return status_new(STATUS_ABORTED, "a user has chosen the boundary meanwhile");
  }
  return NULL;
}

// A silent target is waited for: it will soon be heard from, or dead.
static status *check_target(const intent_request *request, const plan_step *step, bool *waits) {
  const catalog_server *target = catalog_server_named(step->state, request->target);
  fitness fit = target ? server_fitness(target, step->now_us) : FIT_FOR_NOTHING;
  *waits = fit == FIT_SILENT;
  if (fit >= FIT_SILENT) return NULL;
  return status_new(STATUS_FAILED_PRECONDITION,
                    "the server to move to is drained, stopping or dead; choose another");
}

// The collector asks no dead server what it holds, so such a server's files may be gone.
static status *check_holder(const intent_request *request, const plan_step *step) {
  const catalog_server *holder = catalog_server_named(step->state, request->holder);
  if (holder && !holder->dead) return NULL;
  return status_new(STATUS_ABORTED, "the server that built the load's files has lost its lease");
}

// ---- The edits

static uint64_t new_tablet_id(plan_step *step) {
  uint64_t id;
  do id = rng_next(step->ids);
  while (id == 0 || catalog_tablet_by_id(step->state, id));
  return id;
}

static placing child_of(plan_step *step, const catalog_tablet *parent, row_range part) {
  placing child = placing_of(parent, step->now_us);
  child.entry.id = new_tablet_id(step);
  child.entry.range = part;
  child.entry.contents =
      manifest_narrow(&step->pool, &parent->contents, parent->location.range, part);
  child.rate /= 2;
  child.bytes /= 2;
  return child;
}

static void split(const intent_request *request, plan_step *step, span tablets) {
  const catalog_tablet *parent = span_tablet(tablets, 0);
  row_range whole = parent->location.range;
  placing lower = child_of(step, parent, (row_range){whole.start, request->rows.start});
  placing upper = child_of(step, parent, (row_range){request->rows.start, whole.end});
  upper.entry.user_boundary = request->by_user;
  if (request->spreads) {
    upper.avoided = upper.preferred;
    upper.preferred = NULL;
  }
  record_dropped_tablet(&step->record, parent->location.id);
  ARRAY_PUSH(&step->placings, lower);
  ARRAY_PUSH(&step->placings, upper);
}

static void merge(const intent_request *request, plan_step *step, span tablets) {
  (void)request;
  const catalog_tablet *lower = span_tablet(tablets, 0), *upper = span_tablet(tablets, 1);
  placing joined = placing_of(lower, step->now_us), absorbed = placing_of(upper, step->now_us);
  if (absorbed.bytes > joined.bytes) joined.preferred = absorbed.preferred;
  joined.rate += absorbed.rate;
  joined.bytes += absorbed.bytes;
  joined.entry.id = new_tablet_id(step);
  joined.entry.range.end = upper->location.range.end;
  joined.entry.epoch = MAX_OF(lower->epoch, upper->epoch);
  joined.entry.contents = manifest_join(&step->pool, &lower->contents, lower->location.range,
                                        &upper->contents, upper->location.range);
  record_dropped_tablet(&step->record, lower->location.id);
  record_dropped_tablet(&step->record, upper->location.id);
  ARRAY_PUSH(&step->placings, joined);
}

static void move(const intent_request *request, plan_step *step, span tablets) {
  placing moved = placing_of(span_tablet(tablets, 0), step->now_us);
  moved.preferred = request->target;
  moved.pin_us = request->pin_us;
  ARRAY_PUSH(&step->placings, moved);
}

static void drop_rows(const intent_request *request, plan_step *step, span tablets) {
  for (size_t i = 0; i < tablets.count; i++) {
    const catalog_tablet *tablet = span_tablet(tablets, i);
    manifest own =
        manifest_narrow(&step->pool, &tablet->contents, tablet->location.range, ALL_ROWS);
    placing rest = placing_of(tablet, step->now_us);
    rest.entry.contents = manifest_cut(&step->pool, &own, request->rows);
    ARRAY_PUSH(&step->placings, rest);
  }
}

static void add_files(const intent_request *request, plan_step *step, span tablets) {
  for (size_t i = 0; i < tablets.count; i++) {
    const catalog_tablet *tablet = span_tablet(tablets, i);
    placing grown = placing_of(tablet, step->now_us);
    grown.entry.contents =
        manifest_add(&step->pool, &tablet->contents, tablet->location.range, &request->loaded);
    ARRAY_PUSH(&step->placings, grown);
  }
}

static void (*const edits[])(const intent_request *request, plan_step *step, span tablets) = {
    [INTENT_SPLIT] = split,         [INTENT_MERGE] = merge,         [INTENT_MOVE] = move,
    [INTENT_DROP_ROWS] = drop_rows, [INTENT_ADD_FILES] = add_files,
};

// ---- Getting the tablets released

// A manifest that names a log cannot be edited: the log's records would escape the edit.
static bool is_ready(const intent *self, const catalog_tablet *tablet) {
  return !tablet->owner && (tablet->contents.log_count == 0 || self->request.kind == INTENT_MOVE);
}

static void hold_ready(const intent *self, const plan_step *step, span tablets) {
  for (size_t i = 0; i < tablets.count; i++) {
    catalog_tablet *tablet = span_tablet(tablets, i);
    if (is_ready(self, tablet)) tablet->activity.held_step = step->number;
  }
}

// Whether some tablet is still being released, or has yet to be recovered.
static bool has_straggler(const intent *self, span tablets) {
  for (size_t i = 0; i < tablets.count; i++) {
    const catalog_tablet *tablet = span_tablet(tablets, i);
    if (tablet->owner ? tablet->release : !is_ready(self, tablet)) return true;
  }
  return false;
}

static void gather(intent *self, plan_step *step, span tablets, size_t ready_count) {
  if (step->now_us >= self->give_back_at_us) {
    self->backing_off = true;
    self->give_back_at_us = NO_DEADLINE;
    self->patience_us = MIN_OF(2 * self->patience_us, MAX_PATIENCE_US);
  }
  if (self->backing_off && has_straggler(self, tablets)) return;
  self->backing_off = false;
  bool recovering = false;
  for (size_t i = 0; i < tablets.count; i++) {
    const catalog_tablet *tablet = span_tablet(tablets, i);
    if (!tablet->owner || tablet->release) continue;
    record_release(&step->record, tablet);
    recovering = recovering || needs_replay(tablet);
  }
  self->recoveries += recovering;
  hold_ready(self, step, tablets);
  if (ready_count > 0 && self->give_back_at_us == NO_DEADLINE) {
    self->give_back_at_us = step->now_us + self->patience_us;
  }
}

static bool claim(const plan_step *step, span tablets) {
  bool free_of_claims = true;
  for (size_t i = 0; i < tablets.count; i++) {
    tablet_activity *activity = &span_tablet(tablets, i)->activity;
    free_of_claims = free_of_claims && activity->claimed_step != step->number;
    activity->claimed_step = step->number;
  }
  return free_of_claims;
}

// Deals with a split or a move that has nothing to do.
static bool settle_in_place(intent *self, plan_step *step, catalog_tablet *tablet) {
  const intent_request *request = &self->request;
  if (request->kind == INTENT_MOVE && tablet->owner && !tablet->release &&
      strcmp(tablet->owner->name, request->target) == 0) {
    tablet->activity.pinned_until_us = step->now_us + request->pin_us;
    intent_finish(self, NULL);
    return true;
  }
  if (request->kind != INTENT_SPLIT || !starts_at(tablet, request->rows.start)) return false;
  if (tablet->user_boundary || !request->by_user) {
    intent_finish(self, NULL);
    return true;
  }
  tablet_entry entry = tablet_entry_of(tablet);
  entry.user_boundary = true;
  record_tablet(&step->record, &entry);
  tablet->activity.held_step = step->number; // One entry for a tablet in a step.
  self->state = INTENT_RECORDING;
  return true;
}

static status *advance(intent *self, plan_step *step) {
  span tablets = {0};
  TRY(find_span(&self->request, step, &tablets));
  INVARIANT(tablets.table);
  if (self->request.holder) TRY(check_holder(&self->request, step));
  if (!claim(step, tablets)) {
    self->give_back_at_us = NO_DEADLINE;
    return NULL;
  }
  if (settle_in_place(self, step, span_tablet(tablets, 0))) return NULL;
  bool waits = false;
  TRY(self->request.kind == INTENT_MOVE ? check_target(&self->request, step, &waits)
                                        : check_editable(self, tablets));
  if (waits) return NULL;

  size_t ready_count = 0;
  for (size_t i = 0; i < tablets.count; i++) ready_count += is_ready(self, span_tablet(tablets, i));
  if (ready_count < tablets.count) {
    gather(self, step, tablets, ready_count);
    return NULL;
  }
  hold_ready(self, step, tablets);
  INVARIANT(self->request.kind < COUNT_OF(edits));
  edits[self->request.kind](&self->request, step, tablets);
  record_request(&step->record, self->request.request_id);
  self->state = INTENT_RECORDING;
  return NULL;
}

void intent_advance(intent *self, plan_step *step) {
  if (catalog_remembers_request(step->state, self->request.request_id)) {
    intent_finish(self, NULL);
  } else if (step->now_us >= self->deadline_us) {
    intent_finish(self, status_new(STATUS_DEADLINE_EXCEEDED, "a tablet was not released in time"));
  } else {
    status *failure = advance(self, step);
    if (failure) intent_finish(self, failure);
  }
}
