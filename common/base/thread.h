// Threads, locks and reference counts. On Linux a zeroed mutex or condition is ready to use and
// needs no destructor.
#pragma once

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

typedef pthread_mutex_t mutex;
typedef pthread_cond_t condition;

static inline void mutex_lock(mutex *lock) {
  pthread_mutex_lock(lock);
}

static inline void mutex_unlock(mutex *lock) {
  pthread_mutex_unlock(lock);
}

static inline void condition_wait(condition *changed, mutex *lock) {
  pthread_cond_wait(changed, lock);
}

// False once the deadline has passed.
bool condition_wait_until(condition *changed, mutex *lock, int64_t deadline_us);

static inline void condition_signal(condition *changed) {
  pthread_cond_signal(changed);
}

static inline void condition_broadcast(condition *changed) {
  pthread_cond_broadcast(changed);
}

// A flag that one thread sets and another waits for; all zeroes is unset.
typedef struct event {
  mutex lock;
  condition changed;
  bool set;
} event;

void event_set(event *flag);
// Waits for the flag and clears it. False if the deadline came first.
bool event_wait(event *flag, int64_t deadline_us);

// Blocks all but the signals of a fault, which would otherwise kill the process past any crash
// handler. Returns the mask to restore once the threads that are to inherit this one have started.
sigset_t thread_block_signals(void);
// Starts a thread with its signals blocked. `name` has at most 15 characters.
pthread_t thread_start(const char *name, void (*run)(void *argument), void *argument);
void thread_join(pthread_t thread);
// For a thread that computes for long: lets others that wake up run before it, where the kernel
// can (Linux 6.12 on). Its share of the CPU falls only with `niceness`, counted from the process's.
void thread_give_way(int niceness);
size_t core_count(void);

typedef atomic_size_t reference_count;

static inline void reference_add(reference_count *references) {
  atomic_fetch_add_explicit(references, 1, memory_order_relaxed);
}

// True if that was the last one.
static inline bool reference_drop(reference_count *references) {
  return atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}
