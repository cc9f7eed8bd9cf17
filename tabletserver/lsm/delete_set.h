// The deletes that bear on one column, asked about its cells from the newest to the oldest.
// All zeroes is empty.
#pragma once

#include "tabletserver/lsm/record.h"

typedef struct time_delete {
  int64_t start_us, last_us;
  uint64_t sequence;
} time_delete;

typedef struct delete_set {
  uint64_t floor; // Every cell with a lower sequence is deleted.
  // Those before `reached` have come into range, and `heap_size` of them may still be: these form a
  // heap at the front, with the highest sequence on top.
  ARRAY(time_delete) ranges;
  size_t reached, heap_size;
} delete_set;

// Starts on a new column, under the family's newest delete.
static inline void delete_set_reset(delete_set *set, uint64_t family_delete_sequence) {
  set->floor = family_delete_sequence;
  set->ranges.count = set->reached = set->heap_size = 0;
}

// Takes the column's deletes in their stored order. False if this one adds nothing.
bool delete_set_add(delete_set *set, const record *column_delete);
bool delete_set_ranges_cover(delete_set *set, int64_t timestamp_us, uint64_t sequence);

static inline bool delete_set_covers(delete_set *set, const record *version) {
  return version->sequence < set->floor ||
         (set->ranges.count &&
          delete_set_ranges_cover(set, version->key.timestamp_us, version->sequence));
}

static inline void delete_set_free(delete_set *set) {
  if (set->ranges.items) ARRAY_FREE(&set->ranges);
}
