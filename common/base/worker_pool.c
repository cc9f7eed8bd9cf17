#include "common/base/worker_pool.h"

#include "common/base/thread.h"

#include <sys/queue.h>

typedef struct job {
  STAILQ_ENTRY(job) link;
  void (*run)(void *argument);
  void *argument;
} job;

struct worker_pool {
  const char *name;
  size_t max_threads;
  int niceness;

  mutex lock; // Guards the rest.
  condition has_work, drained;
  STAILQ_HEAD(, job) queue;
  size_t unfinished_jobs;
  ARRAY(pthread_t) threads;
  bool stopping;
};

static thread_local bool gives_way;

worker_pool *worker_pool_new(const char *name, size_t max_threads) {
  worker_pool *pool = NEW(worker_pool);
  pool->name = name;
  pool->max_threads = max_threads;
  STAILQ_INIT(&pool->queue);
  return pool;
}

void worker_pool_set_niceness(worker_pool *pool, int niceness) {
  pool->niceness = niceness;
}

static void work(void *argument) {
  worker_pool *pool = argument;
  gives_way = pool->niceness > 0;
  if (gives_way) thread_give_way(pool->niceness);
  mutex_lock(&pool->lock);
  while (!pool->stopping) {
    job *next = STAILQ_FIRST(&pool->queue);
    if (!next) {
      condition_wait(&pool->has_work, &pool->lock);
      continue;
    }
    STAILQ_REMOVE_HEAD(&pool->queue, link);
    mutex_unlock(&pool->lock);
    next->run(next->argument);
    free(next);
    mutex_lock(&pool->lock);
    if (--pool->unfinished_jobs == 0) condition_signal(&pool->drained);
  }
  mutex_unlock(&pool->lock);
}

// A new thread inherits its maker's priority, and cannot raise it. So a thread of lower priority
// leaves it to others to grow an ordinary pool.
static bool may_grow(const worker_pool *pool) {
  return pool->threads.count < pool->max_threads &&
         (!gives_way || pool->niceness || pool->threads.count == 0);
}

void worker_pool_submit(worker_pool *pool, void (*run)(void *argument), void *argument) {
  job *added = NEW(job);
  *added = (job){.run = run, .argument = argument};
  mutex_lock(&pool->lock);
  STAILQ_INSERT_TAIL(&pool->queue, added, link);
  if (++pool->unfinished_jobs > pool->threads.count && may_grow(pool)) {
    ARRAY_PUSH(&pool->threads, thread_start(pool->name, work, pool));
  }
  condition_signal(&pool->has_work);
  mutex_unlock(&pool->lock);
}

void worker_pool_free(worker_pool *pool) {
  if (!pool) return;
  mutex_lock(&pool->lock);
  while (pool->unfinished_jobs > 0) condition_wait(&pool->drained, &pool->lock);
  pool->stopping = true;
  condition_broadcast(&pool->has_work);
  mutex_unlock(&pool->lock);
  for (size_t i = 0; i < pool->threads.count; i++) thread_join(pool->threads.items[i]);
  ARRAY_FREE(&pool->threads);
  free(pool);
}
