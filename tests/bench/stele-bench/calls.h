// The calls that workloads are made of. Each checks what it reads, and then runs the slot's second
// half or finishes it.
#pragma once

#include "tests/bench/stele-bench/api.h"

enum { INSERT_WINDOW = 1 << 20, WIDE_READ_CELLS = 50 };

// Rows added past the loaded ones.
typedef struct insertions {
  atomic_uint_fast64_t begun, settled; // All below `settled` have been acknowledged.
  mutex lock;
  bool acknowledged[INSERT_WINDOW]; // A ring, from `settled` on.
} insertions;

// A slot's job.
typedef struct target {
  const bench_settings *settings;
  const value_source *values;
  void **handles; // Of one table, for each connection.
  uint64_t rows;
  zipfian ranks;
  insertions *inserts;
} target;

// These act on the slot's `row`.
void call_read(slot *self);
void call_write(slot *self);
void call_increment(slot *self);
// Writes the next new row.
void call_insert(slot *self);
// From `row` on. The rows all exist.
void call_scan(slot *self, uint64_t rows);
// Version number `index` of the one wide row, and its newest fifty.
void call_write_version(slot *self);
void call_read_latest_fifty(slot *self);

// For the APIs. A cell that is not the one expected makes the call end in failure.
void call_take_cell(slot *self, bytes key, bytes value);
// Takes `failure`.
void call_end(slot *self, status *failure);
