// A filter compiled for one schema: a graph of steps that cells flow through, one at a time.
//
// No filter moves a cell, so an interleave is only a fork, and merging its branches takes no
// buffer. Edges point forwards, so every analysis is one pass over the array. The layouts are:
//
//   interleave   FORK  branch PASS  branch PASS ...       (each PASS leads to the end)
//   condition    CONDITION  predicate GOAL  true PASS  false PASS
//
// A condition is decided by a scan of its own, which sends the row through the steps before it and
// the predicate to see whether a cell reaches that GOAL. So no filter ever holds a row in memory.
#pragma once

#include "tabletserver/row/column_set.h"
#include "tabletserver/row/pattern.h"

typedef enum step_kind {
  STEP_PASS,
  STEP_BLOCK,
  STEP_GOAL,      // goal
  STEP_FORK,      // branches
  STEP_CONDITION, // branches: the predicate, then true, then false
  // These take or leave a whole row.
  STEP_ROW_PATTERN, // matcher
  STEP_ROW_SAMPLE,  // source
  // These take or leave a whole column.
  STEP_COLUMNS,           // columns
  STEP_QUALIFIER_PATTERN, // matcher
  // These judge a cell.
  STEP_TIMES,         // times
  STEP_VALUE_PATTERN, // matcher
  STEP_VALUE_RANGE,   // source
  STEP_VALUE_BITMASK, // source
  // These count cells.
  STEP_ROW_OFFSET,   // source
  STEP_ROW_LIMIT,    // source
  STEP_COLUMN_LIMIT, // source
  // These change a cell.
  STEP_STRIP_VALUE,
  STEP_LABEL, // source
} step_kind;

typedef struct step {
  step_kind kind;
  uint32_t next;
  union {
    const row_filter *source;
    pattern *matcher;
    column_set columns;
    time_range times;
    uint32_t goal;
    struct {
      uint32_t *branches;
      size_t branch_count;
    };
  };
} step;

// A part of a table. Leaving out the rest does not change what reaches a goal.
typedef struct demand {
  column_set columns; // If there are none, the other fields mean nothing.
  row_range rows;
  time_range times;
  uint64_t versions; // As in lsm_selection.
} demand;

// Where cells arrive: the filter's output, or the end of a condition's predicate.
typedef struct goal {
  uint32_t condition; // The step that it decides.
  uint32_t end;       // No step from here on leads to it.
  demand needed;
} goal;

enum { OUTPUT_GOAL = 0 };

typedef struct program {
  step *steps;
  uint32_t step_count;
  uint32_t entry; // The steps before it are done by the engine, given any goal's demand.
  goal *goals;    // After the output, each depends only on those before it.
  uint32_t goal_count;
  bool engine_counts; // One of the steps before the entry is a column limit.
  bool has_regexes;
} program;

// `filter` has passed row_filter_validate, and may be NULL. `out` lives in `pool` and borrows from
// `filter`. With `must_not_block`, a filter that is costly to compile is WOULD_BLOCK.
MUST_USE status *program_compile(const schema *table, const row_filter *filter, bool must_not_block,
                                 arena *pool, program *out);
// For a program that compiled.
void program_release(program *compiled);
