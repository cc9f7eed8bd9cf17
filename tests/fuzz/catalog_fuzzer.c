// A stored catalog record either is refused, or leaves a catalog that can be sent and stored again.
#include "common/model/schema_change.h"
#include "master/catalog_record.h"
#include "master/map_update.h"

// Small ids and short names, which a mutation can hit.
static catalog *new_populated_catalog(void) {
  buffer record = {0};
  record_server(&record, (server_record){.name = "a", .address = "a:1"});
  record_server(&record, (server_record){.name = "d", .address = "d:1", .dead = true});
  schema *table;
  INVARIANT(!schema_create("projects/p/instances/i/tables/t", 1, GRANULARITY_MICROS, &table));
  record_table(&record, table);
  schema_release(table);
  file_ref file = {.name = "f"};
  log_ref logs[] = {{.name = "d", .epoch = 1}, {.name = "a", .epoch = 2}};
  manifest contents = {.files = &file, .file_count = 1, .logs = logs, .log_count = 2};
  record_tablet(&record,
                &(tablet_entry){0, 1, {NO_BYTES, LITERAL("g")}, "a", 2, .contents = contents});
  record_tablet(&record, &(tablet_entry){1, 1, {LITERAL("p"), NO_BYTES}, .owner = ""});
  catalog *state = catalog_new();
  INVARIANT(!catalog_apply(state, buffer_bytes(&record)));
  buffer_free(&record);
  return state;
}

static void exercise(const catalog *state) {
  arena pool = {0};
  MAP_FOREACH (catalog_server, server, &state->servers) {
    INVARIANT(map_update_build(&pool, state, server, 0)->version == state->map_version);
    INVARIANT(map_update_build(&pool, state, server, 2)->n_tablets <= state->tablets.count);
  }
  arena_free(&pool);

  buffer snapshot = {0};
  record_snapshot(&snapshot, state);
  catalog *copy = catalog_new();
  INVARIANT(!catalog_apply(copy, buffer_bytes(&snapshot)));
  INVARIANT(copy->tablets.count == state->tablets.count &&
            copy->files.count == state->files.count && copy->map_version == state->map_version);
  catalog_free(copy);
  buffer_free(&snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  catalog *state = new_populated_catalog();
  status *refusal = catalog_apply(state, bytes_of(data, size));
  if (!refusal) exercise(state);
  status_free(refusal);
  catalog_free(state);
  return 0;
}
