// Two things end a walk early. A step is open while a cell entering it could still reach the goal:
// when the first step closes, the row is over. And every copy of a cell ends its way by saying how
// far the scan could skip for its sake; the scan then skips the least of those distances.
#include "tabletserver/row/evaluator.h"

#include "common/base/hash.h"
#include "common/base/random.h"
#include "tabletserver/row/program.h"

enum { MAX_INLINE_WORK = 1 << 15, ROW_WORK = 4, SCAN_WORK = 32, BYTES_PER_WORK = 32 };
#define SCAN_SPACE_BYTES (8 * KIB)

// How far the scan may skip: past the column's newer versions, or the rest of something.
typedef enum skip { SKIP_NOTHING, SKIP_NEWER, SKIP_COLUMN, SKIP_FAMILY, SKIP_ROW } skip;

// A copy of the current cell, on its way.
typedef struct traveller {
  uint32_t step;
  bool stripped;
  bool counted;  // By a column limit, which must see the versions that follow too.
  skip harmless; // It was the last cell through a limit, so this much no longer matters to it.
  const bytes *label;
} traveller;

typedef struct step_state {
  bool open;
  uint8_t verdict; // For the row: whether a test passed, or which branch a condition takes.
  uint32_t count;  // Cells that have entered, in the row or in `column`.
  uint64_t column; // The one that `count` and `place` are about.
  column_place place;
} step_state;

// One scan after another, in the same memory.
typedef struct scan_slot {
  lsm_scan *scan;
  lsm_selection selection;
  arena scratch;
  void *space;
  bool used;
} scan_slot;

struct evaluator {
  lsm_view *view;
  arena *pool;
  evaluator_options options;
  program compiled;
  bool passes_all; // The engine does all the filtering.
  // A row that has only hidden cells must not be counted, so each is counted at its first cell.
  bool hides_families, row_is_uncounted;
  evaluator_progress progress;
  scan_slot rows, probe;

  // The walk of one row towards one goal.
  lsm_scan *scan;
  uint32_t goal_end, target;
  step_state *states;
  const lsm_cell *input;
  uint64_t column; // Rises with each column met.
  traveller *waiting;
  size_t waiting_count;
  skip skipping;
  int64_t wanted_end_us; // SKIP_NEWER stops at the first version below it.
  cell output;
};

static void close_slot(scan_slot *slot) {
  if (slot->scan) lsm_scan_close(slot->scan);
  slot->scan = NULL;
  if (slot->space) arena_free(&slot->scratch);
}

// Leaves the slot without a scan if nothing in `rows` is needed.
static void open_slot(evaluator *run, scan_slot *slot, const demand *needed, row_range rows) {
  close_slot(slot);
  if (needed->rows.start.size > 0 || needed->rows.end.size > 0) {
    rows = row_range_intersect(rows, needed->rows);
    if (row_range_is_empty(rows)) return;
  }
  if (needed->columns.count == 0) return;
  slot->selection = (lsm_selection){.rows = rows,
                                    .columns = needed->columns.spans,
                                    .column_count = needed->columns.count,
                                    .times = needed->times,
                                    .versions = needed->versions,
                                    .reversed_rows = run->options.reversed_rows,
                                    .reversed_columns = run->options.reversed_columns,
                                    .must_not_block = run->options.must_not_block};
  // Most requests open one scan, which can live in the request's own memory.
  if (slot->used && !slot->space) slot->space = arena_allocate(run->pool, SCAN_SPACE_BYTES);
  if (slot->space) slot->scratch = arena_over(slot->space, SCAN_SPACE_BYTES);
  slot->scan = lsm_scan_open(run->view, &slot->selection, slot->used ? &slot->scratch : run->pool);
  slot->used = true;
  run->progress.work += SCAN_WORK;
}

static status *check_work(const evaluator *run) {
  bool spent = run->options.must_not_block && run->progress.work > MAX_INLINE_WORK;
  return spent ? status_would_block() : NULL;
}

// ---- Which steps are open

static bool is_open(const evaluator *run, uint32_t index) {
  return index < run->goal_end && run->states[index].open;
}

static bool leads_to_goal(const evaluator *run, const step *at, const step_state *state) {
  switch (at->kind) {
    case STEP_BLOCK:
      return false;
    case STEP_GOAL:
      return at->goal == run->target;
    case STEP_FORK:
      for (size_t i = 0; i < at->branch_count; i++) {
        if (is_open(run, at->branches[i])) return true;
      }
      return false;
    case STEP_CONDITION:
      return is_open(run, at->branches[state->verdict]);
    case STEP_ROW_PATTERN:
    case STEP_ROW_SAMPLE:
      return state->verdict && is_open(run, at->next);
    case STEP_ROW_LIMIT:
      return state->count < at->source->count && is_open(run, at->next);
    default:
      return is_open(run, at->next);
  }
}

// For the steps before `end`; later ones do not depend on them.
static void refresh_open(evaluator *run, uint32_t end) {
  for (uint32_t i = end; i-- > run->compiled.entry;) {
    run->states[i].open = leads_to_goal(run, &run->compiled.steps[i], &run->states[i]);
  }
  run->progress.work += end / 4;
}

// False if no cell can reach the goal.
static bool start_walk(evaluator *run, uint32_t target) {
  run->target = target;
  run->goal_end = run->compiled.goals[target].end;
  for (uint32_t i = run->compiled.entry; i < run->goal_end; i++) run->states[i].count = 0;
  refresh_open(run, run->goal_end);
  run->waiting_count = 0;
  run->skipping = SKIP_NOTHING;
  return is_open(run, run->compiled.entry);
}

// ---- One cell's way

static bool in_range(const bytes_range *range, bytes value) {
  if (range->start_kind != BOUND_NONE &&
      bytes_compare(value, range->start) < (range->start_kind == BOUND_OPEN)) {
    return false;
  }
  return range->end_kind == BOUND_NONE ||
         bytes_compare(range->end, value) >= (range->end_kind == BOUND_OPEN);
}

static bool has_bits(bytes value, bytes mask) {
  if (value.size != mask.size) return false;
  for (size_t i = 0; i < mask.size; i++) {
    if ((value.data[i] & mask.data[i]) != mask.data[i]) return false;
  }
  return true;
}

static bool matches(evaluator *run, const pattern *matcher, bytes subject) {
  run->progress.work += subject.size / BYTES_PER_WORK + matcher->choice_count;
  return pattern_matches(matcher, subject);
}

// Notes that the scan may skip no further than `distance` for this copy. Returns false.
static bool stop(evaluator *run, const traveller *copy, skip distance) {
  distance = MAX_OF(distance, copy->harmless);
  run->skipping = MIN_OF(run->skipping, distance);
  return false;
}

static bool passes_column(evaluator *run, const step *at, step_state *state, traveller *copy) {
  static const skip skips[] = {[COLUMN_OUTSIDE] = SKIP_COLUMN,
                               [COLUMN_PAST_FAMILY] = SKIP_FAMILY,
                               [COLUMN_PAST_ALL] = SKIP_ROW};
  const lsm_cell *input = run->input;
  if (state->column != run->column) {
    state->column = run->column;
    if (at->kind == STEP_COLUMNS) {
      state->place = column_set_place(at->columns, input->family->id, input->qualifier,
                                      run->options.reversed_columns);
    } else {
      state->place = matches(run, at->matcher, input->qualifier) ? COLUMN_INSIDE : COLUMN_OUTSIDE;
    }
  }
  return state->place == COLUMN_INSIDE || stop(run, copy, skips[state->place]);
}

static bool passes_times(evaluator *run, time_range times, const traveller *copy) {
  int64_t timestamp_us = run->input->timestamp_us;
  if (time_range_contains(times, timestamp_us)) return true;
  if (timestamp_us < times.start_us) return stop(run, copy, SKIP_COLUMN);
  run->wanted_end_us = MAX_OF(run->wanted_end_us, times.end_us);
  return stop(run, copy, copy->counted ? SKIP_NOTHING : SKIP_NEWER);
}

static bool passes_count(evaluator *run, const step *at, step_state *state, traveller *copy) {
  if (at->kind == STEP_COLUMN_LIMIT && state->column != run->column) {
    state->column = run->column;
    state->count = 0;
  }
  if (state->count == at->source->count) {
    return at->kind == STEP_ROW_OFFSET || stop(run, copy, SKIP_COLUMN);
  }
  bool last = ++state->count == at->source->count;
  if (at->kind == STEP_COLUMN_LIMIT) {
    copy->counted = true;
    if (last) copy->harmless = MAX_OF(copy->harmless, SKIP_COLUMN);
  } else if (at->kind == STEP_ROW_LIMIT && last) {
    copy->harmless = SKIP_ROW;
    refresh_open(run, copy->step + 1);
  } else {
    // Cells count here even if a later step has no use for them.
    stop(run, copy, SKIP_NOTHING);
  }
  return at->kind != STEP_ROW_OFFSET;
}

// Whether the copy goes on to the next step.
static bool passes(evaluator *run, const step *at, traveller *copy) {
  bytes value = copy->stripped ? NO_BYTES : run->input->value;
  switch (at->kind) {
    case STEP_COLUMNS:
    case STEP_QUALIFIER_PATTERN:
      return passes_column(run, at, &run->states[copy->step], copy);
    case STEP_TIMES:
      return passes_times(run, at->times, copy);
    case STEP_VALUE_PATTERN:
      return matches(run, at->matcher, value) || stop(run, copy, SKIP_NOTHING);
    case STEP_VALUE_RANGE:
      return in_range(&at->source->range, value) || stop(run, copy, SKIP_NOTHING);
    case STEP_VALUE_BITMASK:
      return has_bits(value, at->source->text) || stop(run, copy, SKIP_NOTHING);
    case STEP_ROW_OFFSET:
    case STEP_ROW_LIMIT:
    case STEP_COLUMN_LIMIT:
      return passes_count(run, at, &run->states[copy->step], copy);
    case STEP_STRIP_VALUE:
      copy->stripped = true;
      return true;
    case STEP_LABEL:
      copy->label = &at->source->text;
      return true;
    default:
      return true;
  }
}

// Whether the copy reaches the goal. At a fork it leaves new copies waiting instead.
static bool travel(evaluator *run, traveller *copy) {
  while (is_open(run, copy->step)) {
    const step *at = &run->compiled.steps[copy->step];
    run->progress.work++;
    if (at->kind == STEP_GOAL) {
      stop(run, copy, SKIP_NOTHING);
      return true;
    }
    if (at->kind == STEP_FORK) {
      for (size_t i = at->branch_count; i-- > 0;) {
        copy->step = at->branches[i];
        run->waiting[run->waiting_count++] = *copy;
      }
      return false;
    }
    if (!passes(run, at, copy)) return false;
    copy->step =
        at->kind == STEP_CONDITION ? at->branches[run->states[copy->step].verdict] : at->next;
  }
  return false;
}

// ---- One row's walk

static status *read_input(evaluator *run) {
  TRY(check_work(run));
  TRY(lsm_scan_next_cell(run->scan, &run->input));
  const lsm_cell *input = run->input;
  if (!input) return NULL;
  run->progress.stats.cells_seen++;
  if (run->row_is_uncounted) {
    run->progress.stats.rows_seen++;
    run->row_is_uncounted = false;
  }
  run->progress.work++;
  run->column += input->new_column;
  cell *output = &run->output;
  if ((const char *)output->family.data != input->family->name) {
    output->family = bytes_of_string(input->family->name);
  }
  output->qualifier = input->qualifier;
  output->timestamp_us = input->timestamp_us;
  output->value = input->value;
  return NULL;
}

static status *walk(evaluator *run, const cell **found) {
  for (*found = NULL;;) {
    while (run->waiting_count > 0) {
      TRY(check_work(run));
      traveller copy = run->waiting[--run->waiting_count];
      if (!travel(run, &copy)) continue;
      run->output.value = copy.stripped ? NO_BYTES : run->input->value;
      run->output.label = copy.label ? *copy.label : NO_BYTES;
      *found = &run->output;
      return NULL;
    }
    if (run->skipping == SKIP_ROW || !is_open(run, run->compiled.entry)) return NULL;
    if (run->skipping == SKIP_NEWER) lsm_scan_skip_versions(run->scan, run->wanted_end_us);
    if (run->skipping == SKIP_COLUMN) lsm_scan_skip_column(run->scan);
    if (run->skipping == SKIP_FAMILY) lsm_scan_skip_family(run->scan);
    TRY(read_input(run));
    run->skipping = SKIP_ROW;
    run->wanted_end_us = 0;
    if (!run->input) return NULL;
    run->waiting[run->waiting_count++] =
        (traveller){.step = run->compiled.entry, .counted = run->compiled.engine_counts};
  }
}

static void test_row_key(evaluator *run, bytes row) {
  for (uint32_t i = run->compiled.entry; i < run->compiled.step_count; i++) {
    const step *at = &run->compiled.steps[i];
    run->states[i].verdict = 0;
    if (at->kind == STEP_ROW_PATTERN) run->states[i].verdict = matches(run, at->matcher, row);
    if (at->kind == STEP_ROW_SAMPLE) {
      rng draw = {hash_bytes_seeded(row, (uint64_t)lsm_view_time_us(run->view)) + i};
      run->states[i].verdict = rng_fraction(&draw) < at->source->probability;
    }
  }
}

// Until then a condition's verdict is 0, which sends cells to its predicate.
static status *decide_condition(evaluator *run, uint32_t target, row_range row) {
  enum { TRUE_BRANCH = 1, FALSE_BRANCH = 2 };
  const goal *predicate = &run->compiled.goals[target];
  const cell *found = NULL;
  TRY(check_work(run));
  if (start_walk(run, target)) {
    open_slot(run, &run->probe, &predicate->needed, row);
    run->scan = run->probe.scan;
    bytes present = NO_BYTES;
    if (run->scan) TRY(lsm_scan_next_row(run->scan, &present));
    if (present.size > 0) TRY(walk(run, &found));
    close_slot(&run->probe);
  }
  run->states[predicate->condition].verdict = found ? TRUE_BRANCH : FALSE_BRANCH;
  return NULL;
}

static status *decide_conditions(evaluator *run, bytes row) {
  uint64_t space[32];
  arena scratch = arena_over(space, sizeof space);
  row_range single = row_range_single(&scratch, row);
  status *failure = NULL;
  for (uint32_t i = OUTPUT_GOAL + 1; !failure && i < run->compiled.goal_count; i++) {
    failure = decide_condition(run, i, single);
  }
  close_slot(&run->probe);
  arena_free(&scratch);
  return failure;
}

// ---- The interface

status *evaluator_open(lsm_view *view, const evaluator_options *options, arena *pool,
                       evaluator **out) {
  evaluator *run = arena_allocate(pool, sizeof *run);
  *run = (evaluator){.view = view, .pool = pool, .options = *options};
  program *compiled = &run->compiled;
  const schema *visible =
      rights_narrow_schema(options->rights, RIGHT_READ, lsm_view_schema(view), pool);
  run->hides_families = visible != lsm_view_schema(view);
  TRY(program_compile(visible, options->filter, options->must_not_block, pool, compiled));
  run->passes_all = compiled->steps[compiled->entry].kind == STEP_GOAL;
  if (!run->passes_all) {
    run->states = ARENA_NEW(pool, step_state, compiled->step_count);
    run->waiting = arena_allocate(pool, compiled->step_count * sizeof(traveller));
  }
  *out = run;
  return NULL;
}

void evaluator_close(evaluator *run) {
  close_slot(&run->rows);
  program_release(&run->compiled);
}

void evaluator_seek(evaluator *run, row_range rows) {
  open_slot(run, &run->rows, &run->compiled.goals[OUTPUT_GOAL].needed, rows);
}

status *evaluator_next_row(evaluator *run, bytes *row) {
  *row = NO_BYTES;
  if (!run->rows.scan) return NULL;
  TRY(check_work(run));
  TRY(lsm_scan_next_row(run->rows.scan, row));
  if (row->size == 0) return NULL;
  run->row_is_uncounted = run->hides_families;
  run->progress.stats.rows_seen += !run->hides_families;
  run->progress.work += ROW_WORK;
  run->output.row = *row;
  if (!run->passes_all) {
    test_row_key(run, *row);
    if (run->compiled.goal_count > 1) TRY(decide_conditions(run, *row));
    start_walk(run, OUTPUT_GOAL);
  }
  run->scan = run->rows.scan;
  return NULL;
}

status *evaluator_next_cell(evaluator *run, const cell **found) {
  if (!run->passes_all) return walk(run, found);
  TRY(read_input(run));
  *found = run->input ? &run->output : NULL;
  return NULL;
}

evaluator_progress *evaluator_progress_of(evaluator *run) {
  return &run->progress;
}
