// Threads for work that may block. They start as the work needs them; jobs start in order.
#pragma once

#include <stddef.h>

typedef struct worker_pool worker_pool;

// `name` is borrowed for the pool's life.
worker_pool *worker_pool_new(const char *name, size_t max_threads);
// Before the first job: lowers the priority of its threads, as nice(1) does.
void worker_pool_set_niceness(worker_pool *pool, int niceness);
void worker_pool_submit(worker_pool *pool, void (*run)(void *argument), void *argument);
// Runs every job first, those that jobs submit too.
void worker_pool_free(worker_pool *pool);
