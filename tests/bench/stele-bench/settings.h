// The command line of stele-bench.
#pragma once

#include "common/base/status.h"

typedef struct bench_settings {
  const struct bench_api *api;
  const char *server; // NULL starts a standalone server for the run.
  const char *memory; // Of that server.
  int server_pid;     // Whose CPU time to report; 0 for none.
  uint64_t rows, value_bytes, in_flight, tablets, connections, seed;
  int64_t duration_us;
  uint64_t rate; // Operations a second; 0 is as fast as possible.
  bool zipfian, blocking, unsynced, json, from_stdin;
  char **workloads;
  size_t workload_count;
} bench_settings;

// Prints the help, and exits, if asked to.
MUST_USE status *bench_parse_settings(int argc, char **argv, bench_settings *out);
// Applies a line of flags and workloads to `out`, which then points into `line` and `words`.
enum { MAX_LINE_WORDS = 32 };
MUST_USE status *bench_parse_line(char *line, char *words[MAX_LINE_WORDS], bench_settings *out);
