#include "table.h"

#include "common/base/escape.h"

#include <stdio.h>

// Check's own assertions write to a file even when they hold.
#define EXPECT(condition) ((condition) ? (void)0 : (void)ck_abort_msg("expected %s", #condition))

int64_t test_now_us = 1000 * SECOND_US;

static int64_t read_test_clock(void) {
  return test_now_us;
}

static void ignore_change(void *context) {
  (void)context;
}

static void open_tree(test_table *table, const manifest *contents) {
  table->engine = lsm_engine_new(&(lsm_options){.storage = table->storage,
                                                .memory_bytes = GIB,
                                                .wall_time_us = read_test_clock,
                                                .manual = true});
  lsm_tree_options options = {
      .table = table->layout, .contents = contents, .on_change = ignore_change};
  ASSERT_OK(lsm_tree_open(table->engine, &options, &table->tree));
}

static void close_tree(test_table *table) {
  lsm_tree_close(table->tree);
  lsm_engine_free(table->engine);
}

test_table *table_open(const family *families, size_t count, granularity timestamps) {
  static const locality_group groups[] = {{.id = 0, .name = "default", .block_bytes = 1024},
                                          {.id = 1, .name = "other", .block_bytes = 1024}};
  test_table *table = NEW(test_table);
  family *numbered = ARENA_NEW(&table->pool, family, count);
  for (size_t i = 0; i < count; i++) {
    numbered[i] = families[i];
    numbered[i].id = (uint32_t)i + 1;
  }
  table->layout = schema_new(&(schema){.table_id = 1,
                                       .name = "projects/p/instances/i/tables/t",
                                       .granularity = timestamps,
                                       .families = numbered,
                                       .family_count = count,
                                       .groups = groups,
                                       .group_count = COUNT_OF(groups)});
  table->disk = simulated_disk_new(test_seed());
  ASSERT_OK(simulated_store_open(simulated_process_new(table->disk), &table->storage));
  open_tree(table, &(manifest){0});
  return table;
}

void table_close(test_table *table) {
  close_tree(table);
  store_close(table->storage);
  simulated_disk_free(table->disk);
  schema_release(table->layout);
  arena_free(&table->pool);
  buffer_free(&table->text);
  free(table);
}

void table_reopen(test_table *table) {
  ASSERT_OK(lsm_tree_flush(table->tree));
  const lsm_checkpoint *saved = lsm_tree_checkpoint(table->tree);
  manifest contents = manifest_copy(
      &table->pool, &(manifest){saved->files, saved->file_count, .last_sequence = table->sequence});
  lsm_checkpoint_release(saved);
  close_tree(table);
  open_tree(table, &contents);
}

void table_set_schema(test_table *table, schema *layout) {
  lsm_tree_set_schema(table->tree, layout);
  schema_release(table->layout);
  table->layout = layout;
}

void describe_cell(buffer *out, const cell *described) {
  escape_append(out, described->row);
  buffer_append_byte(out, '/');
  escape_append(out, described->family);
  buffer_append_byte(out, ':');
  escape_append(out, described->qualifier);
  char *timestamp = (char *)buffer_reserve(out, 32);
  out->size += (size_t)snprintf(timestamp, 32, "@%lld=", (long long)described->timestamp_us);
  escape_append(out, described->value);
  if (described->label.size > 0) {
    buffer_printf(out, "[%.*s]", (int)described->label.size, described->label.data);
  }
  buffer_append_byte(out, ' ');
}

// Returns how many rows end in the block.
static size_t describe_block(buffer *out, bytes block, bool *ends_in_row) {
  size_t rows = 0;
  cell_block_reader cells = cell_block_read(block);
  while (cell_block_next(&cells)) {
    describe_cell(out, &cells.current);
    rows += cells.ends_row;
  }
  ASSERT_OK(cell_block_finish(&cells));
  *ends_in_row = !cells.ends_row;
  return rows;
}

static status *try_write(test_table *table, const write_request *request, bool must_not_block) {
  arena pool = {0};
  write_context context = {table->layout, NULL, test_now_us, must_not_block};
  if (write_needs_view(table->layout, request)) {
    context.view = lsm_view_open(table->tree, VIEW_APPLIED, &pool);
  }
  resolved_write resolved;
  status *failure = write_resolve(&context, request, &pool, &resolved);
  if (context.view) lsm_view_close(context.view);
  if (!failure) {
    table->matched = resolved.matched;
    table->entry_count = resolved.count;
    bool ends_in_row;
    describe_block(&table->text, resolved.cells, &ends_in_row);
    EXPECT(!ends_in_row);
  }
  if (!failure && resolved.count > 0) {
    lsm_write write = {request->row, table->sequence + 1, resolved.entries, resolved.count};
    lsm_tree_apply(table->tree, &write, NO_LOG_POSITION);
    lsm_tree_publish(table->tree, table->sequence += resolved.count);
  }
  arena_free(&pool);
  return failure;
}

status *table_write(test_table *table, const write_request *request) {
  table->text.size = 0;
  TRY(write_request_validate(request));
  status *failure = try_write(table, request, true);
  return status_is(failure, STATUS_WOULD_BLOCK) ? try_write(table, request, false) : failure;
}

static void take_page(test_table *table, const operation_result *page) {
  bool ends_in_row;
  size_t rows = describe_block(&table->text, page->cells, &ends_in_row);
  EXPECT(rows == page->row_count);
  EXPECT(ends_in_row == (page->cursor != 0));
  table->pages++;
  table->empty_pages += page->cells.size == 0;
  table->split_pages += ends_in_row;
  table->largest_page_bytes = MAX_OF(table->largest_page_bytes, page->cells.size);
  table->stats.rows_seen += page->stats.rows_seen;
  table->stats.cells_seen += page->stats.cells_seen;
}

// Reads up to a page that ends between rows, and leaves in `request` what is still to be read.
static status *read_some(test_table *table, read_request *request, bool must_not_block) {
  arena pool = {0};
  cell_block_writer block = {0};
  lsm_view *view = lsm_view_open(table->tree, VIEW_PUBLISHED, &pool);
  row_reader *reader = NULL;
  status *failure = row_reader_open(view, request, must_not_block, &pool, &reader);
  operation_result page = {0};
  uint64_t rows = 0;
  for (bool first = true; !failure && (first || page.cursor); first = false) {
    cell_block_reset(&block);
    failure = row_reader_next_page(reader, &block, &page);
    if (failure) break;
    EXPECT(!must_not_block || !page.cursor);
    EXPECT(first || (page.cells.size > 0 && page.row_count <= 1));
    take_page(table, &page);
    rows += page.row_count;
  }
  if (!failure && page.last_row.size == 0) request->rows.count = 0;
  if (!failure && page.last_row.size > 0) {
    EXPECT(request->row_limit == 0 || rows < request->row_limit);
    if (request->row_limit > 0) request->row_limit -= rows;
    row_range rest = request->reversed_rows
                         ? (row_range){.end = arena_copy(&table->pool, page.last_row)}
                         : (row_range){.start = row_successor(&table->pool, page.last_row)};
    request->rows = row_set_intersect(&table->pool, request->rows, rest);
  }
  row_reader_close(reader);
  lsm_view_close(view);
  buffer_free(&block.out);
  arena_free(&pool);
  return failure;
}

status *table_read(test_table *table, read_request request, bool blocking) {
  table->text.size = 0;
  table->stats = (read_stats){0};
  table->pages = table->empty_pages = table->split_pages = 0;
  table->largest_page_bytes = table->blocked_pages = 0;
  do {
    status *failure = blocking ? status_would_block() : read_some(table, &request, true);
    if (status_is(failure, STATUS_WOULD_BLOCK)) {
      table->blocked_pages++;
      failure = read_some(table, &request, false);
    }
    TRY(failure);
  } while (request.rows.count > 0);
  return NULL;
}

const char *table_text(test_table *table, const row_filter *filter) {
  ASSERT_OK(table_read(table, (read_request){{&ALL_ROWS, 1}, .filter = filter}, false));
  return buffer_string(&table->text);
}
