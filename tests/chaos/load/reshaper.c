#include "tests/chaos/load/reshaper.h"

#include "common/base/log.h"

enum { MAX_TABLETS = 8 };

#define RESHAPE_REST_US (150 * MILLISECOND_US)

// A reshape needs a calm moment, which it may not get; the next is then tried.
static const stele_call BRIEF_CALL = {.timeout_us = 10 * SECOND_US};

typedef enum reshape_kind { SPLIT, MERGE, MOVE, FLUSH, COMPACT, KIND_COUNT } reshape_kind;

static const char *const KIND_NAMES[] = {"splits", "merges", "moves", "flushes", "compactions"};

struct reshaper {
  chaos_run *run;
  stele_client *client;
  pthread_t thread;
  rng source;
  atomic_uint successes[KIND_COUNT];
};

static stele_error *move_somewhere(reshaper *self, stele_table *table, stele_bytes row,
                                   bool *attempted) {
  stele_cluster *cluster = NULL;
  run_expect_success(stele_list_servers(self->client, NULL, &cluster), "listing the servers");
  stele_error *error = NULL;
  *attempted = cluster->server_count > 0;
  if (*attempted) {
    const stele_server *target = &cluster->servers[rng_below(&self->source, cluster->server_count)];
    error = stele_table_move(table, row, target->address, &BRIEF_CALL);
  }
  stele_free(cluster);
  return error;
}

static stele_error *split_or_merge(reshaper *self, stele_table *table, reshape_kind kind,
                                   stele_bytes row, bool *attempted) {
  stele_tablet *tablets = NULL;
  size_t count = 0;
  run_expect_success(stele_table_tablets(table, NULL, &tablets, &count), "listing the tablets");
  stele_error *error = NULL;
  *attempted = kind == SPLIT ? count < MAX_TABLETS : count > 1;
  if (*attempted && kind == SPLIT) error = stele_table_split(table, row, &BRIEF_CALL);
  if (*attempted && kind == MERGE) {
    const stele_tablet *right = &tablets[1 + rng_below(&self->source, count - 1)];
    error = stele_table_merge(table, right->range.start, &BRIEF_CALL);
  }
  stele_free(tablets);
  return error;
}

static bool is_excusable(reshape_kind kind, stele_code code) {
  if (code == STELE_DEADLINE_EXCEEDED || code == STELE_OUTCOME_UNKNOWN) return true;
  // The server may die first, or the master may have merged the tablets by itself.
  return (kind == MOVE || kind == MERGE) &&
         (code == STELE_NOT_FOUND || code == STELE_FAILED_PRECONDITION || code == STELE_ABORTED);
}

static void reshape(reshaper *self, reshape_kind kind) {
  INVARIANT(kind < KIND_COUNT);
  const char *name = rng_below(&self->source, 2) ? LIST_TABLE : REGISTER_TABLE;
  stele_table *table = stele_client_table(self->client, name);
  row_key key = row_key_of(rng_next(&self->source));
  stele_bytes row = stele_text(key.text);

  bool attempted = true;
  stele_error *error = kind == FLUSH     ? stele_table_flush(table, &BRIEF_CALL)
                       : kind == COMPACT ? stele_table_compact(table, &BRIEF_CALL)
                       : kind == MOVE    ? move_somewhere(self, table, row, &attempted)
                                         : split_or_merge(self, table, kind, row, &attempted);
  if (is_excusable(kind, stele_error_code(error))) {
    log_info("one of the %s of %s: %s", KIND_NAMES[kind], name, stele_error_message(error));
    stele_error_free(error);
    return;
  }
  run_expect_success(error, KIND_NAMES[kind]);
  self->successes[kind] += attempted;
}

static void keep_reshaping(void *argument) {
  reshaper *self = argument;
  while (run_rest(self->run, &self->source, RESHAPE_REST_US)) {
    reshape(self, (reshape_kind)rng_below(&self->source, KIND_COUNT));
  }
}

reshaper *reshaper_start(chaos_run *run) {
  reshaper *self = NEW(reshaper);
  *self = (reshaper){.run = run, .client = run_new_client(run), .source = {~run->seed}};
  self->thread = thread_start("reshaper", keep_reshaping, self);
  return self;
}

void reshaper_report(const reshaper *self, buffer *out) {
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    buffer_printf(out, ",\"%s\":%u", KIND_NAMES[kind], self->successes[kind]);
  }
}

void reshaper_join(reshaper *self) {
  thread_join(self->thread);
}

void reshaper_free(reshaper *self) {
  stele_client_close(self->client);
  free(self);
}
