#include "common/model/limits.h"
#include "common/wire/field.h"
#include "common/wire/operation_wire.h"
#include "common/wire/row_wire.h"
#include "generate.h"
#include "stele/v1/data.pb-c.h"

#define SAME(field) (a->field == b->field)
#define SAME_BYTES(field) bytes_equal(a->field, b->field)

static bool same_filter(const row_filter *a, const row_filter *b) {
  if (!a || !b) return a == b;
  bool same = SAME(kind) && SAME(child_count) && SAME_BYTES(text) && SAME(range.start_kind) &&
              SAME(range.end_kind) && SAME_BYTES(range.start) && SAME_BYTES(range.end) &&
              SAME(times.start_us) && SAME(times.end_us) && SAME(count) && SAME(probability);
  for (size_t i = 0; same && i < a->child_count; i++) {
    same = same_filter(&a->children[i], &b->children[i]);
  }
  return same;
}

static bool same_mutations(mutation_list left, mutation_list right) {
  bool same = left.count == right.count;
  for (size_t i = 0; same && i < left.count; i++) {
    const mutation *a = &left.items[i], *b = &right.items[i];
    same = SAME(kind) && SAME_BYTES(family) && SAME_BYTES(qualifier) && SAME_BYTES(value) &&
           SAME(timestamp_us) && SAME(round_timestamp) && SAME(times.start_us) &&
           SAME(times.end_us) && SAME(amount) && SAME(no_amount);
  }
  return same;
}

static bool same_operation(const operation *a, const operation *b) {
  if (!SAME(kind) || !SAME(tablet_id)) return false;
  if (a->kind == OPERATION_WRITE) {
    return SAME_BYTES(write.row) && same_mutations(a->write.mutations, b->write.mutations) &&
           SAME(write.conditional) && same_filter(a->write.predicate, b->write.predicate) &&
           same_mutations(a->write.otherwise, b->write.otherwise) &&
           SAME_BYTES(write.idempotency_token) && SAME(write.skip_sync) && SAME(write.id.client) &&
           SAME(write.id.sequence) && SAME(write.id.lowest_pending);
  }
  if (a->kind != OPERATION_READ) return SAME(sample_bytes);
  bool same = SAME(read.rows.count) && same_filter(a->read.filter, b->read.filter) &&
              SAME(read.row_limit) && SAME(read.reversed_rows) && SAME(read.reversed_columns) &&
              SAME(read.page_bytes) && SAME(read.cursor);
  for (size_t i = 0; same && i < a->read.rows.count; i++) {
    same = SAME_BYTES(read.rows.ranges[i].start) && SAME_BYTES(read.rows.ranges[i].end);
  }
  return same;
}

static operation random_operation(generator *from) {
  operation made = {.kind = roll(from, roll(from, 10) ? 2 : OPERATION_VERIFY + 1)};
  made.tablet_id = rng_next(&from->source);
  if (made.kind == OPERATION_READ) {
    made.read = random_read(from);
    made.read.cursor = rng_next(&from->source) * roll(from, 2);
  } else if (made.kind == OPERATION_WRITE) {
    made.write = random_write(from);
    made.write.skip_sync = roll(from, 2);
    made.write.id = (write_id){~made.tablet_id, made.tablet_id >> 20, made.tablet_id >> 60};
  } else if (made.kind == OPERATION_SAMPLE) {
    made.sample_bytes = roll(from, GIB);
  }
  return made;
}

// The canonical encoding of the same message.
static bytes repacked(arena *pool, const ProtobufCMessageDescriptor *descriptor, bytes encoded) {
  ProtobufCMessage *message;
  ASSERT_OK(message_unpack(pool, descriptor, encoded, &message));
  buffer packed = {0};
  message_pack(&packed, message);
  bytes copy = arena_copy(pool, buffer_bytes(&packed));
  buffer_free(&packed);
  return copy;
}

START_TEST(operations_survive_the_wire_and_protobuf_c) {
  enum { OPERATIONS = 2000 };
  arena pool = {0};
  generator from = {{test_seed()}, .pool = &pool};
  operation *sent = ARENA_NEW(&pool, operation, OPERATIONS);
  buffer message = {0};
  for (size_t i = 0; i < OPERATIONS; i++) {
    sent[i] = random_operation(&from);
    operation_encode(&message, i + 1, &sent[i]);
  }
  bytes forms[] = {buffer_bytes(&message),
                   repacked(&pool, &stele__v1__operations__descriptor, buffer_bytes(&message))};
  for (size_t form = 0; form < COUNT_OF(forms); form++) {
    decoder in = decoder_of(forms[form]);
    size_t count = 0;
    for (bytes element; stream_next_element(&in, &element); count++) {
      uint64_t tag;
      operation received;
      ASSERT_OK(operation_decode(&pool, element, &tag, &received));
      if (tag != count + 1 || !same_operation(&sent[count], &received)) ck_abort_msg("%zu", count);
    }
    ck_assert(!in.failed && count == OPERATIONS);
  }
  buffer_free(&message);
  arena_free(&pool);
}

START_TEST(fields_have_the_numbers_of_the_proto_file) {
  arena pool = {0};
  buffer message = {0};
  row_range ranges[] = {row_range_single(&pool, LITERAL("a")), {LITERAL("b"), LITERAL("c")}};
  operation read = {OPERATION_READ, 2, .read = {{ranges, 2}, &PLAIN(SINK), 3, true, false, 4, 5}};
  operation write = {OPERATION_WRITE, .write = {LITERAL("r"),
                                                MUTATIONS(SET("f", "q", 6, "v")),
                                                true,
                                                &PLAIN(SINK),
                                                MUTATIONS(DELETE_ROW),
                                                LITERAL("a token!"),
                                                false,
                                                {7, 8, 9}}};
  operation_encode(&message, 1, &read);
  operation_encode(&message, 2, &write);
  Stele__V1__Operations *wire;
  ASSERT_OK(
      message_unpack(&pool, &stele__v1__operations__descriptor, buffer_bytes(&message), &wire));
  const Stele__V1__Read *r = wire->operations[0]->read;
  ck_assert(wire->operations[0]->tag == 1 && wire->operations[0]->tablet_id == 2);
  ck_assert(r->rows[0]->single && r->rows[1]->start.data[0] == 'b' && r->filter->sink);
  ck_assert(r->row_limit == 3 && r->reversed_rows && r->page_bytes == 4 && r->cursor == 5);
  const Stele__V1__Write *w = wire->operations[1]->write;
  const Google__Bigtable__V2__Mutation__SetCell *set = w->mutations[0]->set_cell;
  ck_assert(set->family_name[0] == 'f' && set->timestamp_micros == 6 && set->value.data[0] == 'v');
  ck_assert(w->conditional && w->predicate->sink && w->otherwise[0]->delete_from_row);
  ck_assert(w->idempotency_token.len == 8 && !w->skip_sync);
  ck_assert(w->client == 7 && w->sequence == 8 && w->lowest_pending == 9);
  buffer_free(&message);
  arena_free(&pool);
}

START_TEST(results_survive_the_wire_and_borrow_their_cells) {
  arena pool = {0};
  buffer message = {0};
  key_sample samples[] = {{LITERAL("m"), 10}, {NO_BYTES, 20}};
  result_encode(
      &message, 1, NULL,
      &(operation_result){LITERAL("cells"), true, LITERAL("z"), 2, 3, {4, 5}, samples, 2});
  status *failure = status_new(STATUS_NOT_SERVING, "it moved");
  result_encode(&message, 6, failure, NULL);
  status_free(failure);

  Stele__V1__Results *wire;
  ASSERT_OK(message_unpack(&pool, &stele__v1__results__descriptor, buffer_bytes(&message), &wire));
  const Stele__V1__Result *w = wire->results[0];
  ck_assert(w->cells.len == 5 && w->matched && w->last_row.len == 1 && w->cursor == 2);
  ck_assert(w->row_count == 3 && w->rows_seen == 4 && w->cells_seen == 5);
  ck_assert(w->samples[1]->offset == 20 && wire->results[1]->code == STATUS_NOT_SERVING);

  decoder in = decoder_of(buffer_bytes(&message));
  bytes element;
  uint64_t tag;
  operation_result r;
  ck_assert(stream_next_element(&in, &element));
  ASSERT_OK(result_decode(&pool, element, &tag, &r));
  ASSERT_BYTES(r.cells, LITERAL("cells"));
  ck_assert(r.cells.data > element.data && r.cells.data < element.data + element.size);
  ck_assert(tag == 1 && r.matched && r.last_row.size == 1 && r.cursor == 2 && r.row_count == 3);
  ck_assert(r.stats.rows_seen == 4 && r.stats.cells_seen == 5 && r.sample_count == 2);
  ck_assert(r.samples[0].row.size == 1 && r.samples[0].offset == 10 && r.samples[1].offset == 20);
  element.size--;
  ASSERT_FAILS(result_decode(&pool, element, &tag, &r), STATUS_INTERNAL, "malformed");
  ck_assert(stream_next_element(&in, &element));
  ASSERT_FAILS(result_decode(&pool, element, &tag, &r), STATUS_NOT_SERVING, "it moved");
  ck_assert(tag == 6 && !stream_next_element(&in, &element) && !in.failed);
  buffer_free(&message);
  arena_free(&pool);
}

START_TEST(plain_reads_and_writes_decode_without_the_heap) {
  static const uint8_t value[4096];
  uint64_t space[64], tag = 0;
  arena pool = arena_over(space, sizeof space);
  row_range row = row_range_single(&pool, LITERAL("row"));
  mutation set = CHANGE(SET, "f", "q", .value = bytes_of(value, sizeof value));
  buffer message = {0};
  operation_encode(&message, 1, &(operation){OPERATION_READ, .read.rows = {&row, 1}});
  operation_encode(&message, 2, &(operation){OPERATION_WRITE, .write = *WRITE("row", set)});
  decoder in = decoder_of(buffer_bytes(&message));
  operation received;
  for (bytes element; stream_next_element(&in, &element);) {
    ASSERT_OK(operation_decode(&pool, element, &tag, &received));
  }
  ck_assert(tag == 2 && pool.heap_bytes == 0);
  buffer_free(&message);
}

// `fields` follow a tag.
static void assert_refused(bytes fields, status_code code, const char *text) {
  arena pool = {0};
  buffer element = {0};
  field_put_number(&element, VARINT_FIELD(1), 77);
  buffer_append(&element, fields);
  uint64_t tag;
  ASSERT_FAILS(operation_decode(&pool, buffer_bytes(&element), &tag, &(operation){0}), code, text);
  ck_assert_uint_eq(tag, 77);
  buffer_free(&element);
  arena_free(&pool);
}

START_TEST(a_bad_operation_fails_alone_and_keeps_its_tag) {
  const struct {
    bytes fields;
    status_code code;
    const char *text;
  } cases[] = {
      {LITERAL("\x22\x05\x18"), STATUS_INVALID_ARGUMENT, "malformed Operation"},
      {LITERAL("\x22\x01\x18"), STATUS_INVALID_ARGUMENT, "malformed Read"},
      {LITERAL("\x22\x03\x0a\x01\x0a"), STATUS_INVALID_ARGUMENT, "malformed RowRange"},
      {LITERAL("\x18\x06"), STATUS_UNIMPLEMENTED, "kind of operation"},
      {LITERAL("\x78\x01"), STATUS_UNIMPLEMENTED, "field 15 of Operation"},
      {LITERAL("\x22\x02\x78\x01"), STATUS_UNIMPLEMENTED, "field 15 of Read"},
      {LITERAL("\x22\x04\x0a\x00\x0a\x00"), STATUS_INVALID_ARGUMENT, "ascending and disjoint"},
      {LITERAL("\x22\x08\x0a\x06\x0a\x01z\x12\x01y"), STATUS_INVALID_ARGUMENT, "less than"},
      {LITERAL("\x22\x04\x12\x00\x12\x00"), STATUS_INVALID_ARGUMENT, "at most one filter"},
      {LITERAL("\x22\x05\x12\x03\x88\x01\x00"), STATUS_INVALID_ARGUMENT, "pass_all_filter must"},
      {LITERAL("\x22\x05\x12\x03\xf8\x01\x01"), STATUS_UNIMPLEMENTED, "filter field 31"},
      {LITERAL("\x22\x04\x12\x02\x58\x00"), STATUS_INVALID_ARGUMENT, "row limit"},
      {LITERAL("\x18\x01"), STATUS_INVALID_ARGUMENT, "Row keys must be non-empty"},
      {LITERAL("\x18\x01\x2a\x02\x78\x01"), STATUS_UNIMPLEMENTED, "field 15 of Write"},
      {LITERAL("\x18\x01\x2a\x02\x12\x00"), STATUS_INVALID_ARGUMENT, "mutation is empty"},
      {LITERAL("\x18\x01\x2a\x02\x1a\x00"), STATUS_INVALID_ARGUMENT, "neither an append nor"},
      {LITERAL("\x18\x01\x2a\x0a\x0a\x01r\x12\x05\x0a\x03\x0a\x01\x00"), STATUS_INVALID_ARGUMENT,
       "NUL"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    assert_refused(cases[i].fields, cases[i].code, cases[i].text);
  }
}

START_TEST(huge_and_deep_operations_are_refused_before_they_are_built) {
  enum { DEPTH = 3000 };
  buffer fields = {0};
  size_t starts[DEPTH];
  for (size_t i = 0; i < DEPTH; i++) {
    starts[i] = field_begin_message(&fields, i == 0 ? SIZED_FIELD(4) : SIZED_FIELD(i == 1 ? 2 : 1));
  }
  for (size_t i = DEPTH; i-- > 0;) field_end_message(&fields, starts[i]);
  assert_refused(buffer_bytes(&fields), STATUS_INVALID_ARGUMENT, "nested too deeply");

  buffer_assign(&fields, LITERAL("\x18\x01"));
  size_t start = field_begin_message(&fields, SIZED_FIELD(5));
  for (int i = 0; i <= MAX_MUTATIONS; i++) buffer_append(&fields, LITERAL("\x12\x00"));
  field_end_message(&fields, start);
  assert_refused(buffer_bytes(&fields), STATUS_INVALID_ARGUMENT, "100001 mutations");
  buffer_free(&fields);
}

START_TEST(aggregate_inputs_are_read_as_googles_clients_send_them) {
#define CELL "\x0a\x01s\x12\x03\x42\x01q\x1a\x02\x48\x00"
  const struct {
    bytes encoded;
    const char *refusal;
    int64_t amount;
    bool no_amount;
  } cases[] = {
      {LITERAL("\x2a\x10" CELL "\x22\x02\x30\x05"), .amount = 5},
      {LITERAL("\x2a\x0c" CELL), .amount = 0},
      {LITERAL("\x32\x0c" CELL), .no_amount = true},
      {LITERAL("\x32\x18" CELL "\x22\x0a\x42\x08\0\0\0\0\0\0\x01\x02"), .amount = 258},
      {LITERAL("\x32\x18" CELL "\x22\x0a\x12\x08\xff\xff\xff\xff\xff\xff\xff\xff"), .amount = -1},
      {LITERAL("\x32\x11" CELL "\x22\x03\x12\x01x"), .refusal = "8 big-endian bytes"},
      {LITERAL("\x2a\x11" CELL "\x22\x03\x42\x01x"), .refusal = "int_value"},
      {LITERAL("\x2a\x11" CELL "\x22\x03\x1a\x01x"), .refusal = "int_value"}, // A string.
      {LITERAL("\x2a\x03\x0a\x01s"), .refusal = "raw_value"},
      {LITERAL("\x2a\x05\x12\x03\x42\x01q"), .refusal = "raw_timestamp_micros"},
  };
  arena pool = {0};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    WireMutation *wire;
    mutation_list list;
    ASSERT_OK(message_unpack(&pool, &google__bigtable__v2__mutation__descriptor, cases[i].encoded,
                             &wire));
    status *failure = mutations_from_wire(&pool, &wire, 1, &list);
    if (cases[i].refusal) {
      ASSERT_FAILS(failure, STATUS_INVALID_ARGUMENT, cases[i].refusal);
      continue;
    }
    ASSERT_OK(failure);
    mutation expected = ADD("s", "q", 0, cases[i].amount);
    expected.no_amount = cases[i].no_amount;
    ck_assert_msg(same_mutations(list, MUTATIONS(expected)), "case %zu", i);
  }
  arena_free(&pool);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, operations_survive_the_wire_and_protobuf_c);
  tcase_add_test(tests, fields_have_the_numbers_of_the_proto_file);
  tcase_add_test(tests, results_survive_the_wire_and_borrow_their_cells);
  tcase_add_test(tests, plain_reads_and_writes_decode_without_the_heap);
  tcase_add_test(tests, a_bad_operation_fails_alone_and_keeps_its_tag);
  tcase_add_test(tests, huge_and_deep_operations_are_refused_before_they_are_built);
  tcase_add_test(tests, aggregate_inputs_are_read_as_googles_clients_send_them);
}
