#include "master/collector.h"

#include "common/base/log.h"
#include "master/check.h"
#include "master/garbage.h"

// A round lists the whole store, so the next one waits for a multiple of the time that it took.
#define MIN_REST_US (100 * MILLISECOND_US)
enum { REST_FACTOR = 10 };
// After a round that failed, or that found files which a server may soon let go.
#define FIRST_RETRY_US (250 * MILLISECOND_US)
#define LAST_RETRY_US (4 * SECOND_US)
// For garbage that no record announces, such as what a failed compaction left.
#define IDLE_ROUND_US MINUTE_US

struct collector {
  leader *active;
  rpc_client *calls;
  pthread_t thread;
  atomic_bool stopping;

  mutex lock; // Guards the rest. Taken after the leader's.
  condition changed;
  request_queue checks;
  bool woken;
};

void collector_wake(collector *self) {
  mutex_lock(&self->lock);
  self->woken = true;
  condition_signal(&self->changed);
  mutex_unlock(&self->lock);
}

void collector_take_check(collector *self, request *call) {
  mutex_lock(&self->lock);
  TAILQ_INSERT_TAIL(&self->checks, call, link);
  condition_signal(&self->changed);
  mutex_unlock(&self->lock);
}

static status *delete_blobs(collector *self, size_t *held) {
  store *storage = self->active->options->storage;
  string_list blobs = {0};
  status *failure = store_list_blobs(storage, &blobs);
  if (!failure) failure = garbage_narrow_blobs(self->active, self->calls, &blobs, held);
  for (size_t i = 0; i < blobs.count && !failure && !self->stopping; i++) {
    failure = store_delete_blob(storage, blobs.items[i]);
  }
  string_list_free(&blobs);
  return failure;
}

// Returns false when it is time to stop. Answers checks meanwhile.
static bool await_round(collector *self, int64_t earliest_us, int64_t latest_us, bool *woken) {
  mutex_lock(&self->lock);
  while (!self->stopping) {
    int64_t due_us = self->woken ? earliest_us : MAX_OF(earliest_us, latest_us);
    request *check = request_take(&self->checks);
    if (check) {
      mutex_unlock(&self->lock);
      request_finish(check, check_run(self->active, self->calls, check));
      mutex_lock(&self->lock);
    } else if (steady_time_us() >= due_us) {
      break;
    } else {
      condition_wait_until(&self->changed, &self->lock, due_us);
    }
  }
  *woken = self->woken;
  self->woken = false;
  mutex_unlock(&self->lock);
  return !self->stopping;
}

static void collect(void *argument) {
  collector *self = argument;
  int64_t earliest_us = deadline_after(MIN_REST_US), latest_us = 0, retry_us = 0;
  int64_t failing_since_us = NO_DEADLINE;
  for (bool woken; await_round(self, earliest_us, latest_us, &woken);) {
    int64_t began_us = steady_time_us();
    size_t held = 0;
    status *failure = delete_blobs(self, &held);
    failure = status_first(failure, garbage_delete_journals(self->active));
    int64_t now_us = steady_time_us();

    retry_us = woken || !retry_us ? FIRST_RETRY_US : MIN_OF(2 * retry_us, LAST_RETRY_US);
    if (!failure && held == 0) retry_us = 0;
    latest_us = now_us + (retry_us ? retry_us : IDLE_ROUND_US);
    // A failed round has mostly been waiting for a server, not working.
    int64_t rest_us = failure ? FIRST_RETRY_US : REST_FACTOR * (now_us - began_us);
    earliest_us = now_us + MIN_OF(MAX_OF(rest_us, MIN_REST_US), IDLE_ROUND_US);

    failing_since_us = failure ? MIN_OF(failing_since_us, now_us) : NO_DEADLINE;
    if (failure && now_us - failing_since_us >= IDLE_ROUND_US) {
      log_warning("unused files are not being deleted: %s", status_message(failure));
      failing_since_us = now_us;
    }
    status_free(failure);
  }
}

collector *collector_start(leader *active) {
  collector *self = NEW(collector);
  self->active = active;
  self->calls = rpc_client_beside(active->options->server);
  TAILQ_INIT(&self->checks);
  self->thread = thread_start("collector", collect, self);
  return self;
}

void collector_stop(collector *self, const status *reason) {
  self->stopping = true;
  collector_wake(self);
  rpc_client_cancel(self->calls);
  thread_join(self->thread);
  rpc_client_free(self->calls);
  request_finish_all(&self->checks, reason);
  free(self);
}
