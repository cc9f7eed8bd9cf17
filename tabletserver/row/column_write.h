// Resolves the mutations that one request makes to one column, reading the column where they need
// it. Different columns do not affect each other.
#pragma once

#include "tabletserver/row/resolver.h"

// A mutation that has been checked against the schema.
typedef struct edit {
  const mutation *change;
  const family *family;
  int64_t timestamp_us; // As it will be stored.
} edit;

// One request, while it is being resolved.
typedef struct resolution {
  const write_context *context;
  arena *pool;
  row_range row;
  lsm_entry *entries; // Has room for two for each edit.
  size_t entry_count;
  uint64_t work, value_bytes;
} resolution;

bool edit_needs_view(const mutation *change, const family *owner);
// Adds the entry of a set or a column delete.
void resolve_blindly(resolution *state, const edit *blind);
// `edits` are in the request's order. `erased`: the request has deleted the family before them.
MUST_USE status *resolve_column(resolution *state, const edit *edits, size_t count, bool erased);

// Finds the newest cell of a column within `times`. `*value` lives in the pool. `*timestamp_us` is
// negative if there is no cell.
MUST_USE status *read_newest_cell(resolution *state, uint32_t family_id, bytes qualifier,
                                  time_range times, int64_t *timestamp_us, bytes *value);
