// Records the tablets' new files, and their releases, in the catalog. Only then is the log trimmed.
//
// Flushes and compactions take effect here at once and do not wait for this. One commit is out at
// a time; it is repeated unchanged until it is answered, and holds its files until then.
#include "common/base/log.h"
#include "common/base/random.h"
#include "tabletserver/cluster/incarnation.h"

#include <inttypes.h>

#define FIRST_RETRY_US (5 * MILLISECOND_US)
#define LAST_RETRY_US (250 * MILLISECOND_US)

typedef struct committed_tablet {
  tablet *subject; // Held, not entered: a tablet must be free to close while there is no master.
  const lsm_checkpoint *files;
  bool release;
} committed_tablet;

typedef struct commit {
  arena pool;
  Stele__V1__CommitRequest request;
  ARRAY(committed_tablet) tablets;
  bool incomplete; // A tablet had to be left out.
} commit;

static status *save_results(node *home, tablet *subject, arena *pool, manifest *contents) {
  buffer file = {0};
  mutex_lock(&subject->write_lock);
  retry_table_save(&subject->retries, contents->last_sequence, &file);
  contents->last_timestamp_us = subject->last_timestamp_us;
  mutex_unlock(&subject->write_lock);
  if (file.size == 0) return NULL;

  char *name =
      string_format("%016" PRIx64 "%016" PRIx64 RESULT_FILE_SUFFIX, subject->id, random_id());
  const char **names = ARENA_NEW(pool, const char *, 1);
  names[0] = arena_copy_string(pool, name);
  contents->result_files = names;
  contents->result_file_count = 1;
  mutex_lock(&home->lock);
  ARRAY_PUSH(&home->uncommitted_results, name);
  mutex_unlock(&home->lock);

  status *failure = store_write_blob(home->storage, names[0], buffer_bytes(&file));
  buffer_free(&file);
  return failure;
}

static status *describe(node *home, const committed_tablet *entry, arena *pool, manifest *out) {
  tablet *subject = entry->subject;
  const manifest *assigned = &subject->assigned;
  if (!entry->files) {
    // It never loaded, and goes back as it came, less the log in which it wrote nothing.
    *out = *assigned;
    out->log_count--;
    return NULL;
  }
  *out = (manifest){.files = entry->files->files,
                    .file_count = entry->files->file_count,
                    .last_sequence = entry->files->progress.flushed_sequence};
  if (!entry->release) {
    bool needs_earlier_logs = out->last_sequence < subject->recovered_sequence;
    out->log_count = needs_earlier_logs ? assigned->log_count : 1;
    out->logs = assigned->logs + assigned->log_count - out->log_count;
  }
  return save_results(home, subject, pool, out);
}

static status *include(node *home, commit *next, committed_tablet entry) {
  manifest contents;
  status *failure = describe(home, &entry, &next->pool, &contents);
  if (failure) {
    lsm_checkpoint_release(entry.files);
    return failure;
  }
  Stele__V1__TabletCommit *wire = message_new(&next->pool, &stele__v1__tablet_commit__descriptor);
  wire->id = entry.subject->id;
  wire->epoch = entry.subject->epoch;
  wire->manifest = manifest_to_wire(&next->pool, &contents);
  wire->release = entry.release;
  next->request.tablets[next->request.n_tablets++] = wire;
  tablet_hold(entry.subject);
  ARRAY_PUSH(&next->tablets, entry);
  return NULL;
}

// Includes the tablet if it has news. Returns the lowest log position that it needs after the
// commit.
static uint64_t consider(node *home, commit *next, tablet *subject) {
  tablet_state state = subject->state;
  // A discarded tablet may be one that the catalog still gives to this server.
  if (state == TABLET_DISCARDED) return 0;
  if (state < TABLET_SERVING || state == TABLET_RELEASED) return NO_LOG_POSITION;

  committed_tablet entry = {subject, NULL, state == TABLET_RELEASING};
  uint64_t pin = NO_LOG_POSITION;
  if (subject->tree) {
    lsm_progress progress = lsm_tree_progress(subject->tree);
    // The first commit after a recovery drops the old logs, and after a split corrects the sizes.
    bool stale = !subject->has_committed &&
                 (subject->assigned.log_count > 1 || subject->assigned.file_count > 0);
    if (!entry.release && !stale && progress.generation == subject->committed_generation) {
      return progress.log_pin;
    }
    entry.files = lsm_tree_checkpoint(subject->tree);
    pin = entry.files->progress.log_pin;
  }
  status *failure = include(home, next, entry);
  if (!failure) return pin;
  if (!status_is(failure, STATUS_RESOURCE_EXHAUSTED)) {
    log_warning("cannot commit tablet %016" PRIx64 ": %s", subject->id, status_message(failure));
  }
  status_free(failure);
  next->incomplete = true;
  return 0;
}

static void prepare(incarnation *self, commit *next) {
  node *home = self->home;
  Stele__V1__CommitRequest *request = &next->request;
  request->store_id = store_id(home->storage);
  request->server = (char *)self->host.name;
  // Read first: a write that the pins below miss lands at this position or later.
  request->log_floor = commit_log_position(self->host.log);

  tablet_list tablets = tablet_set_enter_all(&home->runner.tablets);
  request->tablets = ARENA_NEW(&next->pool, Stele__V1__TabletCommit *, tablets.count);
  for (size_t i = 0; i < tablets.count; i++) {
    uint64_t pin = consider(home, next, tablets.items[i]);
    request->log_floor = MIN_OF(request->log_floor, pin);
  }
  tablet_list_leave(&tablets);
  request->draining = home->draining;
}

// False if the incarnation ended first. Its tablets are dropped only after `ending` is set, so a
// floor that was worked out without some of them is never sent.
static bool deliver(incarnation *self, const commit *next) {
  for (int64_t retry_us = FIRST_RETRY_US; !self->ending;
       retry_us = MIN_OF(2 * retry_us, LAST_RETRY_US)) {
    arena pool = {0};
    Stele__V1__CommitResponse *reply = NULL;
    status *failure = incarnation_call_master(self, COMMIT_METHOD, &next->request.base, &pool,
                                              &stele__v1__commit_response__descriptor, &reply);
    arena_free(&pool);
    if (!failure) return true;
    status_free(failure);
    if (!self->ending) sleep_us(retry_us);
  }
  // The commit may yet be recorded, so the collector must not hear that its files are free.
  node_set_name(self->home, NULL);
  return false;
}

static void conclude(node *home, commit *done, bool recorded) {
  for (size_t i = 0; i < done->tablets.count; i++) {
    committed_tablet *entry = &done->tablets.items[i];
    tablet *subject = entry->subject;
    if (recorded && entry->files) {
      mutex_lock(&subject->lock);
      subject->has_committed = true;
      subject->committed_generation = entry->files->progress.generation;
      condition_broadcast(&subject->committed);
      mutex_unlock(&subject->lock);
    }
    if (recorded && entry->release) tablet_transition(subject, TABLET_RELEASING, TABLET_RELEASED);
    if (entry->files) lsm_checkpoint_release(entry->files);
    tablet_drop(subject);
  }
  mutex_lock(&home->lock);
  string_list_free(&home->uncommitted_results);
  mutex_unlock(&home->lock);
  ARRAY_FREE(&done->tablets);
  arena_free(&done->pool);
}

void commit_tablets(void *argument) {
  incarnation *self = argument;
  uint64_t sequence = 0, floor = 0;
  int64_t next_try_us = NO_DEADLINE;
  while (!self->ending) {
    event_wait(&self->host.commit_needed, next_try_us);
    commit next = {.request = STELE__V1__COMMIT_REQUEST__INIT};
    prepare(self, &next);
    next.request.sequence = ++sequence;
    next.request.log_floor = MAX_OF(next.request.log_floor, floor);
    next_try_us = next.incomplete ? deadline_after(LAST_RETRY_US) : NO_DEADLINE;

    bool floor_rose = next.request.log_floor > floor;
    bool recorded = (next.tablets.count > 0 || floor_rose) && deliver(self, &next);
    conclude(self->home, &next, recorded);
    if (recorded && floor_rose) {
      floor = next.request.log_floor;
      commit_log_trim(self->host.log, floor);
    }
  }
}
