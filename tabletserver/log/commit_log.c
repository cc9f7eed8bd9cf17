#include "tabletserver/log/commit_log.h"

#include "common/base/gather.h"
#include "common/base/log.h"
#include "common/base/thread.h"

// Writes are refused before the store is quite full, so that those already admitted still fit.
#define RESERVED_STORE_BYTES (32 * MIB)
#define KEPT_BATCH_BYTES (4 * MIB)
// However much memory there is: with the writes admitted last, a batch must fit a journal record.
#define MAX_PENDING_BYTES (128 * MIB)
// How often the log looks at the free space and, when idle, at its own fence.
#define PROBE_INTERVAL_US (500 * MILLISECOND_US)
#define FULL_STORE_RETRY_US (100 * MILLISECOND_US)
// A sync costs as much CPU as dozens of reads. So a thread that has more requests to handle leaves
// its writes in the batch for this long, unless they are enough already.
#define SYNC_PATIENCE_US MILLISECOND_US
#define AMPLE_BATCH_WRITES 96
#define AMPLE_BATCH_BYTES (256 * KIB)

typedef struct waiter {
  log_synced *synced;
  void *context;
} waiter;

typedef struct batch {
  buffer writes;
  ARRAY(waiter) waiters;
  bool is_due;
} batch;

struct commit_log {
  commit_log_options options;
  journal *writer;
  pthread_t thread;
  atomic_bool store_full, paced;
  // Changed under the lock.
  atomic_size_t pending_bytes;
  atomic_uint_fast64_t position, taken_bytes;

  mutex lock; // Guards the rest.
  condition has_work, interrupted, ungathered;
  batch pending;
  status *failure;  // Set once.
  size_t gatherers; // Threads that have yet to make a batch due.
  bool idle, closing;
};

static void fail(commit_log *log, status *cause) {
  mutex_lock(&log->lock);
  bool first = !log->failure;
  log->failure = status_first(log->failure, status_recode(cause, STATUS_OUTCOME_UNKNOWN));
  condition_signal(&log->interrupted);
  mutex_unlock(&log->lock);
  if (first) log->options.on_failure(log->options.context);
}

static void give_up(commit_log *log, status *cause) {
  log_failure(status_copy(cause), "giving up the commit log");
  fail(log, cause);
}

// Borrowed until the log is closed.
static const status *pause_unless_failed(commit_log *log, int64_t duration_us) {
  int64_t deadline_us = duration_us ? deadline_after(duration_us) : 0;
  mutex_lock(&log->lock);
  while (duration_us && !log->failure &&
         condition_wait_until(&log->interrupted, &log->lock, deadline_us)) {
  }
  const status *failure = log->failure;
  mutex_unlock(&log->lock);
  return failure;
}

static void set_store_full(commit_log *log, bool full) {
  if (atomic_exchange(&log->store_full, full) == full) return;
  log_warning(full ? "the store is full: refusing writes" : "the store has room again");
}

static void probe_free_space(commit_log *log) {
  uint64_t free_bytes = store_free_bytes(log->options.storage);
  log->options.meter->free_bytes = free_bytes;
  set_store_full(log, free_bytes < RESERVED_STORE_BYTES);
}

static status *append_timed(commit_log *log, bytes writes) {
  int64_t began_us = steady_time_us();
  TRY(journal_append(log->writer, writes));
  latency_note(&log->options.meter->syncs, steady_time_us() - began_us, 1);
  log->options.meter->appended_bytes += writes.size;
  return NULL;
}

// The writes are in the memtables already, so on a full store they wait for room.
static const status *append(commit_log *log, bytes writes) {
  const status *failure = pause_unless_failed(log, 0);
  while (!failure && writes.size > 0) {
    status *refusal = append_timed(log, writes);
    if (!refusal) break;
    if (status_is(refusal, STATUS_RESOURCE_EXHAUSTED)) {
      status_free(refusal);
      set_store_full(log, true);
    } else {
      give_up(log, refusal);
    }
    failure = pause_unless_failed(log, FULL_STORE_RETRY_US);
  }
  return failure;
}

static void commit(commit_log *log, batch *taken) {
  lsm_engine *engine = log->options.engine;
  size_t size = taken->writes.size;
  lsm_engine_charge(engine, (int64_t)size);
  const status *failure = append(log, buffer_bytes(&taken->writes));

  gather_begin();
  for (size_t i = 0; i < taken->waiters.count; i++) {
    taken->waiters.items[i].synced(taken->waiters.items[i].context, status_copy(failure));
  }
  gather_end();
  taken->waiters.count = taken->writes.size = 0;
  taken->is_due = false;
  if (taken->writes.capacity > KEPT_BATCH_BYTES) buffer_free(&taken->writes);
  lsm_engine_charge(engine, -(int64_t)size);

  int64_t delay_us = size ? lsm_engine_write_delay_us(engine, size) : 0;
  log->paced = delay_us > 0;
  log->options.meter->delay_us += (uint64_t)delay_us;
  if (delay_us > 0) pause_unless_failed(log, delay_us);
}

// Swaps `empty` with the pending batch, which may be empty too at the deadline. False at the end.
static bool take_batch(commit_log *log, batch *empty, int64_t deadline_us) {
  mutex_lock(&log->lock);
  log->idle = true;
  while (!log->pending.is_due && !log->closing &&
         condition_wait_until(&log->has_work, &log->lock, deadline_us)) {
  }
  log->idle = false;
  batch taken = log->pending;
  log->pending = *empty;
  *empty = taken;
  log->pending_bytes = 0;
  log->position += taken.writes.size > 0;
  log->taken_bytes += taken.writes.size;
  bool more = taken.waiters.count > 0 || !log->closing;
  mutex_unlock(&log->lock);
  return more;
}

static void batch_free(batch *spent) {
  buffer_free(&spent->writes);
  ARRAY_FREE(&spent->waiters);
}

// A server that only reads must still learn that another cluster's master has sealed its log.
static void probe_fence(commit_log *log) {
  if (pause_unless_failed(log, 0)) return;
  status *failure = journal_check(log->writer);
  if (status_is(failure, STATUS_FENCED)) {
    give_up(log, failure);
  } else {
    status_free(failure);
  }
}

static void run(void *argument) {
  commit_log *log = argument;
  batch taken = {0};
  int64_t next_probe_us = deadline_after(PROBE_INTERVAL_US);
  size_t unprobed_bytes = 0;
  while (take_batch(log, &taken, next_probe_us)) {
    unprobed_bytes += taken.writes.size;
    commit(log, &taken);
    if (steady_time_us() < next_probe_us && unprobed_bytes < RESERVED_STORE_BYTES / 4) continue;
    if (unprobed_bytes == 0) probe_fence(log);
    probe_free_space(log);
    next_probe_us = deadline_after(PROBE_INTERVAL_US);
    unprobed_bytes = 0;
  }
  batch_free(&taken);
}

status *commit_log_create(const commit_log_options *options, commit_log **out) {
  journal *writer = NULL;
  TRY(status_wrap(journal_create(options->storage, options->name, &writer),
                  "cannot create the commit log"));
  commit_log *log = NEW(commit_log);
  log->options = *options;
  log->writer = writer;
  probe_free_space(log);
  log->thread = thread_start("commit-log", run, log);
  *out = log;
  return NULL;
}

void commit_log_abandon(commit_log *log) {
  fail(log, status_new(STATUS_OUTCOME_UNKNOWN, "the server gave up its tablets during the write"));
}

void commit_log_close(commit_log *log) {
  if (!log) return;
  commit_log_abandon(log);
  mutex_lock(&log->lock);
  log->closing = true;
  condition_signal(&log->has_work);
  while (log->gatherers > 0) condition_wait(&log->ungathered, &log->lock);
  mutex_unlock(&log->lock);
  thread_join(log->thread);
  journal_close(log->writer);
  batch_free(&log->pending);
  status_free(log->failure);
  free(log);
}

status *commit_log_check_room(const commit_log *log) {
  if (!log->store_full) return NULL;
  return status_new(STATUS_RESOURCE_EXHAUSTED,
                    "the store is full; writes resume by themselves once there is room");
}

status *commit_log_admit(commit_log *log) {
  TRY(commit_log_check_room(log));
  if (log->pending_bytes > MIN_OF(log->options.max_pending_bytes, MAX_PENDING_BYTES) ||
      lsm_engine_is_full(log->options.engine)) {
    return status_new(STATUS_UNAVAILABLE, "the server is overloaded with writes; try again");
  }
  return NULL;
}

bool commit_log_is_congested(commit_log *log) {
  return log->paced || log->pending_bytes > KEPT_BATCH_BYTES / 4;
}

// Needs the lock. True if the log's thread has to be woken.
static bool make_due(commit_log *log) {
  log->pending.is_due = log->pending.waiters.count > 0;
  bool wakes = log->pending.is_due && log->idle;
  if (wakes) log->idle = false;
  return wakes;
}

static void end_gathering(void *subject) {
  commit_log *log = subject;
  mutex_lock(&log->lock);
  if (make_due(log)) {
    // Not under the lock, which the thread would wake only to wait for.
    mutex_unlock(&log->lock);
    condition_signal(&log->has_work);
    mutex_lock(&log->lock);
  }
  if (--log->gatherers == 0) condition_signal(&log->ungathered);
  mutex_unlock(&log->lock);
}

// Needs the lock.
static bool join_gathering(commit_log *log) {
  if (log->pending.waiters.count >= AMPLE_BATCH_WRITES ||
      log->pending.writes.size >= AMPLE_BATCH_BYTES) {
    return false;
  }
  gather_count();
  if (gather_holds(log)) return true;
  bool deferred = gather_defer(end_gathering, log, SYNC_PATIENCE_US);
  log->gatherers += deferred;
  return deferred;
}

static void add(commit_log *log, const log_record *record, waiter added, bool may_wait) {
  mutex_lock(&log->lock);
  if (record) log_record_append(&log->pending.writes, record);
  atomic_store_explicit(&log->pending_bytes, log->pending.writes.size, memory_order_relaxed);
  ARRAY_PUSH(&log->pending.waiters, added);
  bool wakes = !(may_wait && join_gathering(log)) && make_due(log);
  mutex_unlock(&log->lock);
  if (wakes) condition_signal(&log->has_work);
}

void commit_log_add(commit_log *log, const log_record *record, log_synced *synced, void *context) {
  add(log, record, (waiter){synced, context}, true);
}

typedef struct blocked_caller {
  event woken;
  status *failure;
} blocked_caller;

static void wake_caller(void *context, status *failure) {
  blocked_caller *caller = context;
  caller->failure = failure;
  event_set(&caller->woken);
}

status *commit_log_sync(commit_log *log) {
  blocked_caller caller = {0};
  add(log, NULL, (waiter){wake_caller, &caller}, false);
  event_wait(&caller.woken, NO_DEADLINE);
  return caller.failure;
}

uint64_t commit_log_position(const commit_log *log) {
  return log->position;
}

uint64_t commit_log_bytes(const commit_log *log) {
  return log->taken_bytes;
}

void commit_log_trim(commit_log *log, uint64_t floor) {
  log_failure(journal_trim(log->writer, floor), "cannot trim the commit log");
}
