#include "tests/bench/stele-bench/driver.h"

#include <sys/prctl.h>

struct driver {
  const bench_settings *settings;
  plan work;
  meter *measured;
  int64_t end_us;
  atomic_uint_fast64_t started;
  atomic_bool failed;

  mutex lock; // Guards the rest.
  condition changed;
  ARRAY(slot *) idle;
  status *failure;
};

static bool claim_operation(driver *self, slot *next, int64_t due_us) {
  if (self->failed || due_us >= self->end_us) return false;
  next->index = atomic_fetch_add_explicit(&self->started, 1, memory_order_relaxed);
  next->due_us = due_us;
  next->bytes = 0;
  next->then = NULL;
  return self->work.operations == 0 || next->index < self->work.operations;
}

static void park(slot *done) {
  driver *self = done->owner;
  mutex_lock(&self->lock);
  ARRAY_PUSH(&self->idle, done);
  condition_signal(&self->changed);
  mutex_unlock(&self->lock);
}

// Whichever comes second, the start's return or the finish, begins the next operation. So one that
// finishes inside its start does not recurse.
static void loop(void *argument) {
  slot *self = argument;
  while (claim_operation(self->owner, self, steady_time_us())) {
    self->turn_passed = false;
    self->owner->work.start(self);
    if (!atomic_exchange(&self->turn_passed, true)) return;
  }
  park(self);
}

void slot_finish(slot *self, status *failure) {
  driver *owner = self->owner;
  if (failure) {
    owner->failed = true;
    mutex_lock(&owner->lock);
    owner->failure = status_first(owner->failure, failure);
    mutex_unlock(&owner->lock);
  } else {
    atomic_fetch_add_explicit(&owner->measured->operations, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&owner->measured->bytes, self->bytes, memory_order_relaxed);
    meter_record_latency(owner->measured, steady_time_us() - self->due_us);
  }
  if (owner->settings->rate) {
    park(self);
  } else if (atomic_exchange(&self->turn_passed, true)) {
    loop(self);
  }
}

static void await_idle_slots(driver *self, size_t count) {
  while (self->idle.count < count) condition_wait(&self->changed, &self->lock);
}

// An operation that has to wait for a slot is still timed from when it was due.
static void offer_at_rate(driver *self) {
  prctl(PR_SET_TIMERSLACK, 1000);
  for (uint64_t offered = 0;; offered++) {
    int64_t due_us =
        self->measured->started_us + (int64_t)(offered * SECOND_US / self->settings->rate);
    int64_t early_us = due_us - steady_time_us();
    if (early_us > 0) sleep_us(early_us);
    mutex_lock(&self->lock);
    await_idle_slots(self, 1);
    slot *next = self->idle.items[--self->idle.count];
    mutex_unlock(&self->lock);
    if (!claim_operation(self, next, due_us)) {
      park(next);
      return;
    }
    self->work.start(next);
  }
}

static void run_slots(driver *self, slot *slots, size_t count) {
  ARRAY(pthread_t) threads = {0};
  for (size_t i = 0; i < count; i++) {
    if (self->settings->blocking) {
      ARRAY_PUSH(&threads, thread_start("caller", loop, &slots[i]));
    } else if (self->settings->rate) {
      park(&slots[i]);
    } else {
      loop(&slots[i]);
    }
  }
  if (self->settings->rate) offer_at_rate(self);
  mutex_lock(&self->lock);
  await_idle_slots(self, count);
  mutex_unlock(&self->lock);
  for (size_t i = 0; i < threads.count; i++) thread_join(threads.items[i]);
  ARRAY_FREE(&threads);
}

status *drive(const bench_settings *settings, plan work, meter *measured) {
  driver self = {.settings = settings, .work = work, .measured = measured};
  self.end_us = work.operations ? NO_DEADLINE : measured->started_us + settings->duration_us;
  size_t count = settings->in_flight;
  slot *slots = allocate_zeroed(count, sizeof *slots);
  rng seeds = {settings->seed};
  for (size_t i = 0; i < count; i++) {
    slots[i].owner = &self;
    slots[i].job = work.job;
    slots[i].connection = i % settings->connections;
    slots[i].source.state = rng_next(&seeds);
    slots[i].changes = stele_mutation_new(stele_text("row"));
    slots[i].value_space = allocate(settings->value_bytes);
  }
  run_slots(&self, slots, count);
  for (size_t i = 0; i < count; i++) {
    stele_mutation_free(slots[i].changes);
    free(slots[i].value_space);
  }
  free(slots);
  ARRAY_FREE(&self.idle);
  return self.failure;
}
