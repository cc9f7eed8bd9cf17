#include "tabletserver/google/data_wire.h"

#include "common/model/cell_block.h"
#include "common/model/limits.h"
#include "common/model/names.h"
#include "common/wire/row_wire.h"

static status *range_from_wire(arena *pool, const DATA_TYPE(RowRange) *wire, row_range *out) {
  // The two forms of a bound share their storage, which is empty when neither is set.
  bytes start = bytes_from_wire(wire->start_key_closed), end = bytes_from_wire(wire->end_key_open);
  if (end.size > 0 && bytes_compare(start, end) > 0) {
    return status_new(STATUS_INVALID_ARGUMENT, "start_key must be less than end_key");
  }
  bool skips_start = wire->start_key_case == DATA_CONSTANT(ROW_RANGE__START_KEY_START_KEY_OPEN);
  bool keeps_end = wire->end_key_case == DATA_CONSTANT(ROW_RANGE__END_KEY_END_KEY_CLOSED);
  out->start = skips_start && start.size > 0 ? row_successor(pool, start) : start;
  out->end = keeps_end && end.size > 0 ? row_successor(pool, end) : end;
  return NULL;
}

static status *rows_from_wire(arena *pool, const DATA_TYPE(RowSet) *wire, row_set *out) {
  size_t count = wire ? wire->n_row_keys + wire->n_row_ranges : 0;
  if (count == 0) {
    static const row_range whole_table;
    *out = (row_set){&whole_table, 1};
    return NULL;
  }
  row_range *ranges = ARENA_NEW(pool, row_range, count), *next = ranges;
  for (size_t i = 0; i < wire->n_row_keys; i++) {
    bytes key = bytes_from_wire(wire->row_keys[i]);
    TRY(row_key_validate(key));
    *next++ = row_range_single(pool, key);
  }
  for (size_t i = 0; i < wire->n_row_ranges; i++) {
    TRY(range_from_wire(pool, wire->row_ranges[i], next++));
  }
  *out = row_set_normalize(ranges, count);
  return NULL;
}

status *read_from_wire(arena *pool, const ReadRowsRequest *wire, read_request *out) {
  TRY(table_name_validate(wire->table_name));
  if (wire->rows_limit < 0) {
    return status_new(STATUS_INVALID_ARGUMENT, "rows_limit must not be negative");
  }
  if ((unsigned)wire->request_stats_view >
      DATA_CONSTANT(READ_ROWS_REQUEST__REQUEST_STATS_VIEW__REQUEST_STATS_FULL)) {
    return status_new(STATUS_UNIMPLEMENTED, "Stele does not support request_stats_view %d",
                      (int)wire->request_stats_view);
  }
  *out = (read_request){.row_limit = (uint64_t)wire->rows_limit, .reversed_rows = wire->reversed};
  TRY(rows_from_wire(pool, wire->rows, &out->rows));
  return filter_from_wire(pool, wire->filter, &out->filter);
}

status *sampled_range_from_wire(arena *pool, const SampleRowKeysRequest *wire, row_range *out) {
  TRY(table_name_validate(wire->table_name));
  *out = ALL_ROWS;
  return wire->row_range ? range_from_wire(pool, wire->row_range, out) : NULL;
}

static status *token_from_wire(const DATA_TYPE(Idempotency) *wire, bytes *token) {
  if (!wire) return NULL;
  *token = bytes_from_wire(wire->token);
  // Seconds are rounded in favour of refusing.
  int64_t started = wire->start_time ? wire->start_time->seconds : 0;
  if (started != 0 && started <= (wall_time_us() - RETRY_WINDOW_US) / SECOND_US) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "the write was first sent over %d minutes ago, so its idempotency token may "
                      "have been forgotten",
                      (int)(RETRY_WINDOW_US / MINUTE_US));
  }
  return NULL;
}

static status *entry_from_wire(arena *pool, const DATA_TYPE(MutateRowsRequest__Entry) *wire,
                               write_request *out) {
  *out = (write_request){.row = bytes_from_wire(wire->row_key)};
  TRY(mutations_from_wire(pool, wire->mutations, wire->n_mutations, &out->mutations));
  TRY(token_from_wire(wire->idempotency, &out->idempotency_token));
  return write_request_validate(out);
}

status *write_from_wire(arena *pool, const MutateRowRequest *wire, write_request *out) {
  TRY(table_name_validate(wire->table_name));
  DATA_TYPE(MutateRowsRequest__Entry) entry = {.row_key = wire->row_key,
                                               .n_mutations = wire->n_mutations,
                                               .mutations = wire->mutations,
                                               .idempotency = wire->idempotency};
  return entry_from_wire(pool, &entry, out);
}

status *writes_from_wire(arena *pool, const MutateRowsRequest *wire, write_request **out) {
  TRY(table_name_validate(wire->table_name));
  size_t mutations = 0;
  for (size_t i = 0; i < wire->n_entries; i++) mutations += wire->entries[i]->n_mutations;
  if (mutations == 0) return status_new(STATUS_INVALID_ARGUMENT, "No mutations provided");
  if (mutations > MAX_MUTATIONS || wire->n_entries > MAX_MUTATIONS) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "the request has %zu mutations in %zu entries; the limit is %d", mutations,
                      wire->n_entries, MAX_MUTATIONS);
  }
  *out = ARENA_NEW(pool, write_request, wire->n_entries);
  for (size_t i = 0; i < wire->n_entries; i++) {
    TRY(status_wrap(entry_from_wire(pool, wire->entries[i], &(*out)[i]), "entry %zu", i));
  }
  return NULL;
}

status *conditional_write_from_wire(arena *pool, const CheckAndMutateRowRequest *wire,
                                    write_request *out) {
  TRY(table_name_validate(wire->table_name));
  *out = (write_request){.row = bytes_from_wire(wire->row_key), .conditional = true};
  TRY(filter_from_wire(pool, wire->predicate_filter, &out->predicate));
  TRY(mutations_from_wire(pool, wire->true_mutations, wire->n_true_mutations, &out->mutations));
  TRY(mutations_from_wire(pool, wire->false_mutations, wire->n_false_mutations, &out->otherwise));
  return write_request_validate(out);
}

status *modifying_write_from_wire(arena *pool, const ReadModifyWriteRowRequest *wire,
                                  write_request *out) {
  TRY(table_name_validate(wire->table_name));
  *out = (write_request){.row = bytes_from_wire(wire->row_key)};
  TRY(rules_from_wire(pool, wire->rules, wire->n_rules, &out->mutations));
  return write_request_validate(out);
}

status *row_to_wire(arena *pool, bytes cells, DATA_TYPE(Row) *out) {
  size_t family_count = 0, column_count = 0, cell_count = 0;
  cell_block_reader reader = cell_block_read(cells);
  for (; cell_block_next(&reader); cell_count++) {
    family_count += reader.new_family;
    column_count += reader.new_qualifier;
  }
  TRY(cell_block_finish(&reader));

  // A family's columns, and a column's cells, are runs of these arrays.
  DATA_TYPE(Column) **next_column = message_new_array(pool, DATA_DESCRIPTOR(column), column_count);
  DATA_TYPE(Cell) **next_cell = message_new_array(pool, DATA_DESCRIPTOR(cell), cell_count);
  google__bigtable__v2__row__init(out);
  out->families = message_new_array(pool, DATA_DESCRIPTOR(family), family_count);
  for (reader = cell_block_read(cells); cell_block_next(&reader); next_cell++) {
    out->key = bytes_to_wire(reader.current.row);
    DATA_TYPE(Family) *in_family = out->families[(out->n_families += reader.new_family) - 1];
    if (reader.new_family) {
      in_family->name = arena_string_of(pool, reader.current.family);
      in_family->columns = next_column;
    }
    if (reader.new_qualifier) {
      in_family->n_columns++;
      (*next_column)->qualifier = bytes_to_wire(reader.current.qualifier);
      (*next_column++)->cells = next_cell;
    }
    next_column[-1]->n_cells++;
    (*next_cell)->timestamp_micros = reader.current.timestamp_us;
    (*next_cell)->value = bytes_to_wire(reader.current.value);
  }
  return NULL;
}
