// Measures the storage engine in process, with no log and no network.
#include "common/base/units.h"
#include "engine/workloads.h"

#include <getopt.h>
#include <stdio.h>

static const char usage[] =
    "usage: stele-engine-bench [OPTION]... WORKLOAD\n"
    "  versus         fill, read and scan, beside RocksDB if it was found at build time\n"
    "  wide           50 cells from a row of 1,000,000, against a row of 100\n"
    "  queue          the head of a queue after 1,000,000 deletes, against a fresh one\n"
    "  pages SITE...  compression of the HTML under some directories, and what it costs a read\n"
    "  load           write amplification, memory and steadiness while tablets fill and split\n"
    "options:\n"
    "  --scratch DIR  where to make a directory for the files (/tmp)\n"
    "  --data SIZE    how much versus and load write (1GiB)\n"
    "  --value SIZE   of a row (1000)\n"
    "  --memory SIZE  the budget (2GiB)\n"
    "  --rounds N     of versus, alternating; the median is shown (3)\n"
    "  --only NAME    of versus: stele, leveled or universal\n"
    "  --json         of versus: an object a line\n";

static bool parse_options(int argc, char **argv, bench_settings *settings) {
  static const struct option options[] = {
      {"scratch", required_argument, NULL, 's'}, {"data", required_argument, NULL, 'd'},
      {"value", required_argument, NULL, 'v'},   {"memory", required_argument, NULL, 'm'},
      {"rounds", required_argument, NULL, 'r'},  {"only", required_argument, NULL, 'o'},
      {"json", no_argument, NULL, 'j'},          {0}};
  for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
    if (option == '?') return false;
    if (option == 's') settings->scratch = optarg;
    if (option == 'j') settings->json = true;
    if (option == 'o') settings->only = optarg;
    if (option == 'd') must(parse_size(optarg, &settings->data_bytes));
    if (option == 'v') must(parse_size(optarg, &settings->value_bytes));
    if (option == 'm') must(parse_size(optarg, &settings->memory_bytes));
    if (option == 'r') must(parse_size(optarg, &settings->rounds));
  }
  return optind < argc && settings->rounds > 0 && settings->value_bytes >= MIN_VALUE_BYTES &&
         settings->value_bytes <= MAX_BENCH_VALUE_BYTES &&
         settings->data_bytes >= 100 * settings->value_bytes;
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(const bench_settings *settings);
  } workloads[] = {{"versus", run_versus},
                   {"wide", run_wide},
                   {"queue", run_queue},
                   {"pages", run_pages},
                   {"load", run_load}};
  bench_settings settings = {"/tmp", .data_bytes = GIB, .value_bytes = 1000,
                             .memory_bytes = 2 * GIB, .rounds = 3};
  setlinebuf(stdout);
  bool understood = parse_options(argc, argv, &settings);
  for (size_t i = 0; understood && i < COUNT_OF(workloads); i++) {
    if (strcmp(argv[optind], workloads[i].name) != 0) continue;
    settings.operands = argv + optind + 1;
    workloads[i].run(&settings);
    return 0;
  }
  fputs(usage, stderr);
  return 2;
}
