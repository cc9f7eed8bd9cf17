// Feeds pages to the chunk writer, and reads its messages back as strictly as any client does.
#include "common/base/random.h"
#include "common/model/cell_block.h"
#include "common/model/limits.h"
#include "tabletserver/google/chunk_writer.h"
#include "tabletserver/google/data_wire.h"
#include "tests/support/testing.h"

typedef DATA_TYPE(ReadRowsResponse) Response;
typedef DATA_TYPE(ReadRowsResponse__CellChunk) Chunk;

#define CLIENT_LIMIT_BYTES (4 * MIB)

typedef struct client {
  chunk_writer writer;
  cell_block_writer rows; // Those committed, and then the open one.
  size_t committed_bytes;
  buffer row, family, qualifier, label, value, furthest;
  int64_t timestamp_us;
  size_t value_size;
  bool in_row, in_value;
  size_t messages, messages_inside_rows, largest_message, resets, progress_keys;
} client;

static void advance_to(client *reader, bytes key) {
  int order = bytes_compare(key, buffer_bytes(&reader->furthest));
  ck_assert(key.size > 0);
  ck_assert(reader->furthest.size == 0 || (reader->writer.reversed ? order < 0 : order > 0));
}

static void begin_cell(client *reader, const Chunk *chunk) {
  if (!reader->in_row) {
    advance_to(reader, bytes_from_wire(chunk->row_key));
    ck_assert(chunk->family_name);
    buffer_assign(&reader->row, bytes_from_wire(chunk->row_key));
  }
  if (chunk->family_name) {
    ck_assert(chunk->qualifier);
    buffer_assign(&reader->family, bytes_of_string(chunk->family_name->value));
  }
  if (chunk->qualifier) buffer_assign(&reader->qualifier, bytes_from_wire(chunk->qualifier->value));
  buffer_assign(&reader->label, chunk->n_labels ? bytes_of_string(chunk->labels[0]) : NO_BYTES);
  reader->timestamp_us = chunk->timestamp_micros;
  reader->value_size = chunk->value_size ? (size_t)chunk->value_size : chunk->value.len;
  reader->value.size = 0;
  reader->in_row = true;
}

static void read_chunk(client *reader, const Chunk *chunk) {
  if (chunk->row_status_case ==
      DATA_CONSTANT(READ_ROWS_RESPONSE__CELL_CHUNK__ROW_STATUS_RESET_ROW)) {
    ck_assert(reader->in_row);
    ck_assert_uint_eq(protobuf_c_message_get_packed_size(&chunk->base), 2);
    reader->rows.out.size = reader->committed_bytes;
    reader->in_row = reader->in_value = reader->rows.in_row = false;
    reader->resets++;
    return;
  }
  if (reader->in_row && chunk->row_key.len > 0) {
    ASSERT_BYTES(bytes_from_wire(chunk->row_key), buffer_bytes(&reader->row));
  }
  if (reader->in_value) {
    ck_assert(!chunk->family_name && !chunk->qualifier);
    ck_assert(!chunk->timestamp_micros && !chunk->n_labels);
  } else {
    begin_cell(reader, chunk);
  }
  buffer_append(&reader->value, bytes_from_wire(chunk->value));
  reader->in_value = chunk->value_size > 0;
  if (reader->in_value) {
    ck_assert(!chunk->commit_row && (size_t)chunk->value_size == reader->value_size);
    return;
  }
  ck_assert_uint_eq(reader->value.size, reader->value_size);
  cell_block_add(&reader->rows,
                 &(cell){buffer_bytes(&reader->row), buffer_bytes(&reader->family),
                         buffer_bytes(&reader->qualifier), reader->timestamp_us,
                         buffer_bytes(&reader->value), buffer_bytes(&reader->label)});
  if (!chunk->commit_row) return;
  cell_block_end_row(&reader->rows);
  reader->committed_bytes = reader->rows.out.size;
  reader->in_row = false;
  buffer_assign(&reader->furthest, buffer_bytes(&reader->row));
}

static void receive(void *context, buffer message) {
  client *reader = context;
  arena pool = {0};
  Response *response;
  ASSERT_OK(message_unpack(&pool, DATA_DESCRIPTOR(read_rows_response), buffer_bytes(&message),
                           &response));
  bytes progress = bytes_from_wire(response->last_scanned_row_key);
  if (progress.size > 0) {
    ck_assert(response->n_chunks == 0 && !reader->in_row);
    advance_to(reader, progress);
    buffer_assign(&reader->furthest, progress);
    reader->progress_keys++;
  }
  ck_assert(response->n_chunks == 0 || response->chunks[0]->row_key.len > 0);
  for (size_t i = 0; i < response->n_chunks; i++) read_chunk(reader, response->chunks[i]);
  reader->messages++;
  reader->messages_inside_rows += reader->in_row;
  reader->largest_message = MAX_OF(reader->largest_message, message.size);
  arena_free(&pool);
  buffer_free(&message);
}

static void client_open(client *reader, bool whole_rows) {
  *reader = (client){.writer = {.whole_rows = whole_rows, .send = receive, .context = reader}};
}

static void client_close(client *reader) {
  chunk_writer_free(&reader->writer);
  buffer *owned[] = {&reader->rows.out, &reader->row,   &reader->family,  &reader->qualifier,
                     &reader->label,    &reader->value, &reader->furthest};
  for (size_t i = 0; i < COUNT_OF(owned); i++) buffer_free(owned[i]);
}

// Empties `block`.
static void feed(client *reader, cell_block_writer *block, page fetched) {
  fetched.cells = buffer_bytes(&block->out);
  ASSERT_OK(chunk_writer_add(&reader->writer, &fetched));
  if (fetched.is_last && reader->writer.unsent.size > 0) {
    receive(reader, buffer_take(&reader->writer.unsent));
  }
  buffer_free(&block->out);
  *block = (cell_block_writer){0};
}

static bytes filler(size_t size) {
  static uint8_t pattern[6 * MIB];
  static size_t filled;
  for (; filled < size; filled++) pattern[filled] = (uint8_t)(filled % 251);
  return bytes_of(pattern, size);
}

static void add(cell_block_writer *block, const char *row, size_t value_size, bool ends_row) {
  cell_block_add(
      block,
      &(cell){.row = bytes_of_string(row), .family = LITERAL("f"), .value = filler(value_size)});
  if (ends_row) cell_block_end_row(block);
}

static cell random_cell(rng *source, bytes row) {
  static const char *const names[] = {"", "a", "b"};
  static const int64_t times[] = {0, 1, 128, INT64_MAX};
  size_t size = rng_below(source, 150) == 0 ? rng_below(source, 3 * MIB) : rng_below(source, 300);
  return (cell){row,
                bytes_of_string(names[1 + rng_below(source, 2)]),
                bytes_of_string(names[rng_below(source, 3)]),
                times[rng_below(source, COUNT_OF(times))],
                filler(rng_below(source, 5) ? size : 0),
                bytes_of_string(names[rng_below(source, 3)])};
}

START_TEST(random_pages_read_back_as_their_cells) {
  rng source = {test_seed() + (uint64_t)_i};
  client reader;
  client_open(&reader, _i % 2);
  cell_block_writer expected = {0}, block = {0};
  uint64_t cells = 0;
  for (uint32_t number = 0; number < 200; number++) {
    uint8_t key[4];
    put_big_u32(key, number);
    for (bool ends_row = false; !ends_row; cells++) {
      cell next = random_cell(&source, bytes_of(key, sizeof key));
      cell_block_add(&expected, &next);
      cell_block_add(&block, &next);
      ends_row = rng_below(&source, 3) == 0;
      if (ends_row) cell_block_end_row(&expected), cell_block_end_row(&block);
      if (rng_below(&source, 10) == 0) feed(&reader, &block, (page){0});
    }
  }
  feed(&reader, &block, (page){.is_last = true});

  ck_assert(bytes_equal(buffer_bytes(&reader.rows.out), buffer_bytes(&expected.out)));
  ck_assert_uint_eq(reader.writer.rows_returned, 200);
  ck_assert_uint_eq(reader.writer.cells_returned, cells);
  if (reader.writer.whole_rows) {
    ck_assert_uint_eq(reader.messages_inside_rows, 0);
  } else {
    ck_assert_uint_lt(reader.largest_message, CLIENT_LIMIT_BYTES);
  }
  buffer_free(&expected.out);
  client_close(&reader);
}

START_TEST(a_small_row_is_never_cut_even_across_pages) {
  client reader;
  client_open(&reader, false);
  cell_block_writer block = {0};
  add(&block, "a", 10, true);
  add(&block, "b", 500 * KIB, false);
  feed(&reader, &block, (page){0});
  ck_assert_uint_eq(reader.messages, 1);
  add(&block, "b", 400 * KIB, true);
  feed(&reader, &block, (page){.is_last = true});
  ck_assert(reader.messages == 2 && reader.messages_inside_rows == 0);
  client_close(&reader);
}

START_TEST(a_row_that_fits_gos_limit_gets_a_message_that_does) {
  client reader;
  client_open(&reader, true);
  cell_block_writer block = {0};
  add(&block, "a", 900 * KIB, true);
  add(&block, "b", 10, false);
  add(&block, "b", CLIENT_LIMIT_BYTES - KIB, true);
  add(&block, "c", 900 * KIB, true);
  feed(&reader, &block, (page){.is_last = true});
  ck_assert_uint_eq(reader.messages, 3);
  ck_assert_uint_lt(reader.largest_message, CLIENT_LIMIT_BYTES);
  client_close(&reader);
}

START_TEST(a_restarted_row_is_reset_only_if_part_was_sent) {
  bool is_large = _i % 2, whole_rows = _i / 2;
  client reader;
  client_open(&reader, whole_rows);
  cell_block_writer block = {0}, expected = {0};
  add(&block, "a", 1, true);
  add(&block, "b", is_large ? 5 * MIB : 5, false);
  feed(&reader, &block, (page){0});
  add(&block, "b", 7, true);
  feed(&reader, &block, (page){.restarts_row = true, .is_last = true});

  add(&expected, "a", 1, true);
  add(&expected, "b", 7, true);
  ASSERT_BYTES(buffer_bytes(&reader.rows.out), buffer_bytes(&expected.out));
  ck_assert_uint_eq(reader.resets, is_large && !whole_rows);
  ck_assert_uint_eq(reader.writer.cells_returned, 2);
  buffer_free(&expected.out);
  client_close(&reader);
}

START_TEST(a_restarted_row_may_have_vanished) {
  client reader;
  client_open(&reader, false);
  cell_block_writer block = {0};
  add(&block, "b", 5 * MIB, false);
  feed(&reader, &block, (page){0});
  feed(&reader, &block, (page){.restarts_row = true, .last_row = LITERAL("c")});
  feed(&reader, &block, (page){.is_last = true});
  ck_assert(reader.resets == 1 && reader.progress_keys == 1 && !reader.in_row);
  ck_assert_uint_eq(reader.rows.out.size, 0);
  client_close(&reader);
}

START_TEST(progress_keys_only_move_on_and_only_between_rows) {
  const char *const *keys = _i ? (const char *[]){"z", "y", "x"} : (const char *[]){"a", "b", "c"};
  client reader;
  client_open(&reader, false);
  reader.writer.reversed = _i;
  cell_block_writer block = {0};
  add(&block, keys[0], 1, true);
  feed(&reader, &block, (page){.last_row = bytes_of_string(keys[0])});
  feed(&reader, &block, (page){.last_row = bytes_of_string(keys[0])});
  ck_assert_uint_eq(reader.progress_keys, 0);
  feed(&reader, &block, (page){.last_row = bytes_of_string(keys[1])});
  feed(&reader, &block, (page){.last_row = bytes_of_string(keys[1])});
  ck_assert_uint_eq(reader.progress_keys, 1);
  add(&block, "m", 3 * MIB, false);
  feed(&reader, &block, (page){.last_row = bytes_of_string(keys[2])});
  ck_assert_uint_eq(reader.progress_keys, 1);
  client_close(&reader);
}

START_TEST(a_row_too_large_for_one_message_is_refused_for_go) {
  client reader;
  client_open(&reader, true);
  // Room that is never touched, so that the test stays quick.
  buffer_reserve(&reader.writer.unsent, MAX_MESSAGE_BYTES + MIB);
  reader.writer.unsent.size = MAX_MESSAGE_BYTES - 10;
  cell_block_writer block = {0};
  add(&block, "wide", 20, false);
  ASSERT_FAILS(chunk_writer_add(&reader.writer, &(page){.cells = buffer_bytes(&block.out)}),
               STATUS_FAILED_PRECONDITION, "row wide is larger than 256 MiB");
  buffer_free(&block.out);
  client_close(&reader);
}

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, random_pages_read_back_as_their_cells, 0, 8);
  tcase_add_test(tests, a_small_row_is_never_cut_even_across_pages);
  tcase_add_test(tests, a_row_that_fits_gos_limit_gets_a_message_that_does);
  tcase_add_loop_test(tests, a_restarted_row_is_reset_only_if_part_was_sent, 0, 4);
  tcase_add_test(tests, a_restarted_row_may_have_vanished);
  tcase_add_loop_test(tests, progress_keys_only_move_on_and_only_between_rows, 0, 2);
  tcase_add_test(tests, a_row_too_large_for_one_message_is_refused_for_go);
}
