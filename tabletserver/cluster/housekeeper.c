// Once a second: reports load, keeps the log short, retries what failed, and forgets what is stale.
#include "tabletserver/cluster/incarnation.h"
#include "tabletserver/tablet/load.h"
#include "tabletserver/tablet/release.h"

#define ROUND_US SECOND_US
#define CURSOR_IDLE_US (30 * SECOND_US)

enum {
  // A write waits at most this many rounds for a flush, so that no idle tablet pins the log.
  LOG_HISTORY_ROUNDS = 600,
  RELOAD_ROUNDS = 5,
  RETRY_TABLE_ROUNDS = 60,
  SPLIT_SAMPLES = 16,
};

typedef struct log_mark {
  uint64_t position, bytes;
} log_mark;

typedef struct housekeeper {
  incarnation *life;
  uint64_t round;
  double elapsed_seconds;
  log_mark marks[LOG_HISTORY_ROUNDS]; // A ring, by round.
} housekeeper;

// The log position below which writes should be flushed: for their age, or to keep the log, and so
// the time that a recovery takes, within the memory budget.
static uint64_t flush_horizon(housekeeper *self) {
  commit_log *log = self->life->host.log;
  log_mark now = {commit_log_position(log), commit_log_bytes(log)};
  log_mark *oldest = &self->marks[self->round % LOG_HISTORY_ROUNDS];
  uint64_t horizon = oldest->position;
  *oldest = now;
  for (size_t i = 0; i < LOG_HISTORY_ROUNDS; i++) {
    if (now.bytes - self->marks[i].bytes > self->life->home->memory_bytes) {
      horizon = MAX_OF(horizon, self->marks[i].position);
    }
  }
  return horizon;
}

// The sample nearest to the middle. The last is the tablet's end, which is no split.
static bytes middle_row(const key_sample *samples, size_t count) {
  uint64_t total = samples[count - 1].offset, best_side = 0;
  bytes best = NO_BYTES;
  for (size_t i = 0; i + 1 < count; i++) {
    uint64_t smaller_side = MIN_OF(samples[i].offset, total - samples[i].offset);
    if (smaller_side > best_side) {
      best_side = smaller_side;
      best = samples[i].row;
    }
  }
  // One huge row is not worth peeling its small neighbours off, one by one.
  return best_side >= total / (2 * SPLIT_SAMPLES) ? best : NO_BYTES;
}

static void find_size_split(tablet *subject, lsm_progress progress) {
  mutex_lock(&subject->lock);
  bool oversized = progress.stored_bytes > subject->table->split_bytes;
  bool current = subject->report.size_split_key.size > 0 ||
                 subject->report.split_key_generation == progress.generation + 1;
  if (!oversized) subject->report.size_split_key.size = 0;
  mutex_unlock(&subject->lock);
  if (!oversized || current) return;

  arena pool = {0};
  key_sample *samples = NULL;
  size_t count = 0;
  status *failure = lsm_tree_sample(subject->tree, progress.stored_bytes / SPLIT_SAMPLES + 1, &pool,
                                    &samples, &count);
  mutex_lock(&subject->lock);
  if (!failure) buffer_assign(&subject->report.size_split_key, middle_row(samples, count));
  subject->report.split_key_generation = progress.generation + 1;
  subject->report.version++;
  mutex_unlock(&subject->lock);
  status_free(failure);
  arena_free(&pool);
}

static void update_report(const housekeeper *self, tablet *subject, lsm_progress progress) {
  tablet_report *report = &subject->report;
  mutex_lock(&subject->lock);
  activity_take(&subject->requests, &report->load);
  double reads = (double)report->load.reads / self->elapsed_seconds;
  double writes = (double)report->load.writes / self->elapsed_seconds;
  report->version += reads + writes + report->reads_per_second + report->writes_per_second > 0 ||
                     progress.stored_bytes != report->stored_bytes ||
                     progress.memtable_bytes != report->memtable_bytes;
  report->reads_per_second = reads;
  report->writes_per_second = writes;
  report->stored_bytes = progress.stored_bytes;
  report->memtable_bytes = progress.memtable_bytes;
  mutex_unlock(&subject->lock);
}

static void tend(const housekeeper *self, tablet *subject, uint64_t horizon) {
  lsm_progress progress = lsm_tree_progress(subject->tree);
  if (progress.log_pin < horizon) lsm_tree_request_flush(subject->tree);
  update_report(self, subject, progress);
  find_size_split(subject, progress);
  if (self->round % RETRY_TABLE_ROUNDS == 0) {
    mutex_lock(&subject->write_lock);
    retry_table_age(&subject->retries, RETRY_TABLE_ROUNDS * ROUND_US);
    mutex_unlock(&subject->write_lock);
  }
  tablet_continue_release(subject);
}

static void run_round(housekeeper *self) {
  executor *runner = &self->life->home->runner;
  uint64_t horizon = flush_horizon(self);
  tablet_list tablets = tablet_set_enter_all(&runner->tablets), to_load = {0};
  for (size_t i = 0; i < tablets.count; i++) {
    tablet *each = tablets.items[i];
    if (tablet_is_loaded(each)) {
      tend(self, each, horizon);
    } else if (self->round % RELOAD_ROUNDS == 0 &&
               tablet_transition(each, TABLET_FAILED, TABLET_LOADING)) {
      ARRAY_PUSH(&to_load, tablet_enter(each));
    }
  }
  tablet_list_leave(&tablets);
  tablets_load(&to_load);
  cursor_table_expire(&runner->cursors, CURSOR_IDLE_US);
}

void keep_house(void *argument) {
  housekeeper self = {.life = argument};
  for (int64_t last_us = steady_time_us();;) {
    event_wait(&self.life->housekeeper_wake, last_us + ROUND_US);
    if (self.life->ending) return;
    int64_t now_us = steady_time_us();
    self.round++;
    self.elapsed_seconds = (double)(now_us - last_us) / SECOND_US;
    last_us = now_us;
    run_round(&self);
  }
}
