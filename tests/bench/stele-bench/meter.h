// Measures one workload: its rate, its latencies, and the CPU time of both sides.
#pragma once

#include "common/base/thread.h"

// Sixteen buckets for each power of two of microseconds.
enum { LATENCY_BUCKETS = 40 * 16 };

typedef struct meter {
  int server_pid;
  int64_t started_us;
  double client_cpu_seconds, server_cpu_seconds; // At the start.
  atomic_uint_fast64_t operations, bytes, latencies[LATENCY_BUCKETS];
} meter;

void meter_start(meter *self, int server_pid);
// Thread-safe, as are additions to `operations` and `bytes`.
void meter_record_latency(meter *self, int64_t latency_us);

void meter_print_heading(void);
// Stops it, and prints one line.
void meter_print(const meter *self, const char *workload, bool json);
