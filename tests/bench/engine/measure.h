// Clocks, scratch directories and made-up rows.
#pragma once

#include "common/base/bytes.h"
#include "common/base/status.h"

enum { KEY_BYTES = 16, MIN_VALUE_BYTES = KEY_BYTES, MAX_BENCH_VALUE_BYTES = 1 << 20 };

// Exits on failure.
void must(status *failure);

double wall_seconds(void);
double process_cpu_seconds(void);
double thread_cpu_seconds(void);
// A number from a file such as /proc/self/status.
double proc_figure(const char *path, const char *label);
// Sorts them.
double median(double *values, size_t count);

// A new directory under `parent`. Removing it frees the name too.
char *scratch_new(const char *parent);
void scratch_remove(char *path);

// Distinct numbers give distinct keys, in no order.
bytes key_of(uint64_t number, uint8_t key[KEY_BYTES]);
// Starts with `key`, so that a read can be checked. Snappy about halves it, unless it is `random`.
// Valid until the next call.
bytes value_for(bytes key, size_t size, bool random);
