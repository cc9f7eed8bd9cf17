// Counters and histograms that many threads can add to without sharing a cache line, and
// Prometheus's text format. All zeroes is ready. Thread-safe.
#pragma once

#include "common/base/buffer.h"
#include "common/base/thread.h"

enum { METRIC_SHARDS = 32, CACHE_LINE_BYTES = 64, LATENCY_BUCKETS = 22 };

typedef struct counter {
  struct {
    _Atomic uint64_t value;
    char padding[CACHE_LINE_BYTES - sizeof(uint64_t)];
  } shards[METRIC_SHARDS];
} counter;

void counter_add(counter *total, uint64_t amount);
uint64_t counter_read(const counter *total);

typedef struct latency_histogram {
  struct {
    _Atomic uint64_t counts[LATENCY_BUCKETS], sum_us;
    char padding[CACHE_LINE_BYTES];
  } shards[METRIC_SHARDS];
} latency_histogram;

// `weight` is the number of events that this one stands for.
void latency_note(latency_histogram *latencies, int64_t duration_us, unsigned weight);

// Names leave out the prefix "stele_". Neither they, help texts nor labels may hold users' text.
void metrics_gauge(buffer *out, const char *name, const char *help, double value);
void metrics_counter(buffer *out, const char *name, const char *help, double value);
void metrics_histogram(buffer *out, const char *name, const char *help,
                       const latency_histogram *latencies);
// For a metric with a label: its heading, and then a sample for each of the label's values.
void metrics_heading(buffer *out, const char *name, const char *type, const char *help);
void metrics_sample(buffer *out, const char *name, const char *label, const char *label_value,
                    double value);
