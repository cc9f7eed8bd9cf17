// Heartbeats to the master, and makes the tablet set match the map that comes back.
#include "common/base/log.h"
#include "tabletserver/cluster/incarnation.h"
#include "tabletserver/tablet/load.h"
#include "tabletserver/tablet/release.h"

#define FIRST_RETRY_US MILLISECOND_US
#define LAST_RETRY_US (250 * MILLISECOND_US)

static ProtobufCBinaryData copy_to_wire(arena *pool, const buffer *key) {
  return bytes_to_wire(arena_copy(pool, buffer_bytes(key)));
}

// Called with the tablet's lock.
static Stele__V1__TabletReport *report_to_wire(arena *pool, const tablet *subject) {
  const tablet_report *report = &subject->report;
  Stele__V1__TabletReport *wire = message_new(pool, &stele__v1__tablet_report__descriptor);
  wire->id = subject->id;
  wire->stored_bytes = report->stored_bytes;
  wire->memtable_bytes = report->memtable_bytes;
  wire->reads_per_second = report->reads_per_second;
  wire->writes_per_second = report->writes_per_second;
  wire->size_split_key = copy_to_wire(pool, &report->size_split_key);
  wire->load_split_key = copy_to_wire(pool, &report->load.split_key);
  wire->hot_row = copy_to_wire(pool, &report->load.hot_row);
  wire->problem = arena_copy_string(pool, status_message(subject->problem));
  return wire;
}

static void add_reports(node *home, bool all, arena *pool, Stele__V1__HeartbeatRequest *request) {
  tablet_list tablets = tablet_set_enter_all(&home->runner.tablets);
  request->reports = ARENA_NEW(pool, Stele__V1__TabletReport *, tablets.count);
  for (size_t i = 0; i < tablets.count; i++) {
    tablet *each = tablets.items[i];
    mutex_lock(&each->lock);
    if (each->report.version != (all ? 0 : each->report.sent_version)) {
      each->report.sent_version = each->report.version;
      request->reports[request->n_reports++] = report_to_wire(pool, each);
    }
    mutex_unlock(&each->lock);
  }
  tablet_list_leave(&tablets);
}

// Brings the schemas of the tablets up to date, and drops those that the map no longer has.
static void follow_tables(node *home) {
  tablet_list tablets = tablet_set_enter_all(&home->runner.tablets);
  for (size_t i = 0; i < tablets.count; i++) {
    tablet *each = tablets.items[i];
    schema *table = cluster_map_table(&home->known, each->table_id);
    if (!table || !map_get(&home->known.tablets_by_id, KEY_OF(each->id))) {
      tablet_set_remove(&home->runner.tablets, each->id);
    } else if (table->version != each->table->version) {
      tablet_set_schema(each, table);
    }
  }
  tablet_list_leave(&tablets);
}

static tablet *adopt(incarnation *self, const Stele__V1__TabletState *state) {
  arena pool = {0};
  tablet_assignment assignment = {
      .id = state->id,
      .epoch = state->epoch,
      .table = cluster_map_table(&self->home->known, state->table_id),
      .range = {bytes_from_wire(state->start), bytes_from_wire(state->end)},
      .contents = manifest_from_wire(&pool, state->manifest),
  };
  tablet *added = tablet_new(&self->host, &assignment);
  arena_free(&pool);
  tablet_set_add(&self->home->runner.tablets, tablet_enter(added));
  return added;
}

// A released tablet stays in the set until the map moves on, so that it is not loaded again.
static void follow_tablet(incarnation *self, const Stele__V1__TabletState *state,
                          tablet_list *to_load) {
  tablet_set *tablets = &self->home->runner.tablets;
  bool ours = strcmp(state->owner, self->host.name) == 0;
  tablet *present = tablet_set_enter(tablets, state->id);
  if (present && (!ours || present->epoch != state->epoch)) {
    tablet_set_remove(tablets, state->id);
    tablet_leave(present);
    present = NULL;
  }
  if (!ours) return;
  if (!present) {
    present = adopt(self, state);
    ARRAY_PUSH(to_load, tablet_enter(present));
  }
  if (state->release) tablet_release(present);
  tablet_leave(present);
}

static status *follow(incarnation *self, const Stele__V1__MapUpdate *update) {
  node *home = self->home;
  if (update->access) {
    access_policy *policy;
    TRY(policy_new(update->access, &policy));
    guard_set_policy(home->runner.guard, policy);
    policy_release(policy);
  }
  TRY(cluster_map_apply(&home->known, update, self->host.held));
  tablet_list to_load = {0};
  for (size_t i = 0; i < update->n_tablets; i++) follow_tablet(self, update->tablets[i], &to_load);
  tablets_load(&to_load);
  if (update->complete || update->n_tables || update->n_dropped_tables ||
      update->n_dropped_tablets) {
    follow_tables(home);
  }
  event_set(&home->joined);
  return NULL;
}

static status *heartbeat(incarnation *self, bool report_all) {
  node *home = self->home;
  arena pool = {0};
  Stele__V1__HeartbeatRequest request = STELE__V1__HEARTBEAT_REQUEST__INIT;
  request.store_id = store_id(home->storage);
  request.server = (char *)self->host.name;
  request.address = (char *)home->address;
  request.map_version = home->known.version;
  request.draining = home->draining;
  add_reports(home, report_all, &pool, &request);

  Stele__V1__MapUpdate *update = NULL;
  status *failure = incarnation_call_master(self, HEARTBEAT_METHOD, &request.base, &pool,
                                            &stele__v1__map_update__descriptor, &update);
  if (!failure) failure = follow(self, update);
  arena_free(&pool);
  return failure;
}

void follow_master(void *argument) {
  incarnation *self = argument;
  int64_t retry_us = 0;
  bool complained = false;
  while (!self->ending) {
    // After any failure the master may be a new one, which knows no reports.
    status *failure = heartbeat(self, retry_us > 0);
    if (status_is(failure, STATUS_FAILED_PRECONDITION)) {
      self->fatal = failure;
      incarnation_give_up(self);
    } else if (failure) {
      retry_us = MIN_OF(MAX_OF(2 * retry_us, FIRST_RETRY_US), LAST_RETRY_US);
      if (!complained && retry_us == LAST_RETRY_US) {
        log_warning("waiting for a master: %s", status_message(failure));
        complained = true;
      }
      status_free(failure);
      if (!self->ending) event_wait(&self->follower_wake, deadline_after(retry_us));
    } else {
      if (complained) log_info("a master answers again");
      complained = false;
      retry_us = 0;
    }
  }
}
