#include "tabletserver/row/column_write.h"

#include "common/base/escape.h"
#include "common/model/limits.h"
#include "tabletserver/row/version_set.h"

// A unit of work is about what stepping over one cell takes.
enum { MAX_INLINE_WORK = 1 << 13, SCAN_WORK = 32, BYTES_PER_WORK = 128 };
// The reply to increments and appends has to fit a message.
#define MAX_READ_VALUE_BYTES (MAX_MESSAGE_BYTES - MIB)
enum { REPLY_BYTES_PER_CELL = 32 };

static status *charge(resolution *state, uint64_t work) {
  state->work += work;
  bool spent = state->context->must_not_block && state->work > MAX_INLINE_WORK;
  return spent ? status_would_block() : NULL;
}

// ---- Reading a column

typedef struct column_scan {
  column_span span;
  lsm_selection selection;
  lsm_scan *scan;
  bool has_row;
  arena scratch;
  uint64_t space[1024];
} column_scan;

// Call close_column afterwards, even on failure.
static status *open_column(resolution *state, uint32_t family_id, bytes qualifier, time_range times,
                           uint64_t versions, column_scan *out) {
  out->scratch = arena_over(out->space, sizeof out->space);
  out->span = (column_span){family_id, qualifier, row_successor(&out->scratch, qualifier)};
  out->selection = (lsm_selection){.rows = state->row,
                                   .columns = &out->span,
                                   .column_count = 1,
                                   .times = times,
                                   .versions = versions,
                                   .must_not_block = state->context->must_not_block};
  out->scan = lsm_scan_open(state->context->view, &out->selection, &out->scratch);
  out->has_row = false;
  TRY(charge(state, SCAN_WORK));
  bytes row;
  TRY(lsm_scan_next_row(out->scan, &row));
  out->has_row = row.size > 0;
  return NULL;
}

static status *next_version(resolution *state, column_scan *column, const lsm_cell **found) {
  *found = NULL;
  TRY(charge(state, 1));
  return column->has_row ? lsm_scan_next_cell(column->scan, found) : NULL;
}

static void close_column(column_scan *column) {
  lsm_scan_close(column->scan);
  arena_free(&column->scratch);
}

status *read_newest_cell(resolution *state, uint32_t family_id, bytes qualifier, time_range times,
                         int64_t *timestamp_us, bytes *value) {
  *timestamp_us = -1;
  *value = NO_BYTES;
  column_scan column;
  const lsm_cell *found = NULL;
  status *failure = open_column(state, family_id, qualifier, times, 1, &column);
  if (!failure) failure = next_version(state, &column, &found);
  if (!failure && found) failure = charge(state, found->value.size / BYTES_PER_WORK);
  if (!failure && found) {
    *timestamp_us = found->timestamp_us;
    *value = arena_copy(state->pool, found->value);
  }
  close_column(&column);
  return failure;
}

static void add_cell(resolution *state, const edit *at, int64_t timestamp_us, bytes value) {
  state->entries[state->entry_count++] = (lsm_entry){
      ENTRY_CELL, at->family->id, at->change->qualifier, value, .timestamp_us = timestamp_us};
}

static void add_delete(resolution *state, const edit *at, time_range times) {
  state->entries[state->entry_count++] =
      (lsm_entry){ENTRY_DELETE_COLUMN, at->family->id, at->change->qualifier, .times = times};
}

void resolve_blindly(resolution *state, const edit *blind) {
  if (blind->change->kind == MUTATION_SET) {
    add_cell(state, blind, blind->timestamp_us, blind->change->value);
  } else {
    add_delete(state, blind, blind->change->times);
  }
}

static status *decode_integer(const edit *at, bytes value, int64_t *out) {
  if (value.size != sizeof *out) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "cannot add to %s:%s: its value has %zu bytes, and a 64-bit integer has 8",
                      at->family->name, PRINTABLE(at->change->qualifier), value.size);
  }
  *out = (int64_t)load_big_u64(value.data);
  return NULL;
}

static int64_t wrapping_sum(int64_t a, int64_t b) {
  return (int64_t)((uint64_t)a + (uint64_t)b);
}

// ---- Increments and appends. All of a column's get the same timestamp, so they make one cell.

static status *resolve_rules(resolution *state, const edit *edits, size_t count) {
  bytes qualifier = edits->change->qualifier, old;
  int64_t newest_us;
  TRY(read_newest_cell(state, edits->family->id, qualifier, (time_range){0}, &newest_us, &old));
  bool exists = newest_us >= 0;

  size_t final_size = old.size;
  for (size_t i = 0; i < count; i++) {
    if (edits[i].change->kind == MUTATION_APPEND) final_size += edits[i].change->value.size;
  }
  state->value_bytes += final_size + qualifier.size + edits->change->family.size;
  state->value_bytes += REPLY_BYTES_PER_CELL;
  if (final_size > MAX_VALUE_BYTES || state->value_bytes > MAX_READ_VALUE_BYTES) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "cannot append to %s:%s: the limit is %zu bytes a value, and %zu for all the "
                      "values of one write",
                      edits->family->name, PRINTABLE(qualifier), MAX_VALUE_BYTES,
                      MAX_READ_VALUE_BYTES);
  }

  uint8_t *value = arena_allocate(state->pool, final_size + sizeof(int64_t));
  uint8_t *end = bytes_put(value, old);
  for (size_t i = 0; i < count; i++, exists = true) {
    const mutation *rule = edits[i].change;
    if (rule->kind == MUTATION_APPEND) {
      end = bytes_put(end, rule->value);
      continue;
    }
    int64_t total = 0;
    if (exists) TRY(decode_integer(edits, bytes_of(value, (size_t)(end - value)), &total));
    end = put_big_u64(value, (uint64_t)wrapping_sum(total, rule->amount));
  }
  add_cell(state, edits, MAX_OF(newest_us, edits->timestamp_us),
           bytes_of(value, (size_t)(end - value)));
  return NULL;
}

// ---- Aggregates, and deletes that could bring back a version

// Deleting from the oldest version up moves no remaining version's rank.
static bool may_revive(const mutation *change, const family *owner) {
  return change->kind == MUTATION_DELETE_COLUMN && change->times.start_us > 0 &&
         gc_rule_mentions(&owner->gc, GC_MAX_VERSIONS);
}

bool edit_needs_view(const mutation *change, const family *owner) {
  return change->kind == MUTATION_AGGREGATE || mutation_is_rule(change) ||
         may_revive(change, owner);
}

typedef struct column_state {
  const gc_rule *rule;
  int64_t now_us;
  uint64_t least_limit, greatest_limit; // Of the rule's max-versions parts.
  // Has every cell that an aggregate mutation names. If a delete may revive, it also has every
  // live version, but for the `unlisted` newest, or unless the column is `crowded`.
  version_set versions;
  uint64_t unlisted;
  // More than `greatest_limit` versions are live at each delete, so age alone tells which are.
  bool crowded;
} column_state;

static void find_limits(const gc_rule *rule, column_state *column) {
  if (rule->kind == GC_MAX_VERSIONS) {
    column->least_limit = MIN_OF(column->least_limit, rule->max_versions);
    column->greatest_limit = MAX_OF(column->greatest_limit, rule->max_versions);
  }
  for (size_t i = 0; i < rule->child_count; i++) find_limits(&rule->children[i], column);
}

// Holds every timestamp that is deleted before the column's last delete.
static time_range early_deletes_hull(const edit *edits, size_t count) {
  time_range hull = {INT64_MAX, 1}, latest = hull;
  for (size_t i = 0; i < count; i++) {
    if (edits[i].change->kind != MUTATION_DELETE_COLUMN) continue;
    hull.start_us = MIN_OF(hull.start_us, latest.start_us);
    hull.end_us = hull.end_us == 0 || latest.end_us == 0 ? 0 : MAX_OF(hull.end_us, latest.end_us);
    latest = edits[i].change->times;
  }
  return hull;
}

static status *load_live_versions(resolution *state, const edit *edits, size_t count,
                                  column_state *column) {
  time_range at_risk = early_deletes_hull(edits, count);
  column_scan scan;
  status *failure =
      open_column(state, edits->family->id, edits->change->qualifier, (time_range){0}, 0, &scan);
  for (uint64_t safe = 0; !failure && !column->crowded;) {
    const lsm_cell *found;
    failure = next_version(state, &scan, &found);
    if (failure || !found) break;
    // A lone delete needs only the oldest version and its rank.
    if (count == 1 && column->versions.root) {
      column->versions.root->timestamp_us = found->timestamp_us;
      column->unlisted++;
    } else {
      version_set_add(&column->versions, found->timestamp_us);
    }
    safe += !time_range_contains(at_risk, found->timestamp_us);
    column->crowded = safe > column->greatest_limit;
  }
  close_column(&scan);
  return failure;
}

static status *load_aggregate(resolution *state, const edit *at, column_state *column) {
  int64_t wanted_us = at->timestamp_us, found_us;
  time_range moment = {wanted_us, wanted_us == INT64_MAX ? 0 : wanted_us + 1};
  bytes value;
  TRY(read_newest_cell(state, at->family->id, at->change->qualifier, moment, &found_us, &value));
  if (found_us < 0) return NULL;
  return decode_integer(at, value, &version_set_add(&column->versions, found_us)->amount);
}

static void aggregate_into(resolution *state, const edit *at, column_state *column) {
  int64_t amount = at->change->amount;
  const version *old = version_set_find(&column->versions, at->timestamp_us);
  if (old && at->family->aggregate == AGGREGATE_SUM) amount = wrapping_sum(old->amount, amount);
  if (old && at->family->aggregate == AGGREGATE_MIN) amount = MIN_OF(old->amount, amount);
  if (old && at->family->aggregate == AGGREGATE_MAX) amount = MAX_OF(old->amount, amount);
  version_set_add(&column->versions, at->timestamp_us)->amount = amount;
  uint8_t *value = arena_allocate(state->pool, sizeof amount);
  put_big_u64(value, (uint64_t)amount);
  add_cell(state, at, at->timestamp_us, bytes_of(value, sizeof amount));
}

// The least timestamp that the rule keeps at any rank.
static int64_t age_boundary(const column_state *column) {
  int64_t low = 0, high = INT64_MAX;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (gc_rule_condemns(column->rule, UINT64_MAX, middle, column->now_us)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Every version below the result is condemned, and no other. 0 if none is condemned by its rank.
static int64_t live_boundary(column_state *column) {
  if (column->crowded) return age_boundary(column);
  version_set *versions = &column->versions;
  if (version_set_count(versions) + column->unlisted < column->least_limit) return 0;
  for (int64_t boundary_us = 0;;) {
    const version *oldest = version_set_oldest(versions);
    if (!oldest) return boundary_us;
    uint64_t rank = version_set_count(versions) + column->unlisted - 1;
    if (!gc_rule_condemns(column->rule, rank, oldest->timestamp_us, column->now_us)) {
      return oldest->timestamp_us;
    }
    // The newest possible version has rank 0 and no age, so this cannot overflow.
    boundary_us = oldest->timestamp_us + 1;
    version_set_remove(versions, (time_range){0, boundary_us});
  }
}

static void delete_versions(resolution *state, const edit *at, column_state *column) {
  int64_t boundary_us = may_revive(at->change, at->family) ? live_boundary(column) : 0;
  if (boundary_us > 0) {
    add_delete(state, at, (time_range){0, boundary_us});
    version_set_remove(&column->versions, (time_range){0, boundary_us});
  }
  add_delete(state, at, at->change->times);
  version_set_remove(&column->versions, at->change->times);
}

status *resolve_column(resolution *state, const edit *edits, size_t count, bool erased) {
  if (mutation_is_rule(edits->change)) return resolve_rules(state, edits, count);
  bool reads = false, revives = false;
  for (size_t i = 0; i < count; i++) {
    reads |= edit_needs_view(edits[i].change, edits->family);
    revives |= may_revive(edits[i].change, edits->family);
  }
  if (!reads) {
    for (size_t i = 0; i < count; i++) resolve_blindly(state, &edits[i]);
    return NULL;
  }

  column_state column = {
      .rule = &edits->family->gc,
      .now_us = lsm_view_time_us(state->context->view),
      .least_limit = UINT64_MAX,
      .versions = {state->pool, .priorities = {(uint64_t)state->context->server_time_us}}};
  find_limits(column.rule, &column);
  if (revives && !erased) TRY(load_live_versions(state, edits, count, &column));
  for (size_t i = 0; i < count && !erased; i++) {
    if (edits[i].change->kind == MUTATION_AGGREGATE) TRY(load_aggregate(state, &edits[i], &column));
  }

  for (const edit *at = edits; at < edits + count; at++) {
    if (at->change->kind == MUTATION_DELETE_COLUMN) {
      delete_versions(state, at, &column);
    } else if (at->change->kind == MUTATION_AGGREGATE) {
      aggregate_into(state, at, &column);
    } else {
      version_set_add(&column.versions, at->timestamp_us);
      resolve_blindly(state, at);
    }
  }
  return NULL;
}
