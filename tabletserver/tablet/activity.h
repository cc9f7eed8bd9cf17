// Counts a tablet's requests and samples their rows, to find where its load divides.
// All zeroes is ready. Thread-safe.
#pragma once

#include "common/base/buffer.h"
#include "common/base/thread.h"

enum { ACTIVITY_SAMPLES = 64 };

typedef enum activity_kind { ACTIVITY_READ, ACTIVITY_WRITE } activity_kind;

typedef struct activity {
  atomic_uint_fast64_t counts[2];
  mutex lock;  // Guards the rest.
  bytes *rows; // A ring of ACTIVITY_SAMPLES, made when first needed.
  size_t sampled;
} activity;

void activity_note(activity *seen, activity_kind kind, bytes row);

typedef struct activity_summary {
  uint64_t reads, writes;
  buffer split_key; // Has lasting load on both sides; else empty.
  buffer hot_row;   // Takes most of the load; else empty.
} activity_summary;

// What happened since the last call. Overwrites `summary`, and reuses its buffers.
void activity_take(activity *seen, activity_summary *summary);
void activity_free(activity *seen);
