// Whatever comes before the last delete of its family or row is checked and then dropped. Family
// deletes can therefore go first, and what is left falls into columns that are resolved one by one.
#include "tabletserver/row/resolver.h"

#include "common/base/utf8.h"
#include "tabletserver/row/column_write.h"
#include "tabletserver/row/evaluator.h"

// Neighbouring mutations nearly always share a family.
static status *find_family(const schema *table, bytes name, const family **previous) {
  if (*previous && bytes_equal(bytes_of_string((*previous)->name), name)) return NULL;
  return schema_require_family(table, name, previous);
}

bool write_needs_view(const schema *table, const write_request *request) {
  if (request->conditional) return true;
  for (size_t i = 0; i < request->mutations.count; i++) {
    const mutation *change = &request->mutations.items[i];
    if (change->kind == MUTATION_SET || change->kind == MUTATION_DELETE_ROW) continue;
    const family *owner = schema_family_named(table, change->family);
    if (owner && edit_needs_view(change, owner)) return true;
  }
  return false;
}

// ---- Checks

static int64_t round_down(const schema *table, int64_t timestamp_us) {
  if (table->granularity == GRANULARITY_MICROS) return timestamp_us;
  return timestamp_us - timestamp_us % MILLISECOND_US;
}

static status *check_aligned(int64_t timestamp_us) {
  if (timestamp_us % MILLISECOND_US == 0 || timestamp_us == SERVER_TIMESTAMP) return NULL;
  // Google's clients match the opening words.
  return status_new(STATUS_INVALID_ARGUMENT,
                    "Timestamp granularity mismatch: the table keeps milliseconds, and %lld "
                    "microseconds is not a multiple of 1000",
                    (long long)timestamp_us);
}

static status *check_granularity(mutation_list list) {
  for (const mutation *at = list.items; list.count-- > 0; at++) {
    if (at->round_timestamp) continue;
    if (at->kind == MUTATION_SET || at->kind == MUTATION_AGGREGATE) {
      TRY(check_aligned(at->timestamp_us));
    } else if (at->kind == MUTATION_DELETE_COLUMN) {
      TRY(check_aligned(at->times.start_us));
      TRY(check_aligned(at->times.end_us));
    }
  }
  return NULL;
}

static status *check_text(const mutation *change, const family *owner) {
  if (change->kind != MUTATION_INCREMENT && utf8_is_valid(change->value)) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT,
                    "family '%s' holds text: its values must be UTF-8, and cannot be incremented",
                    owner->name);
}

static status *check_family_type(const mutation *change, const family *owner) {
  bool deletes = change->kind == MUTATION_DELETE_COLUMN || change->kind == MUTATION_DELETE_FAMILY;
  bool aggregates = owner->aggregate != AGGREGATE_NONE;
  if (deletes) return NULL;
  if (aggregates == (change->kind == MUTATION_AGGREGATE)) {
    return owner->holds_text ? check_text(change, owner) : NULL;
  }
  return status_new(STATUS_INVALID_ARGUMENT,
                    aggregates ? "family '%s' is an aggregate family: its cells can be added to, "
                                 "but not set, incremented or appended to"
                               : "family '%s' is not an aggregate family, so its cells cannot be "
                                 "added to or merged into",
                    owner->name);
}

// ---- Mutations to edits

typedef struct edit_list {
  edit *items; // No deletes of a family or the row.
  size_t count;
  bool needs_view;
  // By the family's place in the schema: the mutation that last deletes it, or NULL. The array is
  // NULL if there is no such mutation.
  const mutation **erased_by;
} edit_list;

static const mutation *erased_by(const schema *table, const edit_list *edits, const family *owner) {
  return edits->erased_by ? edits->erased_by[owner - table->families] : NULL;
}

static void note_erasure(const schema *table, arena *pool, const family *owner,
                         const mutation *change, edit_list *edits) {
  if (!edits->erased_by) edits->erased_by = ARENA_NEW(pool, const mutation *, table->family_count);
  const mutation **last = &edits->erased_by[owner - table->families];
  if (!*last || *last < change) *last = change;
}

static status *make_edits(const write_context *context, mutation_list list, arena *pool,
                          edit_list *out) {
  const schema *table = context->table;
  *out = (edit_list){.items = arena_allocate(pool, list.count * sizeof(edit))};
  const family *owner = NULL;
  const mutation *row_delete = NULL;
  for (const mutation *at = list.items; list.count-- > 0; at++) {
    if (at->kind == MUTATION_DELETE_ROW) {
      row_delete = at;
      continue;
    }
    TRY(find_family(table, at->family, &owner));
    TRY(check_family_type(at, owner));
    if (at->kind == MUTATION_DELETE_FAMILY) {
      note_erasure(table, pool, owner, at, out);
    } else if (at->kind != MUTATION_AGGREGATE || !at->no_amount) {
      bool server_time = mutation_is_rule(at) || at->timestamp_us == SERVER_TIMESTAMP;
      int64_t timestamp_us = server_time ? context->server_time_us : at->timestamp_us;
      out->items[out->count++] = (edit){at, owner, round_down(table, timestamp_us)};
      out->needs_view |= at->kind != MUTATION_SET && edit_needs_view(at, owner);
    }
  }
  for (size_t i = 0; row_delete && i < table->family_count; i++) {
    note_erasure(table, pool, &table->families[i], row_delete, out);
  }
  return NULL;
}

static void resolve_erasures(resolution *state, edit_list *edits) {
  const schema *table = state->context->table;
  for (size_t i = 0; i < table->family_count; i++) {
    if (!edits->erased_by[i]) continue;
    state->entries[state->entry_count++] =
        (lsm_entry){.kind = ENTRY_DELETE_FAMILY, .family_id = table->families[i].id};
  }
  size_t kept = 0;
  for (size_t i = 0; i < edits->count; i++) {
    const mutation *erasure = erased_by(table, edits, edits->items[i].family);
    if (!erasure || erasure < edits->items[i].change) edits->items[kept++] = edits->items[i];
  }
  edits->count = kept;
}

static int compare_columns(const edit *a, const edit *b) {
  if (a->family != b->family) return a->family->id < b->family->id ? -1 : 1;
  return bytes_compare(a->change->qualifier, b->change->qualifier);
}

static int compare_edits(const void *left, const void *right) {
  const edit *a = left, *b = right;
  int order = compare_columns(a, b);
  return order ? order : (a->change > b->change) - (a->change < b->change);
}

static status *resolve_edits(resolution *state, edit_list *edits) {
  if (edits->erased_by) resolve_erasures(state, edits);
  edit *items = edits->items;
  if (!edits->needs_view) {
    for (size_t i = 0; i < edits->count; i++) resolve_blindly(state, &items[i]);
    return NULL;
  }
  if (edits->count > 1) qsort(items, edits->count, sizeof *items, compare_edits);
  for (size_t start = 0, end = 0; start < edits->count; start = end) {
    while (end < edits->count && compare_columns(&items[start], &items[end]) == 0) end++;
    bool erased = erased_by(state->context->table, edits, items[start].family);
    TRY(resolve_column(state, items + start, end - start, erased));
  }
  return NULL;
}

// ---- The whole request

static status *test_predicate(const resolution *state, const write_request *request,
                              bool *matched) {
  evaluator_options options = {.filter = request->predicate,
                               .must_not_block = state->context->must_not_block,
                               .rights = request->rights};
  evaluator *run;
  TRY(evaluator_open(state->context->view, &options, state->pool, &run));
  evaluator_seek(run, state->row);
  bytes row;
  const cell *found = NULL;
  status *failure = evaluator_next_row(run, &row);
  if (!failure && row.size > 0) failure = evaluator_next_cell(run, &found);
  *matched = found;
  evaluator_close(run);
  return failure;
}

static bool has_aggregate(mutation_list list) {
  for (size_t i = 0; i < list.count; i++) {
    if (list.items[i].kind == MUTATION_AGGREGATE) return true;
  }
  return false;
}

// A token is the qualifier of a cell, whose value is empty unless the write's predicate matched.
static void add_token(resolution *state, bytes token, bool matched) {
  const write_context *context = state->context;
  state->entries[state->entry_count++] =
      (lsm_entry){ENTRY_CELL, TOKEN_FAMILY_ID, token, matched ? LITERAL("1") : NO_BYTES,
                  .timestamp_us = MAX_OF(context->server_time_us, lsm_view_time_us(context->view))};
}

static bytes pack_cells(const resolution *state) {
  cell_block_writer block = {0};
  for (const lsm_entry *at = state->entries; at < state->entries + state->entry_count; at++) {
    bytes name = bytes_of_string(schema_family(state->context->table, at->family_id)->name);
    cell_block_add(&block, &(cell){state->row.start, name, at->qualifier, at->timestamp_us,
                                   .value = at->value});
  }
  cell_block_end_row(&block);
  bytes packed = arena_copy(state->pool, buffer_bytes(&block.out));
  buffer_free(&block.out);
  return packed;
}

status *write_resolve(const write_context *context, const write_request *request, arena *pool,
                      resolved_write *out) {
  *out = (resolved_write){0};
  if (context->table->granularity == GRANULARITY_MILLIS) {
    TRY(check_granularity(request->mutations));
    TRY(check_granularity(request->otherwise));
  }
  resolution state = {.context = context, .pool = pool};
  if (context->view) state.row = row_range_single(pool, request->row);

  // Without a view, the aggregates name no family that exists, and the write is about to fail.
  bytes token = request->idempotency_token;
  bool guarded = token.size > 0 && context->view &&
                 (has_aggregate(request->mutations) || has_aggregate(request->otherwise));
  if (guarded) {
    int64_t applied_us;
    bytes outcome;
    TRY(read_newest_cell(&state, TOKEN_FAMILY_ID, token, (time_range){0}, &applied_us, &outcome));
    out->matched = outcome.size > 0;
    if (applied_us >= 0) return NULL;
  }
  if (request->conditional) TRY(test_predicate(&state, request, &out->matched));

  mutation_list chosen =
      request->conditional && !out->matched ? request->otherwise : request->mutations;
  edit_list edits;
  TRY(make_edits(context, chosen, pool, &edits));
  size_t most_entries = (edits.needs_view ? 2 : 1) * edits.count + guarded +
                        (edits.erased_by ? context->table->family_count : 0);
  state.entries = arena_allocate(pool, most_entries * sizeof(lsm_entry));
  TRY(resolve_edits(&state, &edits));
  if (guarded) add_token(&state, token, out->matched);
  if (chosen.count > 0 && mutation_is_rule(chosen.items)) out->cells = pack_cells(&state);
  out->entries = state.entries;
  out->count = state.entry_count;
  return NULL;
}
