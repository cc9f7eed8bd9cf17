#include "tabletserver/tablet/tablet.h"

#include <inttypes.h>

tablet *tablet_new(tablet_host *host, const tablet_assignment *assignment) {
  tablet *self = NEW(tablet);
  self->host = host;
  self->id = assignment->id;
  self->epoch = assignment->epoch;
  self->table = schema_hold(assignment->table);
  self->table_id = assignment->table->table_id;
  self->range = row_range_copy(&self->pool, assignment->range);
  self->assigned = manifest_copy(&self->pool, &assignment->contents);
  atomic_init(&self->users, 1);
  atomic_init(&self->references, 1);

  mutex_lock(&host->lock);
  host->open_tablets++;
  mutex_unlock(&host->lock);
  return self;
}

void tablet_hold(tablet *self) {
  reference_add(&self->references);
}

void tablet_drop(tablet *self) {
  if (!reference_drop(&self->references)) return;
  schema_release(self->table);
  retry_table_free(&self->retries);
  early_answers_free(&self->unsynced);
  activity_free(&self->requests);
  buffer_free(&self->report.load.split_key);
  buffer_free(&self->report.load.hot_row);
  buffer_free(&self->report.size_split_key);
  status_free(self->problem);
  arena_free(&self->pool);
  free(self);
}

static void close_tablet(void *argument) {
  tablet *self = argument;
  tablet_host *host = self->host;
  mutex_lock(&self->lock);
  lsm_tree *tree = self->tree;
  self->tree = NULL;
  mutex_unlock(&self->lock);
  if (tree) lsm_tree_close(tree);
  tablet_drop(self);

  // It no longer pins the log.
  event_set(&host->commit_needed);
  mutex_lock(&host->lock);
  if (--host->open_tablets == 0) condition_broadcast(&host->all_closed);
  mutex_unlock(&host->lock);
}

tablet *tablet_enter(tablet *self) {
  reference_add(&self->users);
  return self;
}

void tablet_leave(tablet *self) {
  if (reference_drop(&self->users)) worker_pool_submit(self->host->lifecycle, close_tablet, self);
}

void tablet_discard(tablet *self) {
  mutex_lock(&self->lock);
  self->state = TABLET_DISCARDED;
  if (self->tree) lsm_tree_cancel(self->tree);
  condition_broadcast(&self->committed);
  mutex_unlock(&self->lock);
}

bool tablet_transition(tablet *self, tablet_state from, tablet_state to) {
  mutex_lock(&self->lock);
  bool allowed = self->state == from;
  if (allowed) self->state = to;
  mutex_unlock(&self->lock);
  return allowed;
}

void tablet_set_schema(tablet *self, schema *table) {
  mutex_lock(&self->write_lock);
  mutex_lock(&self->lock);
  schema *previous = self->table;
  self->table = schema_hold(table);
  if (self->tree) lsm_tree_set_schema(self->tree, table);
  mutex_unlock(&self->lock);
  mutex_unlock(&self->write_lock);
  schema_release(previous);
}

bool tablet_is_loaded(const tablet *self) {
  tablet_state state = self->state;
  return state >= TABLET_SERVING && state <= TABLET_READ_ONLY;
}

static status *refusal(tablet *self) {
  mutex_lock(&self->lock);
  tablet_state state = self->state;
  status *failure = status_copy(self->problem);
  mutex_unlock(&self->lock);
  // Clients wait out a problem that may pass, and are told of one that will not.
  if (status_is(failure, STATUS_DATA_LOSS) || status_is(failure, STATUS_FAILED_PRECONDITION)) {
    if (state <= TABLET_FAILED) return failure;
  }
  if (failure) return status_recode(failure, STATUS_NOT_SERVING);
  return status_new(STATUS_NOT_SERVING, "tablet %016" PRIx64 " is %s", self->id,
                    state == TABLET_LOADING ? "loading" : "moving");
}

static status *check_up_to(tablet *self, tablet_state last_allowed) {
  tablet_state state = self->state;
  if (state < TABLET_SERVING || state > last_allowed) return refusal(self);
  if (lease_is_valid(self->host->held)) return NULL;
  return status_new(STATUS_NOT_SERVING, "the server cannot confirm its lease with ZooKeeper");
}

status *tablet_check_readable(tablet *self) {
  return check_up_to(self, TABLET_READ_ONLY);
}

status *tablet_check_writable(tablet *self) {
  return check_up_to(self, TABLET_FLUSHING);
}

void tablet_publish(tablet *self, uint64_t sequence) {
  mutex_lock(&self->lock);
  if (self->tree) lsm_tree_publish(self->tree, sequence);
  atomic_store_explicit(&self->published_sequence, sequence, memory_order_release);
  mutex_unlock(&self->lock);
}

status *tablet_await_commit(tablet *self, int64_t deadline_us) {
  uint64_t generation = lsm_tree_progress(self->tree).generation;
  mutex_lock(&self->lock);
  while (self->committed_generation < generation && self->state != TABLET_DISCARDED &&
         condition_wait_until(&self->committed, &self->lock, deadline_us)) {
  }
  bool committed = self->committed_generation >= generation;
  mutex_unlock(&self->lock);
  if (committed) return NULL;
  return status_new(STATUS_NOT_SERVING, "no master has recorded the tablet's new files");
}
