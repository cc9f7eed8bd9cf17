#include "common/base/metrics.h"

#include <inttypes.h>

// The last bucket has no bound.
static const int64_t bucket_bounds_us[LATENCY_BUCKETS - 1] = {
    2,     5,     10,    25,     50,     100,    250,     500,     1000,    2500,    5000,
    10000, 25000, 50000, 100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000};

static size_t shard_of_thread(void) {
  static atomic_size_t threads;
  static thread_local size_t number;
  if (!number) number = atomic_fetch_add(&threads, 1) + 1;
  return number % METRIC_SHARDS;
}

static void add(_Atomic uint64_t *value, uint64_t amount) {
  atomic_fetch_add_explicit(value, amount, memory_order_relaxed);
}

void counter_add(counter *total, uint64_t amount) {
  add(&total->shards[shard_of_thread()].value, amount);
}

uint64_t counter_read(const counter *total) {
  uint64_t sum = 0;
  for (size_t i = 0; i < METRIC_SHARDS; i++) sum += total->shards[i].value;
  return sum;
}

void latency_note(latency_histogram *latencies, int64_t duration_us, unsigned weight) {
  size_t bucket = 0, shard = shard_of_thread();
  while (bucket < COUNT_OF(bucket_bounds_us) && duration_us > bucket_bounds_us[bucket]) bucket++;
  add(&latencies->shards[shard].counts[bucket], weight);
  add(&latencies->shards[shard].sum_us, (uint64_t)duration_us * weight);
}

void metrics_heading(buffer *out, const char *name, const char *type, const char *help) {
  buffer_printf(out, "# HELP stele_%s %s\n# TYPE stele_%s %s\n", name, help, name, type);
}

void metrics_sample(buffer *out, const char *name, const char *label, const char *label_value,
                    double value) {
  buffer_printf(out, "stele_%s{%s=\"%s\"} %.16g\n", name, label, label_value, value);
}

static void write_single(buffer *out, const char *name, const char *type, const char *help,
                         double value) {
  metrics_heading(out, name, type, help);
  buffer_printf(out, "stele_%s %.16g\n", name, value);
}

void metrics_gauge(buffer *out, const char *name, const char *help, double value) {
  write_single(out, name, "gauge", help, value);
}

void metrics_counter(buffer *out, const char *name, const char *help, double value) {
  write_single(out, name, "counter", help, value);
}

void metrics_histogram(buffer *out, const char *name, const char *help,
                       const latency_histogram *latencies) {
  metrics_heading(out, name, "histogram", help);
  uint64_t count = 0, sum_us = 0;
  for (size_t bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
    for (size_t i = 0; i < METRIC_SHARDS; i++) count += latencies->shards[i].counts[bucket];
    buffer_printf(out, "stele_%s_bucket{le=\"", name);
    if (bucket < COUNT_OF(bucket_bounds_us)) {
      buffer_printf(out, "%g", (double)bucket_bounds_us[bucket] / SECOND_US);
    } else {
      buffer_printf(out, "+Inf");
    }
    buffer_printf(out, "\"} %" PRIu64 "\n", count);
  }
  for (size_t i = 0; i < METRIC_SHARDS; i++) sum_us += latencies->shards[i].sum_us;
  buffer_printf(out, "stele_%s_sum %.6f\nstele_%s_count %" PRIu64 "\n", name,
                (double)sum_us / SECOND_US, name, count);
}
