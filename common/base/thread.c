#include "common/base/thread.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

bool condition_wait_until(condition *changed, mutex *lock, int64_t deadline_us) {
  if (deadline_us == NO_DEADLINE) {
    condition_wait(changed, lock);
    return true;
  }
  int64_t left_us = deadline_us - steady_time_us();
  if (left_us <= 0) return false;

  // Conditions cannot wait on CLOCK_BOOTTIME.
  struct timespec until;
  clock_gettime(CLOCK_MONOTONIC, &until);
  int64_t fraction_us = until.tv_nsec / 1000 + left_us % SECOND_US + 1;
  until.tv_sec += left_us / SECOND_US + fraction_us / SECOND_US;
  until.tv_nsec = fraction_us % SECOND_US * 1000;
  return pthread_cond_clockwait(changed, lock, CLOCK_MONOTONIC, &until) != ETIMEDOUT;
}

void event_set(event *flag) {
  mutex_lock(&flag->lock);
  flag->set = true;
  condition_broadcast(&flag->changed);
  mutex_unlock(&flag->lock);
}

bool event_wait(event *flag, int64_t deadline_us) {
  mutex_lock(&flag->lock);
  while (!flag->set && condition_wait_until(&flag->changed, &flag->lock, deadline_us)) continue;
  bool was_set = flag->set;
  flag->set = false;
  mutex_unlock(&flag->lock);
  return was_set;
}

typedef struct thread_entry {
  const char *name;
  void (*run)(void *argument);
  void *argument;
} thread_entry;

static void *thread_main(void *argument) {
  thread_entry entry = *(thread_entry *)argument;
  free(argument);
  pthread_setname_np(pthread_self(), entry.name);
  entry.run(entry.argument);
  return NULL;
}

sigset_t thread_block_signals(void) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (size_t i = 0; i < COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  return before;
}

pthread_t thread_start(const char *name, void (*run)(void *argument), void *argument) {
  thread_entry *entry = NEW(thread_entry);
  *entry = (thread_entry){name, run, argument};

  sigset_t before = thread_block_signals();
  pthread_t thread;
  INVARIANT(pthread_create(&thread, NULL, thread_main, entry) == 0);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return thread;
}

void thread_join(pthread_t thread) {
  INVARIANT(pthread_join(thread, NULL) == 0);
}

void thread_give_way(int niceness) {
  // The kernel's struct sched_attr, which the C library lacks. A long slice makes a late deadline.
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
  } wanted = {.size = sizeof wanted,
              .policy = SCHED_BATCH,
              .nice = getpriority(PRIO_PROCESS, (id_t)getpid()) + niceness,
              .slice_ns = 10 * MILLISECOND_US * 1000};
  syscall(SYS_sched_setattr, 0, &wanted, 0);
}

size_t core_count(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}
