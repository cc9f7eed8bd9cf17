// The benchmark's tables, made and filled when a workload first needs them.
#pragma once

#include "tests/bench/stele-bench/calls.h"

typedef enum table_kind {
  TABLE_MAIN,
  TABLE_SCRATCH,
  TABLE_IN_MEMORY,
  TABLE_WIDE,
  TABLE_COUNTER,
  TABLE_KINDS,
} table_kind;

typedef struct table_set table_set;

// Borrows `settings`, and follows their changes.
table_set *tables_new(const bench_settings *settings);
// Deletes the tables.
MUST_USE status *tables_close(table_set *tables);

// An empty table, for the caller to fill.
MUST_USE status *tables_create(table_set *tables, table_kind kind, const target **out);
// A table with all its rows, in SSTables, that has been read once.
MUST_USE status *tables_prepare(table_set *tables, table_kind kind, const target **out);
// After a workload of that many operations. Checks a counter's total.
MUST_USE status *tables_conclude(table_set *tables, table_kind kind, uint64_t operations);
