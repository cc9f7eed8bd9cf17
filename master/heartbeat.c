// Takes a server's reports, and holds its call until there is news for it.
#include "common/base/escape.h"
#include "common/base/log.h"
#include "common/wire/message.h"
#include "master/map_update.h"
#include "master/methods.h"

#include <math.h>

#define LONG_POLL_US SECOND_US

static double sane_rate(double rate) {
  return isfinite(rate) && rate > 0 ? rate : 0;
}

static void take_report(catalog_tablet *tablet, const Stele__V1__TabletReport *report) {
  tablet_activity *activity = &tablet->activity;
  const char *table = tablet->table->definition->name;
  bytes hot_row = bytes_from_wire(report->hot_row);
  if (hot_row.size > 0 && activity->hot_row.size == 0) {
    log_warning("row '%s' of %s takes most of its tablet's requests, which no split can spread",
                PRINTABLE(hot_row), table);
  }
  if (*report->problem && !activity->problem) {
    log_warning("%s cannot serve the tablet of %s that starts at '%s': %s", tablet->owner->address,
                table, PRINTABLE(tablet->location.range.start), report->problem);
  }
  tablet_activity_clear(activity);
  activity->stored_bytes = report->stored_bytes;
  activity->memtable_bytes = report->memtable_bytes;
  activity->reads_per_second = sane_rate(report->reads_per_second);
  activity->writes_per_second = sane_rate(report->writes_per_second);
  activity->size_split_key = bytes_copy(bytes_from_wire(report->size_split_key));
  activity->load_split_key = bytes_copy(bytes_from_wire(report->load_split_key));
  activity->hot_row = bytes_copy(hot_row);
  if (*report->problem) activity->problem = string_copy(report->problem);
}

static status *answer_when_due(leader *self, request *call) {
  const Stele__V1__HeartbeatRequest *heartbeat = call->message;
  if (heartbeat->map_version == self->state->map_version && steady_time_us() < call->resume_at_us) {
    return NULL;
  }
  catalog_server *server;
  TRY(find_caller(self, heartbeat->store_id, heartbeat->server, &server));
  call->reply = &map_update_build(&call->pool, self->state, server, heartbeat->map_version)->base;
  call->resume = NULL;
  return NULL;
}

status *begin_heartbeat(leader *self, request *call) {
  const Stele__V1__HeartbeatRequest *heartbeat = call->message;
  catalog_server *server;
  TRY(find_caller(self, heartbeat->store_id, heartbeat->server, &server));
  // An older map would make the server drop tablets that it owns, and trim their writes away.
  if (heartbeat->map_version > self->state->map_version) {
    return status_new(STATUS_UNAVAILABLE, "the server has heard from a later master");
  }
  int64_t now_us = steady_time_us();
  if (heartbeat->n_reports > 0 || heartbeat->map_version != server->applied_version) {
    planner_note_activity(self->plans);
  }
  server->heard_at_us = now_us;
  server->applied_version = heartbeat->map_version;
  server->leaving = server->leaving || heartbeat->draining;
  for (size_t i = 0; i < heartbeat->n_reports; i++) {
    catalog_tablet *tablet = catalog_tablet_by_id(self->state, heartbeat->reports[i]->id);
    if (tablet && tablet->owner == server) take_report(tablet, heartbeat->reports[i]);
  }
  call->resume = answer_when_due;
  call->resume_at_us = now_us + MIN_OF(LONG_POLL_US, (rpc_deadline_us(call->call) - now_us) / 2);
  call->waiting_for = "a change of the map";
  return NULL;
}
