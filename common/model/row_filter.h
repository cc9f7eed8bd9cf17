// A tree that picks and changes the cells of a row. The kinds mean what they do in Cloud Bigtable.
#pragma once

#include "common/base/status.h"
#include "common/model/mutation.h"

typedef enum bound_kind {
  BOUND_NONE,
  BOUND_CLOSED,
  BOUND_OPEN,
} bound_kind;

typedef struct bytes_range {
  bound_kind start_kind, end_kind;
  bytes start, end;
} bytes_range;

typedef enum filter_kind {
  FILTER_PASS_ALL,
  FILTER_BLOCK_ALL,
  FILTER_CHAIN,      // children
  FILTER_INTERLEAVE, // children
  FILTER_CONDITION,  // children: the predicate, then the true branch, then the false one
  FILTER_SINK,
  FILTER_ROW_REGEX,       // text
  FILTER_ROW_SAMPLE,      // probability
  FILTER_FAMILY_REGEX,    // text
  FILTER_QUALIFIER_REGEX, // text
  FILTER_COLUMN_RANGE,    // text (the family), range
  FILTER_TIME_RANGE,      // times
  FILTER_VALUE_REGEX,     // text
  FILTER_VALUE_RANGE,     // range
  FILTER_VALUE_BITMASK,   // text
  FILTER_ROW_OFFSET,      // count
  FILTER_ROW_LIMIT,       // count
  FILTER_COLUMN_LIMIT,    // count
  FILTER_STRIP_VALUE,
  FILTER_LABEL, // text
} filter_kind;

typedef struct row_filter {
  filter_kind kind;
  const struct row_filter *children;
  size_t child_count;
  bytes text;
  bytes_range range;
  time_range times;
  int64_t count;
  double probability;
} row_filter;

// Every check but two, which the server makes: the syntax of regexes, and that families exist.
// NULL is valid.
MUST_USE status *row_filter_validate(const row_filter *filter);
// INVALID_ARGUMENT if `size_bytes` is past the limit on an encoded filter.
MUST_USE status *row_filter_check_size(size_t size_bytes);
