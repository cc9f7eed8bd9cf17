// The master's catalog and decisions at scale, without I/O.
//
//   stele-simulation-bench [SERVERS [TABLETS]]
#include "../unit/master/simulation.h"
#include "common/wire/message.h"
#include "master/map_update.h"

#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

enum { TABLES = 20, FILES_PER_TABLET = 8, DEATHS = 20 };

static double cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void print_figure(const char *what, double value, const char *unit) {
  printf("%-58s %10.1f %s\n", what, value, unit);
}

static double run_planner(simulation *cluster) {
  double began_ms = cpu_ms();
  planner_run(cluster->plans, cluster->now_us);
  return cpu_ms() - began_ms;
}

static size_t update_bytes(const simulation *cluster, const catalog_server *server,
                           uint64_t version) {
  arena pool = {0};
  buffer packed = {0};
  message_pack(&packed, &map_update_build(&pool, cluster->state, server, version)->base);
  size_t size = packed.size;
  buffer_free(&packed);
  arena_free(&pool);
  return size;
}

static catalog_server *any_live_server(const simulation *cluster) {
  MAP_FOREACH (catalog_server, server, &cluster->state->servers) {
    if (!server->dead) return server;
  }
  abort();
}

static void measure_deaths(simulation *cluster) {
  double worst_ms = 0, telling_ms = 0, sent_bytes = 0, recipients = 0;
  for (int i = 0; i < DEATHS; i++) {
    uint64_t version = cluster->state->map_version;
    double began_ms = cpu_ms();
    simulation_kill(cluster, any_live_server(cluster));
    run_planner(cluster);
    double placed_ms = cpu_ms();
    worst_ms = MAX_OF(worst_ms, placed_ms - began_ms);
    INVARIANT(TAILQ_EMPTY(&cluster->state->unowned));
    MAP_FOREACH (catalog_server, server, &cluster->state->servers) {
      if (server->dead) continue;
      sent_bytes += (double)update_bytes(cluster, server, version);
      recipients++;
    }
    telling_ms += cpu_ms() - placed_ms;
  }
  print_figure("placing a dead server's tablets, worst of 20", worst_ms, "ms CPU");
  print_figure("encoding that difference for every server", telling_ms / DEATHS, "ms CPU");
  print_figure("the difference", sent_bytes / recipients / KIB, "KiB");
  print_figure("the whole map", (double)update_bytes(cluster, any_live_server(cluster), 0) / KIB,
               "KiB");
}

static void measure_growth(simulation *cluster, size_t added) {
  for (size_t i = 0; i < added; i++) simulation_add_server(cluster);
  size_t rounds = 0, first = simulation_change_count(cluster);
  double total_ms = 0;
  for (size_t idle = 0; idle < 3; rounds++) {
    size_t before = simulation_change_count(cluster);
    cluster->now_us += 2 * SECOND_US;
    simulation_heartbeats(cluster);
    total_ms += run_planner(cluster);
    idle = simulation_change_count(cluster) == before ? idle + 1 : 0;
  }
  print_figure("coming to rest after adding 2% more servers",
               (double)(simulation_change_count(cluster) - first), "moves");
  print_figure("  in", (double)rounds, "rounds");
  print_figure("  each taking", total_ms / (double)rounds, "ms CPU");
  cluster->now_us += 2 * SECOND_US;
  simulation_heartbeats(cluster);
  print_figure("a review that finds nothing to do", run_planner(cluster), "ms CPU");
}

static void measure_takeover(simulation *cluster) {
  buffer snapshot = {0};
  double began_ms = cpu_ms();
  record_snapshot(&snapshot, cluster->state);
  print_figure("making a snapshot", cpu_ms() - began_ms, "ms CPU");
  print_figure("the snapshot", (double)snapshot.size / MIB, "MiB");
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  print_figure("peak memory, the snapshot included", (double)usage.ru_maxrss / KIB, "MiB");

  catalog *recovered = catalog_new();
  began_ms = cpu_ms();
  INVARIANT(!catalog_apply(recovered, buffer_bytes(&snapshot)));
  print_figure("loading it", cpu_ms() - began_ms, "ms CPU");
  catalog_free(recovered);
  buffer_free(&snapshot);
}

int main(int argc, char **argv) {
  size_t servers = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000;
  size_t tablets = argc > 2 ? strtoul(argv[2], NULL, 10) : 100 * servers;
  if (servers <= DEATHS || tablets < TABLES) {
    fprintf(stderr, "usage: %s [SERVERS above %d [TABLETS from %d]]\n", argv[0], DEATHS, TABLES);
    return 2;
  }
  printf("%zu servers, %zu tablets of %d files each, %d tables\n", servers, tablets,
         FILES_PER_TABLET, TABLES);
  simulation *cluster = simulation_new(1);
  cluster->files_per_tablet = FILES_PER_TABLET;
  for (size_t i = 0; i < servers; i++) simulation_add_server(cluster);
  for (size_t i = 0; i < TABLES; i++) {
    double count = (double)tablets / TABLES;
    uint64_t id = simulation_add_table(cluster, tablets / TABLES)->id;
    ARRAY_PUSH(&cluster->bands, (band){id, 0, ROW_LIMIT, count * (double)((100 + 15 * i) * MIB),
                                       count * (double)(20 + 3 * i)});
  }
  print_figure("placing every tablet at once", run_planner(cluster), "ms CPU");
  simulation_heartbeats(cluster);
  measure_deaths(cluster);
  measure_growth(cluster, servers / 50);
  measure_takeover(cluster);
  simulation_free(cluster);
  return 0;
}
