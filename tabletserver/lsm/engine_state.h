// The inside of an engine, for this folder only.
//
// Lock order: the scheduler's, a tree's write_lock, a tree's lock, then any one of the rest.
#pragma once

#include "tabletserver/lsm/chunk_pool.h"
#include "tabletserver/lsm/engine.h"
#include "tabletserver/lsm/file_table.h"
#include "tabletserver/lsm/scheduler.h"

struct lsm_engine {
  lsm_options options;
  memory_budget budget;
  chunk_pool chunks;
  file_table files;
  scheduler *background;
  _Atomic uint64_t flushed_bytes, compacted_bytes, flushes, compactions;
  _Atomic int64_t time_us;
};
