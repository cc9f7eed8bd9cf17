#include "tabletserver/tablet/release.h"

#include "common/base/log.h"

#include <inttypes.h>

// Writers wait for the last flush, so earlier ones run until little is left for it.
#define QUICK_FLUSH_BYTES (2 * MIB)
enum { MAX_EARLY_FLUSHES = 4 };

static status *flush_while_serving(tablet *self) {
  for (int i = 0; i < MAX_EARLY_FLUSHES; i++) {
    TRY(lsm_tree_flush(self->tree));
    if (lsm_tree_progress(self->tree).memtable_bytes <= QUICK_FLUSH_BYTES) break;
  }
  return NULL;
}

static void run_release(void *argument) {
  tablet *self = argument;
  tablet_state state = TABLET_FLUSHING;
  status *failure = flush_while_serving(self);
  if (!failure) {
    // With the write lock, so that no write is half way in.
    mutex_lock(&self->write_lock);
    tablet_transition(self, state, TABLET_READ_ONLY);
    mutex_unlock(&self->write_lock);
    state = TABLET_READ_ONLY;
    failure = lsm_tree_flush(self->tree);
  }
  if (tablet_transition(self, state, failure ? TABLET_SERVING : TABLET_RELEASING)) {
    log_failure(failure, "cannot hand tablet %016" PRIx64 " over yet", self->id);
    event_set(&self->host->commit_needed);
  } else {
    status_free(failure);
  }
  tablet_leave(self);
}

void tablet_continue_release(tablet *self) {
  mutex_lock(&self->lock);
  bool wanted = self->release_wanted;
  mutex_unlock(&self->lock);
  if (!wanted) return;
  if (tablet_transition(self, TABLET_SERVING, TABLET_FLUSHING)) {
    worker_pool_submit(self->host->lifecycle, run_release, tablet_enter(self));
  } else if (tablet_transition(self, TABLET_FAILED, TABLET_RELEASING)) {
    event_set(&self->host->commit_needed);
  }
}

void tablet_release(tablet *self) {
  mutex_lock(&self->lock);
  self->release_wanted = true;
  mutex_unlock(&self->lock);
  tablet_continue_release(self);
}
