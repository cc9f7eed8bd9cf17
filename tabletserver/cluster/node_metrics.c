#include "tabletserver/cluster/node_metrics.h"

static bool has_lease(node *self) {
  mutex_lock(&self->known.lock);
  bool valid = self->known.vouching && lease_is_valid(self->known.vouching);
  mutex_unlock(&self->known.lock);
  return valid;
}

bool node_is_ready(node *self) {
  return !self->draining && has_lease(self);
}

static void write_tablets(node *self, buffer *out) {
  size_t loading = 0, failed = 0, serving = 0;
  tablet_list tablets = tablet_set_enter_all(&self->runner.tablets);
  for (size_t i = 0; i < tablets.count; i++) {
    tablet_state state = tablets.items[i]->state;
    loading += state == TABLET_LOADING;
    failed += state == TABLET_FAILED;
    serving += state >= TABLET_SERVING && state <= TABLET_READ_ONLY;
  }
  tablet_list_leave(&tablets);
  metrics_heading(out, "server_tablets", "gauge", "Tablets that this server owns.");
  metrics_sample(out, "server_tablets", "state", "loading", (double)loading);
  metrics_sample(out, "server_tablets", "state", "failed", (double)failed);
  metrics_sample(out, "server_tablets", "state", "serving", (double)serving);
}

static void write_log(const log_meter *log, buffer *out) {
  metrics_histogram(out, "log_sync_seconds", "Time to append and sync a batch of the commit log.",
                    &log->syncs);
  metrics_counter(out, "log_bytes_total", "Bytes of writes appended to the commit log.",
                  (double)log->appended_bytes);
  metrics_counter(out, "write_delay_seconds_total", "Time that backpressure held the log back.",
                  (double)log->delay_us / SECOND_US);
  uint64_t free_bytes = log->free_bytes;
  if (free_bytes == UINT64_MAX) return; // The store cannot tell.
  metrics_gauge(out, "store_free_bytes", "Free space in the store.", (double)free_bytes);
}

static void write_engine(node *self, buffer *out) {
  lsm_statistics engine = lsm_engine_statistics(self->engine);
  metrics_gauge(out, "memory_budget_bytes", "The value of --memory.", (double)self->memory_bytes);
  metrics_heading(out, "memory_bytes", "gauge", "What the budget is spent on.");
  metrics_sample(out, "memory_bytes", "use", "cache", (double)engine.cache_bytes);
  metrics_sample(out, "memory_bytes", "use", "memtables", (double)engine.unflushed_bytes);
  metrics_sample(out, "memory_bytes", "use", "other", (double)engine.other_bytes);
  metrics_counter(out, "cache_misses_total", "Blocks read from the store into the cache.",
                  (double)engine.cache_misses);
  metrics_counter(out, "flushes_total", "Finished flushes.", (double)engine.flushes);
  metrics_counter(out, "flushed_bytes_total", "Bytes that flushes stored.",
                  (double)engine.flushed_bytes);
  metrics_counter(out, "compactions_total", "Finished compactions.", (double)engine.compactions);
  metrics_counter(out, "compacted_bytes_total", "Bytes that compactions stored.",
                  (double)engine.compacted_bytes);
  metrics_gauge(out, "background_tasks", "Flushes and compactions under way.",
                (double)engine.running_tasks);
  metrics_gauge(out, "compaction_debt_files", "The most unmerged files in one tablet's group.",
                (double)engine.backlog_files);
  metrics_gauge(out, "write_pressure", "0 while background work keeps up, rising to 1.",
                engine.write_pressure);
}

void node_write_metrics(node *self, buffer *out) {
  metrics_gauge(out, "lease_valid", "1 while it has joined the cluster and its lease holds.",
                has_lease(self));
  metrics_counter(out, "leases_lost_total", "Times that it lost its lease or its log.",
                  (double)self->leases_lost);
  write_tablets(self, out);
  request_meter_write(&self->runner.meter, out);
  metrics_gauge(out, "queued_request_bytes", "Requests that wait for a worker, or are on one.",
                (double)self->runner.queued_bytes);
  write_log(&self->logged, out);
  write_engine(self, out);
}
