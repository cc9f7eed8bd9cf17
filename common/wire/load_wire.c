#include "common/wire/load_wire.h"

#include "common/base/escape.h"
#include "common/base/utf8.h"
#include "common/model/limits.h"
#include "common/model/operation.h"

static status *check_cell(const schema *table, const family *owner, const load_cell *cell) {
  TRY(size_validate("qualifier", cell->qualifier.size, MAX_QUALIFIER_BYTES));
  TRY(size_validate("value", cell->value.size, MAX_VALUE_BYTES));
  const char *fault = NULL;
  if (cell->timestamp_us < 0) {
    fault = "the timestamp is negative";
  } else if (table->granularity == GRANULARITY_MILLIS && cell->timestamp_us % MILLISECOND_US) {
    fault = "the timestamp has microseconds, and the table keeps only milliseconds";
  } else if (owner->aggregate != AGGREGATE_NONE && cell->value.size != sizeof(int64_t)) {
    fault = "a value of an aggregate family must be a big-endian integer of 8 bytes";
  } else if (owner->holds_text && !utf8_is_valid(cell->value)) {
    fault = "the family holds text, so its values must be UTF-8";
  }
  return fault ? status_new(STATUS_INVALID_ARGUMENT, "%s", fault) : NULL;
}

status *load_cell_validate(const schema *table, const family *owner, const load_cell *cell) {
  TRY(row_key_validate(cell->row));
  status *failure = check_cell(table, owner, cell);
  if (!failure) return NULL;
  return status_wrap(failure, "row '%s', family '%s'", PRINTABLE(cell->row), owner->name);
}

bool load_was_refused(const status *answer) {
  switch (status_code_of(answer)) {
    case STATUS_ABORTED:
    case STATUS_FAILED_PRECONDITION:
    case STATUS_INVALID_ARGUMENT:
    case STATUS_NOT_FOUND:
    case STATUS_PERMISSION_DENIED:
    case STATUS_RESOURCE_EXHAUSTED:
    case STATUS_UNAUTHENTICATED:
    case STATUS_UNIMPLEMENTED:
      return true;
    default:
      return false;
  }
}
