#include "tabletserver/lsm/scheduler.h"

#include "common/base/worker_pool.h"
#include "tabletserver/lsm/maintenance.h"

#define TICK_US SECOND_US
// How often resident memory is measured while it may be changing.
#define MEASURE_INTERVAL_US (20 * MILLISECOND_US)
// A tree that has not changed is planned for this often, to notice what has expired.
#define REVIEW_INTERVAL_US (2 * SECOND_US)

enum { COMPACTION_NICENESS = 6 };

typedef struct task_lane {
  worker_pool *workers;
  size_t limit;
  atomic_size_t running;
} task_lane;

struct scheduler {
  lsm_engine *engine;
  pthread_t thread;
  event woken;
  atomic_bool stopping, review_all;
  task_lane lanes[TASK_KINDS];

  mutex lock;
  TAILQ_HEAD(, lsm_tree) trees;

  // The thread's own.
  int64_t tidy_at_us, measure_at_us;
  size_t spare_chunk_bytes;
  uint64_t measured_activity;
};

// What one pass over the trees found.
typedef struct survey {
  int64_t steady_us, wall_us, wake_at_us;
  bool review_all;
  size_t active_bytes, largest_bytes, backlog;
  lsm_tree *largest;
  lsm_tree *neediest[TASK_KINDS];
  size_t need[TASK_KINDS];
} survey;

// ---- Tasks

static void run_task(lsm_tree *tree, task_kind kind) {
  scheduler *background = tree->engine->background;
  tree_run_task(tree, kind);
  background->lanes[kind].running--;
  scheduler_wake(background);
}

static void run_flush(void *tree) {
  thread_give_way(0);
  run_task(tree, TASK_FLUSH);
}

// Tablets that fill together come due together. With a full share of the CPU each such wave would
// halve the writers' rate; this way it spreads out, and backpressure bounds how far it lags.
static void run_compaction(void *tree) {
  thread_give_way(COMPACTION_NICENESS);
  run_task(tree, TASK_COMPACTION);
}

static bool start_task(scheduler *background, lsm_tree *tree, task_kind kind) {
  task_lane *lane = &background->lanes[kind];
  if (!tree || lane->running >= lane->limit) return false;
  mutex_lock(&tree->lock);
  bool starts = !tree->tasks[kind].running && (kind != TASK_FLUSH || tree_flushable_locked(tree));
  if (starts) tree->tasks[kind].running = true;
  mutex_unlock(&tree->lock);
  if (starts) {
    lane->running++;
    worker_pool_submit(lane->workers, kind == TASK_FLUSH ? run_flush : run_compaction, tree);
  }
  return true;
}

// ---- Choosing

static void consider(survey *found, lsm_tree *tree, task_kind kind, size_t need) {
  const task_state *task = &tree->tasks[kind];
  if (need == 0 || task->running || task->callers_waiting) return;
  if (task->retry_at_us > found->steady_us) {
    found->wake_at_us = MIN_OF(found->wake_at_us, task->retry_at_us);
  } else if (need > found->need[kind]) {
    found->need[kind] = need;
    found->neediest[kind] = tree;
  }
}

// Under the tree's lock. Returns whether its memtable should be frozen.
static bool survey_upkeep(survey *found, lsm_tree *tree) {
  if (!tree->replaying &&
      (tree->needs_review || found->review_all || found->steady_us >= tree->review_at_us)) {
    compaction_plan plan = tree_plan_locked(tree, UINT64_MAX);
    ARRAY_FREE(&plan.files);
    tree->urgency = plan.urgency;
    tree->backlog = plan_backlog(tree->current);
    tree->review_at_us = found->steady_us + REVIEW_INTERVAL_US;
    tree->needs_review = false;
  }
  consider(found, tree, TASK_COMPACTION, tree->urgency);
  // Slowing every writer down would not help a tree whose compactions fail.
  if (tree->tasks[TASK_COMPACTION].failures == 0) {
    found->backlog = MAX_OF(found->backlog, tree->backlog);
  }
  if (!tree->active) return false;
  if (plan_early_flush(tree->active, found->wall_us)) return true;
  size_t size = memtable_bytes(tree->active->entries);
  found->active_bytes += size;
  if (size > found->largest_bytes) {
    found->largest_bytes = size;
    found->largest = tree;
  }
  return false;
}

static void survey_tree(survey *found, lsm_tree *tree) {
  if (tree->cancelled) return;
  mutex_lock(&tree->lock);
  bool freezes = !tree->engine->options.manual && survey_upkeep(found, tree);
  size_t ready_bytes = 0;
  for (size_t i = 0, count = tree_flushable_locked(tree); i < count; i++) {
    ready_bytes += memtable_bytes(tree->current->memtables.items[i]->entries);
  }
  consider(found, tree, TASK_FLUSH, ready_bytes);
  mutex_unlock(&tree->lock);
  if (freezes) lsm_tree_request_flush(tree);
}

// Starts what is most needed. Returns when to look again.
static int64_t schedule(scheduler *background) {
  lsm_engine *engine = background->engine;
  survey found = {.steady_us = steady_time_us(),
                  .review_all = atomic_exchange(&background->review_all, false)};
  if (!engine->options.manual) found.wall_us = lsm_engine_time_us(engine);
  found.wake_at_us = found.steady_us + TICK_US;

  mutex_lock(&background->lock);
  lsm_tree *tree;
  TAILQ_FOREACH (tree, &background->trees, link) survey_tree(&found, tree);
  engine->budget.deepest_backlog = found.backlog;
  bool acted = found.largest && found.active_bytes >= budget_flush_threshold(&engine->budget);
  if (acted) tree_freeze(found.largest);
  for (task_kind kind = 0; kind < TASK_KINDS; kind++) {
    acted |= start_task(background, found.neediest[kind], kind);
  }
  mutex_unlock(&background->lock);
  return acted ? 0 : found.wake_at_us;
}

// ---- Giving memory back

static void tidy(scheduler *background) {
  lsm_engine *engine = background->engine;
  memory_budget *budget = &engine->budget;
  int64_t now_us = steady_time_us();
  bool is_tick = now_us >= background->tidy_at_us;
  if (is_tick) background->tidy_at_us = now_us + TICK_US;
  file_table_close_unheld(&engine->files, now_us);

  // Spare chunks save a busy writer its page faults, and dwindle when nobody takes them.
  size_t keep_bytes = budget_memtable_limit(budget);
  if (is_tick && budget->unflushed_bytes < (int64_t)CHUNK_BYTES) keep_bytes = 0;
  size_t spare_bytes = chunk_pool_trim(&engine->chunks, keep_bytes);
  budget_charge(budget, (int64_t)spare_bytes - (int64_t)background->spare_chunk_bytes);
  background->spare_chunk_bytes = spare_bytes;
}

// Returns when to measure again.
static int64_t measure_memory(scheduler *background) {
  lsm_engine *engine = background->engine;
  memory_budget *budget = &engine->budget;
  int64_t now_us = steady_time_us();
  if (now_us < background->measure_at_us) return background->measure_at_us;
  uint64_t activity = block_cache_misses(budget->cache) + (uint64_t)budget->unflushed_bytes;
  if (!engine->options.resident_bytes || activity == background->measured_activity) {
    return NO_DEADLINE;
  }
  background->measured_activity = activity;
  budget_reconcile(budget, engine->options.resident_bytes(budget_resident_limit(budget)));
  return background->measure_at_us = now_us + MEASURE_INTERVAL_US;
}

static void run(void *argument) {
  scheduler *background = argument;
  for (int64_t wake_at_us = NO_DEADLINE;
       event_wait(&background->woken, wake_at_us), !background->stopping;) {
    wake_at_us = schedule(background);
    tidy(background);
    int64_t measure_at_us = measure_memory(background);
    wake_at_us = MIN_OF(wake_at_us, measure_at_us);
  }
}

scheduler *scheduler_new(lsm_engine *engine) {
  scheduler *background = NEW(scheduler);
  background->engine = engine;
  TAILQ_INIT(&background->trees);
  for (task_kind kind = 0; kind < TASK_KINDS; kind++) {
    task_lane *lane = &background->lanes[kind];
    size_t wanted = core_count() / (kind == TASK_FLUSH ? 4 : 2);
    lane->limit = MAX_OF(wanted, 2);
    lane->workers = worker_pool_new(kind == TASK_FLUSH ? "flush" : "compaction", lane->limit);
  }
  background->thread = thread_start("lsm-scheduler", run, background);
  return background;
}

void scheduler_free(scheduler *background) {
  INVARIANT(TAILQ_EMPTY(&background->trees));
  background->stopping = true;
  scheduler_wake(background);
  thread_join(background->thread);
  for (task_kind kind = 0; kind < TASK_KINDS; kind++) {
    worker_pool_free(background->lanes[kind].workers);
  }
  free(background);
}

void scheduler_add_tree(scheduler *background, lsm_tree *tree) {
  mutex_lock(&background->lock);
  TAILQ_INSERT_TAIL(&background->trees, tree, link);
  mutex_unlock(&background->lock);
  scheduler_wake(background);
}

void scheduler_remove_tree(scheduler *background, lsm_tree *tree) {
  mutex_lock(&background->lock);
  TAILQ_REMOVE(&background->trees, tree, link);
  mutex_unlock(&background->lock);
}

size_t scheduler_running_tasks(const scheduler *background) {
  return background->lanes[TASK_FLUSH].running + background->lanes[TASK_COMPACTION].running;
}

void scheduler_wake(scheduler *background) {
  event_set(&background->woken);
}

void scheduler_review_all(scheduler *background) {
  background->review_all = true;
  scheduler_wake(background);
}
