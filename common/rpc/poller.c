#include "common/rpc/poller.h"

#include "common/base/gather.h"

// Each thread measures its share of a core over this long.
#define LOAD_WINDOW_US (10 * MILLISECOND_US)
// If every polling thread is in one handler for this long, another joins.
#define STALL_US (20 * MILLISECOND_US)
enum { JOIN_ABOVE_PERCENT = 80, LEAVE_BELOW_PERCENT = 30 };

typedef struct member {
  alignas(64) atomic_uint_fast64_t phase; // Rises, and is odd while it handles an event.
  poller *crew;
  pthread_t thread;
  condition called;
  const void *last_source;
  struct load_window {
    int64_t began_us, began_cpu_us;
    size_t events, source_changes;
  } window;
} member;

struct poller {
  grpc_completion_queue *queue;
  reference_count references;
  member *members;
  size_t count;

  mutex lock;    // Guards the rest.
  size_t active; // The first so many poll, and the next watches for a stall.
  bool stopping;
};

void *rpc_tag_arm(rpc_tag *tag, void (*complete)(rpc_tag *tag, bool ok)) {
  atomic_store_explicit(&tag->complete, complete, memory_order_release);
  return tag;
}

void rpc_start_batch(grpc_call *call, const grpc_op *ops, size_t count, rpc_tag *tag,
                     void (*complete)(rpc_tag *tag, bool ok)) {
  tag->source = call;
  void *armed_tag = rpc_tag_arm(tag, complete);
  INVARIANT(grpc_call_start_batch(call, ops, count, armed_tag, NULL) == GRPC_CALL_OK);
}

// ---- Who polls

static size_t index_of(const member *self) {
  return (size_t)(self - self->crew->members);
}

// Needs the lock.
static void add_member(poller *crew) {
  if (crew->active == crew->count) return;
  condition_signal(&crew->members[crew->active++].called);
  if (crew->active < crew->count) condition_signal(&crew->members[crew->active].called);
}

// Needs the lock. 0 unless every polling thread is in a handler; else the same until one moves on.
static uint64_t stall_mark(const poller *crew) {
  uint64_t sum = 0;
  for (size_t i = 0; i < crew->active; i++) {
    uint64_t phase = atomic_load_explicit(&crew->members[i].phase, memory_order_relaxed);
    if (phase % 2 == 0) return 0;
    sum += phase;
  }
  return sum;
}

// Needs the lock.
static void await_turn(member *self) {
  poller *crew = self->crew;
  while (index_of(self) >= crew->active && !crew->stopping) {
    uint64_t mark = stall_mark(crew);
    int64_t deadline_us = index_of(self) == crew->active ? deadline_after(STALL_US) : NO_DEADLINE;
    bool timed_out = !condition_wait_until(&self->called, &crew->lock, deadline_us);
    if (timed_out && mark && mark == stall_mark(crew)) add_member(crew);
  }
}

static void begin_window(member *self) {
  self->window = (struct load_window){steady_time_us(), .began_cpu_us = thread_cpu_time_us()};
}

// May wait until the thread is needed again, unless `must_stay`.
static void review_load(member *self, bool must_stay) {
  poller *crew = self->crew;
  if (crew->count == 1) return;
  int64_t elapsed_us = steady_time_us() - self->window.began_us;
  if (elapsed_us < LOAD_WINDOW_US) return;
  int64_t percent = (thread_cpu_time_us() - self->window.began_cpu_us) * 100 / elapsed_us;
  // One stream's messages are handled in turn, and a second thread would only break them up.
  bool is_divisible = self->window.source_changes > self->window.events / 8;

  mutex_lock(&crew->lock);
  bool is_last = index_of(self) + 1 == crew->active;
  if (is_divisible && percent > JOIN_ABOVE_PERCENT) add_member(crew);
  bool is_spare = percent < LEAVE_BELOW_PERCENT || (!is_divisible && crew->active == 2);
  if (is_spare && is_last && crew->active > 1 && !must_stay) {
    crew->active--;
    // It stays while the others are held up, or it would only be called back.
    if (stall_mark(crew)) crew->active++;
    await_turn(self);
  }
  mutex_unlock(&crew->lock);
  begin_window(self);
}

// ---- Polling

static void advance_phase(member *self) {
  uint64_t phase = atomic_load_explicit(&self->phase, memory_order_relaxed);
  atomic_store_explicit(&self->phase, phase + 1, memory_order_relaxed);
}

// Handles `happened`, and under load the events that are ready behind it. Were each to have its own
// replies, messages would only ever split, and end up with an operation or two each.
static void handle_run(member *self, grpc_event happened) {
  gather_begin();
  while (happened.type == GRPC_OP_COMPLETE) {
    rpc_tag *tag = happened.tag;
    void (*complete)(rpc_tag *, bool) = atomic_load_explicit(&tag->complete, memory_order_acquire);
    self->window.events++;
    self->window.source_changes += !tag->source || tag->source != self->last_source;
    self->last_source = tag->source;
    advance_phase(self);
    complete(tag, happened.success);
    advance_phase(self);
    if (!gather_is_busy()) break;
    gather_flush_overdue();
    review_load(self, true);
    happened =
        grpc_completion_queue_next(self->crew->queue, gpr_inf_past(GPR_CLOCK_MONOTONIC), NULL);
  }
  gather_end();
}

static void run_member(void *argument) {
  member *self = argument;
  poller *crew = self->crew;
  mutex_lock(&crew->lock);
  await_turn(self);
  mutex_unlock(&crew->lock);
  begin_window(self);
  gpr_timespec patience = index_of(self) == 0 ? gpr_inf_future(GPR_CLOCK_MONOTONIC)
                                              : gpr_time_from_micros(LOAD_WINDOW_US, GPR_TIMESPAN);
  for (;;) {
    grpc_event happened = grpc_completion_queue_next(crew->queue, patience, NULL);
    if (happened.type == GRPC_QUEUE_SHUTDOWN) return;
    handle_run(self, happened);
    review_load(self, false);
  }
}

poller *poller_new(size_t thread_count) {
  poller *self = NEW(poller);
  *self = (poller){.queue = grpc_completion_queue_create_for_next(NULL),
                   .references = 1,
                   .members = aligned_alloc(alignof(member), thread_count * sizeof(member)),
                   .count = thread_count,
                   .active = 1};
  INVARIANT(self->members);
  for (size_t i = 0; i < thread_count; i++) self->members[i] = (member){.crew = self};
  for (size_t i = 0; i < thread_count; i++) {
    self->members[i].thread = thread_start("poller", run_member, &self->members[i]);
  }
  return self;
}

poller *poller_hold(poller *self) {
  reference_add(&self->references);
  return self;
}

void poller_release(poller *self) {
  if (!reference_drop(&self->references)) return;
  grpc_completion_queue_shutdown(self->queue);
  mutex_lock(&self->lock);
  self->stopping = true;
  for (size_t i = 0; i < self->count; i++) condition_signal(&self->members[i].called);
  mutex_unlock(&self->lock);
  for (size_t i = 0; i < self->count; i++) thread_join(self->members[i].thread);
  grpc_completion_queue_destroy(self->queue);
  free(self->members);
  free(self);
}

grpc_completion_queue *poller_queue(const poller *self) {
  return self->queue;
}
