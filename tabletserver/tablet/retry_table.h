// The results of a tablet's recent writes, kept so that a retry is answered and not applied again.
// This is RIFL (Lee et al., SOSP 2015), with an idle time in place of client leases.
// All zeroes is empty. Not thread-safe.
#pragma once

#include "common/base/buffer.h"
#include "common/base/map.h"
#include "common/model/operation.h"

typedef struct write_outcome {
  status_code code;
  bool matched;
  bytes payload; // The result's cells, or the failure's message.
} write_outcome;

typedef struct retry_table {
  map clients;
} retry_table;

void retry_table_free(retry_table *table);

// Sets `*seen`, and if so `*outcome`, which is borrowed until the table changes. Fails if the write
// must not be applied now.
MUST_USE status *retry_table_find(retry_table *table, write_id id, bool *seen,
                                  write_outcome *outcome);
// `tablet_sequence` is the tablet's last sequence once the write has been applied.
void retry_table_add(retry_table *table, write_id id, uint64_t tablet_sequence,
                     write_outcome outcome);

// Counts `elapsed_us` toward each client's idle time, and forgets those past the retry window.
void retry_table_age(retry_table *table, int64_t elapsed_us);

// Appends a result file with the writes up to `tablet_sequence`, unless the table is empty.
void retry_table_save(const retry_table *table, uint64_t tablet_sequence, buffer *out);
// Adds the contents of a result file.
MUST_USE status *retry_table_load(retry_table *table, bytes file);
