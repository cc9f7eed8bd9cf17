#include "tabletserver/row/program.h"

#include "tabletserver/row/pushdown.h"

// Chained interleaves multiply a cell. This bounds the steps that all its copies take together.
enum { MAX_STEPS_PER_CELL = 1 << 18, COST_PER_INSTRUCTION = 8 };
#define REGEX_MEMORY_BYTES (8 * MIB)
#define ALL_REGEXES_MEMORY_BYTES (32 * MIB)

typedef struct compiler {
  planning plan;
  const schema *table;
  program *out;
} compiler;

static void count_parts(const row_filter *filter, size_t *steps, size_t *goals) {
  if (filter->kind == FILTER_INTERLEAVE || filter->kind == FILTER_CONDITION) {
    *steps += filter->child_count;
  }
  *steps += filter->kind == FILTER_QUALIFIER_REGEX ? 2 : filter->kind != FILTER_CHAIN;
  *goals += filter->kind == FILTER_CONDITION;
  for (size_t i = 0; i < filter->child_count; i++) count_parts(&filter->children[i], steps, goals);
}

static step *emit(compiler *state, step_kind kind) {
  program *out = state->out;
  step *added = &out->steps[out->step_count++];
  *added = (step){.kind = kind, .next = out->step_count};
  return added;
}

static status *compile_regex(compiler *state, pattern *matcher, size_t memory_bytes) {
  if (!matcher->needs_regex) return NULL;
  if (state->plan.must_not_block) return status_would_block();
  TRY(pattern_compile(matcher, memory_bytes));
  return planning_charge(&state->plan,
                         regex_program_size(matcher->compiled) * COST_PER_INSTRUCTION);
}

// ---- Filters on columns. `*reaching` holds every column that can reach a filter, and becomes
// those that can leave it.

static status *emit_columns(compiler *state, column_set columns, column_set *reaching) {
  TRY(planning_intersect(&state->plan, *reaching, columns, reaching));
  emit(state, STEP_COLUMNS)->columns = *reaching;
  return NULL;
}

static status *emit_family_range(compiler *state, bytes name, bytes_range range,
                                 column_set *reaching) {
  const family *named;
  TRY(schema_require_family(state->table, name, &named));
  arena *pool = state->plan.pool;
  column_span *span = arena_allocate(pool, sizeof *span);
  *span = (column_span){.family_id = named->id};
  if (range.start_kind == BOUND_CLOSED) span->start = range.start;
  if (range.start_kind == BOUND_OPEN) span->start = row_successor(pool, range.start);
  if (range.end_kind == BOUND_CLOSED) span->end = row_successor(pool, range.end);
  if (range.end_kind == BOUND_OPEN) span->end = range.end;
  bool empty = range.end_kind != BOUND_NONE && bytes_compare(span->start, span->end) >= 0;
  return emit_columns(state, (column_set){span, !empty}, reaching);
}

static status *emit_family_regex(compiler *state, bytes text, column_set *reaching) {
  pattern *matcher = pattern_parse(state->plan.pool, text);
  if (matcher->choice_count == 1 && matcher->choices[0].tail == TAIL_NONE) {
    return emit_family_range(state, matcher->choices[0].literal, (bytes_range){0}, reaching);
  }
  const schema *table = state->table;
  column_span *spans = NULL;
  TRY(planning_new_spans(&state->plan, table->family_count, &spans));
  TRY(planning_charge(&state->plan, table->family_count * matcher->choice_count));
  status *failure = compile_regex(state, matcher, REGEX_MEMORY_BYTES);
  size_t count = 0;
  for (size_t i = 0; !failure && i < table->family_count; i++) {
    if (pattern_matches(matcher, bytes_of_string(table->families[i].name))) {
      spans[count++] = (column_span){.family_id = table->families[i].id};
    }
  }
  pattern_release(matcher);
  return failure ? failure : emit_columns(state, (column_set){spans, count}, reaching);
}

static bool starts_family(column_set columns, size_t i) {
  return i == 0 || columns.spans[i].family_id != columns.spans[i - 1].family_id;
}

static status *emit_qualifier_regex(compiler *state, bytes text, column_set *reaching) {
  pattern *matcher = pattern_parse(state->plan.pool, text);
  size_t families = 0, count = 0;
  for (size_t i = 0; i < reaching->count; i++) families += starts_family(*reaching, i);
  column_span *spans = NULL;
  TRY(planning_new_spans(&state->plan, families * matcher->choice_count, &spans));
  TRY(planning_charge(&state->plan, reaching->count * matcher->choice_count));
  for (size_t choice = 0; choice < matcher->choice_count; choice++) {
    row_range range = pattern_choice_range(state->plan.pool, &matcher->choices[choice]);
    for (size_t i = 0; i < reaching->count; i++) {
      if (!starts_family(*reaching, i)) continue;
      spans[count++] = (column_span){reaching->spans[i].family_id, range.start, range.end};
    }
  }
  TRY(emit_columns(state, column_set_normalize(spans, count, &(bool){false}), reaching));
  if (!pattern_fills_ranges(matcher)) emit(state, STEP_QUALIFIER_PATTERN)->matcher = matcher;
  return NULL;
}

// ---- Filters with children

static status *emit_filter(compiler *state, const row_filter *filter, column_set *reaching);

static status *emit_chain(compiler *state, const row_filter *chain, column_set *reaching) {
  program *out = state->out;
  bool after_columns = false;
  for (size_t i = 0; i < chain->child_count; i++) {
    uint32_t start = out->step_count;
    TRY(emit_filter(state, &chain->children[i], reaching));
    if (out->step_count == start) continue;
    bool only_columns = out->step_count == start + 1 && out->steps[start].kind == STEP_COLUMNS;
    if (only_columns && after_columns) {
      // The later set is part of the earlier.
      out->steps[start - 1].columns = out->steps[start].columns;
      out->step_count--;
    }
    after_columns = only_columns;
  }
  return NULL;
}

// An interleave of sets of columns that do not overlap is one set, however many branches it has.
static status *fuse_branches(compiler *state, step *fork, column_set *reaching) {
  program *out = state->out;
  size_t count = 0;
  for (size_t i = 0; i < fork->branch_count; i++) {
    const step *first = &out->steps[fork->branches[i]];
    uint32_t end = i + 1 < fork->branch_count ? fork->branches[i + 1] : out->step_count;
    if (first->kind != STEP_COLUMNS || end != fork->branches[i] + 2) return NULL;
    count += first->columns.count;
  }
  column_span *spans = NULL;
  TRY(planning_new_spans(&state->plan, count, &spans));
  count = 0;
  for (size_t i = 0; i < fork->branch_count; i++) {
    column_set columns = out->steps[fork->branches[i]].columns;
    for (size_t j = 0; j < columns.count; j++) spans[count++] = columns.spans[j];
  }
  bool overlapped;
  *reaching = column_set_normalize(spans, count, &overlapped);
  if (overlapped) return NULL;
  out->step_count = (uint32_t)(fork - out->steps);
  emit(state, STEP_COLUMNS)->columns = *reaching;
  return NULL;
}

// Emits the step that branches, and then each child with a PASS to the end after it.
static status *emit_branches(compiler *state, step_kind kind, const row_filter *parent,
                             column_set reaching) {
  program *out = state->out;
  step *fork = emit(state, kind);
  fork->branch_count = parent->child_count;
  fork->branches = arena_allocate(state->plan.pool, parent->child_count * sizeof(uint32_t));
  for (size_t i = 0; i < parent->child_count; i++) {
    fork->branches[i] = out->step_count;
    column_set own = reaching;
    TRY(emit_filter(state, &parent->children[i], &own));
    step *last = emit(state, STEP_PASS);
    if (kind == STEP_CONDITION && i == 0) {
      *last = (step){.kind = STEP_GOAL, .goal = out->goal_count};
      out->goals[out->goal_count++] =
          (goal){.condition = (uint32_t)(fork - out->steps), .end = out->step_count};
    }
  }
  for (size_t i = 1; i < parent->child_count; i++) {
    out->steps[fork->branches[i] - 1].next = out->step_count;
  }
  return NULL;
}

static void emit_times(compiler *state, time_range times) {
  times.start_us = MAX_OF(times.start_us, 0);
  bool empty = times.end_us != 0 && times.end_us <= times.start_us;
  emit(state, empty ? STEP_BLOCK : STEP_TIMES)->times = times;
}

static status *emit_filter(compiler *state, const row_filter *filter, column_set *reaching) {
  static const step_kind plain_steps[] = {[FILTER_BLOCK_ALL] = STEP_BLOCK,
                                          [FILTER_ROW_SAMPLE] = STEP_ROW_SAMPLE,
                                          [FILTER_VALUE_RANGE] = STEP_VALUE_RANGE,
                                          [FILTER_VALUE_BITMASK] = STEP_VALUE_BITMASK,
                                          [FILTER_ROW_OFFSET] = STEP_ROW_OFFSET,
                                          [FILTER_ROW_LIMIT] = STEP_ROW_LIMIT,
                                          [FILTER_STRIP_VALUE] = STEP_STRIP_VALUE,
                                          [FILTER_COLUMN_LIMIT] = STEP_COLUMN_LIMIT,
                                          [FILTER_LABEL] = STEP_LABEL};
  step *first = &state->out->steps[state->out->step_count];
  switch (filter->kind) {
    case FILTER_PASS_ALL:
      return NULL;
    case FILTER_CHAIN:
      return emit_chain(state, filter, reaching);
    case FILTER_INTERLEAVE:
      TRY(emit_branches(state, STEP_FORK, filter, *reaching));
      return fuse_branches(state, first, reaching);
    case FILTER_CONDITION:
      return emit_branches(state, STEP_CONDITION, filter, *reaching);
    case FILTER_SINK:
      emit(state, STEP_GOAL)->goal = OUTPUT_GOAL;
      return NULL;
    case FILTER_FAMILY_REGEX:
      return emit_family_regex(state, filter->text, reaching);
    case FILTER_QUALIFIER_REGEX:
      return emit_qualifier_regex(state, filter->text, reaching);
    case FILTER_COLUMN_RANGE:
      return emit_family_range(state, filter->text, filter->range, reaching);
    case FILTER_TIME_RANGE:
      emit_times(state, filter->times);
      return NULL;
    case FILTER_ROW_REGEX:
    case FILTER_VALUE_REGEX:
      emit(state, filter->kind == FILTER_ROW_REGEX ? STEP_ROW_PATTERN : STEP_VALUE_PATTERN);
      first->matcher = pattern_parse(state->plan.pool, filter->text);
      return NULL;
    default:
      emit(state, plain_steps[filter->kind])->source = filter;
      return NULL;
  }
}

// ---- The whole program

// How many copies can leave `filter` when `copies` enter it. Adds the steps they take to `*steps`.
static size_t count_copies(const row_filter *filter, size_t copies, size_t *steps) {
  *steps += copies;
  if (*steps > MAX_STEPS_PER_CELL || filter->kind == FILTER_BLOCK_ALL ||
      filter->kind == FILTER_SINK) {
    return 0;
  }
  size_t leaving =
      filter->kind == FILTER_INTERLEAVE || filter->kind == FILTER_CONDITION ? 0 : copies;
  for (size_t i = 0; i < filter->child_count; i++) {
    bool chained = filter->kind == FILTER_CHAIN;
    size_t own = count_copies(&filter->children[i], chained ? leaving : copies, steps);
    if (chained) leaving = own;
    if (filter->kind == FILTER_INTERLEAVE) leaving += own;
    if (filter->kind == FILTER_CONDITION && i > 0) leaving = MAX_OF(leaving, own);
  }
  return leaving;
}

static status *check_multiplication(const row_filter *filter) {
  size_t steps = 0;
  count_copies(filter, 1, &steps);
  if (steps <= MAX_STEPS_PER_CELL) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT,
                    "the filter's chained interleaves could copy a cell too often: its copies may "
                    "pass through at most %d filters in all",
                    MAX_STEPS_PER_CELL);
}

static pattern *regex_of(const step *at) {
  bool matches = at->kind == STEP_ROW_PATTERN || at->kind == STEP_QUALIFIER_PATTERN ||
                 at->kind == STEP_VALUE_PATTERN;
  return matches && at->matcher->needs_regex ? at->matcher : NULL;
}

static status *compile_regexes(compiler *state) {
  program *out = state->out;
  size_t count = 0;
  for (uint32_t i = 0; i < out->step_count; i++) count += regex_of(&out->steps[i]) != NULL;
  if (count == 0) return NULL;
  out->has_regexes = true;
  size_t share = MIN_OF(REGEX_MEMORY_BYTES, ALL_REGEXES_MEMORY_BYTES / count);
  status *failure = NULL;
  for (uint32_t i = 0; !failure && i < out->step_count; i++) {
    pattern *matcher = regex_of(&out->steps[i]);
    if (matcher) failure = compile_regex(state, matcher, share);
  }
  if (failure) program_release(out);
  return failure;
}

status *program_compile(const schema *table, const row_filter *filter, bool must_not_block,
                        arena *pool, program *out) {
  size_t steps = 1, goals = 1;
  if (filter) count_parts(filter, &steps, &goals);
  *out = (program){.steps = arena_allocate(pool, steps * sizeof(step)),
                   .goals = arena_allocate(pool, goals * sizeof(goal)),
                   .goal_count = 1};
  column_set columns = column_set_of_table(pool, table);
  compiler state = {{pool, columns, must_not_block, 0}, table, out};
  if (filter) TRY(emit_filter(&state, filter, &columns));
  emit(&state, STEP_GOAL)->goal = OUTPUT_GOAL;
  out->goals[OUTPUT_GOAL] = (goal){.end = out->step_count, .needed.columns = columns};
  if (!filter) return NULL;
  TRY(check_multiplication(filter));
  TRY(pushdown_plan(&state.plan, out));
  return compile_regexes(&state);
}

void program_release(program *compiled) {
  for (uint32_t i = 0; compiled->has_regexes && i < compiled->step_count; i++) {
    pattern *matcher = regex_of(&compiled->steps[i]);
    if (matcher) pattern_release(matcher);
  }
}
