// Keeps bulk work from delaying single-row reads. Each kind of work has threads of its own; and
// while someone is making single-row reads, scans and large batches leave the pollers for threads
// of lower priority. A client that has the server to itself pays nothing. Thread-safe.
#pragma once

#include "common/base/thread.h"
#include "common/base/worker_pool.h"
#include "common/model/operation.h"

// A message of this size, or more, is a batch.
#define BULK_MESSAGE_BYTES (32 * KIB)

typedef struct lanes {
  worker_pool *readers;     // Brief reads that need the store.
  worker_pool *workers;     // Other reads, and writes.
  worker_pool *bulk;        // Work that gives way.
  worker_pool *maintainers; // Operations that can take minutes.

  // The latest single-row read that came on its own, and the client that sent it.
  const void *_Atomic reader;
  atomic_int_fast64_t read_at_us;
} lanes;

// `self` starts zeroed.
void lanes_init(lanes *self);
void lanes_destroy(lanes *self);

// A read of a few rows, not a scan.
bool operation_is_brief_read(const operation *request);
// `client` only tells clients apart.
void lanes_note_read(lanes *self, const void *client, const operation *request);
// Whether anyone but `client`, which may be NULL, has lately made a single-row read.
bool lanes_must_give_way(const lanes *self, const void *client);
worker_pool *lane_for(const lanes *self, const operation *request);
