// Each page is a routed call for the next few unread ranges within one tablet. Between pages the
// pager needs only `unread`, so it can go on at any server; a server's cursor is a shortcut into a
// large row, and without it that row starts again.
#include "client/core/pager.h"

#include "client/core/filter_copy.h"
#include "client/core/routed_call.h"
#include "common/model/cell_block.h"

// The most that one request names, so that its cost does not depend on how many ranges are left.
enum { MAX_REQUEST_RANGES = 1024 };
#define MAX_REQUEST_KEY_BYTES (256 * KIB)

// A row whose cursor is refused this often, with no row finished in between, would never end.
enum { MAX_RESTARTS = 8 };

struct pager {
  routed_call call;
  router *routes;
  const char *table;
  read_request wanted; // Its rows and its row limit shrink as pages arrive.
  status *refusal;

  // Rows of `wanted` outside `unread` are done with. Its bound on that side is in `position`.
  row_range unread;
  buffer position;
  bytes request_edge; // Where the latest request stops, in read order; empty at the table's edge.
  uint64_t cursor;
  bool in_row; // The reader holds the start of a row.
  unsigned restarts;

  call_limits limits;
  page_done *done;
  void *context;

  arena request_pool, pool;
  uint64_t space[32]; // Enough for a usual read of one row.
};

static const row_range *range_at(const pager *pages, size_t index) {
  const row_set *rows = &pages->wanted.rows;
  return &rows->ranges[pages->wanted.reversed_rows ? rows->count - 1 - index : index];
}

// The first `count` ranges in read order.
static row_set first_ranges(const pager *pages, size_t count) {
  const row_set *rows = &pages->wanted.rows;
  return (row_set){rows->ranges + (pages->wanted.reversed_rows ? rows->count - count : 0), count};
}

static void prepare_page(routed_call *call, const tablet_location *tablet) {
  pager *pages = CONTAINER_OF(call, pager, call);
  read_request *request = &call->request.read;
  if (pages->cursor && tablet->id == call->request.tablet_id) {
    // Only once: after a lost reply, the cursor may be past cells that never arrived.
    *request = (read_request){.cursor = pages->cursor};
    pages->cursor = 0;
    return;
  }
  pages->cursor = 0;

  row_range bounds = row_range_intersect(pages->unread, tablet->range);
  size_t count = 0, key_bytes = 0;
  while (count < MIN_OF(pages->wanted.rows.count, MAX_REQUEST_RANGES) &&
         key_bytes < MAX_REQUEST_KEY_BYTES) {
    const row_range *range = range_at(pages, count);
    if (row_range_is_empty(row_range_intersect(*range, bounds))) break;
    key_bytes += range->start.size + range->end.size;
    count++;
  }
  INVARIANT(count > 0);
  row_set rows = first_ranges(pages, count);
  arena_free(&pages->request_pool);
  if (!row_range_covers(bounds, (row_range){rows.ranges[0].start, rows.ranges[count - 1].end})) {
    bounds = row_range_copy(&pages->request_pool, bounds);
    rows = row_set_intersect(&pages->request_pool, rows, bounds);
  }
  *request = pages->wanted;
  request->rows = rows;
  pages->request_edge = request->reversed_rows ? rows.ranges[0].start : rows.ranges[count - 1].end;
}

// Everything before `row` in read order is done with; or before its successor, if `past`.
static void advance(pager *pages, bytes row, bool past) {
  row_set *rows = &pages->wanted.rows;
  bool reversed = pages->wanted.reversed_rows;
  if (row.size == 0) rows->count = 0;
  if (rows->count == 1 && !past) {
    // The usual end of a read, which needs no copy of the key.
    if (bytes_equal(row, reversed ? rows->ranges[0].start : rows->ranges[0].end)) rows->count = 0;
  }
  if (rows->count == 0) return;

  buffer_assign(&pages->position, row);
  if (past) buffer_append_byte(&pages->position, 0);
  *(reversed ? &pages->unread.end : &pages->unread.start) = buffer_bytes(&pages->position);
  while (rows->count &&
         row_range_is_empty(row_range_intersect(*range_at(pages, 0), pages->unread))) {
    if (!reversed) rows->ranges++;
    rows->count--;
  }
}

static status *find_unfinished_row(bytes cells, bytes *row) {
  cell_block_reader reader = cell_block_read(cells);
  while (cell_block_next(&reader)) continue;
  *row = reader.ends_row ? NO_BYTES : reader.current.row;
  return cell_block_finish(&reader);
}

// Moves the pager past a page.
static status *take_page(pager *pages, const operation_result *result, page *out) {
  bool reversed = pages->wanted.reversed_rows;
  *out = (page){.cells = result->cells,
                .restarts_row = pages->in_row && !pages->call.request.read.cursor,
                .last_row = result->last_row,
                .stats = result->stats};
  pages->cursor = result->cursor;
  pages->in_row = result->cursor != 0;
  if (result->row_count || !result->cursor) pages->restarts = 0;
  if (result->cursor) {
    bytes row;
    TRY(find_unfinished_row(result->cells, &row));
    if (row.size) advance(pages, row, reversed);
  } else if (result->last_row.size) {
    advance(pages, result->last_row, !reversed);
  } else {
    advance(pages, pages->request_edge, false);
  }

  uint64_t *limit = &pages->wanted.row_limit;
  if (*limit && result->row_count >= *limit) pages->wanted.rows.count = 0;
  if (*limit) *limit -= result->row_count;
  out->is_last = pages->wanted.rows.count == 0;
  return NULL;
}

static void submit(pager *pages) {
  if (pages->wanted.rows.count == 0) {
    router_finish_early(&pages->call, status_copy(pages->refusal));
    return;
  }
  row_range next = row_range_intersect(*range_at(pages, 0), pages->unread);
  pages->call.row = pages->call.backwards ? next.end : next.start;
  router_submit(pages->routes, pages->table, &pages->call, pages->limits);
}

static void finish_page(routed_call *call, status *failure, const operation_result *result) {
  pager *pages = CONTAINER_OF(call, pager, call);
  if (status_is(failure, STATUS_ABORTED) && call->request.read.cursor &&
      pages->restarts++ < MAX_RESTARTS) {
    status_free(failure);
    call->request.read.cursor = 0;
    submit(pages);
    return;
  }
  cancel_token_release(pages->limits.cancel);
  page fetched = {.is_last = true};
  if (result) failure = take_page(pages, result, &fetched);
  pages->done(pages->context, failure, failure ? NULL : &fetched);
}

static const call_type page_type = {.prepare = prepare_page, .finish = finish_page};

pager *pager_open(router *routes, const char *table, const read_request *request) {
  pager *pages = allocate(sizeof *pages);
  memset(pages, 0, offsetof(pager, space));
  pages->call.type = &page_type;
  pages->call.backwards = request->reversed_rows;
  pages->call.request.kind = OPERATION_READ;
  pages->routes = routes;
  pages->pool = arena_over(pages->space, sizeof pages->space);
  pages->table = arena_copy_string(&pages->pool, table);
  pages->refusal = read_request_validate(request);
  if (pages->refusal) return pages;

  row_range *ranges = arena_allocate(&pages->pool, request->rows.count * sizeof *ranges);
  for (size_t i = 0; i < request->rows.count; i++) {
    ranges[i] = row_range_copy(&pages->pool, request->rows.ranges[i]);
  }
  pages->wanted = *request;
  pages->wanted.rows.ranges = ranges;
  pages->wanted.filter = filter_copy(&pages->pool, request->filter);
  pages->wanted.cursor = 0;
  return pages;
}

void pager_next(pager *pages, call_limits limits, page_done *done, void *context) {
  pages->limits = limits;
  cancel_token_hold(limits.cancel);
  pages->done = done;
  pages->context = context;
  submit(pages);
}

void pager_cancel(pager *pages) {
  router_abandon(pages->routes, &pages->call);
}

void pager_close(pager *pages) {
  if (!pages) return;
  status_free(pages->refusal);
  buffer_free(&pages->position);
  arena_free(&pages->request_pool);
  arena_free(&pages->pool);
  free(pages);
}
