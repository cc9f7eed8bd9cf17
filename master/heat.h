// The recent history of the load, by key range. A sample names ranges rather than tablets, so it
// can be laid over the tablets of any later moment. Its size does not depend on their number.
#pragma once

#include "master/catalog.h"

enum { HEAT_SAMPLES = 180, MAX_HEAT_SPANS = 256, MAX_HEAT_BANDS = 48 };

typedef struct heat_rates {
  double reads, writes; // A second.
} heat_rates;

// A run of adjacent tablets, and their load together.
typedef struct heat_span {
  uint64_t table_id;
  row_range rows;
  heat_rates rates;
} heat_span;

typedef struct heat_sample {
  int64_t wall_time_us;
  heat_span *spans;
  size_t span_count;
  arena pool;
} heat_sample;

// All zeroes is empty.
typedef struct heat_history {
  heat_sample samples[HEAT_SAMPLES]; // A ring.
  uint64_t taken;
} heat_history;

void heat_record(heat_history *history, const catalog *state, int64_t wall_time_us);
void heat_free(heat_history *history);

size_t heat_sample_count(const heat_history *history);
// 0 is the oldest.
const heat_sample *heat_sample_at(const heat_history *history, size_t position);

// A table's tablets are shared evenly among its bands. Band `band` starts with the tablet at this
// position; the one past the last band gives their number.
size_t heat_band_count(const catalog_table *table);
size_t heat_band_start(const catalog_table *table, size_t band);
// Fills in the load of each band. A span that has since been split is shared evenly.
void heat_project(const heat_sample *sample, const catalog_table *table,
                  heat_rates bands[MAX_HEAT_BANDS]);
