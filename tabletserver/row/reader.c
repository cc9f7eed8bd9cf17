#include "tabletserver/row/reader.h"

#include "tabletserver/lsm/key_copy.h"
#include "tabletserver/row/evaluator.h"

#define DEFAULT_PAGE_BYTES (256 * KIB)
#define MAX_PAGE_BYTES (4 * MIB)
// A page ends inside a row only once the row alone has filled this many pages.
enum { PAGES_PER_SPLIT = 4 };
// Some tens of milliseconds.
enum { MAX_PAGE_WORK = 1 << 20 };

struct row_reader {
  const read_request *request;
  arena *pool;
  evaluator *run;
  bool must_not_block;
  size_t page_bytes;

  size_t ranges_begun;
  bool in_range, single; // Of the range begun last.
  uint64_t rows_returned;
  bytes row;
  const cell *pending; // Of `row`, and in no page yet.

  // The last row dealt with in this page, and the page's size after it.
  key_copy last_row;
  size_t settled_bytes;
};

status *row_reader_open(lsm_view *view, const read_request *request, bool must_not_block,
                        arena *pool, row_reader **out) {
  TRY(row_filter_validate(request->filter));
  evaluator_options options = {request->filter, request->reversed_rows, request->reversed_columns,
                               must_not_block, request->rights};
  evaluator *run;
  TRY(evaluator_open(view, &options, pool, &run));
  size_t page_bytes = request->page_bytes ? request->page_bytes : DEFAULT_PAGE_BYTES;
  *out = arena_allocate(pool, sizeof **out);
  **out = (row_reader){request, pool, run, must_not_block,
                       .page_bytes = MIN_OF(page_bytes, MAX_PAGE_BYTES)};
  return NULL;
}

void row_reader_close(row_reader *reader) {
  if (reader) evaluator_close(reader->run);
}

static bool is_finished(const row_reader *reader) {
  const read_request *request = reader->request;
  return (!reader->in_range && reader->ranges_begun == request->rows.count) ||
         (request->row_limit > 0 && reader->rows_returned == request->row_limit);
}

// Leaves `reader->row` empty if the range has no more.
static status *next_row(row_reader *reader) {
  const read_request *request = reader->request;
  bytes named = NO_BYTES;
  if (!reader->in_range) {
    size_t begun = reader->ranges_begun++;
    row_range range =
        request->rows.ranges[request->reversed_rows ? request->rows.count - 1 - begun : begun];
    evaluator_seek(reader->run, range);
    reader->single = row_range_is_single(range);
    if (reader->single) named = range.start;
  }
  TRY(evaluator_next_row(reader->run, &reader->row));
  reader->in_range = reader->row.size > 0 && !reader->single;
  if (reader->row.size > 0) return evaluator_next_cell(reader->run, &reader->pending);
  // A named row that is absent has been dealt with too.
  reader->row = named;
  return NULL;
}

// Adds the row's cells. Leaves one pending if the page must end before it.
static status *copy_row(row_reader *reader, cell_block_writer *page) {
  size_t split_bytes = reader->page_bytes * PAGES_PER_SPLIT;
  while (reader->pending) {
    size_t row_bytes = page->out.size - reader->settled_bytes;
    if (reader->must_not_block &&
        row_bytes + reader->pending->value.size > PAGES_PER_SPLIT * DEFAULT_PAGE_BYTES) {
      return status_would_block();
    }
    if (row_bytes >= split_bytes) return reader->must_not_block ? status_would_block() : NULL;
    cell_block_add(page, reader->pending);
    TRY(evaluator_next_cell(reader->run, &reader->pending));
  }
  return NULL;
}

// Supposes that the rows to come are like the first, which saves regrowing the page.
static void reserve_page(const row_reader *reader, cell_block_writer *page) {
  const read_request *request = reader->request;
  uint64_t rows = reader->single ? request->rows.count : UINT32_MAX;
  if (request->row_limit) rows = MIN_OF(rows, request->row_limit);
  size_t expected = MIN_OF(rows * page->out.size, reader->page_bytes);
  if (expected > page->out.size) buffer_reserve(&page->out, expected);
}

static void settle_row(row_reader *reader, const cell_block_writer *page) {
  key_copy_set(&reader->last_row, reader->row, reader->pool);
  reader->settled_bytes = page->out.size;
}

static status *fill_page(row_reader *reader, cell_block_writer *page, operation_result *result) {
  const evaluator_progress *progress = evaluator_progress_of(reader->run);
  bool continued = reader->pending;
  while (continued || !is_finished(reader)) {
    if (!continued) TRY(next_row(reader));
    if (reader->row.size == 0) continue;
    TRY(copy_row(reader, page));
    if (reader->pending) {
      result->cursor = 1;
      return NULL;
    }
    if (cell_block_end_row(page)) {
      reader->rows_returned++;
      result->row_count++;
    }
    if (is_finished(reader)) break;
    if (reader->settled_bytes == 0) reserve_page(reader, page);
    settle_row(reader, page);
    if (continued || page->out.size >= reader->page_bytes || progress->work >= MAX_PAGE_WORK) {
      return NULL;
    }
  }
  reader->last_row.key.size = 0;
  return NULL;
}

status *row_reader_next_page(row_reader *reader, cell_block_writer *page,
                             operation_result *result) {
  evaluator_progress *progress = evaluator_progress_of(reader->run);
  *progress = (evaluator_progress){0};
  *result = (operation_result){0};
  reader->last_row.key.size = reader->settled_bytes = 0;

  status *failure = fill_page(reader, page, result);
  if (failure) {
    cell_block_reset(page);
    // A good part of a page is worth a round trip. Less is better read again by a worker.
    size_t worthwhile = MIN_OF(reader->page_bytes, DEFAULT_PAGE_BYTES) / 4;
    if (!status_is(failure, STATUS_WOULD_BLOCK) || reader->settled_bytes <= worthwhile) {
      return failure;
    }
    status_free(failure);
    page->out.size = reader->settled_bytes;
  }
  result->cells = buffer_bytes(&page->out);
  result->last_row = reader->last_row.key;
  result->stats = progress->stats;
  return NULL;
}
