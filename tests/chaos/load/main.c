// The load of a chaos run, through libstele: chaos_load SERVERS SEED HISTORY_FILE
//
// Takes a command a line (progress, hurry, pause, resume, stop) and answers with its counts so far.
// At the end of its input it checks everything once more. It exits with 1 on the first fault.
#include "tests/chaos/load/linked_list.h"
#include "tests/chaos/load/registers.h"
#include "tests/chaos/load/reshaper.h"

#include <inttypes.h>

typedef struct workloads {
  chaos_run run;
  linked_list *list;
  registers *rows;
  reshaper *shapes;
  bool stopped;
} workloads;

static void report(const workloads *load) {
  list_progress list = linked_list_progress(load->list);
  buffer line = {0};
  buffer_printf(&line,
                "{\"nodes written\":%" PRIu64 ",\"nodes deleted\":%" PRIu64 ",\"scans\":%" PRIu64
                ",\"row operations\":%" PRIu64,
                list.written, list.deleted, list.scans, registers_operation_count(load->rows));
  reshaper_report(load->shapes, &line);
  printf("%s}\n", buffer_string(&line));
  fflush(stdout);
  buffer_free(&line);
}

static void stop(workloads *load) {
  if (load->stopped) return;
  load->stopped = true;
  run_stop(&load->run);
  linked_list_join(load->list);
  registers_join(load->rows);
  reshaper_join(load->shapes);
}

int main(int argc, char **argv) {
  INVARIANT(argc == 4);
  FILE *history = fopen(argv[3], "w");
  INVARIANT(history);
  workloads load = {.run = {.servers = argv[1], .seed = strtoull(argv[2], NULL, 10)}};
  load.list = linked_list_start(&load.run);
  load.rows = registers_start(&load.run, history);
  load.shapes = reshaper_start(&load.run);

  char command[32];
  while (scanf("%31s", command) == 1) {
    if (strcmp(command, "hurry") == 0) run_hurry(&load.run);
    if (strcmp(command, "pause") == 0) run_set_paused(&load.run, true);
    if (strcmp(command, "resume") == 0) run_set_paused(&load.run, false);
    if (strcmp(command, "stop") == 0) stop(&load);
    report(&load);
  }

  stop(&load);
  linked_list_finish(load.list);
  registers_finish(load.rows);
  reshaper_free(load.shapes);
  return fclose(history) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
