#include "master/chronicle.h"

#include "common/base/log.h"
#include "common/base/metrics.h"

const char *const event_kind_names[EVENT_KINDS] = {
    [EVENT_SPLIT] = "split",    [EVENT_MERGE] = "merge",       [EVENT_MOVE] = "move",
    [EVENT_DROP_ROWS] = "drop", [EVENT_BULK_LOAD] = "load",    [EVENT_JOIN] = "join",
    [EVENT_LEAVE] = "leave",    [EVENT_FAILOVER] = "failover", [EVENT_ELECTION] = "election",
};

void census_add(census *total, const catalog_tablet *tablet) {
  const manifest *contents = &tablet->contents;
  total->tablets++;
  total->unowned += !tablet->owner;
  total->failing += tablet->activity.problem != NULL;
  // Logs are oldest first, and any but the owner's own is still needed for a replay.
  total->recovering += contents->log_count > 0 &&
                       (!tablet->owner || strcmp(contents->logs[0].name, tablet->owner->name) != 0);
  total->size_bytes += tablet_bytes(tablet);
  total->reads_per_second += tablet->activity.reads_per_second;
  total->writes_per_second += tablet->activity.writes_per_second;
}

void chronicle_note(chronicle *self, event_kind kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = string_format_list(format, arguments);
  va_end(arguments);
  log_info("%s", text);
  cluster_event *slot = &self->events[self->event_count++ % REMEMBERED_EVENTS];
  free(slot->text);
  *slot = (cluster_event){wall_time_us(), kind, text};
  mutex_lock(&self->lock);
  self->event_totals[kind]++;
  mutex_unlock(&self->lock);
}

void chronicle_observe(chronicle *self, const catalog *state, int64_t interval_us) {
  int64_t now_us = steady_time_us();
  if (now_us < self->sample_at_us) return;
  bool on_time = now_us - self->sample_at_us < interval_us;
  self->sample_at_us = (on_time ? self->sample_at_us : now_us) + interval_us;
  heat_record(&self->heat, state, wall_time_us());

  census counted = {0};
  uint64_t server_count = 0;
  MAP_FOREACH (catalog_tablet, tablet, &state->tablets) census_add(&counted, tablet);
  MAP_FOREACH (catalog_server, server, &state->servers) server_count += !server->dead;
  mutex_lock(&self->lock);
  self->counted = counted;
  self->table_count = state->tables.count;
  self->server_count = server_count;
  mutex_unlock(&self->lock);
}

void chronicle_set_role(chronicle *self, bool has_lease, bool is_active) {
  if (!is_active) self->sample_at_us = 0;
  mutex_lock(&self->lock);
  self->has_lease = has_lease;
  self->is_active = has_lease && is_active;
  mutex_unlock(&self->lock);
}

void chronicle_free(chronicle *self) {
  for (size_t i = 0; i < REMEMBERED_EVENTS; i++) free(self->events[i].text);
  heat_free(&self->heat);
}

bool chronicle_has_lease(chronicle *self) {
  mutex_lock(&self->lock);
  bool has_lease = self->has_lease;
  mutex_unlock(&self->lock);
  return has_lease;
}

static void write_cluster(const chronicle *self, buffer *out) {
  const census *counted = &self->counted;
  metrics_gauge(out, "tablet_servers", "Live tablet servers.", (double)self->server_count);
  metrics_gauge(out, "tables", "Tables, in all instances.", (double)self->table_count);
  metrics_gauge(out, "tablets", "Tablets of all tables.", (double)counted->tablets);
  metrics_gauge(out, "tablets_unowned", "Tablets that no server owns.", (double)counted->unowned);
  metrics_gauge(out, "tablets_failing", "Tablets whose owner reports that it cannot serve them.",
                (double)counted->failing);
  metrics_gauge(out, "tablets_recovering", "Tablets that still need an earlier owner's log.",
                (double)counted->recovering);
  metrics_gauge(out, "data_bytes", "The size of all tables, in files and memtables.",
                (double)counted->size_bytes);
}

void chronicle_write_metrics(chronicle *self, buffer *out) {
  mutex_lock(&self->lock);
  metrics_gauge(out, "master_active", "1 on the active master, 0 on a standby.", self->is_active);
  metrics_heading(out, "cluster_events_total", "counter", "What this master has done and seen.");
  for (event_kind kind = 0; kind < EVENT_KINDS; kind++) {
    metrics_sample(out, "cluster_events_total", "kind", event_kind_names[kind],
                   (double)self->event_totals[kind]);
  }
  if (self->is_active) write_cluster(self, out);
  mutex_unlock(&self->lock);
}
