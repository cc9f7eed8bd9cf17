// The encodings are those of proto/stele/v1/data.proto. The envelopes and SetCell are handled here,
// so that values and cell blocks are copied once on the way out and borrowed on the way in. Filters
// and the other mutations go through protobuf-c.
#include "common/wire/operation_wire.h"

#include "common/model/limits.h"
#include "common/wire/field.h"
#include "common/wire/row_wire.h"

enum { ELEMENT = SIZED_FIELD(1) };
enum {
  OPERATION_TAG = VARINT_FIELD(1),
  OPERATION_TABLET = FIXED64_FIELD(2),
  OPERATION_KIND = VARINT_FIELD(3),
  OPERATION_READ_BODY = SIZED_FIELD(4),
  OPERATION_WRITE_BODY = SIZED_FIELD(5),
  OPERATION_SAMPLE_BYTES = VARINT_FIELD(6),
  OPERATION_CALLER = FIXED64_FIELD(15),
};
enum { RANGE_START = SIZED_FIELD(1), RANGE_END = SIZED_FIELD(2), RANGE_SINGLE = VARINT_FIELD(3) };
enum {
  READ_RANGE = SIZED_FIELD(1),
  READ_FILTER = SIZED_FIELD(2),
  READ_ROW_LIMIT = VARINT_FIELD(3),
  READ_REVERSED_ROWS = VARINT_FIELD(4),
  READ_REVERSED_COLUMNS = VARINT_FIELD(5),
  READ_PAGE_BYTES = VARINT_FIELD(6),
  READ_CURSOR = FIXED64_FIELD(7),
};
enum {
  WRITE_ROW = SIZED_FIELD(1),
  WRITE_MUTATION = SIZED_FIELD(2),
  WRITE_RULE = SIZED_FIELD(3),
  WRITE_CONDITIONAL = VARINT_FIELD(4),
  WRITE_PREDICATE = SIZED_FIELD(5),
  WRITE_OTHERWISE = SIZED_FIELD(6),
  WRITE_TOKEN = SIZED_FIELD(7),
  WRITE_SKIP_SYNC = VARINT_FIELD(8),
  WRITE_CLIENT = FIXED64_FIELD(9),
  WRITE_SEQUENCE = VARINT_FIELD(10),
  WRITE_LOWEST_PENDING = VARINT_FIELD(11),
};
enum { MUTATION_SET_CELL = SIZED_FIELD(1) };
enum {
  SET_FAMILY = SIZED_FIELD(1),
  SET_QUALIFIER = SIZED_FIELD(2),
  SET_TIMESTAMP = VARINT_FIELD(3),
  SET_VALUE = SIZED_FIELD(4),
};
enum {
  RESULT_TAG = VARINT_FIELD(1),
  RESULT_CODE = VARINT_FIELD(2),
  RESULT_MESSAGE = SIZED_FIELD(3),
  RESULT_CELLS = SIZED_FIELD(4),
  RESULT_MATCHED = VARINT_FIELD(5),
  RESULT_LAST_ROW = SIZED_FIELD(6),
  RESULT_CURSOR = FIXED64_FIELD(7),
  RESULT_ROW_COUNT = VARINT_FIELD(8),
  RESULT_ROWS_SEEN = VARINT_FIELD(9),
  RESULT_CELLS_SEEN = VARINT_FIELD(10),
  RESULT_SAMPLE = SIZED_FIELD(11),
};
enum { SAMPLE_ROW = SIZED_FIELD(1), SAMPLE_OFFSET = VARINT_FIELD(2) };

enum { SCRATCH_WORDS = 256 };

// ---- Encoding

static void put_message(buffer *out, uint8_t key, const ProtobufCMessage *message) {
  size_t start = field_begin_message(out, key);
  message_pack(out, message);
  field_end_message(out, start);
}

static void put_filter(buffer *out, uint8_t key, const row_filter *filter) {
  if (!filter) return;
  uint64_t space[SCRATCH_WORDS];
  arena scratch = arena_over(space, sizeof space);
  put_message(out, key, &filter_to_wire(&scratch, filter)->base);
  arena_free(&scratch);
}

static void put_read(buffer *out, const read_request *read) {
  size_t start = field_begin_message(out, OPERATION_READ_BODY);
  for (size_t i = 0; i < read->rows.count; i++) {
    row_range range = read->rows.ranges[i];
    size_t range_start = field_begin_message(out, READ_RANGE);
    field_put_bytes(out, RANGE_START, range.start);
    if (row_range_is_single(range)) {
      field_put_number(out, RANGE_SINGLE, true);
    } else {
      field_put_bytes(out, RANGE_END, range.end);
    }
    field_end_message(out, range_start);
  }
  put_filter(out, READ_FILTER, read->filter);
  field_put_number(out, READ_ROW_LIMIT, read->row_limit);
  field_put_number(out, READ_REVERSED_ROWS, read->reversed_rows);
  field_put_number(out, READ_REVERSED_COLUMNS, read->reversed_columns);
  field_put_number(out, READ_PAGE_BYTES, read->page_bytes);
  field_put_number(out, READ_CURSOR, read->cursor);
  field_end_message(out, start);
}

static void put_set_cell(buffer *out, uint8_t key, const mutation *set) {
  size_t outer = field_begin_message(out, key);
  size_t inner = field_begin_message(out, MUTATION_SET_CELL);
  field_put_bytes(out, SET_FAMILY, set->family);
  field_put_bytes(out, SET_QUALIFIER, set->qualifier);
  field_put_number(out, SET_TIMESTAMP, (uint64_t)set->timestamp_us);
  field_put_bytes(out, SET_VALUE, set->value);
  field_end_message(out, inner);
  field_end_message(out, outer);
}

static void put_mutation(buffer *out, uint8_t key, const mutation *change) {
  if (change->kind == MUTATION_SET && !change->round_timestamp) {
    put_set_cell(out, key, change);
    return;
  }
  uint64_t space[SCRATCH_WORDS];
  arena scratch = arena_over(space, sizeof space);
  if (mutation_is_rule(change)) {
    put_message(out, WRITE_RULE, &rule_to_wire(&scratch, change)->base);
  } else {
    put_message(out, key, &mutation_to_wire(&scratch, change)->base);
  }
  arena_free(&scratch);
}

static void put_write(buffer *out, const write_request *write) {
  size_t start = field_begin_message(out, OPERATION_WRITE_BODY);
  field_put_bytes(out, WRITE_ROW, write->row);
  for (size_t i = 0; i < write->mutations.count; i++) {
    put_mutation(out, WRITE_MUTATION, &write->mutations.items[i]);
  }
  field_put_number(out, WRITE_CONDITIONAL, write->conditional);
  put_filter(out, WRITE_PREDICATE, write->predicate);
  for (size_t i = 0; i < write->otherwise.count; i++) {
    put_mutation(out, WRITE_OTHERWISE, &write->otherwise.items[i]);
  }
  field_put_bytes(out, WRITE_TOKEN, write->idempotency_token);
  field_put_number(out, WRITE_SKIP_SYNC, write->skip_sync);
  field_put_number(out, WRITE_CLIENT, write->id.client);
  field_put_number(out, WRITE_SEQUENCE, write->id.sequence);
  field_put_number(out, WRITE_LOWEST_PENDING, write->id.lowest_pending);
  field_end_message(out, start);
}

void operation_encode(buffer *out, uint64_t tag, const operation *request) {
  size_t start = field_begin_message(out, ELEMENT);
  field_put_number(out, OPERATION_TAG, tag);
  field_put_number(out, OPERATION_TABLET, request->tablet_id);
  field_put_number(out, OPERATION_KIND, request->kind);
  field_put_number(out, OPERATION_CALLER, request->caller);
  if (request->kind == OPERATION_READ) put_read(out, &request->read);
  if (request->kind == OPERATION_WRITE) put_write(out, &request->write);
  if (request->kind == OPERATION_SAMPLE) {
    field_put_number(out, OPERATION_SAMPLE_BYTES, request->sample_bytes);
  }
  field_end_message(out, start);
}

static void put_outcome(buffer *out, const operation_result *result) {
  field_put_number(out, RESULT_MATCHED, result->matched);
  field_put_bytes(out, RESULT_LAST_ROW, result->last_row);
  field_put_number(out, RESULT_CURSOR, result->cursor);
  field_put_number(out, RESULT_ROW_COUNT, result->row_count);
  field_put_number(out, RESULT_ROWS_SEEN, result->stats.rows_seen);
  field_put_number(out, RESULT_CELLS_SEEN, result->stats.cells_seen);
  for (size_t i = 0; i < result->sample_count; i++) {
    size_t start = field_begin_message(out, RESULT_SAMPLE);
    field_put_bytes(out, SAMPLE_ROW, result->samples[i].row);
    field_put_number(out, SAMPLE_OFFSET, result->samples[i].offset);
    field_end_message(out, start);
  }
  // Last, so that the buffer does not grow, and move, once the block is in it.
  field_put_bytes(out, RESULT_CELLS, result->cells);
}

void result_encode(buffer *out, uint64_t tag, const status *failure,
                   const operation_result *result) {
  size_t start = field_begin_message(out, ELEMENT);
  field_put_number(out, RESULT_TAG, tag);
  if (failure) {
    field_put_number(out, RESULT_CODE, status_code_of(failure));
    field_put_bytes(out, RESULT_MESSAGE, bytes_of_string(status_message(failure)));
  } else if (result) {
    put_outcome(out, result);
  }
  field_end_message(out, start);
}

// ---- Decoding

bool stream_next_element(decoder *in, bytes *element) {
  for (wire_field field; field_next(in, &field);) {
    *element = field.content;
    if (field.key == ELEMENT) return true;
  }
  return false;
}

static status *check_complete(const decoder *in, const char *message) {
  if (!in->failed) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT, "malformed %s message: it is cut short", message);
}

// A request from a newer client is refused rather than half obeyed.
static status *unknown_field(const wire_field *field, const char *message) {
  return status_new(STATUS_UNIMPLEMENTED, "field %llu of %s is unknown, or has the wrong type",
                    (unsigned long long)(field->key >> 3), message);
}

static size_t count_fields(bytes message, uint64_t key) {
  size_t count = 0;
  decoder in = decoder_of(message);
  for (wire_field field; field_next(&in, &field);) count += field.key == key;
  return count;
}

static status *decode_filter(arena *pool, bytes encoded, const row_filter **out) {
  if (*out) return status_new(STATUS_INVALID_ARGUMENT, "an operation has at most one filter");
  TRY(row_filter_check_size(encoded.size));
  WireFilter *wire;
  TRY(message_unpack(pool, &google__bigtable__v2__row_filter__descriptor, encoded, &wire));
  return filter_from_wire(pool, wire, out);
}

static status *decode_range(arena *pool, bytes encoded, row_range *out) {
  *out = ALL_ROWS;
  bool single = false;
  decoder in = decoder_of(encoded);
  for (wire_field field; field_next(&in, &field);) {
    if (field.key == RANGE_START) {
      out->start = field.content;
    } else if (field.key == RANGE_END) {
      out->end = field.content;
    } else if (field.key == RANGE_SINGLE) {
      single = field.number;
    } else {
      return unknown_field(&field, "RowRange");
    }
  }
  if (single) *out = row_range_single(pool, out->start);
  return check_complete(&in, "RowRange");
}

static status *decode_read(arena *pool, bytes encoded, read_request *out) {
  size_t range_count = count_fields(encoded, READ_RANGE);
  TRY(row_range_count_validate(range_count));
  row_range *ranges = arena_allocate(pool, range_count * sizeof *ranges);
  *out = (read_request){.rows = {ranges, 0}};
  decoder in = decoder_of(encoded);
  for (wire_field field; field_next(&in, &field);) {
    switch (field.key) {
      case READ_RANGE:
        TRY(decode_range(pool, field.content, &ranges[out->rows.count++]));
        break;
      case READ_FILTER:
        TRY(decode_filter(pool, field.content, &out->filter));
        break;
      case READ_ROW_LIMIT:
        out->row_limit = field.number;
        break;
      case READ_REVERSED_ROWS:
        out->reversed_rows = field.number;
        break;
      case READ_REVERSED_COLUMNS:
        out->reversed_columns = field.number;
        break;
      case READ_PAGE_BYTES:
        out->page_bytes = (uint32_t)MIN_OF(field.number, UINT32_MAX);
        break;
      case READ_CURSOR:
        out->cursor = field.number;
        break;
      default:
        return unknown_field(&field, "Read");
    }
  }
  TRY(check_complete(&in, "Read"));
  return read_request_validate(out);
}

// False unless the mutation is a well-formed SetCell and nothing else.
static bool decode_set_cell(bytes encoded, mutation *out) {
  wire_field field;
  decoder in = decoder_of(encoded);
  if (!field_next(&in, &field) || field.key != MUTATION_SET_CELL || in.rest.size > 0) return false;
  *out = (mutation){.kind = MUTATION_SET};
  for (in = decoder_of(field.content); field_next(&in, &field);) {
    if (field.key == SET_FAMILY) {
      out->family = field.content;
    } else if (field.key == SET_QUALIFIER) {
      out->qualifier = field.content;
    } else if (field.key == SET_TIMESTAMP) {
      out->timestamp_us = (int64_t)field.number;
    } else if (field.key == SET_VALUE) {
      out->value = field.content;
    } else {
      return false;
    }
  }
  return !in.failed;
}

static status *decode_mutation(arena *pool, bytes encoded, mutation *out) {
  if (decode_set_cell(encoded, out)) return NULL;
  WireMutation *wire;
  TRY(message_unpack(pool, &google__bigtable__v2__mutation__descriptor, encoded, &wire));
  return mutation_from_wire(wire, out);
}

static status *decode_rule(arena *pool, bytes encoded, mutation *out) {
  WireRule *wire;
  TRY(message_unpack(pool, &google__bigtable__v2__read_modify_write_rule__descriptor, encoded,
                     &wire));
  return rule_from_wire(wire, out);
}

static status *allocate_lists(arena *pool, bytes encoded, mutation **mutations,
                              mutation **otherwise) {
  size_t mutation_count = 0, otherwise_count = 0;
  decoder in = decoder_of(encoded);
  for (wire_field field; field_next(&in, &field);) {
    mutation_count += field.key == WRITE_MUTATION || field.key == WRITE_RULE;
    otherwise_count += field.key == WRITE_OTHERWISE;
  }
  TRY(mutation_count_validate(MAX_OF(mutation_count, otherwise_count)));
  *mutations = arena_allocate(pool, (mutation_count + otherwise_count) * sizeof(mutation));
  *otherwise = *mutations + mutation_count;
  return check_complete(&in, "Write");
}

static status *decode_write_option(const wire_field *field, write_request *out) {
  switch (field->key) {
    case WRITE_ROW:
      out->row = field->content;
      return NULL;
    case WRITE_CONDITIONAL:
      out->conditional = field->number;
      return NULL;
    case WRITE_TOKEN:
      out->idempotency_token = field->content;
      return NULL;
    case WRITE_SKIP_SYNC:
      out->skip_sync = field->number;
      return NULL;
    case WRITE_CLIENT:
      out->id.client = field->number;
      return NULL;
    case WRITE_SEQUENCE:
      out->id.sequence = field->number;
      return NULL;
    case WRITE_LOWEST_PENDING:
      out->id.lowest_pending = field->number;
      return NULL;
    default:
      return unknown_field(field, "Write");
  }
}

static status *decode_write(arena *pool, bytes encoded, write_request *out) {
  mutation *mutations = NULL, *otherwise = NULL;
  TRY(allocate_lists(pool, encoded, &mutations, &otherwise));
  *out = (write_request){.mutations = {mutations, 0}, .otherwise = {otherwise, 0}};
  size_t memory_limit = pool->heap_bytes + 2 * encoded.size + MAX_MESSAGE_BYTES;
  decoder in = decoder_of(encoded);
  for (wire_field field; field_next(&in, &field);) {
    if (field.key == WRITE_MUTATION) {
      TRY(decode_mutation(pool, field.content, &mutations[out->mutations.count++]));
    } else if (field.key == WRITE_RULE) {
      TRY(decode_rule(pool, field.content, &mutations[out->mutations.count++]));
    } else if (field.key == WRITE_OTHERWISE) {
      TRY(decode_mutation(pool, field.content, &otherwise[out->otherwise.count++]));
    } else if (field.key == WRITE_PREDICATE) {
      TRY(decode_filter(pool, field.content, &out->predicate));
    } else {
      TRY(decode_write_option(&field, out));
    }
    // Mutations are unpacked one by one, so the bound on a message's fields does not bound them
    // all.
    if (pool->heap_bytes > memory_limit) {
      return status_new(STATUS_INVALID_ARGUMENT, "malformed Write message: it has too many fields");
    }
  }
  return write_request_validate(out);
}

status *operation_decode(arena *pool, bytes element, uint64_t *tag, operation *out) {
  uint64_t kind = 0, tablet_id = 0, sample_bytes = 0, caller = 0;
  bytes read = NO_BYTES, write = NO_BYTES;
  wire_field unknown = {.key = OPERATION_TAG};
  *tag = 0;
  decoder in = decoder_of(element);
  for (wire_field field; field_next(&in, &field);) {
    if (field.key == OPERATION_TAG) {
      *tag = field.number;
    } else if (field.key == OPERATION_TABLET) {
      tablet_id = field.number;
    } else if (field.key == OPERATION_KIND) {
      kind = field.number;
    } else if (field.key == OPERATION_READ_BODY) {
      read = field.content;
    } else if (field.key == OPERATION_WRITE_BODY) {
      write = field.content;
    } else if (field.key == OPERATION_CALLER) {
      caller = field.number;
    } else if (field.key == OPERATION_SAMPLE_BYTES) {
      sample_bytes = field.number;
    } else {
      unknown = field;
    }
  }
  TRY(check_complete(&in, "Operation"));
  if (*tag == 0) return status_new(STATUS_INVALID_ARGUMENT, "an operation needs a tag");
  if (unknown.key != OPERATION_TAG) return unknown_field(&unknown, "Operation");
  if (kind > OPERATION_VERIFY) {
    return status_new(STATUS_UNIMPLEMENTED, "unknown kind of operation: %llu",
                      (unsigned long long)kind);
  }
  out->kind = (operation_kind)kind;
  out->tablet_id = tablet_id;
  out->caller = caller;
  if (kind == OPERATION_READ) return decode_read(pool, read, &out->read);
  if (kind == OPERATION_WRITE) return decode_write(pool, write, &out->write);
  out->sample_bytes = sample_bytes;
  return NULL;
}

static bool decode_samples(arena *pool, bytes element, operation_result *out) {
  key_sample *sample = ARENA_NEW(pool, key_sample, out->sample_count);
  out->samples = sample;
  decoder outer = decoder_of(element);
  for (wire_field field; field_next(&outer, &field);) {
    if (field.key != RESULT_SAMPLE) continue;
    decoder in = decoder_of(field.content);
    while (field_next(&in, &field)) {
      if (field.key == SAMPLE_ROW) sample->row = field.content;
      if (field.key == SAMPLE_OFFSET) sample->offset = field.number;
    }
    if (in.failed) return false;
    sample++;
  }
  return true;
}

static void decode_outcome_field(const wire_field *field, operation_result *out) {
  switch (field->key) {
    case RESULT_CELLS:
      out->cells = field->content;
      break;
    case RESULT_MATCHED:
      out->matched = field->number;
      break;
    case RESULT_LAST_ROW:
      out->last_row = field->content;
      break;
    case RESULT_CURSOR:
      out->cursor = field->number;
      break;
    case RESULT_ROW_COUNT:
      out->row_count = field->number;
      break;
    case RESULT_ROWS_SEEN:
      out->stats.rows_seen = field->number;
      break;
    case RESULT_CELLS_SEEN:
      out->stats.cells_seen = field->number;
      break;
    case RESULT_SAMPLE:
      out->sample_count++;
      break;
    default: // From a newer server.
      break;
  }
}

static status *decode_failure(uint64_t code, bytes message) {
  bool known = code <= STATUS_UNAUTHENTICATED ||
               (code >= STATUS_OUTCOME_UNKNOWN && code <= STATUS_WOULD_BLOCK);
  return status_new(known ? (status_code)code : STATUS_UNKNOWN, "%.*s",
                    (int)MIN_OF(message.size, MIB), message.size ? (const char *)message.data : "");
}

status *result_decode(arena *pool, bytes element, uint64_t *tag, operation_result *out) {
  uint64_t code = STATUS_OK;
  bytes message = NO_BYTES;
  *tag = 0;
  *out = (operation_result){0};
  decoder in = decoder_of(element);
  for (wire_field field; field_next(&in, &field);) {
    if (field.key == RESULT_TAG) {
      *tag = field.number;
    } else if (field.key == RESULT_CODE) {
      code = field.number;
    } else if (field.key == RESULT_MESSAGE) {
      message = field.content;
    } else {
      decode_outcome_field(&field, out);
    }
  }
  if (in.failed || (out->sample_count > 0 && !decode_samples(pool, element, out))) {
    return status_new(STATUS_INTERNAL, "the server sent a malformed result");
  }
  return code == STATUS_OK ? NULL : decode_failure(code, message);
}
