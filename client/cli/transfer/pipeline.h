// Runs jobs on several threads, then finishes them on one, in the order of their submission.
#pragma once

#include "common/base/status.h"

typedef struct pipeline pipeline;

// Embed it in the job's own struct, and set `weight_bytes` to about the memory that the job needs.
typedef struct pipeline_job {
  size_t weight_bytes;
  pipeline *owner;
  struct pipeline_job *next;
  status *failure;
  bool has_run;
} pipeline_job;

typedef struct pipeline_steps {
  status *(*run)(void *context, pipeline_job *job);
  // Takes the job.
  status *(*finish)(void *context, pipeline_job *job);
  // Takes a job that failed, or that follows a failure.
  void (*discard)(pipeline_job *job);
  void *context;
} pipeline_steps;

pipeline *pipeline_open(const pipeline_steps *steps, size_t threads);
// Takes the job. Waits while too much is under way. False once a job has failed.
bool pipeline_submit(pipeline *line, pipeline_job *job);
// Waits for every job, and returns the failure of the earliest that had one.
MUST_USE status *pipeline_close(pipeline *line);
