// Counts and times a server's operations, and logs the slow ones. All zeroes is ready. Thread-safe.
#pragma once

#include "common/base/metrics.h"
#include "common/model/operation.h"
#include "tabletserver/tablet/tablet_set.h"

enum { METERED_CODES = 21 };

typedef struct request_meter {
  counter reads, writes, read_bytes;
  latency_histogram read_latency, write_latency;
  _Atomic uint64_t failures[METERED_CODES];
  _Atomic uint64_t slow, slow_when_logged;
  _Atomic int64_t quiet_until_us; // No slow request is logged before then.
} request_meter;

// Replaces `*done` and `*context` with a pair that meters the operation and then calls them. It
// must be called exactly once. `tablets` gives the table's name, if the operation turns out slow.
void request_meter_watch(request_meter *meter, tablet_set *tablets, const operation *request,
                         operation_done **done, void **context);
void request_meter_write(const request_meter *meter, buffer *out);
