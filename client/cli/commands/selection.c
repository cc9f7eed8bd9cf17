#include "client/cli/commands/selection.h"

#include "client/cli/text/filter_words.h"
#include "client/cli/text/numbers.h"
#include "common/base/thread.h"
#include "common/base/units.h"
#include "common/model/limits.h"

#define BIG_TABLE_BYTES (64 * MIB)
enum { USUAL_MAX_JOBS = 8, MAX_JOBS = 256 };

status *parse_column(arena *pool, const char *text, column_form form, column_words *out) {
  size_t name_length = form == COLUMN_AND_VALUE ? strcspn(text, "=") : strlen(text);
  const char *colon = memchr(text, ':', name_length);
  bool lacks_value = form == COLUMN_AND_VALUE && !text[name_length];
  if (!name_length || colon == text || lacks_value || (!colon && form != FAMILY_OR_COLUMN)) {
    return BAD_INPUT("'%s' is not of the form FAMILY:QUALIFIER%s", SHOWN(text),
                     form == COLUMN_AND_VALUE ? "=VALUE" : "");
  }
  size_t family_length = colon ? (size_t)(colon - text) : name_length;
  bytes qualifier = NO_BYTES, value = NO_BYTES;
  if (colon) TRY(unquote(pool, bytes_of(colon + 1, name_length - family_length - 1), &qualifier));
  if (text[name_length]) TRY(unquote(pool, bytes_of_string(text + name_length + 1), &value));
  *out = (column_words){.family = arena_string_of(pool, bytes_of(text, family_length)),
                        .qualifier = to_library(qualifier),
                        .value = to_library(value),
                        .is_whole_family = !colon};
  return NULL;
}

status *parse_row(invocation *request, stele_bytes *row) {
  const char *typed = request->operands[1];
  bytes raw = NO_BYTES;
  if (request->given[OPTION_URL]) {
    stele_key *key = stele_key_new();
    status *failure = status_of(stele_key_url(key, typed, NULL));
    raw = arena_copy(&request->pool, from_library(stele_key_bytes(key)));
    stele_key_free(key);
    TRY(failure);
  } else {
    TRY(unquote(&request->pool, bytes_of_string(typed), &raw));
  }
  *row = to_library(raw);
  if (!raw.size) return BAD_INPUT("the row key is empty; a key has at least 1 byte");
  if (raw.size <= MAX_ROW_KEY_BYTES) return NULL;
  return BAD_INPUT("the row key has %zu bytes; the limit is %zu", raw.size, MAX_ROW_KEY_BYTES);
}

status *parse_times(const invocation *request, int64_t *start_us, int64_t *end_us) {
  *start_us = option_number(request, OPTION_SINCE, 0);
  *end_us = option_number(request, OPTION_UNTIL, 0);
  if (!request->given[OPTION_UNTIL] || *start_us < *end_us) return NULL;
  return BAD_INPUT("--until must be later than %s", request->given[OPTION_SINCE] ? "--since" : "0");
}

static bool is_before_end(stele_bytes row, stele_bytes end) {
  return !end.size || bytes_compare(from_library(row), from_library(end)) < 0;
}

static stele_range intersect(stele_range a, stele_range b) {
  bool a_starts_later = bytes_compare(from_library(a.start), from_library(b.start)) > 0;
  return (stele_range){a_starts_later ? a.start : b.start,
                       a.end.size && is_before_end(a.end, b.end) ? a.end : b.end};
}

static stele_range copy_range(arena *pool, stele_range rows) {
  return (stele_range){to_library(arena_copy(pool, from_library(rows.start))),
                       to_library(arena_copy(pool, from_library(rows.end)))};
}

status *select_ranges(invocation *request, stele_scan_options *scan) {
  stele_range bounds = {to_library(option_bytes(request, OPTION_START)),
                        to_library(option_bytes(request, OPTION_END))};
  if (!is_before_end(bounds.start, bounds.end)) {
    return BAD_INPUT("--start must sort before --end, in a reversed scan too");
  }
  stele_range *domain = NULL, everything = {0};
  size_t count = 1;
  const char *name = option_text(request, OPTION_DOMAIN);
  if (name) TRY(status_wrap(status_of(stele_domain_ranges(name, &domain, &count)), "--domain"));

  stele_key *prefix = stele_key_new();
  stele_key_raw(prefix, to_library(option_bytes(request, OPTION_PREFIX)));
  bounds = intersect(bounds, stele_key_prefix_range(prefix));
  stele_range *ranges = ARENA_NEW(&request->pool, stele_range, count + 1);
  scan->ranges = ranges;
  for (size_t i = 0; i < count; i++) {
    stele_range rows = intersect(bounds, domain ? domain[i] : everything);
    if (!is_before_end(rows.start, rows.end)) continue;
    ranges[scan->range_count++] = copy_range(&request->pool, rows);
  }
  stele_key_free(prefix);
  stele_free(domain);
  return NULL;
}

typedef struct column_choice {
  column_words name;
  bool is_prefix;
} column_choice;
typedef ARRAY(column_choice) column_choices;

// Whether every cell of `inner` is in `outer`. A whole family is an empty prefix.
static bool covers(const column_choice *outer, const column_choice *inner) {
  bytes name = from_library(inner->name.qualifier), wanted = from_library(outer->name.qualifier);
  if (strcmp(outer->name.family, inner->name.family) != 0) return false;
  return outer->is_prefix ? bytes_has_prefix(name, wanted)
                          : !inner->is_prefix && bytes_equal(name, wanted);
}

// Keeps the choices disjoint, since an interleave would repeat the cells that two of them share.
static status *choose(arena *pool, const char *text, column_form form, bool is_prefix,
                      column_choices *chosen) {
  column_choice added;
  TRY(parse_column(pool, text, form, &added.name));
  added.is_prefix = is_prefix || added.name.is_whole_family;
  size_t kept = 0;
  for (size_t i = 0; i < chosen->count; i++) {
    if (covers(&chosen->items[i], &added)) return NULL;
    if (!covers(&added, &chosen->items[i])) chosen->items[kept++] = chosen->items[i];
  }
  chosen->count = kept;
  ARRAY_PUSH(chosen, added);
  return NULL;
}

static status *gather_columns(invocation *request, const char *const *columns, size_t count,
                              column_choices *chosen) {
  arena *pool = &request->pool;
  for (size_t i = 0; i < count; i++) TRY(choose(pool, columns[i], FAMILY_OR_COLUMN, false, chosen));
  VALUE_FOREACH (each, request, OPTION_FAMILY) {
    TRY(choose(pool, each->text, FAMILY_OR_COLUMN, true, chosen));
  }
  VALUE_FOREACH (each, request, OPTION_COLUMN) {
    TRY(choose(pool, each->text, JUST_COLUMN, false, chosen));
  }
  VALUE_FOREACH (each, request, OPTION_COLUMN_PREFIX) {
    TRY(choose(pool, each->text, JUST_COLUMN, true, chosen));
  }
  return NULL;
}

static status *add_columns(invocation *request, const char *const *columns, size_t count,
                           filter_list *chain) {
  column_choices chosen = {0};
  status *failure = gather_columns(request, columns, count, &chosen);
  filter_list any = {0};
  for (size_t i = 0; i < chosen.count; i++) {
    column_words name = chosen.items[i].name;
    if (!failure) failure = check_family(request, name.family);
    ARRAY_PUSH(&any, name.is_whole_family ? stele_filter_family(name.family)
                     : chosen.items[i].is_prefix
                         ? stele_filter_column_prefix(name.family, name.qualifier)
                         : stele_filter_column(name.family, name.qualifier));
  }
  if (any.count) ARRAY_PUSH(chain, filter_list_join(&any, stele_filter_interleave));
  ARRAY_FREE(&chosen);
  return failure;
}

static void add_regex(const invocation *request, option_id id, stele_filter *make(stele_bytes),
                      filter_list *chain) {
  if (request->given[id]) ARRAY_PUSH(chain, make(stele_text(option_text(request, id))));
}

static void add_count(const invocation *request, option_id id, stele_filter *make(int64_t),
                      filter_list *chain) {
  if (request->given[id]) ARRAY_PUSH(chain, make(option_number(request, id, 0)));
}

// Versions are counted before values are matched, so that --versions 1 tests the current value.
static status *build_chain(invocation *request, const char *const *columns, size_t count,
                           filter_list *chain) {
  int64_t start_us, end_us;
  TRY(parse_times(request, &start_us, &end_us));
  add_regex(request, OPTION_ROW_REGEX, stele_filter_row_regex, chain);
  TRY(add_columns(request, columns, count, chain));
  add_regex(request, OPTION_QUALIFIER_REGEX, stele_filter_qualifier_regex, chain);
  if (start_us || end_us) ARRAY_PUSH(chain, stele_filter_time_range(start_us, end_us));
  add_count(request, OPTION_VERSIONS, stele_filter_latest, chain);
  add_regex(request, OPTION_VALUE_REGEX, stele_filter_value_regex, chain);
  if (request->given[OPTION_FILTER]) {
    stele_filter *written;
    const char *words = option_text(request, OPTION_FILTER);
    TRY(status_wrap(filter_words_parse(&request->pool, words, &written), "--filter"));
    ARRAY_PUSH(chain, written);
  }
  add_count(request, OPTION_CELLS, stele_filter_first_cells, chain);
  return NULL;
}

status *select_cells(invocation *request, const char *const *columns, size_t column_count,
                     stele_filter *last, stele_filter **filter) {
  filter_list chain = {0};
  status *failure = build_chain(request, columns, column_count, &chain);
  if (last) ARRAY_PUSH(&chain, last);
  *filter = filter_list_join(&chain, stele_filter_chain);
  if (failure) {
    stele_filter_free(*filter);
    *filter = NULL;
  }
  return failure;
}

status *check_full_scan(const invocation *request, const stele_scan_options *scan) {
  // Those that can pass over any number of rows between two results.
  static const option_id searches[] = {OPTION_ROW_REGEX, OPTION_COLUMN,     OPTION_COLUMN_PREFIX,
                                       OPTION_SINCE,     OPTION_UNTIL,      OPTION_QUALIFIER_REGEX,
                                       OPTION_FILTER,    OPTION_VALUE_REGEX};
  bool is_search = false;
  for (size_t i = 0; i < COUNT_OF(searches); i++) is_search |= request->given[searches[i]] != NULL;
  bool has_range = scan->range_count != 1 || scan->ranges->start.size || scan->ranges->end.size;
  if (!is_search || has_range || request->given[OPTION_ALLOW_FULL_SCAN]) return NULL;

  uint64_t big_bytes = BIG_TABLE_BYTES;
  const char *setting = getenv("STELE_BIG_TABLE");
  if (setting) TRY(status_wrap(parse_size(setting, &big_bytes), "STELE_BIG_TABLE"));
  stele_sample *samples;
  size_t count;
  TRY(status_of(stele_table_sample(request->table, *scan->ranges, 1024 * GIB, &request->call,
                                   &samples, &count)));
  uint64_t size_bytes = count ? samples[count - 1].offset_bytes : 0;
  stele_free(samples);
  if (size_bytes <= big_bytes) return NULL;
  return status_new(STATUS_FAILED_PRECONDITION,
                    "this filter would read all of table '%s', about %s; narrow it with --prefix, "
                    "--start, --end or --domain, or add --allow-full-scan",
                    request->operands[0], ROUNDED_SIZE(size_bytes));
}

stele_filter *keys_only_filter(void) {
  return STELE_CHAIN(stele_filter_first_cells(1), stele_filter_strip_values());
}

size_t job_count(const invocation *request) {
  size_t cores = core_count();
  int64_t jobs = option_number(request, OPTION_JOBS, (int64_t)MIN_OF(cores, USUAL_MAX_JOBS));
  return (size_t)MIN_OF(jobs, MAX_JOBS);
}
