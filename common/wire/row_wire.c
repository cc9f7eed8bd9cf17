// Mutations and read-modify-write rules. Filters are in filter_wire.c.
#include "common/wire/row_wire.h"

#include "common/base/encoding.h"
#include "common/model/operation.h"

#define INVALID(...) status_new(STATUS_INVALID_ARGUMENT, __VA_ARGS__)
#define MUTATION_CASE(name) GOOGLE__BIGTABLE__V2__MUTATION__MUTATION_##name
#define RULE_CASE(name) GOOGLE__BIGTABLE__V2__READ_MODIFY_WRITE_RULE__RULE_##name
#define VALUE_CASE(name) GOOGLE__BIGTABLE__V2__VALUE__KIND_##name
#define AUTO_GENERATED GOOGLE__BIGTABLE__V2__MUTATION__TIMESTAMP_ORIGIN__CLIENT_AUTO_GENERATED

typedef Google__Bigtable__V2__Value WireValue;

// A kind of value that we do not declare arrives as an unknown field, and is not null.
static bool is_null(const WireValue *value) {
  enum { TYPE_FIELD = 7 };
  if (!value) return true;
  for (size_t i = 0; i < value->base.n_unknown_fields; i++) {
    if (value->base.unknown_fields[i].tag != TYPE_FIELD) return false;
  }
  return value->kind_case == VALUE_CASE(_NOT_SET);
}

static status *aggregate_cell_from_wire(const char *family, const WireValue *qualifier,
                                        const WireValue *timestamp, mutation *out) {
  if (!qualifier || qualifier->kind_case != VALUE_CASE(RAW_VALUE)) {
    return INVALID("an aggregate cell's column_qualifier must be a raw_value");
  }
  if (!timestamp || timestamp->kind_case != VALUE_CASE(RAW_TIMESTAMP_MICROS)) {
    return INVALID("an aggregate cell's timestamp must be a raw_timestamp_micros");
  }
  out->kind = MUTATION_AGGREGATE;
  out->family = bytes_of_string(family);
  out->qualifier = bytes_from_wire(qualifier->raw_value);
  out->timestamp_us = timestamp->raw_timestamp_micros;
  return NULL;
}

static status *add_from_wire(const Google__Bigtable__V2__Mutation__AddToCell *add, mutation *out) {
  TRY(aggregate_cell_from_wire(add->family_name, add->column_qualifier, add->timestamp, out));
  if (is_null(add->input)) return NULL;
  if (add->input->kind_case != VALUE_CASE(INT_VALUE)) {
    return INVALID("the input of AddToCell must be an int_value");
  }
  out->amount = add->input->int_value;
  return NULL;
}

// The state of a sum, a minimum or a maximum is one integer, so merging it is adding it.
static status *merge_from_wire(const Google__Bigtable__V2__Mutation__MergeToCell *merge,
                               mutation *out) {
  TRY(aggregate_cell_from_wire(merge->family_name, merge->column_qualifier, merge->timestamp, out));
  const WireValue *input = merge->input;
  out->no_amount = is_null(input);
  if (out->no_amount) return NULL;
  if (input->kind_case == VALUE_CASE(INT_VALUE)) {
    out->amount = input->int_value;
    return NULL;
  }
  bytes state = input->kind_case == VALUE_CASE(RAW_VALUE)     ? bytes_from_wire(input->raw_value)
                : input->kind_case == VALUE_CASE(BYTES_VALUE) ? bytes_from_wire(input->bytes_value)
                                                              : NO_BYTES;
  if (state.size != sizeof(int64_t)) {
    return INVALID("the input of MergeToCell must be an integer in 8 big-endian bytes");
  }
  out->amount = (int64_t)load_big_u64(state.data);
  return NULL;
}

status *mutation_from_wire(const WireMutation *wire, mutation *out) {
  *out = (mutation){.round_timestamp = wire->timestamp_origin == AUTO_GENERATED};
  switch (wire->mutation_case) {
    case MUTATION_CASE(SET_CELL):
      out->kind = MUTATION_SET;
      out->family = bytes_of_string(wire->set_cell->family_name);
      out->qualifier = bytes_from_wire(wire->set_cell->column_qualifier);
      out->timestamp_us = wire->set_cell->timestamp_micros;
      out->value = bytes_from_wire(wire->set_cell->value);
      return NULL;
    case MUTATION_CASE(DELETE_FROM_COLUMN):
      out->kind = MUTATION_DELETE_COLUMN;
      out->family = bytes_of_string(wire->delete_from_column->family_name);
      out->qualifier = bytes_from_wire(wire->delete_from_column->column_qualifier);
      out->times = time_range_from_wire(wire->delete_from_column->time_range);
      return NULL;
    case MUTATION_CASE(DELETE_FROM_FAMILY):
      out->kind = MUTATION_DELETE_FAMILY;
      out->family = bytes_of_string(wire->delete_from_family->family_name);
      return NULL;
    case MUTATION_CASE(DELETE_FROM_ROW):
      out->kind = MUTATION_DELETE_ROW;
      return NULL;
    case MUTATION_CASE(ADD_TO_CELL):
      return add_from_wire(wire->add_to_cell, out);
    case MUTATION_CASE(MERGE_TO_CELL):
      return merge_from_wire(wire->merge_to_cell, out);
    default:
      return INVALID("a mutation is empty, or of an unknown kind");
  }
}

status *rule_from_wire(const WireRule *wire, mutation *out) {
  *out = (mutation){.family = bytes_of_string(wire->family_name),
                    .qualifier = bytes_from_wire(wire->column_qualifier)};
  if (wire->rule_case == RULE_CASE(APPEND_VALUE)) {
    out->kind = MUTATION_APPEND;
    out->value = bytes_from_wire(wire->append_value);
  } else if (wire->rule_case == RULE_CASE(INCREMENT_AMOUNT)) {
    out->kind = MUTATION_INCREMENT;
    out->amount = wire->increment_amount;
  } else {
    return INVALID("a read-modify-write rule is neither an append nor an increment");
  }
  return NULL;
}

status *mutations_from_wire(arena *pool, WireMutation *const *wire, size_t count,
                            mutation_list *out) {
  TRY(mutation_count_validate(count));
  mutation *items = arena_allocate(pool, count * sizeof *items);
  for (size_t i = 0; i < count; i++) TRY(mutation_from_wire(wire[i], &items[i]));
  *out = (mutation_list){items, count};
  return NULL;
}

status *rules_from_wire(arena *pool, WireRule *const *wire, size_t count, mutation_list *out) {
  TRY(mutation_count_validate(count));
  mutation *items = arena_allocate(pool, count * sizeof *items);
  for (size_t i = 0; i < count; i++) TRY(rule_from_wire(wire[i], &items[i]));
  *out = (mutation_list){items, count};
  return NULL;
}

time_range time_range_from_wire(const WireTimeRange *wire) {
  if (!wire) return (time_range){0};
  return (time_range){wire->start_timestamp_micros, wire->end_timestamp_micros};
}

WireTimeRange *time_range_to_wire(arena *pool, time_range times) {
  WireTimeRange *wire = NEW_V2_MESSAGE(pool, timestamp_range);
  wire->start_timestamp_micros = times.start_us;
  wire->end_timestamp_micros = times.end_us;
  return wire;
}

// As a merge, which alone can have no input.
static Google__Bigtable__V2__Mutation__MergeToCell *aggregate_to_wire(arena *pool,
                                                                      const mutation *change) {
  Google__Bigtable__V2__Mutation__MergeToCell *merge =
      NEW_V2_MESSAGE(pool, mutation__merge_to_cell);
  merge->family_name = arena_string_of(pool, change->family);
  merge->column_qualifier = NEW_V2_MESSAGE(pool, value);
  merge->column_qualifier->kind_case = VALUE_CASE(RAW_VALUE);
  merge->column_qualifier->raw_value = bytes_to_wire(change->qualifier);
  merge->timestamp = NEW_V2_MESSAGE(pool, value);
  merge->timestamp->kind_case = VALUE_CASE(RAW_TIMESTAMP_MICROS);
  merge->timestamp->raw_timestamp_micros = change->timestamp_us;
  if (!change->no_amount) {
    merge->input = NEW_V2_MESSAGE(pool, value);
    merge->input->kind_case = VALUE_CASE(INT_VALUE);
    merge->input->int_value = change->amount;
  }
  return merge;
}

WireMutation *mutation_to_wire(arena *pool, const mutation *change) {
  WireMutation *wire = NEW_V2_MESSAGE(pool, mutation);
  if (change->round_timestamp) wire->timestamp_origin = AUTO_GENERATED;
  switch (change->kind) {
    case MUTATION_SET:
      wire->mutation_case = MUTATION_CASE(SET_CELL);
      wire->set_cell = NEW_V2_MESSAGE(pool, mutation__set_cell);
      wire->set_cell->family_name = arena_string_of(pool, change->family);
      wire->set_cell->column_qualifier = bytes_to_wire(change->qualifier);
      wire->set_cell->timestamp_micros = change->timestamp_us;
      wire->set_cell->value = bytes_to_wire(change->value);
      break;
    case MUTATION_DELETE_COLUMN:
      wire->mutation_case = MUTATION_CASE(DELETE_FROM_COLUMN);
      wire->delete_from_column = NEW_V2_MESSAGE(pool, mutation__delete_from_column);
      wire->delete_from_column->family_name = arena_string_of(pool, change->family);
      wire->delete_from_column->column_qualifier = bytes_to_wire(change->qualifier);
      wire->delete_from_column->time_range = time_range_to_wire(pool, change->times);
      break;
    case MUTATION_DELETE_FAMILY:
      wire->mutation_case = MUTATION_CASE(DELETE_FROM_FAMILY);
      wire->delete_from_family = NEW_V2_MESSAGE(pool, mutation__delete_from_family);
      wire->delete_from_family->family_name = arena_string_of(pool, change->family);
      break;
    case MUTATION_DELETE_ROW:
      wire->mutation_case = MUTATION_CASE(DELETE_FROM_ROW);
      wire->delete_from_row = NEW_V2_MESSAGE(pool, mutation__delete_from_row);
      break;
    default:
      INVARIANT(change->kind == MUTATION_AGGREGATE);
      wire->mutation_case = MUTATION_CASE(MERGE_TO_CELL);
      wire->merge_to_cell = aggregate_to_wire(pool, change);
  }
  return wire;
}

WireRule *rule_to_wire(arena *pool, const mutation *rule) {
  WireRule *wire = NEW_V2_MESSAGE(pool, read_modify_write_rule);
  wire->family_name = arena_string_of(pool, rule->family);
  wire->column_qualifier = bytes_to_wire(rule->qualifier);
  if (rule->kind == MUTATION_APPEND) {
    wire->rule_case = RULE_CASE(APPEND_VALUE);
    wire->append_value = bytes_to_wire(rule->value);
  } else {
    wire->rule_case = RULE_CASE(INCREMENT_AMOUNT);
    wire->increment_amount = rule->amount;
  }
  return wire;
}
