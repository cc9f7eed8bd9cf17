// The filters of row_wire.h.
#include "common/wire/row_wire.h"

#define FILTER_CASE(name) GOOGLE__BIGTABLE__V2__ROW_FILTER__FILTER_##name
#define QUALIFIER_CASE(side, bound)                                                                \
  GOOGLE__BIGTABLE__V2__COLUMN_RANGE__##side##_QUALIFIER_##side##_QUALIFIER_##bound
#define VALUE_CASE(side, bound)                                                                    \
  GOOGLE__BIGTABLE__V2__VALUE_RANGE__##side##_VALUE_##side##_VALUE_##bound

// A bound's two cases share a union, so either name reaches its bytes. These tables give the case
// for each bound_kind.
static const int qualifier_starts[] = {0, QUALIFIER_CASE(START, CLOSED),
                                       QUALIFIER_CASE(START, OPEN)};
static const int qualifier_ends[] = {0, QUALIFIER_CASE(END, CLOSED), QUALIFIER_CASE(END, OPEN)};
static const int value_starts[] = {0, VALUE_CASE(START, CLOSED), VALUE_CASE(START, OPEN)};
static const int value_ends[] = {0, VALUE_CASE(END, CLOSED), VALUE_CASE(END, OPEN)};

static bound_kind bound_of(const int cases[], int wire_case) {
  if (wire_case == cases[BOUND_CLOSED]) return BOUND_CLOSED;
  return wire_case == cases[BOUND_OPEN] ? BOUND_OPEN : BOUND_NONE;
}

static row_filter column_range_from_wire(const Google__Bigtable__V2__ColumnRange *wire) {
  return (row_filter){FILTER_COLUMN_RANGE, .text = bytes_of_string(wire->family_name),
                      .range = {bound_of(qualifier_starts, wire->start_qualifier_case),
                                bound_of(qualifier_ends, wire->end_qualifier_case),
                                bytes_from_wire(wire->start_qualifier_closed),
                                bytes_from_wire(wire->end_qualifier_closed)}};
}

static row_filter value_range_from_wire(const Google__Bigtable__V2__ValueRange *wire) {
  return (row_filter){FILTER_VALUE_RANGE, .range = {bound_of(value_starts, wire->start_value_case),
                                                    bound_of(value_ends, wire->end_value_case),
                                                    bytes_from_wire(wire->start_value_closed),
                                                    bytes_from_wire(wire->end_value_closed)}};
}

static row_filter text_filter(filter_kind kind, ProtobufCBinaryData text) {
  return (row_filter){kind, .text = bytes_from_wire(text)};
}

// False if the filter takes no argument, or has children.
static bool leaf_from_wire(const WireFilter *wire, row_filter *out) {
  switch (wire->filter_case) {
    case FILTER_CASE(ROW_KEY_REGEX_FILTER):
      *out = text_filter(FILTER_ROW_REGEX, wire->row_key_regex_filter);
      return true;
    case FILTER_CASE(ROW_SAMPLE_FILTER):
      *out = (row_filter){FILTER_ROW_SAMPLE, .probability = wire->row_sample_filter};
      return true;
    case FILTER_CASE(FAMILY_NAME_REGEX_FILTER):
      *out = (row_filter){FILTER_FAMILY_REGEX,
                          .text = bytes_of_string(wire->family_name_regex_filter)};
      return true;
    case FILTER_CASE(COLUMN_QUALIFIER_REGEX_FILTER):
      *out = text_filter(FILTER_QUALIFIER_REGEX, wire->column_qualifier_regex_filter);
      return true;
    case FILTER_CASE(COLUMN_RANGE_FILTER):
      *out = column_range_from_wire(wire->column_range_filter);
      return true;
    case FILTER_CASE(TIMESTAMP_RANGE_FILTER):
      *out = (row_filter){FILTER_TIME_RANGE,
                          .times = time_range_from_wire(wire->timestamp_range_filter)};
      return true;
    case FILTER_CASE(VALUE_REGEX_FILTER):
      *out = text_filter(FILTER_VALUE_REGEX, wire->value_regex_filter);
      return true;
    case FILTER_CASE(VALUE_RANGE_FILTER):
      *out = value_range_from_wire(wire->value_range_filter);
      return true;
    case FILTER_CASE(VALUE_BITMASK_FILTER):
      *out = text_filter(FILTER_VALUE_BITMASK, wire->value_bitmask_filter->mask);
      return true;
    case FILTER_CASE(CELLS_PER_ROW_OFFSET_FILTER):
      *out = (row_filter){FILTER_ROW_OFFSET, .count = wire->cells_per_row_offset_filter};
      return true;
    case FILTER_CASE(CELLS_PER_ROW_LIMIT_FILTER):
      *out = (row_filter){FILTER_ROW_LIMIT, .count = wire->cells_per_row_limit_filter};
      return true;
    case FILTER_CASE(CELLS_PER_COLUMN_LIMIT_FILTER):
      *out = (row_filter){FILTER_COLUMN_LIMIT, .count = wire->cells_per_column_limit_filter};
      return true;
    case FILTER_CASE(APPLY_LABEL_TRANSFORMER):
      *out = (row_filter){FILTER_LABEL, .text = bytes_of_string(wire->apply_label_transformer)};
      return true;
    default:
      return false;
  }
}

static status *flag_from_wire(filter_kind kind, const char *name, bool set, row_filter *out) {
  *out = (row_filter){.kind = kind};
  return set ? NULL : status_new(STATUS_INVALID_ARGUMENT, "%s must be true if it is set", name);
}

static status *part_from_wire(arena *pool, const WireFilter *wire, row_filter *out);

// Only a condition's children can be absent: its predicate then passes all, and a branch nothing.
static status *parent_from_wire(arena *pool, filter_kind kind, WireFilter *const *wire,
                                size_t count, row_filter *out) {
  row_filter *children = ARENA_NEW(pool, row_filter, count);
  for (size_t i = 0; i < count; i++) {
    children[i].kind = i == 0 ? FILTER_PASS_ALL : FILTER_BLOCK_ALL;
    if (wire[i]) TRY(part_from_wire(pool, wire[i], &children[i]));
  }
  *out = (row_filter){kind, .children = children, .child_count = count};
  return NULL;
}

static status *part_from_wire(arena *pool, const WireFilter *wire, row_filter *out) {
  if (leaf_from_wire(wire, out)) return NULL;
  switch (wire->filter_case) {
    case FILTER_CASE(CHAIN):
      return parent_from_wire(pool, FILTER_CHAIN, wire->chain->filters, wire->chain->n_filters,
                              out);
    case FILTER_CASE(INTERLEAVE):
      return parent_from_wire(pool, FILTER_INTERLEAVE, wire->interleave->filters,
                              wire->interleave->n_filters, out);
    case FILTER_CASE(CONDITION): {
      WireFilter *children[] = {wire->condition->predicate_filter, wire->condition->true_filter,
                                wire->condition->false_filter};
      return parent_from_wire(pool, FILTER_CONDITION, children, COUNT_OF(children), out);
    }
    case FILTER_CASE(SINK):
      return flag_from_wire(FILTER_SINK, "sink", wire->sink, out);
    case FILTER_CASE(PASS_ALL_FILTER):
      return flag_from_wire(FILTER_PASS_ALL, "pass_all_filter", wire->pass_all_filter, out);
    case FILTER_CASE(BLOCK_ALL_FILTER):
      return flag_from_wire(FILTER_BLOCK_ALL, "block_all_filter", wire->block_all_filter, out);
    case FILTER_CASE(STRIP_VALUE_TRANSFORMER):
      return flag_from_wire(FILTER_STRIP_VALUE, "strip_value_transformer",
                            wire->strip_value_transformer, out);
    default:
      *out = (row_filter){.kind = FILTER_PASS_ALL};
      if (wire->base.n_unknown_fields == 0) return NULL;
      return status_new(STATUS_UNIMPLEMENTED, "filter field %u is not supported",
                        wire->base.unknown_fields[0].tag);
  }
}

status *filter_from_wire(arena *pool, const WireFilter *wire, const row_filter **out) {
  *out = NULL;
  if (!wire) return NULL;
  TRY(row_filter_check_size(protobuf_c_message_get_packed_size(&wire->base)));
  row_filter *filter = arena_allocate(pool, sizeof *filter);
  TRY(part_from_wire(pool, wire, filter));
  TRY(row_filter_validate(filter));
  *out = filter;
  return NULL;
}

static WireFilter **children_to_wire(arena *pool, const row_filter *filter) {
  WireFilter **children = ARENA_NEW(pool, WireFilter *, filter->child_count);
  for (size_t i = 0; i < filter->child_count; i++) {
    children[i] = filter_to_wire(pool, &filter->children[i]);
  }
  return children;
}

// Says no more than it must, so that a filter that met the size limit meets it when forwarded.
static Google__Bigtable__V2__RowFilter__Condition *condition_to_wire(arena *pool,
                                                                     const row_filter *filter) {
  Google__Bigtable__V2__RowFilter__Condition *wire = NEW_V2_MESSAGE(pool, row_filter__condition);
  const row_filter *parts = filter->children;
  if (parts[0].kind != FILTER_PASS_ALL) wire->predicate_filter = filter_to_wire(pool, &parts[0]);
  if (parts[1].kind != FILTER_BLOCK_ALL) wire->true_filter = filter_to_wire(pool, &parts[1]);
  if (parts[2].kind != FILTER_BLOCK_ALL) wire->false_filter = filter_to_wire(pool, &parts[2]);
  return wire;
}

static Google__Bigtable__V2__ColumnRange *column_range_to_wire(arena *pool,
                                                               const row_filter *filter) {
  Google__Bigtable__V2__ColumnRange *wire = NEW_V2_MESSAGE(pool, column_range);
  wire->family_name = arena_string_of(pool, filter->text);
  wire->start_qualifier_case = qualifier_starts[filter->range.start_kind];
  wire->start_qualifier_closed = bytes_to_wire(filter->range.start);
  wire->end_qualifier_case = qualifier_ends[filter->range.end_kind];
  wire->end_qualifier_closed = bytes_to_wire(filter->range.end);
  return wire;
}

static Google__Bigtable__V2__ValueRange *value_range_to_wire(arena *pool, bytes_range range) {
  Google__Bigtable__V2__ValueRange *wire = NEW_V2_MESSAGE(pool, value_range);
  wire->start_value_case = value_starts[range.start_kind];
  wire->start_value_closed = bytes_to_wire(range.start);
  wire->end_value_case = value_ends[range.end_kind];
  wire->end_value_closed = bytes_to_wire(range.end);
  return wire;
}

static const int filter_cases[] = {
    [FILTER_PASS_ALL] = FILTER_CASE(_NOT_SET),
    [FILTER_BLOCK_ALL] = FILTER_CASE(BLOCK_ALL_FILTER),
    [FILTER_CHAIN] = FILTER_CASE(CHAIN),
    [FILTER_INTERLEAVE] = FILTER_CASE(INTERLEAVE),
    [FILTER_CONDITION] = FILTER_CASE(CONDITION),
    [FILTER_SINK] = FILTER_CASE(SINK),
    [FILTER_ROW_REGEX] = FILTER_CASE(ROW_KEY_REGEX_FILTER),
    [FILTER_ROW_SAMPLE] = FILTER_CASE(ROW_SAMPLE_FILTER),
    [FILTER_FAMILY_REGEX] = FILTER_CASE(FAMILY_NAME_REGEX_FILTER),
    [FILTER_QUALIFIER_REGEX] = FILTER_CASE(COLUMN_QUALIFIER_REGEX_FILTER),
    [FILTER_COLUMN_RANGE] = FILTER_CASE(COLUMN_RANGE_FILTER),
    [FILTER_TIME_RANGE] = FILTER_CASE(TIMESTAMP_RANGE_FILTER),
    [FILTER_VALUE_REGEX] = FILTER_CASE(VALUE_REGEX_FILTER),
    [FILTER_VALUE_RANGE] = FILTER_CASE(VALUE_RANGE_FILTER),
    [FILTER_VALUE_BITMASK] = FILTER_CASE(VALUE_BITMASK_FILTER),
    [FILTER_ROW_OFFSET] = FILTER_CASE(CELLS_PER_ROW_OFFSET_FILTER),
    [FILTER_ROW_LIMIT] = FILTER_CASE(CELLS_PER_ROW_LIMIT_FILTER),
    [FILTER_COLUMN_LIMIT] = FILTER_CASE(CELLS_PER_COLUMN_LIMIT_FILTER),
    [FILTER_STRIP_VALUE] = FILTER_CASE(STRIP_VALUE_TRANSFORMER),
    [FILTER_LABEL] = FILTER_CASE(APPLY_LABEL_TRANSFORMER),
};

// Cases of one type share their place in the union, so each type is set through one of its names.
WireFilter *filter_to_wire(arena *pool, const row_filter *filter) {
  if (!filter) return NULL;
  WireFilter *wire = NEW_V2_MESSAGE(pool, row_filter);
  wire->filter_case = filter_cases[filter->kind];
  switch (filter->kind) {
    case FILTER_PASS_ALL:
      break;
    case FILTER_BLOCK_ALL:
    case FILTER_SINK:
    case FILTER_STRIP_VALUE:
      wire->sink = true;
      break;
    case FILTER_CHAIN:
      wire->chain = NEW_V2_MESSAGE(pool, row_filter__chain);
      wire->chain->filters = children_to_wire(pool, filter);
      wire->chain->n_filters = filter->child_count;
      break;
    case FILTER_INTERLEAVE:
      wire->interleave = NEW_V2_MESSAGE(pool, row_filter__interleave);
      wire->interleave->filters = children_to_wire(pool, filter);
      wire->interleave->n_filters = filter->child_count;
      break;
    case FILTER_CONDITION:
      wire->condition = condition_to_wire(pool, filter);
      break;
    case FILTER_ROW_REGEX:
    case FILTER_QUALIFIER_REGEX:
    case FILTER_VALUE_REGEX:
      wire->value_regex_filter = bytes_to_wire(filter->text);
      break;
    case FILTER_FAMILY_REGEX:
    case FILTER_LABEL:
      wire->family_name_regex_filter = arena_string_of(pool, filter->text);
      break;
    case FILTER_ROW_SAMPLE:
      wire->row_sample_filter = filter->probability;
      break;
    case FILTER_COLUMN_RANGE:
      wire->column_range_filter = column_range_to_wire(pool, filter);
      break;
    case FILTER_TIME_RANGE:
      wire->timestamp_range_filter = time_range_to_wire(pool, filter->times);
      break;
    case FILTER_VALUE_RANGE:
      wire->value_range_filter = value_range_to_wire(pool, filter->range);
      break;
    case FILTER_VALUE_BITMASK:
      wire->value_bitmask_filter = NEW_V2_MESSAGE(pool, value_bitmask);
      wire->value_bitmask_filter->mask = bytes_to_wire(filter->text);
      break;
    case FILTER_ROW_OFFSET:
    case FILTER_ROW_LIMIT:
    case FILTER_COLUMN_LIMIT:
      wire->cells_per_row_limit_filter = (int32_t)filter->count;
      break;
  }
  return wire;
}
