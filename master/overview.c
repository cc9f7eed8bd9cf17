// The cluster at a glance, as the JSON that docs/monitoring.md describes. Its lists are cut to
// their most telling entries, so that its size does not depend on the cluster's.
#include "common/base/escape.h"
#include "common/wire/message.h"
#include "master/methods.h"
#include "master/survey.h"
#include "stele/v1/admin.pb-c.h"

#include <jansson.h>
#include <math.h>

enum { MAX_TABLES = 100, MAX_TABLETS = 200, MAX_BUSIEST = 20, MAX_FAMILIES = 100 };

static json_t *printable(bytes raw) {
  return json_string(PRINTABLE(raw));
}

// For messages, whose keys are escaped already but whose paths need not be UTF-8.
static json_t *message_text(const char *text) {
  json_t *valid = json_string(text);
  return valid ? valid : printable(bytes_of_string(text));
}

static json_int_t whole(double rate) {
  return (json_int_t)ceil(fmin(rate, 1e15) - 0.25);
}

// Adds the census to `object`, and returns that.
static json_t *with_census(json_t *object, census counted) {
  json_object_update_new(
      object,
      json_pack("{sI sI sI sI sI sI sI}", "tablets", (json_int_t)counted.tablets, "unowned",
                (json_int_t)counted.unowned, "failing", (json_int_t)counted.failing, "recovering",
                (json_int_t)counted.recovering, "bytes", (json_int_t)counted.size_bytes, "reads",
                whole(counted.reads_per_second), "writes", whole(counted.writes_per_second)));
  return object;
}

// A table or a tablet, to be sorted with the most telling first.
typedef struct ranked {
  const catalog_table *table;
  size_t position; // Of the tablet.
  census counted;
} ranked;

static int compare_ranks(const ranked *a, const ranked *b) {
  const census *left = &a->counted, *right = &b->counted;
  int troubled = (right->failing + right->unowned > 0) - (left->failing + left->unowned > 0);
  if (troubled) return troubled;
  double load = right->reads_per_second + right->writes_per_second -
                (left->reads_per_second + left->writes_per_second);
  if (load != 0) return load > 0 ? 1 : -1;
  if (left->size_bytes != right->size_bytes) return left->size_bytes < right->size_bytes ? 1 : -1;
  return a->table == b->table ? 0 : strcmp(a->table->definition->name, b->table->definition->name);
}

// The best `limit` of those offered, in order.
typedef struct ranking {
  ranked *items;
  size_t count, limit;
} ranking;

static ranking ranking_new(arena *pool, size_t limit) {
  return (ranking){.items = ARENA_NEW(pool, ranked, limit + 1), .limit = limit};
}

static void ranking_offer(ranking *best, ranked entry) {
  size_t at = best->count;
  for (; at > 0 && compare_ranks(&entry, &best->items[at - 1]) < 0; at--) {
    best->items[at] = best->items[at - 1];
  }
  best->items[at] = entry;
  best->count = MIN_OF(best->count + 1, best->limit);
}

static ranked rank_tablet(const catalog_table *table, size_t position) {
  ranked entry = {.table = table, .position = position};
  census_add(&entry.counted, table_tablet(table, position));
  return entry;
}

static json_t *describe_tablets(const ranking *chosen) {
  json_t *list = json_array();
  for (const ranked *each = chosen->items; each < chosen->items + chosen->count; each++) {
    const catalog_tablet *tablet = table_tablet(each->table, each->position);
    const tablet_activity *activity = &tablet->activity;
    json_array_append_new(
        list, json_pack("{ss so so ss sI sI sI sI so so}", "table", each->table->definition->name,
                        "start", printable(tablet->location.range.start), "end",
                        printable(tablet->location.range.end), "server", tablet->location.address,
                        "bytes", (json_int_t)each->counted.size_bytes, "files",
                        (json_int_t)tablet->contents.file_count, "reads",
                        whole(activity->reads_per_second), "writes",
                        whole(activity->writes_per_second), "hot_row", printable(activity->hot_row),
                        "problem", message_text(activity->problem ? activity->problem : "")));
  }
  return list;
}

static json_t *describe_families(const schema *table) {
  static const char *const compressions[] = {
      [COMPRESSION_SNAPPY] = "snappy", [COMPRESSION_NONE] = "none", [COMPRESSION_ZSTD] = "zstd"};
  json_t *list = json_array();
  for (size_t i = 0; i < MIN_OF(table->family_count, MAX_FAMILIES); i++) {
    const family *each = &table->families[i];
    const locality_group *group = schema_group(table, each->group_id);
    buffer rule = {0};
    gc_rule_format(&rule, &each->gc);
    json_array_append_new(list, json_pack("{ss ss ss ss}", "name", each->name, "gc",
                                          buffer_string(&rule), "group", group->name, "compression",
                                          compressions[group->compression]));
    buffer_free(&rule);
  }
  return list;
}

static json_t *describe_heat(const heat_history *history, const catalog_table *table) {
  json_t *starts = json_array(), *samples = json_array();
  size_t band_count = heat_band_count(table);
  for (size_t band = 0; band < band_count; band++) {
    const catalog_tablet *first = table_tablet(table, heat_band_start(table, band));
    json_array_append_new(starts, printable(first->location.range.start));
  }
  for (size_t i = 0; i < heat_sample_count(history); i++) {
    const heat_sample *sample = heat_sample_at(history, i);
    heat_rates bands[MAX_HEAT_BANDS];
    heat_project(sample, table, bands);
    json_t *reads = json_array(), *writes = json_array();
    for (size_t band = 0; band < band_count; band++) {
      json_array_append_new(reads, json_integer(whole(bands[band].reads)));
      json_array_append_new(writes, json_integer(whole(bands[band].writes)));
    }
    json_array_append_new(samples,
                          json_pack("{sI so so}", "time_us", (json_int_t)sample->wall_time_us,
                                    "reads", reads, "writes", writes));
  }
  return json_pack("{so so}", "starts", starts, "samples", samples);
}

static int in_key_order(const void *a, const void *b) {
  size_t left = ((const ranked *)a)->position, right = ((const ranked *)b)->position;
  return (left > right) - (left < right);
}

static json_t *describe_focus(const leader *self, arena *pool, const catalog_table *table) {
  if (!table) return json_null();
  ranking tablets = ranking_new(pool, MAX_TABLETS);
  for (size_t i = 0; i < table->tablets.count; i++) ranking_offer(&tablets, rank_tablet(table, i));
  qsort(tablets.items, tablets.count, sizeof(ranked), in_key_order);
  return json_pack("{ss sI so so so}", "name", table->definition->name, "tablet_count",
                   (json_int_t)table->tablets.count, "families",
                   describe_families(table->definition), "tablets", describe_tablets(&tablets),
                   "heat", describe_heat(&self->past->heat, table));
}

static int by_address(const void *a, const void *b) {
  return strcmp((*(catalog_server *const *)a)->address, (*(catalog_server *const *)b)->address);
}

static json_t *describe_servers(const catalog *state, arena *pool) {
  static const char *const states[] = {[FIT_FOR_NOTHING] = "leaving",
                                       [FIT_DRAINED] = "drained",
                                       [FIT_SILENT] = "silent",
                                       [FIT_FULLY] = "serving"};
  catalog_server **live = ARENA_NEW(pool, catalog_server *, state->servers.count);
  size_t count = 0;
  MAP_FOREACH (catalog_server, server, &state->servers) {
    if (!server->dead) live[count++] = server;
  }
  qsort(live, count, sizeof(catalog_server *), by_address);
  json_t *list = json_array();
  for (size_t i = 0; i < count; i++) {
    census counted = {0};
    const catalog_tablet *tablet;
    TAILQ_FOREACH (tablet, &live[i]->tablets, link) census_add(&counted, tablet);
    json_t *entry = json_pack("{so ss}", "address", message_text(live[i]->address), "state",
                              states[server_fitness(live[i], steady_time_us())]);
    json_array_append_new(list, with_census(entry, counted));
  }
  return list;
}

static json_t *describe_tables(const ranking *tables) {
  json_t *list = json_array();
  for (const ranked *each = tables->items; each < tables->items + tables->count; each++) {
    json_t *entry = json_pack("{ss}", "name", each->table->definition->name);
    json_array_append_new(list, with_census(entry, each->counted));
  }
  return list;
}

static json_t *describe_events(const chronicle *past) {
  json_t *list = json_array();
  for (uint64_t age = 1; age <= MIN_OF(past->event_count, REMEMBERED_EVENTS); age++) {
    const cluster_event *each = &past->events[(past->event_count - age) % REMEMBERED_EVENTS];
    json_array_append_new(list, json_pack("{sI ss so}", "time_us", (json_int_t)each->wall_time_us,
                                          "kind", event_kind_names[each->kind], "text",
                                          message_text(each->text)));
  }
  return list;
}

static json_t *describe_cluster(const leader *self, arena *pool, const catalog_table *focus) {
  ranking tables = ranking_new(pool, MAX_TABLES), busiest = ranking_new(pool, MAX_BUSIEST);
  census total = {0};
  MAP_FOREACH (catalog_table, table, &self->state->tables) {
    ranked entry = {.table = table};
    for (size_t i = 0; i < table->tablets.count; i++) {
      census_add(&entry.counted, table_tablet(table, i));
      census_add(&total, table_tablet(table, i));
      ranking_offer(&busiest, rank_tablet(table, i));
    }
    ranking_offer(&tables, entry);
  }
  if (!focus && tables.count) focus = tables.items[0].table;
  json_t *totals = json_pack("{sI}", "tables", (json_int_t)self->state->tables.count);
  return json_pack("{ss sI so so so so so so}", "master", self->options->address, "time_us",
                   (json_int_t)wall_time_us(), "totals", with_census(totals, total), "servers",
                   describe_servers(self->state, pool), "tables", describe_tables(&tables),
                   "busiest", describe_tablets(&busiest), "events", describe_events(self->past),
                   "focus", describe_focus(self, pool, focus));
}

status *answer_overview(leader *self, request *call) {
  const Stele__V1__OverviewRequest *asked = call->message;
  catalog_table *focus = NULL;
  if (*asked->table) TRY(find_table(self, asked->table, &focus));
  json_t *overview = describe_cluster(self, &call->pool, focus);
  char *text = json_dumps(overview, JSON_COMPACT | JSON_ENSURE_ASCII);
  json_decref(overview);
  if (!text) return status_new(STATUS_INTERNAL, "the overview cannot be written as JSON");
  Stele__V1__Overview *reply = message_new(&call->pool, &stele__v1__overview__descriptor);
  reply->json = arena_copy_string(&call->pool, text);
  free(text);
  call->reply = &reply->base;
  return NULL;
}
