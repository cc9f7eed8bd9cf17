// The read path, and the reads that are parked inside a row between two pages.
#pragma once

#include "tabletserver/tablet/tablet.h"

// Answers from memory, or returns WOULD_BLOCK. `done` has run if, and only if, it succeeds.
MUST_USE status *tablet_read_inline(tablet *self, const read_request *request, operation_done *done,
                                    void *context);

// All zeroes is empty. Thread-safe.
typedef struct cursor_table {
  mutex lock;
  map parked;
} cursor_table;

// As above, but may block. Takes `pool`, in which the request lives.
MUST_USE status *tablet_read(tablet *self, cursor_table *cursors, arena *pool,
                             const read_request *request, operation_done *done, void *context);
// A parked read goes on only for the same caller, and only while no grant has changed.
typedef struct cursor_owner {
  uint64_t caller, policy_version;
} cursor_owner;

// The next page of a parked read. It reads on from the same view, wherever the tablet is now.
MUST_USE status *cursor_read(cursor_table *cursors, uint64_t id, cursor_owner reader,
                             operation_done *done, void *context);
// Forgets the reads that have been parked for `idle_us` or longer.
void cursor_table_expire(cursor_table *cursors, int64_t idle_us);
