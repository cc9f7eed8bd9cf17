#include "tabletserver/tablet/write.h"

#include "common/model/limits.h"
#include "common/model/rights.h"
#include "tabletserver/row/resolver.h"

#include <inttypes.h>

// Appends can make a write much larger than its request. This keeps a batch within a journal
// record.
#define MAX_LOGGED_WRITE_BYTES (2 * MAX_MESSAGE_BYTES)

typedef struct unsynced_write {
  tablet *owner;
  uint64_t sequence; // To publish; 0 if the write changed nothing.
  operation_done *done;
  void *context;
  write_outcome outcome;
  uint8_t payload[];
} unsynced_write;

static void answer(operation_done *done, void *context, write_outcome outcome) {
  if (outcome.code == STATUS_OK) {
    done(context, NULL, &(operation_result){.cells = outcome.payload, .matched = outcome.matched});
  } else {
    done(context, status_new(outcome.code, "%.*s", (int)outcome.payload.size, outcome.payload.data),
         NULL);
  }
}

static void on_synced(void *argument, status *failure) {
  unsynced_write *write = argument;
  if (!failure && write->sequence) tablet_publish(write->owner, write->sequence);
  if (!write->done) {
    status_free(failure);
  } else if (failure) {
    write->done(write->context, failure, NULL);
  } else {
    answer(write->done, write->context, write->outcome);
  }
  tablet_drop(write->owner);
  free(write);
}

// A write on its way through the write lock.
typedef struct attempt {
  tablet *owner;
  const write_request *request;
  operation_done *done;
  void *context;
  arena pool;
  bool answer_now; // With `outcome`, once the lock is released.
  write_outcome outcome;
} attempt;

static write_id id_of(const attempt *write) {
  return rights_private_id(write->request->rights, write->request->id);
}

static unsynced_write *unsynced_new(const attempt *write, uint64_t sequence) {
  bytes payload = write->outcome.payload;
  unsynced_write *waiting = allocate(sizeof *waiting + payload.size);
  *waiting = (unsynced_write){write->owner, sequence, write->answer_now ? NULL : write->done,
                              write->context, write->outcome};
  bytes_put(waiting->payload, payload);
  waiting->outcome.payload.data = waiting->payload;
  tablet_hold(write->owner);
  return waiting;
}

// An answer that rests on earlier writes must not overtake their sync.
static void answer_after_earlier_writes(const attempt *write) {
  commit_log_add(write->owner->host->log, NULL, on_synced, unsynced_new(write, 0));
}

static void apply(tablet *self, const log_record *record, uint64_t log_position) {
  lsm_tree_apply(self->tree, &record->write, log_position);
  self->last_sequence += record->write.count;
  self->last_timestamp_us = MAX_OF(self->last_timestamp_us, record->server_time_us);
  retry_table_add(&self->retries, record->id, self->last_sequence,
                  (write_outcome){STATUS_OK, record->matched, record->cells});
}

static status *log_and_apply(attempt *write, const resolved_write *resolved, int64_t time_us) {
  tablet *self = write->owner;
  commit_log *log = self->host->log;
  log_record record = {
      .tablet_id = self->id,
      .epoch = self->epoch,
      .server_time_us = time_us,
      .write = {write->request->row, self->last_sequence + 1, resolved->entries, resolved->count},
      .id = id_of(write),
      .matched = resolved->matched,
      .cells = resolved->cells,
  };
  if (log_record_size_bound(&record) > MAX_LOGGED_WRITE_BYTES) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "the write and its result come to more than %zu MiB; split it up",
                      MAX_LOGGED_WRITE_BYTES / MIB);
  }
  uint64_t sequence = self->last_sequence + resolved->count;
  // Early answers would escape backpressure, so they stop while there is any.
  write->answer_now = write->request->skip_sync && !commit_log_is_congested(log);
  // Applied first, since the log may publish the write as soon as it has it. The batch that the
  // write joins is at this position or a later one.
  apply(self, &record, commit_log_position(log));
  commit_log_add(log, &record, on_synced, unsynced_new(write, sequence));
  if (write->answer_now) early_answers_note(&self->unsynced, write->request->row, sequence);
  return NULL;
}

static status *resolve_with_view(attempt *write, lsm_horizon horizon, write_context *context,
                                 resolved_write *resolved) {
  context->view = lsm_view_open(write->owner->tree, horizon, &write->pool);
  context->table = lsm_view_schema(context->view);
  status *failure = write_resolve(context, write->request, &write->pool, resolved);
  lsm_view_close(context->view);
  // What was read counts only if the tablet was still ours afterwards.
  return status_first(tablet_check_writable(write->owner), failure);
}

// The write changed nothing, but a late copy of it must not get another chance.
static void conclude_without_change(attempt *write) {
  tablet *self = write->owner;
  retry_table_add(&self->retries, id_of(write), self->last_sequence, write->outcome);
  answer_after_earlier_writes(write);
}

static status *write_with_lock(attempt *write, bool must_not_block) {
  tablet *self = write->owner;
  TRY(tablet_check_writable(self));
  TRY(rights_check_write(write->request->rights, self->table, write->request));
  bool seen = false;
  TRY(retry_table_find(&self->retries, id_of(write), &seen, &write->outcome));
  if (seen) {
    answer_after_earlier_writes(write);
    return NULL;
  }
  TRY(commit_log_admit(self->host->log));

  int64_t now_us = wall_time_us();
  write_context context = {.table = self->table,
                           .server_time_us = MAX_OF(now_us, self->last_timestamp_us + 1),
                           .must_not_block = must_not_block};
  resolved_write resolved = {0};
  status *failure = write_needs_view(self->table, write->request)
                        ? resolve_with_view(write, VIEW_APPLIED, &context, &resolved)
                        : write_resolve(&context, write->request, &write->pool, &resolved);
  if (status_is(failure, STATUS_FAILED_PRECONDITION)) {
    // A verdict on the row's contents, such as an increment of what is not a counter.
    write->outcome = (write_outcome){.code = STATUS_FAILED_PRECONDITION,
                                     .payload = bytes_of_string(status_message(failure))};
    conclude_without_change(write);
    status_free(failure);
    return NULL;
  }
  TRY(failure);

  write->outcome = (write_outcome){STATUS_OK, resolved.matched, resolved.cells};
  if (resolved.count > 0) return log_and_apply(write, &resolved, context.server_time_us);
  conclude_without_change(write);
  return NULL;
}

static status *write_locking(attempt *write, bool must_not_block) {
  tablet *self = write->owner;
  mutex_lock(&self->write_lock);
  if (!must_not_block) self->writer_is_reading = true;
  status *failure = write_with_lock(write, must_not_block);
  if (!must_not_block) self->writer_is_reading = false;
  mutex_unlock(&self->write_lock);
  return failure;
}

// Does the write's reading without the lock, only to bring the blocks into the cache.
static void rehearse(attempt *write) {
  write_context context = {.server_time_us = wall_time_us()};
  resolved_write ignored;
  status_free(resolve_with_view(write, VIEW_PUBLISHED, &context, &ignored));
  arena_free(&write->pool);
}

status *tablet_write(tablet *self, const write_request *request, bool must_not_block,
                     operation_done *done, void *context) {
  if (!row_range_contains(self->range, request->row)) {
    return status_new(STATUS_INVALID_ARGUMENT, "the row is not in tablet %016" PRIx64, self->id);
  }
  // Every write comes this way first.
  if (must_not_block) activity_note(&self->requests, ACTIVITY_WRITE, request->row);
  if (must_not_block && self->writer_is_reading) return status_would_block();

  uint64_t space[2048];
  attempt write = {self, request, done, context, arena_over(space, sizeof space), false, {0}};
  status *failure = write_locking(&write, true);
  if (!must_not_block && status_is(failure, STATUS_WOULD_BLOCK)) {
    rehearse(&write);
    failure = write_locking(&write, true);
    if (status_is(failure, STATUS_WOULD_BLOCK)) failure = write_locking(&write, false);
  }
  if (write.answer_now) answer(done, context, write.outcome);
  arena_free(&write.pool);
  return failure;
}

status *tablet_replay(tablet *self, const log_record *record) {
  if (record->write.first_sequence <= self->last_sequence) return NULL;
  if (record->write.first_sequence != self->last_sequence + 1) {
    return status_new(STATUS_DATA_LOSS,
                      "the tablet's writes %" PRIu64 " to %" PRIu64 " are missing",
                      self->last_sequence + 1, record->write.first_sequence - 1);
  }
  apply(self, record, NO_LOG_POSITION);
  self->recovered_sequence = self->last_sequence;
  tablet_publish(self, self->last_sequence);
  return NULL;
}
