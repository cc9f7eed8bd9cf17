#include "common/model/row_filter.h"

#include "common/base/escape.h"
#include "common/model/limits.h"

#define INVALID(...) status_new(STATUS_INVALID_ARGUMENT, __VA_ARGS__)

enum { MAX_LABEL_LENGTH = 15, LEAST_BYTES_PER_PART = 2 };

typedef struct tally {
  size_t size_bytes; // Never more than the encoding takes.
  size_t labels, sinks;
} tally;

status *row_filter_check_size(size_t size_bytes) {
  if (size_bytes <= MAX_FILTER_BYTES) return NULL;
  return INVALID("the filter is too large: the limit is %zu bytes", MAX_FILTER_BYTES);
}

static bool contains(bytes text, char wanted) {
  return text.size > 0 && memchr(text.data, wanted, text.size);
}

static status *validate_label(bytes label) {
  bool valid = label.size > 0 && label.size <= MAX_LABEL_LENGTH;
  for (size_t i = 0; valid && i < label.size; i++) {
    uint8_t c = label.data[i];
    valid = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-';
  }
  if (valid) return NULL;
  return INVALID("the label '%s' is not 1 to %d characters of a-z, 0-9 and -", PRINTABLE(label),
                 MAX_LABEL_LENGTH);
}

static status *validate_count(const char *what, int64_t count, int least) {
  if (count >= least && count <= INT32_MAX) return NULL;
  return INVALID("the cells per %s must be from %d to %d, not %lld", what, least, INT32_MAX,
                 (long long)count);
}

static status *validate_own_fields(const row_filter *filter) {
  bool names_family = filter->kind == FILTER_FAMILY_REGEX || filter->kind == FILTER_COLUMN_RANGE;
  if (names_family && contains(filter->text, '\0')) {
    return INVALID("a filter's family must not contain a NUL byte");
  }
  if ((unsigned)filter->range.start_kind > BOUND_OPEN ||
      (unsigned)filter->range.end_kind > BOUND_OPEN || (unsigned)filter->kind > FILTER_LABEL) {
    return INVALID("unknown kind of filter or bound");
  }
  if (filter->kind > FILTER_CONDITION || filter->kind < FILTER_CHAIN) {
    if (filter->child_count) return INVALID("this kind of filter has no children");
  }
  switch (filter->kind) {
    case FILTER_CONDITION:
      if (filter->child_count == 3) return NULL;
      return INVALID("a condition needs a predicate and two branches");
    case FILTER_ROW_REGEX:
      return filter->text.size ? NULL : INVALID("the row key regex must be non-empty");
    case FILTER_ROW_SAMPLE:
      if (filter->probability > 0 && filter->probability < 1) return NULL;
      return INVALID("a row sample's probability must be strictly between 0 and 1");
    case FILTER_FAMILY_REGEX:
      return contains(filter->text, ':') ? INVALID("a family regex must not contain ':'") : NULL;
    case FILTER_ROW_OFFSET:
      return validate_count("row offset", filter->count, 0);
    case FILTER_ROW_LIMIT:
      return validate_count("row limit", filter->count, 1);
    case FILTER_COLUMN_LIMIT:
      return validate_count("column limit", filter->count, 1);
    case FILTER_LABEL:
      return validate_label(filter->text);
    default:
      return NULL;
  }
}

static status *validate_part(const row_filter *filter, int depth, tally *seen) {
  if (depth > MAX_FILTER_DEPTH) {
    return INVALID("the filter is nested more than %d deep", MAX_FILTER_DEPTH);
  }
  TRY(validate_own_fields(filter));
  seen->size_bytes += filter->text.size + filter->range.start.size + filter->range.end.size;
  TRY(row_filter_check_size(seen->size_bytes));
  seen->labels += filter->kind == FILTER_LABEL;
  seen->sinks += filter->kind == FILTER_SINK;

  size_t sinks_before = seen->sinks, labelling_children = 0;
  for (size_t i = 0; i < filter->child_count; i++) {
    // A condition's children may be left out of the encoding.
    if (filter->kind != FILTER_CONDITION || i == 0) seen->size_bytes += LEAST_BYTES_PER_PART;
    size_t labels_before = seen->labels;
    TRY(validate_part(&filter->children[i], depth + 1, seen));
    labelling_children += seen->labels > labels_before;
  }
  if (filter->kind == FILTER_CHAIN && labelling_children > 1) {
    return INVALID("only one filter of a chain may apply a label");
  }
  if (filter->kind == FILTER_CONDITION && seen->sinks > sinks_before) {
    return INVALID("a condition must not contain a sink");
  }
  return NULL;
}

status *row_filter_validate(const row_filter *filter) {
  return filter ? validate_part(filter, 0, &(tally){0}) : NULL;
}
