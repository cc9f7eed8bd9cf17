// What a master has seen, for those who watch it: recent events, totals, and the load's history.
// It lives in memory only, is bounded, and lasts from one term to the next.
#pragma once

#include "common/base/buffer.h"
#include "master/heat.h"

typedef enum event_kind {
  EVENT_SPLIT,
  EVENT_MERGE,
  EVENT_MOVE,
  EVENT_DROP_ROWS,
  EVENT_BULK_LOAD,
  EVENT_JOIN,
  EVENT_LEAVE,    // A server has gone, and owned nothing.
  EVENT_FAILOVER, // A server has gone, and its tablets must be recovered.
  EVENT_ELECTION,
  EVENT_KINDS,
} event_kind;

extern const char *const event_kind_names[EVENT_KINDS];

typedef struct cluster_event {
  int64_t wall_time_us;
  event_kind kind;
  char *text;
} cluster_event;

// A count of tablets, and what they carry.
typedef struct census {
  uint64_t tablets, unowned, failing, recovering;
  uint64_t size_bytes;
  double reads_per_second, writes_per_second;
} census;

void census_add(census *total, const catalog_tablet *tablet);

enum { REMEMBERED_EVENTS = 100 };

// All zeroes is empty. Only the master's thread changes it.
typedef struct chronicle {
  cluster_event events[REMEMBERED_EVENTS]; // A ring.
  uint64_t event_count;
  heat_history heat;
  int64_t sample_at_us;

  mutex lock; // Held to change the rest, and by other threads to read it.
  bool has_lease, is_active;
  uint64_t event_totals[EVENT_KINDS];
  census counted;
  uint64_t table_count, server_count;
} chronicle;

// Logs the event too. Users' bytes in it must be escaped already.
void chronicle_note(chronicle *self, event_kind kind, const char *format, ...) PRINTF_LIKE(3);
// Takes a sample if `interval_us` has passed since the last one.
void chronicle_observe(chronicle *self, const catalog *state, int64_t interval_us);
void chronicle_set_role(chronicle *self, bool has_lease, bool is_active);
void chronicle_free(chronicle *self);

// From any thread.
bool chronicle_has_lease(chronicle *self);
void chronicle_write_metrics(chronicle *self, buffer *out);
