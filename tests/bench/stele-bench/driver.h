// Keeps a workload's operations in flight, in a closed loop or at a fixed rate.
#pragma once

#include "common/base/status.h"
#include "tests/bench/stele-bench/dataset.h"
#include "tests/bench/stele-bench/meter.h"
#include "tests/bench/stele-bench/settings.h"

#include <stele.h>

typedef struct driver driver;

// One operation in flight.
typedef struct slot {
  driver *owner;
  const void *job; // The workload's own.
  size_t connection;
  rng source;
  stele_mutation *changes;
  uint8_t *value_space;

  uint64_t index; // Counts the operations of the run.
  uint64_t row;
  size_t bytes;
  void (*then)(struct slot *self); // The operation's second half, if it has one.

  // What a read still expects: the rows from `row` on, or else ever older versions of that row.
  uint64_t cells_left, next_value;
  bool scanning, misread;

  int64_t due_us;
  atomic_bool turn_passed;
} slot;

typedef struct plan {
  void (*start)(slot *self); // Must lead to one call of slot_finish.
  const void *job;
  uint64_t operations; // 0 runs for the duration.
} plan;

// From any thread, perhaps inside `start`. Takes `failure`, which ends the run.
void slot_finish(slot *self, status *failure);

// `measured` has been started.
MUST_USE status *drive(const bench_settings *settings, plan work, meter *measured);
