// The command line of stele-bench.
#pragma once

#include "common/base/status.h"

typedef struct bench_settings {
  const char *server; // NULL starts a standalone server for the run.
  const char *memory; // Of that server.
  int server_pid;     // Whose CPU time to report; 0 for none.
  uint64_t rows, value_bytes, in_flight, tablets, seed;
  int64_t duration_us;
  uint64_t rate; // Operations a second; 0 is as fast as possible.
  bool zipfian, blocking, unsynced, json;
  char **workloads;
  size_t workload_count;
} bench_settings;

// Prints the help, and exits, if asked to.
MUST_USE status *bench_parse_settings(int argc, char **argv, bench_settings *out);
