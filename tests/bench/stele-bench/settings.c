#include "tests/bench/stele-bench/settings.h"

#include "common/base/clock.h"
#include "common/base/escape.h"
#include "common/base/units.h"
#include "tests/bench/stele-bench/api.h"
#include "tests/bench/stele-bench/workloads.h"

#include <getopt.h>
#include <stdio.h>

static const char flags_help[] =
    "Usage: stele-bench [FLAG]... [WORKLOAD]...\n"
    "\n"
    "Times workloads, and checks every value that it reads. The default is 'paper'.\n"
    "It makes tables of its own, named bench-*, and deletes them afterwards.\n"
    "\n"
    "  --api stele|google libstele (the default), or Google's API over gRPC's C core\n"
    "  --server ADDR      use this server, and not a standalone one started under $TMPDIR\n"
    "  --server-pid PID   report that process's CPU time as the server's\n"
    "  --memory SIZE      for the server that is started (default 2GiB)\n"
    "  --rows N           default 1000000\n"
    "  --value-size SIZE  default 1000\n"
    "  --tablets N        how many each table starts with (default 1)\n"
    "  --connections N    clients that share the operations in flight (default 1)\n"
    "  --in-flight N      default 256\n"
    "  --blocking         use blocking calls, on a thread for each operation in flight\n"
    "  --duration TIME    of workloads that do not go once through the rows (default 10s)\n"
    "  --rate N           offer N operations a second, and count latency from when each was due\n"
    "  --zipfian          choose rows with YCSB's skew, and not uniformly\n"
    "  --unsynced         have writes acknowledged before their sync\n"
    "  --seed N           default 1\n"
    "  --json             print an object a line\n"
    "  --stdin            keep the tables, and take workloads and their flags from lines of "
    "input;\n"
    "                     before timing each, print 'ready' and wait for another line\n";

static const struct option options[] = {
    {"server", 1, NULL, 's'},
    {"server-pid", 1, NULL, 'p'},
    {"memory", 1, NULL, 'm'},
    {"rows", 1, NULL, 'n'},
    {"value-size", 1, NULL, 'v'},
    {"tablets", 1, NULL, 't'},
    {"in-flight", 1, NULL, 'f'},
    {"blocking", 0, NULL, 'b'},
    {"duration", 1, NULL, 'd'},
    {"rate", 1, NULL, 'r'},
    {"zipfian", 0, NULL, 'z'},
    {"unsynced", 0, NULL, 'u'},
    {"seed", 1, NULL, 'e'},
    {"json", 0, NULL, 'j'},
    {"help", 0, NULL, 'h'},
    {"api", 1, NULL, 'a'},
    {"connections", 1, NULL, 'c'},
    {"stdin", 0, NULL, 'i'},
    {0},
};

static status *parse_count(const char *text, uint64_t most, uint64_t *out) {
  char *end = NULL;
  *out = strtoull(text, &end, 10);
  if (*end == '\0' && *out >= 1 && *out <= most) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT, "'%s' is not a number from 1 to %llu",
                    PRINTABLE(bytes_of_string(text)), (unsigned long long)most);
}

static status *parse_api(const char *text, const bench_api **out) {
  *out = strcmp(text, "google") == 0 ? &google_api : &library_api;
  if (*out == &google_api || strcmp(text, "stele") == 0) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT, "--api is 'stele' or 'google', not '%s'",
                    PRINTABLE(bytes_of_string(text)));
}

static status *apply_flag(int letter, const char *value, bench_settings *out) {
  uint64_t pid = 0;
  out->blocking |= letter == 'b';
  out->zipfian |= letter == 'z';
  out->unsynced |= letter == 'u';
  out->json |= letter == 'j';
  out->from_stdin |= letter == 'i';
  if (letter == 's') out->server = value;
  if (letter == 'm') out->memory = value;
  if (letter == 'a') return parse_api(value, &out->api);
  if (letter == 'c') return parse_count(value, 4096, &out->connections);
  if (letter == 'n') return parse_count(value, MAX_BENCH_ROWS, &out->rows);
  if (letter == 't') return parse_count(value, 100000, &out->tablets);
  if (letter == 'f') return parse_count(value, 65536, &out->in_flight);
  if (letter == 'r') return parse_count(value, UINT32_MAX, &out->rate);
  if (letter == 'e') return parse_count(value, UINT64_MAX, &out->seed);
  if (letter == 'v') return parse_size(value, &out->value_bytes);
  if (letter == 'd') return parse_duration(value, &out->duration_us);
  if (letter == 'p') {
    TRY(parse_count(value, INT32_MAX, &pid));
    out->server_pid = (int)pid;
  }
  if (letter == '?') return status_new(STATUS_INVALID_ARGUMENT, "see 'stele-bench --help'");
  if (letter == 'h') {
    printf("%s\nWorkloads:\n", flags_help);
    workloads_describe();
    exit(EXIT_SUCCESS);
  }
  return NULL;
}

static status *apply_arguments(int argc, char **argv, bench_settings *out) {
  static char *by_default[] = {"paper"};
  optind = 0;
  for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
    TRY(apply_flag(letter, optarg, out));
  }
  if (out->value_bytes < VALUE_HEADER_BYTES || out->value_bytes > MAX_BENCH_VALUE_BYTES) {
    return status_new(STATUS_INVALID_ARGUMENT, "--value-size must be from 16 bytes to 16MiB");
  }
  if (out->rate && out->blocking) {
    return status_new(STATUS_INVALID_ARGUMENT, "--rate needs asynchronous calls; drop --blocking");
  }
  if (out->api == &google_api && (out->blocking || out->unsynced)) {
    return status_new(STATUS_INVALID_ARGUMENT, "--blocking and --unsynced need --api stele");
  }
  out->workloads = optind < argc ? argv + optind : by_default;
  out->workload_count = optind < argc ? (size_t)(argc - optind) : 1;
  for (size_t i = 0; i < out->workload_count; i++) TRY(workload_check_name(out->workloads[i]));
  return NULL;
}

status *bench_parse_settings(int argc, char **argv, bench_settings *out) {
  *out = (bench_settings){.api = &library_api,
                          .memory = "2GiB",
                          .rows = 1000000,
                          .value_bytes = 1000,
                          .in_flight = 256,
                          .tablets = 1,
                          .connections = 1,
                          .seed = 1,
                          .duration_us = 10 * SECOND_US};
  return apply_arguments(argc, argv, out);
}

status *bench_parse_line(char *line, char *words[MAX_LINE_WORDS], bench_settings *out) {
  int count = 0;
  words[count++] = "stele-bench";
  for (char *rest = NULL; (words[count] = strtok_r(line, " \n", &rest)); line = NULL) {
    if (++count == MAX_LINE_WORDS) return status_new(STATUS_INVALID_ARGUMENT, "too many words");
  }
  const bench_settings before = *out;
  status *failure = apply_arguments(count, words, out);
  if (!failure &&
      (out->api != before.api || out->server != before.server || out->rows != before.rows ||
       out->value_bytes != before.value_bytes || out->connections != before.connections)) {
    failure = status_new(STATUS_INVALID_ARGUMENT,
                         "a line cannot change the API, server, rows, values or connections");
  }
  if (failure) *out = before;
  return failure;
}
