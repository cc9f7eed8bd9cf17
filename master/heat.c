#include "master/heat.h"

// Tablets whose keys agree for longer than this cannot be told apart.
enum { KEPT_KEY_BYTES = 256 };

typedef ARRAY(heat_span) span_list;

static double total_of(heat_rates rates) {
  return rates.reads + rates.writes;
}

static heat_rates rates_of(const catalog_tablet *tablet) {
  return (heat_rates){tablet->activity.reads_per_second, tablet->activity.writes_per_second};
}

// The load that one span may gather from several tablets: none while each can have its own.
static double span_capacity(const catalog *state) {
  double total = 0;
  size_t busy = 0;
  MAP_FOREACH (catalog_tablet, tablet, &state->tablets) {
    total += total_of(rates_of(tablet));
    busy += total_of(rates_of(tablet)) > 0;
  }
  // Two neighbouring spans always exceed it together.
  return busy <= MAX_HEAT_SPANS ? 0 : 2 * total / MAX_HEAT_SPANS;
}

static void gather_spans(const catalog_table *table, double capacity, span_list *spans) {
  heat_span *open = NULL;
  for (size_t i = 0; i < table->tablets.count; i++) {
    const catalog_tablet *tablet = table_tablet(table, i);
    heat_rates rates = rates_of(tablet);
    if (total_of(rates) == 0) continue;
    if (!open || total_of(open->rates) + total_of(rates) > capacity) {
      ARRAY_PUSH(spans, (heat_span){.table_id = table->id, .rows = tablet->location.range});
      open = &spans->items[spans->count - 1];
    }
    open->rows.end = tablet->location.range.end;
    open->rates.reads += rates.reads;
    open->rates.writes += rates.writes;
  }
}

static int busiest_first(const void *a, const void *b) {
  double left = total_of(((const heat_span *)a)->rates);
  double right = total_of(((const heat_span *)b)->rates);
  return (left < right) - (left > right);
}

static bytes keep_key(arena *pool, bytes key) {
  return arena_copy(pool, bytes_of(key.data, MIN_OF(key.size, KEPT_KEY_BYTES)));
}

void heat_record(heat_history *history, const catalog *state, int64_t wall_time_us) {
  span_list spans = {0};
  double capacity = span_capacity(state);
  MAP_FOREACH (catalog_table, table, &state->tables) gather_spans(table, capacity, &spans);
  if (spans.count > MAX_HEAT_SPANS) {
    qsort(spans.items, spans.count, sizeof(heat_span), busiest_first);
    spans.count = MAX_HEAT_SPANS;
  }
  heat_sample *sample = &history->samples[history->taken++ % HEAT_SAMPLES];
  arena_free(&sample->pool);
  sample->wall_time_us = wall_time_us;
  sample->span_count = spans.count;
  sample->spans = spans.count ? ARENA_NEW(&sample->pool, heat_span, spans.count) : NULL;
  for (size_t i = 0; i < spans.count; i++) {
    sample->spans[i] = spans.items[i];
    sample->spans[i].rows = (row_range){keep_key(&sample->pool, spans.items[i].rows.start),
                                        keep_key(&sample->pool, spans.items[i].rows.end)};
  }
  ARRAY_FREE(&spans);
}

void heat_free(heat_history *history) {
  for (size_t i = 0; i < HEAT_SAMPLES; i++) arena_free(&history->samples[i].pool);
}

size_t heat_sample_count(const heat_history *history) {
  return MIN_OF(history->taken, HEAT_SAMPLES);
}

const heat_sample *heat_sample_at(const heat_history *history, size_t position) {
  return &history->samples[(history->taken - heat_sample_count(history) + position) % HEAT_SAMPLES];
}

size_t heat_band_count(const catalog_table *table) {
  return MIN_OF(table->tablets.count, MAX_HEAT_BANDS);
}

size_t heat_band_start(const catalog_table *table, size_t band) {
  return table->tablets.count <= MAX_HEAT_BANDS ? band
                                                : band * table->tablets.count / MAX_HEAT_BANDS;
}

// The position after the last tablet that has keys below `end`.
static size_t position_after(const catalog_table *table, bytes end) {
  size_t position = end.size ? tablet_index_search(&table->tablets, end) : table->tablets.count;
  return position + (position < table->tablets.count &&
                     bytes_compare(table->tablets.items[position]->range.start, end) < 0);
}

void heat_project(const heat_sample *sample, const catalog_table *table,
                  heat_rates bands[MAX_HEAT_BANDS]) {
  memset(bands, 0, MAX_HEAT_BANDS * sizeof *bands);
  for (size_t i = 0; i < sample->span_count; i++) {
    const heat_span *span = &sample->spans[i];
    if (span->table_id != table->id) continue;
    size_t first = tablet_index_search(&table->tablets, span->rows.start);
    size_t end = position_after(table, span->rows.end);
    end = MAX_OF(end, first + 1);
    for (size_t band = 0, count = heat_band_count(table); band < count; band++) {
      size_t from = heat_band_start(table, band), to = heat_band_start(table, band + 1);
      if (to <= first || from >= end) continue;
      double share = (double)(MIN_OF(to, end) - MAX_OF(from, first)) / (double)(end - first);
      bands[band].reads += span->rates.reads * share;
      bands[band].writes += span->rates.writes * share;
    }
  }
}
