// The master's real catalog and planner among imaginary tablet servers, on an imaginary clock.
//
// A row is a number below 2^32, and its key is that number in four big-endian bytes.
#pragma once

#include "master/planner.h"

#define ROW_LIMIT (UINT64_C(1) << 32)
#define OBSERVATION_US (10 * SECOND_US)
#define ROW_KEY(row) row_key_into((uint8_t[4]){0}, (row))

// Bytes and requests, spread evenly over the rows [first, end) of a table.
typedef struct band {
  uint64_t table_id, first, end;
  double bytes, rate;
} band;

typedef struct simulation {
  catalog *state;
  planner *plans;
  int64_t now_us;
  rng random;
  ARRAY(band) bands;
  double noise;                   // Each reported rate is off by up to this share.
  const catalog_server *sluggish; // Releases nothing. May be NULL.
  size_t files_per_tablet;        // In new tables.

  size_t changes[INTENT_DROP_ROWS + 1]; // How many of each kind have been recorded.
  uint64_t serial;
  size_t records_left; // The planner's writes fail once this is 0.

  // Each may be NULL.
  void (*on_flush)(void *context, const catalog_tablet *tablet, const char *file);
  change_listener *on_change;
  void *context;
} simulation;

bytes row_key_into(uint8_t key[4], uint64_t row);

simulation *simulation_new(uint64_t seed);
void simulation_free(simulation *self);
// Applies the record, and frees it.
void simulation_apply(simulation *self, buffer *record);

catalog_server *simulation_add_server(simulation *self);
void simulation_kill(simulation *self, const catalog_server *server);
// With tablets of equal width, whose boundaries count as a user's.
catalog_table *simulation_add_table(simulation *self, size_t tablet_count);
// A new master, which has only what is stored.
void simulation_restart_master(simulation *self);

// The owner flushes the tablet and commits, keeping it or not.
void simulation_commit(simulation *self, const catalog_tablet *tablet, bool release);
// Each server follows the map, releases what it is asked to, and reports.
void simulation_heartbeats(simulation *self);
// Lets time pass in steps, each with heartbeats and a run of the planner.
void simulation_run(simulation *self, int64_t duration_us, int64_t step_us);

size_t simulation_change_count(const simulation *self);
catalog_tablet *simulation_tablet_at(const catalog_table *table, uint64_t row);
