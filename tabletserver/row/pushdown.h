// Works out how little of a table a program needs. Shared by program.c and pushdown.c alone.
#pragma once

#include "tabletserver/row/program.h"

typedef struct planning {
  arena *pool;
  column_set all_columns;
  bool must_not_block;
  size_t cost; // So far. It bounds both time and memory.
} planning;

// Fails once the filter has proved too complex.
MUST_USE status *planning_charge(planning *plan, size_t cost);
// Room for `count` spans.
MUST_USE status *planning_new_spans(planning *plan, size_t count, column_span **out);
MUST_USE status *planning_intersect(planning *plan, column_set a, column_set b, column_set *out);

// Fills in the entry, and each goal's demand.
MUST_USE status *pushdown_plan(planning *plan, program *compiled);
