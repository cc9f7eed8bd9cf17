#pragma once

#include "measure.h"

typedef struct bench_settings {
  const char *scratch, *only;
  uint64_t data_bytes, value_bytes, memory_bytes, rounds;
  bool json;
  char **operands; // Ends with NULL.
} bench_settings;

void run_versus(const bench_settings *settings);
void run_wide(const bench_settings *settings);
void run_queue(const bench_settings *settings);
void run_pages(const bench_settings *settings);
void run_load(const bench_settings *settings);
