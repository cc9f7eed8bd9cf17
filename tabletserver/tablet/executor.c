#include "tabletserver/tablet/executor.h"

#include "common/wire/operation_wire.h"
#include "tabletserver/tablet/write.h"

#include <inttypes.h>

enum { JOB_OVERHEAD_BYTES = 1024 };
#define COMMIT_PATIENCE_US (5 * SECOND_US)

typedef struct job {
  executor *runner;
  tablet *subject; // NULL for a parked read.
  arena pool;
  operation *request;
  size_t weight_bytes;
  operation_done *done;
  void *context;
} job;

void executor_init(executor *self, lsm_engine *engine, size_t max_queued_bytes) {
  self->engine = engine;
  self->max_queued_bytes = max_queued_bytes;
  lanes_init(&self->threads);
}

void executor_destroy(executor *self) {
  lanes_destroy(&self->threads);
  cursor_table_expire(&self->cursors, 0);
}

static status *maintain(job *work, operation_result *result) {
  tablet *subject = work->subject;
  TRY(tablet_check_readable(subject));
  if (work->request->kind == OPERATION_VERIFY) return lsm_tree_verify(subject->tree);
  if (work->request->kind == OPERATION_SAMPLE) {
    key_sample *samples = NULL;
    TRY(lsm_tree_sample(subject->tree, work->request->sample_bytes, &work->pool, &samples,
                        &result->sample_count));
    result->samples = samples;
    return NULL;
  }
  // On a full store a flush could wait for the log without end, but a compaction may make room.
  bool compacts = work->request->kind == OPERATION_COMPACT;
  status *full = commit_log_check_room(subject->host->log);
  if (full && !compacts) return full;
  if (!full) TRY(lsm_tree_flush(subject->tree));
  status_free(full);
  if (compacts) TRY(lsm_tree_compact(subject->tree));
  return tablet_await_commit(subject, deadline_after(COMMIT_PATIENCE_US));
}

static bool is_checked(const executor *self, const operation *request) {
  return self->guard && request->caller;
}

static unsigned right_needed(operation_kind kind) {
  if (kind == OPERATION_READ || kind == OPERATION_SAMPLE) return RIGHT_READ;
  return kind == OPERATION_WRITE ? RIGHT_WRITE : RIGHT_ADMIN;
}

// Gives a read or a write the caller's present rights, in `pool`.
static status *authorize(executor *self, const tablet *subject, arena *pool, operation *request) {
  const table_rights *held;
  TRY(guard_table_rights(self->guard, request->caller, subject->table_id,
                         right_needed(request->kind), pool, &held));
  if (request->kind == OPERATION_READ) request->read.rights = held;
  if (request->kind == OPERATION_WRITE) request->write.rights = held;
  return NULL;
}

static bool is_serving(executor *self, uint64_t tablet_id) {
  tablet *subject = tablet_set_enter(&self->tablets, tablet_id);
  if (!subject) return false;
  status *refusal = tablet_check_readable(subject);
  tablet_leave(subject);
  bool serves = !refusal;
  status_free(refusal);
  return serves;
}

static status *resume_read(job *work) {
  executor *self = work->runner;
  cursor_owner reader = {0};
  if (is_checked(self, work->request)) {
    reader = (cursor_owner){work->request->caller, guard_policy_version(self->guard)};
  }
  status *failure =
      cursor_read(&self->cursors, work->request->read.cursor, reader, work->done, work->context);
  // The files of a server that has been declared dead may be collected under it.
  if (!failure || is_serving(self, work->request->tablet_id)) return failure;
  return status_recode(failure, STATUS_ABORTED);
}

static status *perform(job *work) {
  const operation *request = work->request;
  cursor_table *cursors = &work->runner->cursors;
  if (!work->subject) return resume_read(work);
  if (is_checked(work->runner, request)) {
    TRY(authorize(work->runner, work->subject, &work->pool, work->request));
  }
  if (request->kind == OPERATION_READ) {
    return tablet_read(work->subject, cursors, &work->pool, &request->read, work->done,
                       work->context);
  }
  if (request->kind == OPERATION_WRITE) {
    return tablet_write(work->subject, &request->write, false, work->done, work->context);
  }
  operation_result result = {0};
  status *failure = maintain(work, &result);
  // A tablet that leaves cancels its work, which the next owner can do.
  if (failure) return status_first(tablet_check_readable(work->subject), failure);
  work->done(work->context, NULL, &result);
  return NULL;
}

static void run_job(void *argument) {
  job *work = argument;
  status *failure = perform(work);
  if (failure) work->done(work->context, failure, NULL);
  if (work->subject) tablet_leave(work->subject);
  work->runner->queued_bytes -= work->weight_bytes;
  lsm_engine_charge(work->runner->engine, -(int64_t)work->weight_bytes);
  arena_free(&work->pool);
  free(work);
}

// The wire encoding is the deep copy that already exists.
static status *copy_operation(arena *pool, const operation *original, operation **copy) {
  buffer encoded = {0};
  operation_encode(&encoded, 1, original);
  decoder in = decoder_of(arena_copy(pool, buffer_bytes(&encoded)));
  buffer_free(&encoded);
  bytes element;
  INVARIANT(stream_next_element(&in, &element));
  uint64_t tag;
  *copy = ARENA_NEW(pool, operation, 1);
  return operation_decode(pool, element, &tag, *copy);
}

static status *defer(executor *self, tablet *subject, const operation *request,
                     operation_done *done, void *context) {
  // Brief reads have some room of their own, which no batch can fill.
  size_t reserve_bytes = operation_is_brief_read(request) ? self->max_queued_bytes / 4 : 0;
  if (self->queued_bytes > self->max_queued_bytes + reserve_bytes) {
    return status_new(STATUS_UNAVAILABLE, "the server is overloaded; try again");
  }
  job draft = {.runner = self, .done = done, .context = context};
  status *failure = copy_operation(&draft.pool, request, &draft.request);
  if (failure) {
    arena_free(&draft.pool);
    return failure;
  }
  job *work = allocate(sizeof *work);
  *work = draft;
  work->subject = subject ? tablet_enter(subject) : NULL;
  work->weight_bytes = work->pool.heap_bytes + JOB_OVERHEAD_BYTES;
  self->queued_bytes += work->weight_bytes;
  lsm_engine_charge(self->engine, (int64_t)work->weight_bytes);
  worker_pool_submit(lane_for(&self->threads, work->request), run_job, work);
  return NULL;
}

static status *run_on(executor *self, tablet *subject, const operation *request,
                      operation_done *done, void *context) {
  status *failure = status_would_block();
  if (request->kind == OPERATION_READ) {
    bool gives_way = !operation_is_brief_read(request) && lanes_must_give_way(&self->threads, NULL);
    if (!gives_way) failure = tablet_read_inline(subject, &request->read, done, context);
  } else if (request->kind == OPERATION_WRITE) {
    failure = tablet_write(subject, &request->write, true, done, context);
  }
  if (!status_is(failure, STATUS_WOULD_BLOCK)) return failure;
  return defer(self, subject, request, done, context);
}

static status *check_and_run_on(executor *self, tablet *subject, operation request,
                                operation_done *done, void *context) {
  uint64_t space[64];
  arena pool = arena_over(space, sizeof space);
  status *failure = authorize(self, subject, &pool, &request);
  if (!failure) failure = run_on(self, subject, &request, done, context);
  arena_free(&pool);
  return failure;
}

static status *start(executor *self, const operation *request, operation_done *done,
                     void *context) {
  if (request->kind == OPERATION_READ && request->read.cursor) {
    return defer(self, NULL, request, done, context);
  }
  tablet *subject = tablet_set_enter(&self->tablets, request->tablet_id);
  if (!subject) {
    return status_new(STATUS_NOT_SERVING, "tablet %016" PRIx64 " is not on this server",
                      request->tablet_id);
  }
  status *failure = is_checked(self, request)
                        ? check_and_run_on(self, subject, *request, done, context)
                        : run_on(self, subject, request, done, context);
  tablet_leave(subject);
  return failure;
}

void executor_run(executor *self, const operation *request, operation_done *done, void *context) {
  request_meter_watch(&self->meter, &self->tablets, request, &done, &context);
  status *failure = start(self, request, done, context);
  if (failure) done(context, failure, NULL);
}
