#include "master/placement.h"

#include "master/survey.h"

typedef struct placer {
  survey loads;
  long *of_table; // For each server, its tablets of the table being placed.
  long *replays;  // For each server, the tablets with logs that it has just been given.
  // What one unit of each adds to a server's cost.
  double weight[MEASURES], table_weight, replay_weight;
} placer;

placing placing_of(const catalog_tablet *tablet, int64_t now_us) {
  return (placing){.entry = tablet_entry_of(tablet),
                   .table = tablet->table,
                   .rate = tablet_rate(tablet, now_us),
                   .bytes = (double)tablet_bytes(tablet),
                   .preferred = tablet->activity.last_owner};
}

static double cost_of(const placer *self, size_t position, const placing *wanted) {
  const server_load *load = &self->loads.servers[position];
  double cost = (double)self->of_table[position] * self->table_weight +
                (double)self->replays[position] * self->replay_weight;
  for (measure kind = 0; kind < MEASURES; kind++) cost += load->carried[kind] * self->weight[kind];
  // A busy tablet cares most about the load that it will join.
  double load_weight = self->weight[MEASURE_LOAD];
  return cost + 4 * wanted->rate * load_weight * load->carried[MEASURE_LOAD] * load_weight;
}

static const catalog_server *cheapest_server(const placer *self, const placing *wanted) {
  const catalog_server *best = NULL;
  double best_cost = 0;
  for (size_t i = 0; i < self->loads.count; i++) {
    const server_load *load = &self->loads.servers[i];
    if (load->fit != self->loads.best_fit) continue;
    if (wanted->avoided && self->loads.best_fit_count > 1 &&
        strcmp(load->server->name, wanted->avoided) == 0) {
      continue;
    }
    double cost = cost_of(self, i, wanted);
    if (!best || cost < best_cost) best = load->server, best_cost = cost;
  }
  return best;
}

static void account_for(placer *self, const placing *placed) {
  size_t position = placed->chosen->survey_position;
  double *carried = self->loads.servers[position].carried;
  carried[MEASURE_LOAD] += placed->rate;
  carried[MEASURE_SIZE] += placed->bytes;
  carried[MEASURE_COUNT]++;
  self->of_table[position]++;
  self->replays[position] += placed->entry.contents.log_count > 0;
}

// The placings are of one table, with those already chosen first.
static void place_table(placer *self, placing *placings, size_t count) {
  const catalog_table *table = placings[0].table;
  memset(self->of_table, 0, self->loads.count * sizeof *self->of_table);
  survey_count_table(table, self->of_table, 1);
  double share = (double)table->tablets.count / (double)self->loads.best_fit_count;
  self->table_weight = 2 / MAX_OF(share, 1);
  for (size_t i = 0; i < count; i++) {
    if (!placings[i].chosen) placings[i].chosen = cheapest_server(self, &placings[i]);
    account_for(self, &placings[i]);
  }
}

static void set_weights(placer *self, const placing_list *placings) {
  double added[MEASURES] = {[MEASURE_COUNT] = (double)placings->count};
  for (size_t i = 0; i < placings->count; i++) {
    added[MEASURE_LOAD] += placings->items[i].rate;
    added[MEASURE_SIZE] += placings->items[i].bytes;
  }
  double takers = (double)self->loads.best_fit_count;
  for (measure kind = 0; kind < MEASURES; kind++) {
    self->weight[kind] = 1 / (self->loads.mean[kind] + added[kind] / takers + measure_slack(kind));
  }
  self->replay_weight = 2 / MAX_OF(added[MEASURE_COUNT] / takers, 1);
}

// By table; then the chosen, the busiest, and in key order, which parts neighbours.
static int compare_placings(const void *a, const void *b) {
  const placing *left = a, *right = b;
  if (left->table != right->table) return left->table->id < right->table->id ? -1 : 1;
  if (!left->chosen != !right->chosen) return left->chosen ? -1 : 1;
  if (left->rate != right->rate) return left->rate > right->rate ? -1 : 1;
  return bytes_compare(left->entry.range.start, right->entry.range.start);
}

// True if that settles them all, which spares a split or a move the survey.
static bool grant_preferences(const catalog *state, int64_t now_us, placing_list *placings) {
  bool all = true;
  for (size_t i = 0; i < placings->count; i++) {
    placing *wanted = &placings->items[i];
    const catalog_server *server =
        wanted->preferred ? catalog_server_named(state, wanted->preferred) : NULL;
    wanted->chosen = server && server_fitness(server, now_us) == FIT_FULLY ? server : NULL;
    all = all && wanted->chosen;
  }
  return all;
}

void placement_choose(const catalog *state, int64_t now_us, placing_list *placings) {
  if (grant_preferences(state, now_us, placings)) return;
  arena pool = {0};
  placer self = {.loads = survey_take(&pool, state, now_us)};
  if (self.loads.best_fit != FIT_FOR_NOTHING) {
    self.of_table = ARENA_NEW(&pool, long, self.loads.count);
    self.replays = ARENA_NEW(&pool, long, self.loads.count);
    set_weights(&self, placings);
    placing *all = placings->items;
    qsort(all, placings->count, sizeof *all, compare_placings);
    for (size_t first = 0, end = 0; first < placings->count; first = end) {
      while (end < placings->count && all[end].table == all[first].table) end++;
      place_table(&self, all + first, end - first);
    }
  }
  arena_free(&pool);
}
