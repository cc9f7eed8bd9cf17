// A row holds a value, written to left:value and right:value together, and a counter in
// right:count. The two families are in different locality groups. A missing cell reads as 0.
#include "tests/chaos/load/registers.h"

#include "common/base/encoding.h"

#include <inttypes.h>

enum {
  CLIENTS = 4,
  SLOTS = 6,
  // A slot then moves on to a new row, which bounds the checker's search.
  OPERATIONS_PER_ROW = 400,
  UNKNOWN_OUTCOMES_PER_ROW = 3,
};

#define OPERATION_REST_US (12 * MILLISECOND_US)
// Half the clients give up on a call so soon, which keeps them asking in the middle of a fault.
#define IMPATIENCE_US (300 * MILLISECOND_US)

typedef enum operation_kind { READ, WRITE, INCREMENT, SWAP, DELETE } operation_kind;

static const char *const KIND_NAMES[] = {"read", "write", "increment", "swap", "delete"};
static const operation_kind MIX[] = {READ,  READ,      READ,      READ, READ, WRITE,
                                     WRITE, INCREMENT, INCREMENT, SWAP, SWAP, DELETE};

typedef struct register_operation {
  operation_kind kind;
  uint64_t row;
  int64_t argument, expected;
  int64_t value, count;
  bool matched;
} register_operation;

typedef struct slot {
  uint64_t row;
  int operations, unknown_outcomes;
  int64_t last_value;
} slot;

typedef struct register_client {
  registers *owner;
  stele_client *connection;
  stele_table *table;
  stele_call call;
  rng source;
  pthread_t thread;
} register_client;

struct registers {
  chaos_run *run;
  FILE *history;
  register_client clients[CLIENTS];
  _Atomic uint64_t operation_count;

  mutex lock; // Guards the fields below.
  slot slots[SLOTS];
  uint64_t row_count;
  int64_t last_argument;
};

static int64_t number_in(const stele_row *row, const char *family, const char *qualifier) {
  const stele_cell *cell = stele_row_find(row, family, stele_text(qualifier));
  int64_t number = 0;
  if (cell && !stele_cell_int64(cell, &number)) run_fail("%s:%s is no number", family, qualifier);
  return number;
}

static stele_error *read_row(register_client *client, const char *key, register_operation *out) {
  stele_row *row = NULL;
  stele_error *error = stele_get(client->table, stele_text(key), NULL, &client->call, &row);
  if (error) return error;
  out->value = number_in(row, "left", "value");
  out->count = number_in(row, "right", "count");
  if (number_in(row, "right", "value") != out->value) run_fail("row %s has half a write", key);
  stele_free(row);
  return NULL;
}

static void add_changes(stele_mutation *changes, const register_operation *planned) {
  uint8_t raw[8];
  stele_bytes number = {raw, sizeof raw}, value = stele_text("value");
  if (planned->kind == SWAP) {
    put_big_u64(raw, (uint64_t)planned->expected);
    stele_mutation_if(changes, STELE_CHAIN(stele_filter_column("right", value),
                                           stele_filter_latest(1), stele_filter_value(number)));
  }
  if (planned->kind == DELETE) {
    stele_mutation_delete_row(changes);
  } else if (planned->kind == INCREMENT) {
    stele_mutation_increment(changes, "right", stele_text("count"), planned->argument);
  } else {
    put_big_u64(raw, (uint64_t)planned->argument);
    stele_mutation_set(changes, "left", value, number);
    stele_mutation_set(changes, "right", value, number);
  }
}

static stele_error *write_row(register_client *client, const char *key, register_operation *out) {
  stele_mutation *changes = stele_mutation_new(stele_text(key));
  add_changes(changes, out);
  stele_write_result *result = NULL;
  stele_error *error = stele_write(client->table, changes, &client->call, &result);
  stele_mutation_free(changes);
  if (error) return error;
  out->matched = result->matched;
  out->count = number_in(&result->row, "right", "count");
  stele_free(result);
  return NULL;
}

// Returns how it ended. One that is said not to have happened is left out of the history, so that
// the checker objects if its effect shows.
static stele_code perform(register_client *client, register_operation *planned) {
  row_key key = row_key_of(planned->row);
  int64_t start_us = steady_time_us();
  stele_error *error = (planned->kind == READ ? read_row : write_row)(client, key.text, planned);
  int64_t end_us = steady_time_us();

  stele_code code = stele_error_code(error);
  bool unknown = code == STELE_OUTCOME_UNKNOWN;
  bool gave_up = unknown || code == STELE_DEADLINE_EXCEEDED || code == STELE_UNAVAILABLE;
  if (!gave_up || client->call.timeout_us == PATIENCE_US) {
    run_expect_success(error, KIND_NAMES[planned->kind]);
  }
  stele_error_free(error);
  if (gave_up && !unknown) return code;

  fprintf(client->owner->history,
          "{\"row\":\"%s\",\"client\":%td,\"kind\":\"%s\",\"start\":%" PRId64 ",\"end\":%" PRId64
          ",\"argument\":%" PRId64 ",\"expected\":%" PRId64 ",\"value\":%" PRId64
          ",\"count\":%" PRId64 ",\"matched\":%s,\"unknown\":%s}\n",
          key.text, client - client->owner->clients, KIND_NAMES[planned->kind], start_us, end_us,
          planned->argument, planned->expected, planned->value, planned->count,
          planned->matched ? "true" : "false", unknown ? "true" : "false");
  client->owner->operation_count++;
  return code;
}

static register_operation plan(registers *self, slot *target, operation_kind kind) {
  mutex_lock(&self->lock);
  if (++target->operations > OPERATIONS_PER_ROW ||
      target->unknown_outcomes >= UNKNOWN_OUTCOMES_PER_ROW) {
    *target = (slot){.row = self->row_count++};
  }
  register_operation planned = {.kind = kind,
                                .row = target->row,
                                .argument = ++self->last_argument,
                                .expected = target->last_value};
  mutex_unlock(&self->lock);
  return planned;
}

static void race(void *argument) {
  register_client *client = argument;
  registers *self = client->owner;
  while (run_rest(self->run, &client->source, OPERATION_REST_US)) {
    slot *target = &self->slots[rng_below(&client->source, SLOTS)];
    register_operation done = plan(self, target, MIX[rng_below(&client->source, COUNT_OF(MIX))]);
    stele_code code = perform(client, &done);

    mutex_lock(&self->lock);
    target->unknown_outcomes += code == STELE_OUTCOME_UNKNOWN;
    if (done.kind == READ) target->last_value = done.value;
    if (done.kind == WRITE || done.matched) target->last_value = done.argument;
    mutex_unlock(&self->lock);
  }
}

static void create_table(stele_table *table) {
  stele_gc_rule newest = {.kind = STELE_GC_MAX_VERSIONS, .max_versions = 1};
  stele_gc_rule newest_three = {.kind = STELE_GC_MAX_VERSIONS, .max_versions = 3};
  stele_change changes[] = {
      {.kind = STELE_CREATE_FAMILY, .name = "left", .gc = newest},
      {.kind = STELE_CREATE_FAMILY, .name = "right", .gc = newest_three, .group = "other"},
  };
  stele_bytes split = stele_text("8");
  stele_table_options options = {changes, COUNT_OF(changes), &split, 1, false};
  run_expect_success(stele_table_create(table, &options, NULL), "making the registers' table");
}

registers *registers_start(chaos_run *run, FILE *history) {
  registers *self = NEW(registers);
  *self = (registers){.run = run, .history = history};
  for (int i = 0; i < SLOTS; i++) self->slots[i].row = self->row_count++;
  for (int i = 0; i < CLIENTS; i++) {
    register_client *client = &self->clients[i];
    *client = (register_client){.owner = self,
                                .connection = run_new_client(run),
                                .call.timeout_us = i % 2 ? IMPATIENCE_US : PATIENCE_US,
                                .source = {run->seed + 1 + (uint64_t)i}};
    client->table = stele_client_table(client->connection, REGISTER_TABLE);
    if (i == 0) create_table(client->table);
    client->thread = thread_start("registers", race, client);
  }
  return self;
}

uint64_t registers_operation_count(const registers *self) {
  return self->operation_count;
}

void registers_join(registers *self) {
  for (int i = 0; i < CLIENTS; i++) thread_join(self->clients[i].thread);
}

void registers_finish(registers *self) {
  for (uint64_t row = 0; row < self->row_count; row++) {
    perform(&self->clients[0], &(register_operation){.kind = READ, .row = row});
  }
  for (int i = 0; i < CLIENTS; i++) stele_client_close(self->clients[i].connection);
  free(self);
}
