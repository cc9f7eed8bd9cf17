// Single writes, blocking and not.
#include "client/library/row.h"

typedef struct pending_write {
  stele_write_done *done;
  void *context;
  bytes row; // In the routed write.
} pending_write;

static void write_ended(void *context, status *failure, const operation_result *result) {
  pending_write pending = *(pending_write *)context;
  free(context);
  row_assembler assembler = {0};
  const stele_row *made = NULL;
  if (!failure && result->cells.size) {
    row_assembler_feed(&assembler, &(page){.cells = result->cells});
    // The write has been applied, which any other code would deny.
    failure = status_recode(row_assembler_next(&assembler, &made), STATUS_OUTCOME_UNKNOWN);
  }
  stele_write_result outcome = {.matched = result && result->matched,
                                .row = made ? *made : (stele_row){.key = to_public(pending.row)}};
  pending.done(pending.context, to_error(failure), failure ? NULL : &outcome);
  row_assembler_free(&assembler);
}

void stele_write_async(stele_table *table, const stele_mutation *changes, const stele_call *call,
                       stele_write_done *done, void *context) {
  pending_write *pending = allocate(sizeof *pending);
  *pending = (pending_write){.done = done, .context = context};
  routed_write *write;
  status *failure = mutation_to_write(changes, write_ended, pending, &write);
  if (!write) {
    router_defer(failure, write_ended, pending);
    return;
  }
  pending->row = write->call.row;
  router_submit(table->client->routes, table->name, &write->call, limits_of(table->client, call));
}

typedef struct awaited_write {
  event ended;
  stele_error *error;
  stele_write_result **result;
} awaited_write;

static void keep_result(void *context, stele_error *error, const stele_write_result *result) {
  awaited_write *awaited = context;
  awaited->error = error;
  if (result && awaited->result) {
    stele_write_result *copy = result_new(sizeof *copy, row_copy_bytes(&result->row));
    *copy = (stele_write_result){result->matched, row_copy(result_pool(copy), &result->row)};
    *awaited->result = copy;
  }
  event_set(&awaited->ended);
}

stele_error *stele_write(stele_table *table, const stele_mutation *changes, const stele_call *call,
                         stele_write_result **result) {
  if (result) *result = NULL;
  awaited_write awaited = {.result = result};
  stele_write_async(table, changes, call, keep_result, &awaited);
  event_wait(&awaited.ended, NO_DEADLINE);
  return awaited.error;
}

stele_error *stele_set(stele_table *table, stele_bytes row, const char *family,
                       stele_bytes qualifier, stele_bytes value, const stele_call *call) {
  stele_mutation *changes = stele_mutation_new(row);
  stele_mutation_set(changes, family, qualifier, value);
  stele_error *error = stele_write(table, changes, call, NULL);
  stele_mutation_free(changes);
  return error;
}

stele_error *stele_increment(stele_table *table, stele_bytes row, const char *family,
                             stele_bytes qualifier, int64_t amount, const stele_call *call,
                             int64_t *total) {
  stele_mutation *changes = stele_mutation_new(row);
  stele_mutation_increment(changes, family, qualifier, amount);
  stele_write_result *result;
  stele_error *error = stele_write(table, changes, call, &result);
  if (total) *total = 0;
  if (total && result) stele_cell_int64(result->row.cells, total);
  stele_free(result);
  stele_mutation_free(changes);
  return error;
}
