// A step's demand is a part of its input on which alone the goal depends. It follows from the
// demands of the steps after it, so one backward pass gives the demand of the whole program.
#include "tabletserver/row/pushdown.h"

enum { MAX_COST = 4 << 20, MAX_INLINE_COST = 32 << 10, SPAN_COST = 4 };

static const demand nothing;

status *planning_charge(planning *plan, size_t cost) {
  plan->cost += cost;
  if (plan->must_not_block && plan->cost > MAX_INLINE_COST) return status_would_block();
  if (plan->cost <= MAX_COST) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT,
                    "the filter is too complex: use fewer conditions or smaller regexes, or name "
                    "the family before its columns");
}

status *planning_new_spans(planning *plan, size_t count, column_span **out) {
  TRY(planning_charge(plan, count * SPAN_COST));
  *out = arena_allocate(plan->pool, count * sizeof **out);
  return NULL;
}

status *planning_intersect(planning *plan, column_set a, column_set b, column_set *out) {
  if (column_set_is_same(a, plan->all_columns) || column_set_is_same(a, b)) {
    *out = b;
  } else if (column_set_is_same(b, plan->all_columns)) {
    *out = a;
  } else {
    if (a.count > 0 && b.count > 0) TRY(planning_charge(plan, (a.count + b.count) * SPAN_COST));
    *out = column_set_intersect(plan->pool, a, b);
  }
  return NULL;
}

static row_range row_hull(row_range a, row_range b) {
  return (row_range){bytes_compare(a.start, b.start) < 0 ? a.start : b.start,
                     b.end.size > 0 && row_is_before_end(b.end, a.end) ? a.end : b.end};
}

// The larger of two numbers for which 0 is no limit.
static uint64_t looser(uint64_t a, uint64_t b) {
  return a == 0 || b == 0 ? 0 : MAX_OF(a, b);
}

static uint64_t tighter(uint64_t a, uint64_t b) {
  return a == 0 || b == 0 ? a + b : MIN_OF(a, b);
}

// All but the columns.
static void widen(demand *wide, const demand *other) {
  // Versions are counted from the range's end, so counts from different ends do not compare.
  bool same_end = wide->times.end_us == other->times.end_us;
  wide->versions = same_end ? looser(wide->versions, other->versions) : 0;
  wide->times.start_us = MIN_OF(wide->times.start_us, other->times.start_us);
  wide->times.end_us = (int64_t)looser((uint64_t)wide->times.end_us, (uint64_t)other->times.end_us);
  wide->rows = row_hull(wide->rows, other->rows);
}

static status *join_branches(planning *plan, const step *fork, const demand *demands, uint32_t end,
                             demand *out) {
  *out = nothing;
  size_t span_count = 0;
  bool same_columns = true;
  for (size_t i = 0; i < fork->branch_count && fork->branches[i] < end; i++) {
    const demand *branch = &demands[fork->branches[i]];
    if (branch->columns.count == 0) continue;
    if (span_count == 0) *out = *branch;
    widen(out, branch);
    span_count += branch->columns.count;
    same_columns &= column_set_is_same(out->columns, branch->columns);
  }
  if (same_columns) return NULL;

  column_span *spans = NULL;
  TRY(planning_new_spans(plan, span_count, &spans));
  span_count = 0;
  for (size_t i = 0; i < fork->branch_count && fork->branches[i] < end; i++) {
    column_set columns = demands[fork->branches[i]].columns;
    for (size_t j = 0; j < columns.count; j++) spans[span_count++] = columns.spans[j];
  }
  out->columns = column_set_normalize(spans, span_count, &(bool){false});
  return NULL;
}

static status *narrow_rows(planning *plan, const pattern *matcher, demand *needed) {
  TRY(planning_charge(plan, matcher->text.size));
  row_range hull = pattern_choice_range(plan->pool, &matcher->choices[0]);
  for (size_t i = 1; i < matcher->choice_count; i++) {
    hull = row_hull(hull, pattern_choice_range(plan->pool, &matcher->choices[i]));
  }
  needed->rows = row_range_intersect(needed->rows, hull);
  if (row_range_is_empty(needed->rows)) *needed = nothing;
  return NULL;
}

static void narrow_times(time_range times, demand *needed) {
  time_range *both = &needed->times;
  both->start_us = MAX_OF(both->start_us, times.start_us);
  both->end_us = (int64_t)tighter((uint64_t)both->end_us, (uint64_t)times.end_us);
  if (both->end_us != 0 && both->end_us <= both->start_us) *needed = nothing;
}

// Turns the demand on a step's output into the demand on its input.
static status *demand_before(planning *plan, const step *at, demand *needed) {
  switch (at->kind) {
    case STEP_ROW_PATTERN:
      return narrow_rows(plan, at->matcher, needed);
    case STEP_COLUMNS:
      return planning_intersect(plan, at->columns, needed->columns, &needed->columns);
    case STEP_TIMES:
      narrow_times(at->times, needed);
      return NULL;
    case STEP_VALUE_PATTERN:
    case STEP_VALUE_RANGE:
    case STEP_VALUE_BITMASK:
      needed->versions = 0;
      return NULL;
    case STEP_COLUMN_LIMIT:
      // Newer versions than the later steps want still use up the limit.
      needed->versions =
          tighter(needed->times.end_us == 0 ? needed->versions : 0, (uint64_t)at->source->count);
      needed->times.end_us = 0;
      return NULL;
    case STEP_ROW_OFFSET:
    case STEP_ROW_LIMIT:
      *needed = (demand){.columns = plan->all_columns, .rows = needed->rows};
      return NULL;
    default:
      return NULL;
  }
}

static status *plan_goal(planning *plan, program *compiled, uint32_t target, demand *demands) {
  uint32_t end = compiled->goals[target].end;
  TRY(planning_charge(plan, end));
  for (uint32_t i = end; i-- > 0;) {
    const step *at = &compiled->steps[i];
    demands[i] = nothing;
    if (at->kind == STEP_GOAL) {
      if (at->goal == target) demands[i].columns = plan->all_columns;
    } else if (at->kind == STEP_FORK || at->kind == STEP_CONDITION) {
      TRY(join_branches(plan, at, demands, end, &demands[i]));
    } else if (at->kind != STEP_BLOCK && at->next < end && demands[at->next].columns.count > 0) {
      demands[i] = demands[at->next];
      TRY(demand_before(plan, at, &demands[i]));
    }
  }
  compiled->goals[target].needed = demands[0];
  return NULL;
}

status *pushdown_plan(planning *plan, program *compiled) {
  demand *demands = arena_allocate(plan->pool, compiled->step_count * sizeof *demands);
  for (uint32_t i = 0; i < compiled->goal_count; i++) TRY(plan_goal(plan, compiled, i, demands));

  const step *entry = compiled->steps;
  while (entry->kind == STEP_COLUMNS || entry->kind == STEP_TIMES) entry++;
  compiled->engine_counts = entry->kind == STEP_COLUMN_LIMIT;
  if (compiled->engine_counts) entry++;
  compiled->entry = (uint32_t)(entry - compiled->steps);
  return NULL;
}
