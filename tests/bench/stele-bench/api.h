// A way to reach a server: libstele, or Google's API.
#pragma once

#include "tests/bench/stele-bench/driver.h"

#define BENCH_FAMILY "f"
#define BENCH_QUALIFIER "v"
#define SERVER_ASSIGNS_VERSION (-1)

typedef struct table_shape {
  bool in_memory, keeps_versions;
  const bytes *splits;
  size_t split_count;
} table_shape;

typedef struct bench_api {
  status *(*connect)(const bench_settings *settings, void **connection);
  void (*disconnect)(void *connection);
  // A handle, which lives as long as the connection.
  void *(*table)(void *connection, const char *name);

  // These block.
  status *(*create_table)(void *table, const table_shape *shape);
  status *(*delete_table)(void *table);
  status *(*flush)(void *table); // NULL if the API has no such call.
  status *(*read_counter)(void *table, bytes key, int64_t *out);

  // Each leads to a call_take_cell for every cell read, and then to one call_end. Reads ask for
  // the slot's `cells_left`: that many versions of a row, or that many rows from `key` on.
  void (*get)(slot *caller, void *table, bytes key);
  void (*scan)(slot *caller, void *table, bytes key);
  void (*set)(slot *caller, void *table, bytes key, int64_t version, bytes value);
  void (*increment)(slot *caller, void *table, bytes key);
} bench_api;

extern const bench_api library_api, google_api;
