// Any bytes as a result, and as an operation. An operation that decodes is encoded again, and then
// read or resolved against a small table, which never changes.
#include "common/wire/field.h"
#include "common/wire/operation_wire.h"
#include "tabletserver/row/reader.h"
#include "tabletserver/row/resolver.h"

enum { NOW_US = 10000, MOST_PAGES = 20 };

static lsm_tree *tree;

static int64_t fixed_time_us(void) {
  return NOW_US;
}

static void ignore_change(void *context) {
  (void)context;
}

static schema *new_schema(void) {
  static const gc_rule parts[] = {{GC_MAX_VERSIONS, .max_versions = 2},
                                  {GC_MAX_AGE, .max_age_us = NOW_US - 2000}};
  static const family families[] = {
      {1, "a", .gc = {GC_MAX_VERSIONS, .max_versions = 3}},
      {2, "b", .gc = {GC_INTERSECTION, .children = parts, .child_count = 2}, .holds_text = true},
      {3, "c", .gc = {GC_UNION, .children = parts, .child_count = 2}, .aggregate = AGGREGATE_SUM}};
  static const locality_group group = {.name = "default", .block_bytes = 4096};
  return schema_new(&(schema){.name = "t",
                              .families = families,
                              .family_count = COUNT_OF(families),
                              .groups = &group,
                              .group_count = 1});
}

// It is never flushed, so it needs no store.
static void open_table(void) {
  lsm_engine *engine = lsm_engine_new(
      &(lsm_options){.memory_bytes = GIB, .wall_time_us = fixed_time_us, .manual = true});
  lsm_tree_options options = {new_schema(), .contents = &(manifest){0}, .on_change = ignore_change};
  INVARIANT(!lsm_tree_open(engine, &options, &tree));
  schema_release(options.table);
  for (uint32_t i = 0; i < 48; i++) {
    lsm_entry entry = {ENTRY_CELL, 1 + i % 3, bytes_of("a", i / 3 % 2), LITERAL("8 bytes!"),
                       .timestamp_us = 1000 * (int64_t)(i / 6 % 4)};
    lsm_write write = {i < 24 ? LITERAL("a") : LITERAL("b"), i + 1, &entry, 1};
    lsm_tree_apply(tree, &write, NO_LOG_POSITION);
    lsm_tree_publish(tree, i + 1);
  }
}

static void check_block(bytes block) {
  cell_block_reader cells = cell_block_read(block);
  while (cell_block_next(&cells)) INVARIANT(cells.current.family.size > 0);
  INVARIANT(!cell_block_finish(&cells));
}

static status *run_read(lsm_view *view, const read_request *request, bool must_not_block,
                        arena *pool) {
  row_reader *reader;
  TRY(row_reader_open(view, request, must_not_block, pool, &reader));
  cell_block_writer page = {0};
  operation_result result = {.cursor = 1};
  status *failure = NULL;
  for (int i = 0; !failure && result.cursor && i < MOST_PAGES; i++) {
    cell_block_reset(&page);
    failure = row_reader_next_page(reader, &page, &result);
    if (!failure) check_block(result.cells);
  }
  buffer_free(&page.out);
  row_reader_close(reader);
  return failure;
}

static status *run_write(lsm_view *view, const write_request *request, bool must_not_block,
                         arena *pool) {
  const schema *table = lsm_view_schema(view);
  write_context context = {table, write_needs_view(table, request) ? view : NULL, NOW_US,
                           must_not_block};
  resolved_write resolved;
  TRY(write_resolve(&context, request, pool, &resolved));
  check_block(resolved.cells);
  for (size_t i = 0; i < resolved.count; i++) {
    const lsm_entry *entry = &resolved.entries[i];
    INVARIANT(schema_family(table, entry->family_id) && entry->timestamp_us >= 0);
    INVARIANT(time_range_contains(entry->times, entry->times.start_us));
  }
  return NULL;
}

static void check_encodes(arena *pool, const operation *request) {
  buffer message = {0};
  operation_encode(&message, 1, request);
  decoder in = decoder_of(buffer_bytes(&message));
  bytes element;
  uint64_t tag;
  INVARIANT(stream_next_element(&in, &element));
  INVARIANT(!operation_decode(pool, element, &tag, &(operation){0}));
  buffer_free(&message);
}

static void try_operation(arena *pool, bytes element) {
  uint64_t tag;
  operation request;
  status *failure = operation_decode(pool, element, &tag, &request);
  if (failure || request.kind > OPERATION_WRITE) {
    status_free(failure);
    return;
  }
  check_encodes(pool, &request);
  lsm_view *view = lsm_view_open(tree, VIEW_APPLIED, pool);
  for (int must_not_block = 0; must_not_block < 2; must_not_block++) {
    status_free(request.kind == OPERATION_READ
                    ? run_read(view, &request.read, must_not_block, pool)
                    : run_write(view, &request.write, must_not_block, pool));
  }
  lsm_view_close(view);
}

// Tries the input as one field of an otherwise valid read or write, which is far easier to hit on.
static void try_inside(arena *pool, operation_kind kind, bytes body, uint8_t key, bytes input) {
  buffer element = {0};
  field_put_number(&element, VARINT_FIELD(1), 1);
  field_put_number(&element, VARINT_FIELD(3), kind);
  size_t start = field_begin_message(&element, SIZED_FIELD(kind == OPERATION_READ ? 4 : 5));
  buffer_append(&element, body);
  if (key) {
    field_put_bytes(&element, key, input);
  } else {
    buffer_append(&element, input);
  }
  field_end_message(&element, start);
  try_operation(pool, buffer_bytes(&element));
  buffer_free(&element);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!tree) open_table();
  arena pool = {0};
  bytes input = bytes_of(data, size);
  status_free(result_decode(&pool, input, &(uint64_t){0}, &(operation_result){0}));
  try_operation(&pool, input);
  bytes all_rows = LITERAL("\x0a\x00"), one_row = LITERAL("\x0a\x01\x61");
  try_inside(&pool, OPERATION_READ, all_rows, SIZED_FIELD(2), input);
  try_inside(&pool, OPERATION_WRITE, one_row, SIZED_FIELD(2), input);
  try_inside(&pool, OPERATION_WRITE, one_row, 0, input);
  arena_free(&pool);
  return 0;
}
