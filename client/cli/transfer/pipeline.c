#include "client/cli/transfer/pipeline.h"

#include "common/base/thread.h"
#include "common/base/worker_pool.h"

#define MAX_WEIGHT_BYTES (64 * MIB)
enum { JOBS_PER_THREAD = 2, SPARE_JOBS = 2 };

struct pipeline {
  pipeline_steps steps;
  worker_pool *workers;
  pthread_t finisher;
  size_t max_jobs;
  status *failure; // The finisher's, until it is joined.
  atomic_bool has_failed;

  mutex lock; // Guards the rest, and each job's `next` and `has_run`.
  condition can_finish, has_room;
  pipeline_job *first, *last;
  size_t job_count, weight_bytes;
  bool is_closing;
};

static void run_job(void *argument) {
  pipeline_job *job = argument;
  pipeline *line = job->owner;
  if (!line->has_failed) job->failure = line->steps.run(line->steps.context, job);
  mutex_lock(&line->lock);
  job->has_run = true;
  if (job == line->first) condition_signal(&line->can_finish);
  mutex_unlock(&line->lock);
}

static void finish_job(pipeline *line, pipeline_job *job) {
  line->failure = status_first(line->failure, job->failure);
  if (line->failure) {
    line->steps.discard(job);
  } else {
    line->failure = line->steps.finish(line->steps.context, job);
  }
  if (line->failure) line->has_failed = true;
}

static void finish_jobs(void *argument) {
  pipeline *line = argument;
  mutex_lock(&line->lock);
  while (line->first || !line->is_closing) {
    pipeline_job *job = line->first;
    if (!job || !job->has_run) {
      condition_wait(&line->can_finish, &line->lock);
      continue;
    }
    line->first = job->next;
    size_t weight_bytes = job->weight_bytes;
    mutex_unlock(&line->lock);
    finish_job(line, job);
    mutex_lock(&line->lock);
    line->job_count--;
    line->weight_bytes -= weight_bytes;
    condition_signal(&line->has_room);
  }
  mutex_unlock(&line->lock);
}

pipeline *pipeline_open(const pipeline_steps *steps, size_t threads) {
  pipeline *line = NEW(pipeline);
  line->steps = *steps;
  line->max_jobs = threads * JOBS_PER_THREAD + SPARE_JOBS;
  line->workers = worker_pool_new("transfer", threads);
  line->finisher = thread_start("transfer-out", finish_jobs, line);
  return line;
}

bool pipeline_submit(pipeline *line, pipeline_job *job) {
  job->owner = line;
  mutex_lock(&line->lock);
  while (line->job_count >= line->max_jobs ||
         (line->job_count && line->weight_bytes + job->weight_bytes > MAX_WEIGHT_BYTES)) {
    condition_wait(&line->has_room, &line->lock);
  }
  line->job_count++;
  line->weight_bytes += job->weight_bytes;
  *(line->first ? &line->last->next : &line->first) = job;
  line->last = job;
  mutex_unlock(&line->lock);
  worker_pool_submit(line->workers, run_job, job);
  return !line->has_failed;
}

status *pipeline_close(pipeline *line) {
  worker_pool_free(line->workers);
  mutex_lock(&line->lock);
  line->is_closing = true;
  condition_signal(&line->can_finish);
  mutex_unlock(&line->lock);
  thread_join(line->finisher);
  status *failure = line->failure;
  free(line);
  return failure;
}
