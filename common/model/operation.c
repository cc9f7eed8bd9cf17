#include "common/model/operation.h"

#include "common/model/limits.h"

#define INVALID(...) status_new(STATUS_INVALID_ARGUMENT, __VA_ARGS__)

// What a message leaves for a request's ranges or mutations, each counted with the most that its
// encoding can add.
#define MAX_REQUEST_BYTES (MAX_MESSAGE_BYTES - MIB)
enum { RANGE_OVERHEAD_BYTES = 24, MUTATION_OVERHEAD_BYTES = 80 };

status *size_validate(const char *what, size_t size, size_t limit) {
  return size <= limit ? NULL
                       : INVALID("the %s has %zu bytes; the limit is %zu", what, size, limit);
}

status *row_range_count_validate(size_t count) {
  if (count <= MAX_ROW_RANGES) return NULL;
  return INVALID("a read may name at most %d rows or ranges", MAX_ROW_RANGES);
}

status *mutation_count_validate(size_t count) {
  if (count <= MAX_MUTATIONS) return NULL;
  return INVALID("the write has %zu mutations; the limit is %d", count, MAX_MUTATIONS);
}

status *read_request_validate(const read_request *request) {
  const row_set *rows = &request->rows;
  TRY(row_range_count_validate(rows->count));
  size_t total_bytes = 0;
  for (size_t i = 0; i < rows->count; i++) {
    row_range range = rows->ranges[i];
    if (row_range_is_empty(range)) return INVALID("start_key must be less than end_key");
    if (i > 0 && row_is_before_end(range.start, rows->ranges[i - 1].end)) {
      return INVALID("a read's row ranges must be ascending and disjoint");
    }
    total_bytes += range.start.size + range.end.size + RANGE_OVERHEAD_BYTES;
  }
  TRY(size_validate("read request", total_bytes, MAX_REQUEST_BYTES));
  return row_filter_validate(request->filter);
}

static status *validate_times(const mutation *change) {
  time_range times = change->times;
  long long timestamp = change->timestamp_us;
  if (change->kind == MUTATION_SET && timestamp < SERVER_TIMESTAMP) {
    return INVALID("invalid timestamp %lld: only -1, the server's time, may be negative",
                   timestamp);
  }
  if (change->kind == MUTATION_AGGREGATE && timestamp < 0) {
    return INVALID("invalid timestamp %lld: an aggregate cell's must not be negative", timestamp);
  }
  if (change->kind == MUTATION_DELETE_COLUMN &&
      (times.start_us < 0 || (times.end_us != 0 && times.end_us <= times.start_us))) {
    return INVALID("invalid timestamp range [%lld, %lld): it is inverted, empty or negative",
                   (long long)times.start_us, (long long)times.end_us);
  }
  return NULL;
}

static status *validate_mutation(const mutation *change) {
  if ((unsigned)change->kind > MUTATION_APPEND) return INVALID("unknown kind of mutation");
  if (change->family.size > 0 && memchr(change->family.data, 0, change->family.size)) {
    return INVALID("a family name must not contain a NUL byte");
  }
  TRY(size_validate("qualifier", change->qualifier.size, MAX_QUALIFIER_BYTES));
  TRY(size_validate("value", change->value.size, MAX_VALUE_BYTES));
  return validate_times(change);
}

static status *validate_list(mutation_list list, bool conditional, size_t *total_bytes) {
  TRY(mutation_count_validate(list.count));
  for (size_t i = 0; i < list.count; i++) {
    const mutation *change = &list.items[i];
    TRY(validate_mutation(change));
    if (mutation_is_rule(change) != (mutation_is_rule(list.items) && !conditional)) {
      return INVALID("increments and appends mix with neither other mutations nor a condition");
    }
    *total_bytes +=
        change->family.size + change->qualifier.size + change->value.size + MUTATION_OVERHEAD_BYTES;
  }
  return NULL;
}

status *write_request_validate(const write_request *request) {
  TRY(row_key_validate(request->row));
  if (!request->conditional && (request->predicate || request->otherwise.count)) {
    return INVALID("only a conditional write has a predicate or a second list of mutations");
  }
  // Google's clients match this text.
  if (request->mutations.count + request->otherwise.count == 0) {
    return INVALID("No mutations provided");
  }
  size_t token_size = request->idempotency_token.size;
  if (token_size > 0 && token_size < MIN_TOKEN_BYTES) {
    return INVALID("an idempotency token must have at least %d bytes", MIN_TOKEN_BYTES);
  }
  TRY(size_validate("idempotency token", token_size, MAX_QUALIFIER_BYTES));
  size_t total_bytes = 0;
  TRY(validate_list(request->mutations, request->conditional, &total_bytes));
  TRY(validate_list(request->otherwise, request->conditional, &total_bytes));
  TRY(size_validate("write request", total_bytes, MAX_REQUEST_BYTES));
  return row_filter_validate(request->predicate);
}
