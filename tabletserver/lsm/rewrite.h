// The heart of a flush and of a compaction: merges some of a tree's sources into one new file for
// each locality group, without what no read can ever see again.
#pragma once

#include "tabletserver/lsm/version.h"

typedef struct rewrite_job {
  lsm_engine *engine;
  const tree_version *state;
  row_range rows;
  size_t memtable_count; // The inputs are this many of the oldest memtables,
  file_list files;       // and these.
  int64_t now_us;
  // No column delete in a newer memtable, or yet to come, was resolved before this time.
  int64_t rank_time_us;
  const atomic_bool *cancelled;
} rewrite_job;

// Adds the new files to `outputs`, which then holds them, on failure too.
MUST_USE status *rewrite_run(const rewrite_job *job, file_list *outputs);
