#include "tabletserver/tablet/load.h"

#include "common/base/log.h"
#include "tabletserver/tablet/release.h"
#include "tabletserver/tablet/write.h"

#include <inttypes.h>

#define FULL_MEMTABLES_POLL_US (5 * MILLISECOND_US)

typedef struct loading_tablet {
  tablet *subject; // NULL once it has ended, either way.
  size_t next_log;
  status *failure;
} loading_tablet;

typedef ARRAY(loading_tablet) load_job;

// The last log in the manifest is this server's own, which has nothing yet.
static size_t earlier_log_count(const tablet *subject) {
  return subject->assigned.log_count ? subject->assigned.log_count - 1 : 0;
}

static void on_files_changed(void *host) {
  event_set(&((tablet_host *)host)->commit_needed);
}

static status *load_results(tablet *subject, const char *name) {
  buffer file = {0};
  status *failure = store_read_blob(subject->host->storage, name, &file);
  if (!failure) failure = retry_table_load(&subject->retries, buffer_bytes(&file));
  buffer_free(&file);
  return status_wrap(failure, "result file %s", name);
}

static status *open_files(tablet *subject) {
  const manifest *contents = &subject->assigned;
  mutex_lock(&subject->lock);
  lsm_tree_options options = {.table = schema_hold(subject->table),
                              .range = subject->range,
                              .contents = contents,
                              .on_change = on_files_changed,
                              .context = subject->host,
                              .replaying = true};
  mutex_unlock(&subject->lock);
  lsm_tree *tree = NULL;
  status *failure = lsm_tree_open(subject->host->engine, &options, &tree);

  mutex_lock(&subject->lock);
  subject->tree = tree;
  if (tree && subject->table != options.table) lsm_tree_set_schema(tree, subject->table);
  if (tree) subject->committed_generation = lsm_tree_progress(tree).generation;
  mutex_unlock(&subject->lock);
  schema_release(options.table);
  TRY(failure);

  subject->last_sequence = contents->last_sequence;
  subject->recovered_sequence = 0;
  subject->last_timestamp_us = contents->last_timestamp_us;
  retry_table_free(&subject->retries);
  for (size_t i = 0; i < contents->result_file_count; i++) {
    TRY(load_results(subject, contents->result_files[i]));
  }
  return NULL;
}

static void mark_failed(tablet *subject, status *failure) {
  // The catalog names it, so it should be there.
  if (status_is(failure, STATUS_NOT_FOUND)) failure = status_recode(failure, STATUS_DATA_LOSS);
  failure = status_wrap(failure, "cannot load tablet %016" PRIx64, subject->id);
  mutex_lock(&subject->lock);
  lsm_tree *tree = subject->tree;
  subject->tree = NULL;
  bool news = subject->state == TABLET_LOADING &&
              strcmp(status_message(subject->problem), status_message(failure)) != 0;
  if (news) log_warning("%s", status_message(failure));
  status_free(subject->problem);
  subject->problem = failure;
  subject->report.version += news;
  mutex_unlock(&subject->lock);
  if (tree) lsm_tree_close(tree);
  tablet_transition(subject, TABLET_LOADING, TABLET_FAILED);
}

static void start_serving(tablet *subject) {
  lsm_tree_end_replay(subject->tree);
  mutex_lock(&subject->lock);
  status_free(subject->problem);
  subject->problem = NULL;
  subject->report.version++;
  mutex_unlock(&subject->lock);
  if (!tablet_transition(subject, TABLET_LOADING, TABLET_SERVING)) return;
  // Until the replayed writes are in files, the dead server's log has to stay.
  if (subject->recovered_sequence) lsm_tree_request_flush(subject->tree);
  event_set(&subject->host->commit_needed);
}

// Ends the load of each tablet that has failed or has no log left.
static void settle(load_job *job) {
  for (size_t i = 0; i < job->count; i++) {
    loading_tablet *each = &job->items[i];
    tablet *subject = each->subject;
    if (!subject || (!each->failure && each->next_log < earlier_log_count(subject))) continue;
    if (each->failure) {
      mark_failed(subject, each->failure);
    } else {
      start_serving(subject);
    }
    tablet_continue_release(subject);
    tablet_leave(subject);
    *each = (loading_tablet){0};
  }
}

static const log_ref *next_log(const loading_tablet *each) {
  return &each->subject->assigned.logs[each->next_log];
}

static status *replay_write(const loading_tablet *target, bytes encoded) {
  uint64_t space[256];
  arena pool = arena_over(space, sizeof space);
  log_record record;
  status *failure = log_record_decode(encoded, &pool, &record);
  // The log may also hold an earlier stay of the tablet on that server.
  if (!failure && record.epoch == next_log(target)->epoch) {
    failure = tablet_replay(target->subject, &record);
  }
  arena_free(&pool);
  return failure;
}

static status *replay_batch(const map *targets, bytes batch) {
  decoder writes;
  TRY(log_batch_open(batch, &writes));
  uint64_t id = 0;
  for (bytes encoded; log_batch_next(&writes, &id, &encoded);) {
    loading_tablet *target = map_get(targets, KEY_OF(id));
    if (target && !target->failure) target->failure = replay_write(target, encoded);
  }
  return writes.failed ? status_new(STATUS_DATA_LOSS, "malformed batch of writes") : NULL;
}

static bool any_still_wanted(const map *targets) {
  MAP_FOREACH (loading_tablet, each, targets) {
    if (!each->failure && each->subject->state == TABLET_LOADING) return true;
  }
  return false;
}

static status *replay_journal(tablet_host *host, const log_ref *log, const map *targets) {
  journal_reader *reader = NULL;
  TRY(journal_reader_open(host->storage, log->name, log->floor, &reader));
  status *failure = NULL;
  while (!failure && any_still_wanted(targets)) {
    if (lsm_engine_is_full(host->engine)) {
      sleep_us(FULL_MEMTABLES_POLL_US);
      continue;
    }
    bytes batch = NO_BYTES;
    failure = journal_reader_next(reader, &batch);
    if (failure || batch.size == 0) break;
    failure = replay_batch(targets, batch);
  }
  journal_reader_close(reader);
  return failure;
}

// Replays the next log of `leader`, for every tablet whose next log it is.
static void replay_next_log(load_job *job, const loading_tablet *leader) {
  log_ref log = *next_log(leader);
  map targets = {0};
  for (size_t i = 0; i < job->count; i++) {
    loading_tablet *each = &job->items[i];
    if (!each->subject || strcmp(next_log(each)->name, log.name) != 0) continue;
    log.floor = MAX_OF(log.floor, next_log(each)->floor);
    map_put(&targets, KEY_OF(each->subject->id), each);
  }
  int64_t started_us = steady_time_us();
  status *failure = replay_journal(leader->subject->host, &log, &targets);
  if (!failure) {
    log_info("replayed log %s for %zu tablets in %" PRId64 " ms", log.name, targets.count,
             (steady_time_us() - started_us) / MILLISECOND_US);
  }
  MAP_FOREACH (loading_tablet, each, &targets) {
    each->failure =
        status_wrap(status_first(each->failure, status_copy(failure)), "log %s", log.name);
    each->next_log++;
  }
  status_free(failure);
  map_free(&targets);
}

static void run_job(void *argument) {
  load_job *job = argument;
  for (size_t i = 0; i < job->count; i++) job->items[i].failure = open_files(job->items[i].subject);
  settle(job);
  for (size_t i = 0; i < job->count; i++) {
    while (job->items[i].subject) {
      replay_next_log(job, &job->items[i]);
      settle(job);
    }
  }
  ARRAY_FREE(job);
  free(job);
}

static void submit(load_job *job) {
  worker_pool_submit(job->items[0].subject->host->lifecycle, run_job, job);
}

void tablets_load(tablet_list *tablets) {
  map by_last_log = {0};
  for (size_t i = 0; i < tablets->count; i++) {
    tablet *subject = tablets->items[i];
    size_t logs = earlier_log_count(subject);
    bytes key = logs ? bytes_of_string(subject->assigned.logs[logs - 1].name) : NO_BYTES;
    load_job *job = map_get(&by_last_log, key);
    if (!job) job = NEW(load_job);
    ARRAY_PUSH(job, (loading_tablet){.subject = subject});
    if (logs) {
      map_put(&by_last_log, key, job);
    } else {
      submit(job);
    }
  }
  MAP_FOREACH (load_job, job, &by_last_log) submit(job);
  map_free(&by_last_log);
  ARRAY_FREE(tablets);
}
