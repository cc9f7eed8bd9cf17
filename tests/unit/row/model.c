// Condemned cells are dropped for good before every mutation and every read. That is all there is
// to "a version pushed out stays gone".
#include "model.h"

#include "common/model/limits.h"

void model_free(model *table) {
  ARRAY_FREE(&table->cells);
  ARRAY_FREE(&table->tokens);
  schema_release(table->layout);
  arena_free(&table->pool);
}

static int compare_cells(const void *left, const void *right, void *order) {
  const model_cell *a = left, *b = right;
  const read_request *request = order;
  int rows = bytes_compare(a->content.row, b->content.row);
  int qualifiers = bytes_compare(a->content.qualifier, b->content.qualifier);
  if (rows) return request->reversed_rows ? -rows : rows;
  if (a->family != b->family) return a->family->id < b->family->id ? -1 : 1;
  if (qualifiers) return request->reversed_columns ? -qualifiers : qualifiers;
  return (a->content.timestamp_us < b->content.timestamp_us) -
         (a->content.timestamp_us > b->content.timestamp_us);
}

static void sort_cells(model_cells *cells, read_request order) {
  if (cells->count) qsort_r(cells->items, cells->count, sizeof(model_cell), compare_cells, &order);
}

static bool same_column(const model_cell *a, const model_cell *b) {
  return a->family == b->family && bytes_equal(a->content.row, b->content.row) &&
         bytes_equal(a->content.qualifier, b->content.qualifier);
}

static bool condemns(const gc_rule *rule, size_t rank, int64_t age_us) {
  bool any = false, all = rule->child_count > 0;
  for (size_t i = 0; i < rule->child_count; i++) {
    bool verdict = condemns(&rule->children[i], rank, age_us);
    any |= verdict;
    all &= verdict;
  }
  return (rule->kind == GC_MAX_VERSIONS && rank >= rule->max_versions) ||
         (rule->kind == GC_MAX_AGE && age_us > rule->max_age_us) ||
         (rule->kind == GC_UNION && any) || (rule->kind == GC_INTERSECTION && all);
}

// Leaves them in read order.
static void collect_garbage(model_cells *cells) {
  sort_cells(cells, (read_request){0});
  size_t kept = 0, rank = 0;
  model_cell previous = {0};
  for (size_t i = 0; i < cells->count; i++) {
    model_cell at = cells->items[i];
    rank = same_column(&at, &previous) ? rank + 1 : 0;
    previous = at;
    if (!condemns(&at.family->gc, rank, test_now_us - at.content.timestamp_us)) {
      cells->items[kept++] = at;
    }
  }
  cells->count = kept;
}

static model_cells cells_of_row(const model *table, bytes row) {
  model_cells found = {0};
  for (size_t i = 0; i < table->cells.count; i++) {
    if (bytes_equal(table->cells.items[i].content.row, row)) {
      ARRAY_PUSH(&found, table->cells.items[i]);
    }
  }
  collect_garbage(&found);
  return found;
}

void model_read(model *table, const read_request *request, buffer *text) {
  collect_garbage(&table->cells);
  sort_cells(&table->cells, *request);
  uint64_t rows = 0;
  for (size_t start = 0, end = 0; start < table->cells.count; start = end) {
    bytes key = table->cells.items[start].content.row;
    model_cells row = {0};
    while (end < table->cells.count && bytes_equal(table->cells.items[end].content.row, key)) {
      ARRAY_PUSH(&row, table->cells.items[end]);
      end++;
    }
    bool wanted = false;
    for (size_t i = 0; i < request->rows.count; i++) {
      wanted |= row_range_contains(request->rows.ranges[i], key);
    }
    if (wanted && (request->row_limit == 0 || rows < request->row_limit)) {
      naive_filter(request->filter, &row);
      for (size_t i = 0; i < row.count; i++) describe_cell(text, &row.items[i].content);
      rows += row.count > 0;
    }
    ARRAY_FREE(&row);
  }
}

static void remove_cells(model_cells *row, mutation_kind reach, const model_cell *like,
                         time_range times) {
  size_t kept = 0;
  for (size_t i = 0; i < row->count; i++) {
    const model_cell *at = &row->items[i];
    bool removed = reach == MUTATION_DELETE_ROW ||
                   (reach == MUTATION_DELETE_FAMILY && at->family == like->family) ||
                   (same_column(at, like) && time_range_contains(times, at->content.timestamp_us));
    if (!removed) row->items[kept++] = *at;
  }
  row->count = kept;
}

// The newest cell of the column, or with `exact` the one at the same timestamp.
static const cell *find_cell(const model_cells *row, const model_cell *like, bool exact) {
  for (size_t i = 0; i < row->count; i++) {
    const cell *at = &row->items[i].content;
    if (same_column(&row->items[i], like) &&
        (!exact || at->timestamp_us == like->content.timestamp_us)) {
      return at;
    }
  }
  return NULL;
}

// False if a number is called for and the old value is none.
static bool compute_value(arena *pool, const mutation *change, aggregate combine, const cell *old,
                          bytes *out) {
  if (change->kind == MUTATION_SET || change->kind == MUTATION_APPEND) {
    bytes head = old && change->kind == MUTATION_APPEND ? old->value : NO_BYTES;
    uint8_t *joined = arena_allocate(pool, head.size + change->value.size);
    bytes_put(bytes_put(joined, head), change->value);
    *out = bytes_of(joined, head.size + change->value.size);
    return true;
  }
  if (old && old->value.size != 8) return false;
  int64_t number = change->amount;
  if (old) {
    int64_t before = (int64_t)load_big_u64(old->value.data);
    number = combine == AGGREGATE_MIN   ? MIN_OF(before, number)
             : combine == AGGREGATE_MAX ? MAX_OF(before, number)
                                        : (int64_t)((uint64_t)before + (uint64_t)number);
  }
  uint8_t stored[8];
  put_big_u64(stored, (uint64_t)number);
  *out = arena_copy(pool, bytes_of(stored, sizeof stored));
  return true;
}

static bool apply(model *table, bytes key, const mutation *change, model_cells *row,
                  model_cells *changed) {
  collect_garbage(row);
  model_cell made = {.family = schema_family_named(table->layout, change->family)};
  made.content =
      (cell){key, arena_copy(&table->pool, change->family),
             arena_copy(&table->pool, change->qualifier), .timestamp_us = change->timestamp_us};
  if (change->kind >= MUTATION_DELETE_COLUMN && change->kind <= MUTATION_DELETE_ROW) {
    remove_cells(row, change->kind, &made, change->times);
    return true;
  }
  if (change->no_amount) return true;

  int64_t *timestamp_us = &made.content.timestamp_us;
  bool is_rule = mutation_is_rule(change);
  if (is_rule || *timestamp_us == SERVER_TIMESTAMP) *timestamp_us = test_now_us;
  if (table->layout->granularity == GRANULARITY_MILLIS) *timestamp_us = *timestamp_us / 1000 * 1000;
  const cell *old = find_cell(row, &made, !is_rule);
  if (old) *timestamp_us = MAX_OF(*timestamp_us, old->timestamp_us);
  if (!compute_value(&table->pool, change, made.family->aggregate, old, &made.content.value)) {
    return false;
  }
  time_range moment = {*timestamp_us, *timestamp_us + 1};
  remove_cells(row, MUTATION_DELETE_COLUMN, &made, moment);
  ARRAY_PUSH(row, made);
  if (is_rule) {
    remove_cells(changed, MUTATION_DELETE_COLUMN, &made, moment);
    ARRAY_PUSH(changed, made);
  }
  return true;
}

static bool is_guarded(const write_request *request) {
  size_t aggregates = 0;
  for (size_t i = 0; i < request->mutations.count; i++) {
    aggregates += request->mutations.items[i].kind == MUTATION_AGGREGATE;
  }
  return aggregates > 0 && request->idempotency_token.size > 0;
}

static void replace_row(model *table, bytes key, const model_cells *row) {
  size_t kept = 0;
  for (size_t i = 0; i < table->cells.count; i++) {
    model_cell at = table->cells.items[i];
    if (!bytes_equal(at.content.row, key)) table->cells.items[kept++] = at;
  }
  table->cells.count = kept;
  for (size_t i = 0; i < row->count; i++) ARRAY_PUSH(&table->cells, row->items[i]);
}

status_code model_write(model *table, const write_request *request, bool *matched, buffer *text) {
  bytes key = arena_copy(&table->pool, request->row);
  *matched = false;
  if (is_guarded(request)) {
    model_cell token = {.content = {.row = key, .timestamp_us = test_now_us}};
    token.content.qualifier = arena_copy(&table->pool, request->idempotency_token);
    const cell *seen = find_cell(&table->tokens, &token, false);
    if (seen && test_now_us - seen->timestamp_us <= RETRY_WINDOW_US) return STATUS_OK;
    remove_cells(&table->tokens, MUTATION_DELETE_COLUMN, &token, (time_range){0});
    ARRAY_PUSH(&table->tokens, token);
  }
  if (request->conditional) {
    model_cells output = cells_of_row(table, key);
    naive_filter(request->predicate, &output);
    *matched = output.count > 0;
    ARRAY_FREE(&output);
  }
  mutation_list list = request->conditional && !*matched ? request->otherwise : request->mutations;
  model_cells row = cells_of_row(table, key), changed = {0};
  bool applied = true;
  for (size_t i = 0; applied && i < list.count; i++) {
    applied = apply(table, key, &list.items[i], &row, &changed);
  }
  if (applied) {
    replace_row(table, key, &row);
    sort_cells(&changed, (read_request){0});
    for (size_t i = 0; i < changed.count; i++) describe_cell(text, &changed.items[i].content);
  }
  ARRAY_FREE(&row);
  ARRAY_FREE(&changed);
  return applied ? STATUS_OK : STATUS_FAILED_PRECONDITION;
}
