// Lets a busy thread put off what costs as much for one operation as for a hundred: sending a
// message, or waking the log for a sync. Nothing is put off past the end of the work in hand, so an
// operation that comes alone never waits.
#pragma once

#include "common/base/clock.h"

// These nest. The outermost end runs all that was put off, in order.
void gather_begin(void);
void gather_end(void);

typedef void gather_flush(void *subject);

// Puts off `flush`, by about `patience_us` at most. False if the caller must act now instead.
bool gather_defer(gather_flush *flush, void *subject, int64_t patience_us);
// Whether the calling thread has put off something for `subject`.
bool gather_holds(const void *subject);
// Runs what has waited long enough. A thread that gathers for long calls it often, holding no lock.
void gather_flush_overdue(void);

// Counts an operation that relies on something put off.
void gather_count(void);
// Whether there have been several since gathering began: a sign that more are on their way.
bool gather_is_busy(void);
