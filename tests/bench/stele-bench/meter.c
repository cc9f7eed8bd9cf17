#include "tests/bench/stele-bench/meter.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SUB_BUCKET_BITS = 4, SUB_BUCKETS = 1 << SUB_BUCKET_BITS };

static double cpu_seconds(int pid) {
  clockid_t id;
  struct timespec used;
  if (clock_getcpuclockid(pid, &id) != 0 || clock_gettime(id, &used) != 0) return 0;
  return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static double server_cpu_seconds(const meter *self) {
  return self->server_pid ? cpu_seconds(self->server_pid) : 0;
}

void meter_start(meter *self, int server_pid) {
  memset(self, 0, sizeof *self);
  self->server_pid = server_pid;
  self->client_cpu_seconds = cpu_seconds(0);
  self->server_cpu_seconds = server_cpu_seconds(self);
  self->started_us = steady_time_us();
}

void meter_record_latency(meter *self, int64_t latency_us) {
  uint64_t value = latency_us > 0 ? (uint64_t)latency_us : 0;
  int shift = 63 - __builtin_clzll(value | SUB_BUCKETS) - SUB_BUCKET_BITS;
  size_t bucket = MIN_OF((size_t)shift * SUB_BUCKETS + (value >> shift), LATENCY_BUCKETS - 1);
  atomic_fetch_add_explicit(&self->latencies[bucket], 1, memory_order_relaxed);
}

// The top of the bucket that holds the quantile; 0 if no latency was recorded.
static unsigned long long latency_at(const meter *self, double quantile) {
  uint64_t total = 0, seen = 0;
  for (size_t i = 0; i < LATENCY_BUCKETS; i++) total += self->latencies[i];
  for (size_t i = 0; total > 0 && i < LATENCY_BUCKETS; i++) {
    seen += self->latencies[i];
    if ((double)seen < quantile * (double)total) continue;
    size_t shift = i < SUB_BUCKETS ? 0 : i / SUB_BUCKETS - 1;
    return ((i - shift * SUB_BUCKETS + 1) << shift) - 1;
  }
  return 0;
}

void meter_print_heading(void) {
  printf("%-18s %12s %9s %11s %11s %9s %9s %9s\n", "workload", "per second", "MB/s", "server us",
         "client us", "p50 us", "p99 us", "max us");
}

void meter_print(const meter *self, const char *workload, bool json) {
  double seconds = (double)(steady_time_us() - self->started_us) / SECOND_US;
  double count = (double)MAX_OF(self->operations, 1);
  double rate = (double)self->operations / seconds, megabytes = (double)self->bytes / 1e6 / seconds;
  double server_us = (server_cpu_seconds(self) - self->server_cpu_seconds) * 1e6 / count;
  double client_us = (cpu_seconds(0) - self->client_cpu_seconds) * 1e6 / count;
  unsigned long long p50_us = latency_at(self, 0.5), p99_us = latency_at(self, 0.99);
  if (json) {
    printf("{\"workload\": \"%s\", \"operations\": %.0f, \"seconds\": %.6f, \"per_second\": %.0f, "
           "\"megabytes_per_second\": %.1f, \"server_cpu_us\": %.3f, \"client_cpu_us\": %.3f, "
           "\"p50_us\": %llu, \"p99_us\": %llu, \"max_us\": %llu}\n",
           workload, count, seconds, rate, megabytes, server_us, client_us, p50_us, p99_us,
           latency_at(self, 1));
  } else {
    printf("%-18s %12.0f %9.1f %11.2f %11.2f %9llu %9llu %9llu\n", workload, rate, megabytes,
           server_us, client_us, p50_us, p99_us, latency_at(self, 1));
  }
  fflush(stdout);
}
