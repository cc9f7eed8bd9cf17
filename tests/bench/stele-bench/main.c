#include "tests/bench/stele-bench/child.h"
#include "tests/bench/stele-bench/floor.h"
#include "tests/bench/stele-bench/workloads.h"

#include <errno.h>
#include <ftw.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
  (void)info, (void)type, (void)walk;
  return remove(path);
}

static status *run_on_own_server(bench_settings *settings) {
  const char *parent = getenv("TMPDIR");
  char *directory = string_format("%s/stele-bench-XXXXXX", parent ? parent : "/tmp");
  status *failure =
      mkdtemp(directory) ? NULL : status_from_errno(errno, "cannot make %s", directory);
  child server;
  if (!failure) {
    failure = child_start((const char *[]){"stele-standalone", "--store", directory, "--listen",
                                           "127.0.0.1:0", "--memory", settings->memory, NULL},
                          &server);
  }
  if (!failure) {
    settings->server = server.address;
    settings->server_pid = server.pid;
    failure = workloads_run(settings);
    child_stop(&server);
  }
  nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
  free(directory);
  return failure;
}

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[1], FLOOR_SERVER_ARGUMENT) == 0) {
    floor_serve(strtoull(argv[2], NULL, 10));
  }
  bench_settings settings;
  status *failure = bench_parse_settings(argc, argv, &settings);
  int failure_code = failure ? EXIT_USAGE : EXIT_FAILURE;
  if (!failure) {
    bool own_server = !settings.server && workloads_need_server(&settings);
    failure = own_server ? run_on_own_server(&settings) : workloads_run(&settings);
  }
  if (!failure) return EXIT_SUCCESS;
  fprintf(stderr, "stele-bench: %s\n", status_message(failure));
  status_free(failure);
  return failure_code;
}
