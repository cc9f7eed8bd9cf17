// One change to a row, as a client asks for it.
#pragma once

#include "common/base/bytes.h"

#define SERVER_TIMESTAMP INT64_C(-1)

// [start_us, end_us). An end of 0 is unbounded, so all zeroes is every timestamp.
typedef struct time_range {
  int64_t start_us, end_us;
} time_range;

static inline bool time_range_contains(time_range range, int64_t timestamp_us) {
  return timestamp_us >= range.start_us && (range.end_us == 0 || timestamp_us < range.end_us);
}

typedef enum mutation_kind {
  MUTATION_SET,           // family, qualifier, timestamp_us, value
  MUTATION_DELETE_COLUMN, // family, qualifier, times
  MUTATION_DELETE_FAMILY, // family
  MUTATION_DELETE_ROW,
  MUTATION_AGGREGATE, // family, qualifier, timestamp_us, amount
  // These two read the column's newest cell and return the new one. They mix only with each other.
  MUTATION_INCREMENT, // family, qualifier, amount
  MUTATION_APPEND,    // family, qualifier, value
} mutation_kind;

typedef struct mutation {
  mutation_kind kind;
  bytes family, qualifier, value;
  int64_t timestamp_us;
  bool round_timestamp; // Down to the table's granularity, where it would be refused.
  bool no_amount; // An aggregate mutation that is checked like any other, and changes nothing.
  time_range times;
  int64_t amount;
} mutation;

static inline bool mutation_is_rule(const mutation *change) {
  return change->kind == MUTATION_INCREMENT || change->kind == MUTATION_APPEND;
}

typedef struct mutation_list {
  const mutation *items;
  size_t count;
} mutation_list;
