// Turns a write request into blind entries: checks it against the schema, and does its reading.
#pragma once

#include "common/model/cell_block.h"
#include "tabletserver/lsm/scan.h"

// Whether the outcome depends on what the row holds.
bool write_needs_view(const schema *table, const write_request *request);

typedef struct write_context {
  const schema *table;
  lsm_view *view;         // Taken at VIEW_APPLIED. May be NULL unless the write needs one.
  int64_t server_time_us; // Not yet rounded to the table's granularity.
  bool must_not_block;
} write_context;

typedef struct resolved_write {
  const lsm_entry *entries; // May be none.
  size_t count;
  bool matched;
  bytes cells; // A cell block, for increments and appends.
} resolved_write;

// `request` has passed write_request_validate. `out` lives in `pool` and borrows from `request`.
MUST_USE status *write_resolve(const write_context *context, const write_request *request,
                               arena *pool, resolved_write *out);
