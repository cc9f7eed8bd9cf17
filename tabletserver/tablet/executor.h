// Runs operations on the tablets that the server owns: on the caller's thread when memory is
// enough, and otherwise on a worker. Both APIs end here. Thread-safe.
#pragma once

#include "common/access/guard.h"
#include "tabletserver/tablet/lanes.h"
#include "tabletserver/tablet/read.h"
#include "tabletserver/tablet/request_meter.h"
#include "tabletserver/tablet/tablet_set.h"

typedef struct executor {
  tablet_set tablets;
  cursor_table cursors;
  lsm_engine *engine;
  access_guard *guard; // NULL if the server is open.
  lanes threads;
  size_t max_queued_bytes;
  atomic_size_t queued_bytes;
  request_meter meter;
} executor;

// `self` starts zeroed.
void executor_init(executor *self, lsm_engine *engine, size_t max_queued_bytes);
// Once its tablets have been removed.
void executor_destroy(executor *self);

// Never blocks. `request` has been validated, and is borrowed until this returns or `done` runs.
void executor_run(executor *self, const operation *request, operation_done *done, void *context);
