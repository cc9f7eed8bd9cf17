// A write as the engine and the commit log know it: blind, with ids and timestamps filled in.
#pragma once

#include "common/model/mutation.h"

// The values are stored in commit logs.
typedef enum lsm_entry_kind {
  ENTRY_CELL = 1,          // qualifier, timestamp_us, value
  ENTRY_DELETE_COLUMN = 2, // qualifier, times
  ENTRY_DELETE_FAMILY = 3,
} lsm_entry_kind;

// A delete removes the matching cells with a lower sequence number, and no others.
//
// The engine ranks a version among those that are not deleted. So a delete of some versions under a
// max-versions rule must come with a delete of the ones that the rule has already pushed out.
typedef struct lsm_entry {
  lsm_entry_kind kind;
  uint32_t family_id;
  bytes qualifier, value;
  int64_t timestamp_us; // Not negative.
  time_range times;
} lsm_entry;

// The entries take consecutive sequence numbers.
typedef struct lsm_write {
  bytes row;
  uint64_t first_sequence;
  const lsm_entry *entries;
  size_t count;
} lsm_write;
