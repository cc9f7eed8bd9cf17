#include "simulation.h"

#include "common/base/encoding.h"
#include "common/model/schema_change.h"

#include <inttypes.h>
#include <stdio.h>

enum { NAME_BYTES = 64 };

bytes row_key_into(uint8_t key[4], uint64_t row) {
  put_big_u32(key, (uint32_t)row);
  return row == 0 || row == ROW_LIMIT ? NO_BYTES : bytes_of(key, 4);
}

static status *write_record(void *context, bytes record) {
  simulation *self = context;
  if (self->records_left == 0) return status_new(STATUS_RESOURCE_EXHAUSTED, "the store is full");
  self->records_left--;
  INVARIANT(!catalog_apply(self->state, record));
  return NULL;
}

static void count_change(void *context, const intent_request *done) {
  simulation *self = context;
  self->changes[done->kind]++;
  if (self->on_change) self->on_change(self->context, done);
}

static void start_planner(simulation *self) {
  self->plans = planner_new(&(planner_options){.state = self->state,
                                               .observation_us = OBSERVATION_US,
                                               .seed = rng_next(&self->random),
                                               .write = write_record,
                                               .on_change = count_change,
                                               .context = self});
  self->records_left = SIZE_MAX;
  MAP_FOREACH (catalog_server, server, &self->state->servers) server->heard_at_us = self->now_us;
}

simulation *simulation_new(uint64_t seed) {
  simulation *self = NEW(simulation);
  self->state = catalog_new();
  self->now_us = MINUTE_US;
  self->random.state = seed;
  start_planner(self);
  return self;
}

void simulation_free(simulation *self) {
  planner_free(self->plans);
  catalog_free(self->state);
  ARRAY_FREE(&self->bands);
  free(self);
}

void simulation_apply(simulation *self, buffer *record) {
  INVARIANT(!catalog_apply(self->state, buffer_bytes(record)));
  buffer_free(record);
}

void simulation_restart_master(simulation *self) {
  buffer snapshot = {0};
  record_snapshot(&snapshot, self->state);
  planner_free(self->plans);
  catalog_free(self->state);
  self->state = catalog_new();
  self->sluggish = NULL;
  simulation_apply(self, &snapshot);
  start_planner(self);
}

catalog_server *simulation_add_server(simulation *self) {
  char name[NAME_BYTES], address[NAME_BYTES];
  snprintf(name, sizeof name, SERVER_NAME_PREFIX "%016" PRIx64, ++self->serial);
  snprintf(address, sizeof address, "tablets-%" PRIu64 ".example:8086", self->serial);
  buffer record = {0};
  record_server(&record, (server_record){.name = name, .address = address});
  simulation_apply(self, &record);
  catalog_server *added = catalog_server_named(self->state, name);
  added->heard_at_us = self->now_us;
  return added;
}

void simulation_kill(simulation *self, const catalog_server *server) {
  server_record buried = server_record_of(server);
  buried.dead = true;
  buffer record = {0};
  record_server(&record, buried);
  simulation_apply(self, &record);
}

static file_ref new_file(simulation *self, arena *pool, row_range range) {
  char *name = arena_allocate(pool, NAME_BYTES);
  snprintf(name, NAME_BYTES, "%032" PRIx64 SSTABLE_SUFFIX, ++self->serial);
  return (file_ref){.name = name, .range = range};
}

catalog_table *simulation_add_table(simulation *self, size_t tablet_count) {
  char name[NAME_BYTES];
  uint64_t id = ++self->serial;
  snprintf(name, sizeof name, "projects/p/instances/i/tables/t%" PRIu64, id);
  schema *definition;
  INVARIANT(!schema_create(name, id, GRANULARITY_MICROS, &definition));
  buffer record = {0};
  record_table(&record, definition);
  schema_release(definition);
  for (size_t i = 0; i < tablet_count; i++) {
    arena pool = {0};
    row_range range = {ROW_KEY(ROW_LIMIT * i / tablet_count),
                       ROW_KEY(ROW_LIMIT * (i + 1) / tablet_count)};
    file_ref *files = ARENA_NEW(&pool, file_ref, self->files_per_tablet);
    for (size_t j = 0; j < self->files_per_tablet; j++) files[j] = new_file(self, &pool, range);
    record_tablet(&record, &(tablet_entry){
                               .id = rng_next(&self->random),
                               .table_id = id,
                               .range = range,
                               .owner = "",
                               .user_boundary = true,
                               .contents = {.files = files, .file_count = self->files_per_tablet}});
    arena_free(&pool);
  }
  simulation_apply(self, &record);
  return catalog_table_by_id(self->state, id);
}

void simulation_commit(simulation *self, const catalog_tablet *tablet, bool release) {
  arena pool = {0};
  tablet_entry entry = tablet_entry_of(tablet);
  manifest *contents = &entry.contents;
  if (self->on_flush) {
    file_ref *files = ARENA_NEW(&pool, file_ref, contents->file_count + 1);
    for (size_t i = 0; i < contents->file_count; i++) files[i] = contents->files[i];
    files[contents->file_count] = new_file(self, &pool, entry.range);
    self->on_flush(self->context, tablet, files[contents->file_count++].name);
    contents->files = files;
  }
  contents->logs += contents->log_count - 1;
  contents->log_count = !release;
  if (release) entry.owner = "", entry.release = false;
  buffer record = {0};
  record_tablet(&record, &entry);
  simulation_apply(self, &record);
  arena_free(&pool);
}

// The bands' bytes and rate within the rows [first, end).
static band sum_bands(const simulation *self, uint64_t table_id, uint64_t first, uint64_t end) {
  band sum = {table_id, first, end, 0, 0};
  for (size_t i = 0; i < self->bands.count; i++) {
    band each = self->bands.items[i];
    uint64_t low = MAX_OF(first, each.first), high = MIN_OF(end, each.end);
    if (each.table_id != table_id || low >= high) continue;
    double share = (double)(high - low) / (double)(each.end - each.first);
    sum.bytes += each.bytes * share;
    sum.rate += each.rate * share;
  }
  return sum;
}

// The first row by whose end half of the bytes, or of the requests, have gone by.
static uint64_t find_median(const simulation *self, band whole, bool by_rate) {
  uint64_t low = whole.first, high = whole.end - 1;
  while (low < high) {
    uint64_t middle = low + (high - low) / 2;
    band part = sum_bands(self, whole.table_id, whole.first, middle + 1);
    if (by_rate ? part.rate * 2 < whole.rate : part.bytes * 2 < whole.bytes) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void report(simulation *self, catalog_tablet *tablet) {
  row_range range = tablet->location.range;
  band whole =
      sum_bands(self, tablet->table->id, range.start.size ? load_big_u32(range.start.data) : 0,
                range.end.size ? load_big_u32(range.end.data) : ROW_LIMIT);
  tablet_activity *activity = &tablet->activity;
  tablet_activity_clear(activity);
  activity->stored_bytes = (uint64_t)whole.bytes;
  activity->reads_per_second =
      whole.rate * (1 + self->noise * (2 * rng_fraction(&self->random) - 1));
  if (activity->stored_bytes >= tablet->table->definition->split_bytes) {
    activity->size_split_key = bytes_copy(ROW_KEY(find_median(self, whole, false)));
  }
  if (whole.rate < 100) return;
  uint64_t median = find_median(self, whole, true);
  bool one_row = sum_bands(self, whole.table_id, median, median + 1).rate * 2 > whole.rate;
  *(one_row ? &activity->hot_row : &activity->load_split_key) = bytes_copy(ROW_KEY(median));
}

void simulation_heartbeats(simulation *self) {
  MAP_FOREACH (catalog_server, server, &self->state->servers) {
    if (server->dead) continue;
    server->heard_at_us = self->now_us;
    server->applied_version = self->state->map_version;
    for (catalog_tablet *tablet = TAILQ_FIRST(&server->tablets), *next; tablet; tablet = next) {
      next = TAILQ_NEXT(tablet, link);
      report(self, tablet);
      if (tablet->release && server != self->sluggish) simulation_commit(self, tablet, true);
    }
  }
  planner_note_activity(self->plans);
}

void simulation_run(simulation *self, int64_t duration_us, int64_t step_us) {
  for (int64_t end_us = self->now_us + duration_us; self->now_us < end_us;) {
    self->now_us += step_us;
    simulation_heartbeats(self);
    planner_run(self->plans, self->now_us);
  }
}

size_t simulation_change_count(const simulation *self) {
  size_t total = 0;
  for (size_t i = 0; i < COUNT_OF(self->changes); i++) total += self->changes[i];
  return total;
}

catalog_tablet *simulation_tablet_at(const catalog_table *table, uint64_t row) {
  return table_tablet(table, tablet_index_search(&table->tablets, ROW_KEY(row)));
}
