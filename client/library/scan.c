// A scan merges one source for each salt, and so usually has just one. Each source reads one page
// while its pager fetches the next. The same steps serve both kinds of scan: where a blocking scan
// waits for a page, an asynchronous one returns, and the page's arrival takes it up again.
#include "client/library/scan.h"

#include "client/library/row.h"
#include "common/base/gather.h"

typedef struct source {
  stele_scan *scan;
  pager *pages;

  // The pager's until `arrived`, which is under the scan's lock.
  bool arrived;
  status *failure;
  page next_page;
  buffer next_cells;

  bool exhausted; // `cells` is the last page.
  buffer cells;
  row_assembler assembler;
  const stele_row *head; // Its next row.
} source;

struct stele_scan {
  stele_table *table;
  stele_call call;
  bool reversed;
  uint64_t rows_left;
  stele_scan_stats stats;
  status *failure;

  // Only for an asynchronous scan.
  stele_row_visitor *visit;
  stele_scan_done *done;
  void *context;

  mutex lock; // Guards the next three fields.
  condition page_arrived;
  size_t pages_pending;
  source *awaited;
  bool closing;

  // Unfinished sources. The first `sorted` have heads, and the last of those comes first.
  source **queue;
  size_t queued, sorted;
  size_t source_count;
  source sources[];
};

typedef enum step_result { STEP_DONE, STEP_WAITING } step_result;

static void run_async(stele_scan *scan);
static void finish_async(stele_scan *scan);

// Whether the page that is arriving will have been read by the time its callback returns.
static bool is_read_at_once(stele_scan *scan) {
  mutex_lock(&scan->lock);
  bool at_once = scan->done && scan->awaited && scan->source_count == 1;
  mutex_unlock(&scan->lock);
  return at_once;
}

static void page_arrived(void *context, status *failure, const page *fetched) {
  source *from = context;
  stele_scan *scan = from->scan;
  from->failure = failure;
  if (fetched) from->next_page = *fetched;
  if (fetched && !is_read_at_once(scan)) {
    buffer_assign(&from->next_cells, fetched->cells);
    from->next_page.cells = buffer_bytes(&from->next_cells);
  }
  mutex_lock(&scan->lock);
  from->arrived = true;
  scan->pages_pending--;
  bool is_async = scan->done, resumes = scan->awaited == from;
  bool finishes = scan->closing && scan->pages_pending == 0;
  if (resumes) scan->awaited = NULL;
  if (resumes || finishes) condition_signal(&scan->page_arrived);
  mutex_unlock(&scan->lock);
  if (is_async && resumes) run_async(scan);
  if (is_async && finishes) finish_async(scan);
}

static void fetch(stele_scan *scan, source *from) {
  mutex_lock(&scan->lock);
  from->arrived = false;
  scan->pages_pending++;
  mutex_unlock(&scan->lock);
  pager_next(from->pages, limits_of(scan->table->client, &scan->call), page_arrived, from);
}

// An asynchronous scan that gets STEP_WAITING may already be running on another thread.
static step_result turn_page(stele_scan *scan, source *from) {
  mutex_lock(&scan->lock);
  if (!from->arrived) scan->awaited = from;
  while (!from->arrived && !scan->done) condition_wait(&scan->page_arrived, &scan->lock);
  bool arrived = from->arrived;
  mutex_unlock(&scan->lock);
  if (!arrived) return STEP_WAITING;

  scan->failure = from->failure;
  from->failure = NULL;
  if (scan->failure) return STEP_DONE;
  buffer spare = from->cells;
  from->cells = from->next_cells;
  from->next_cells = spare;
  row_assembler_feed(&from->assembler, &from->next_page);
  scan->stats.rows_seen += from->next_page.stats.rows_seen;
  scan->stats.cells_seen += from->next_page.stats.cells_seen;
  from->exhausted = from->next_page.is_last;
  if (!from->exhausted) fetch(scan, from);
  return STEP_DONE;
}

// Only salted scans compare, so each key starts with its salt.
static bool comes_first(const stele_scan *scan, const source *a, const source *b) {
  bytes left = from_public(a->head->key), right = from_public(b->head->key);
  int order = bytes_compare(bytes_of(left.data + 1, left.size - 1),
                            bytes_of(right.data + 1, right.size - 1));
  return (order ? order < 0 : a < b) != scan->reversed;
}

static void sort_in(stele_scan *scan, source *added) {
  size_t low = 0, high = scan->sorted;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (comes_first(scan, added, scan->queue[middle])) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  for (size_t i = scan->sorted++; i > low; i--) scan->queue[i] = scan->queue[i - 1];
  scan->queue[low] = added;
}

// Gives the next row, or NULL at the end.
static step_result step(stele_scan *scan, const stele_row **row) {
  *row = NULL;
  if (scan->rows_left == 0) return STEP_DONE;
  while (scan->sorted < scan->queued && !scan->failure) {
    source *from = scan->queue[scan->sorted];
    scan->failure = row_assembler_next(&from->assembler, &from->head);
    if (from->head) {
      sort_in(scan, from);
    } else if (from->exhausted) {
      scan->queue[scan->sorted] = scan->queue[--scan->queued];
    } else if (!scan->failure && turn_page(scan, from) == STEP_WAITING) {
      return STEP_WAITING;
    }
  }
  if (scan->failure || scan->queued == 0) return STEP_DONE;
  if (cancel_token_is_triggered((cancel_token *)scan->call.cancel)) {
    scan->failure = status_new(STATUS_CANCELLED, "the scan was cancelled");
    return STEP_DONE;
  }
  *row = scan->queue[--scan->sorted]->head;
  if (!(*row)->continues && !(*row)->abandoned) scan->rows_left--;
  return STEP_DONE;
}

static stele_scan *scan_new(stele_table *table, const stele_scan_options *options,
                            const stele_call *call) {
  static const stele_scan_options defaults;
  if (!options) options = &defaults;
  size_t count = options->salts > STELE_MAX_SALTS ? 0 : MAX_OF(options->salts, 1);
  stele_scan *scan = allocate_zeroed(1, sizeof *scan + count * (sizeof(source) + sizeof(source *)));
  scan->table = table;
  if (call) scan->call = *call;
  cancel_token_hold((cancel_token *)scan->call.cancel);
  scan->reversed = options->reversed;
  scan->rows_left = options->row_limit ? options->row_limit : UINT64_MAX;
  scan->queue = (source **)(scan->sources + count);
  scan->source_count = scan->queued = count;
  if (count == 0) {
    scan->failure = status_new(STATUS_INVALID_ARGUMENT, "a scan has %u salts; the limit is %d",
                               options->salts, STELE_MAX_SALTS);
  }

  read_request request = {.filter = filter_tree(options->filter),
                          .row_limit = options->row_limit,
                          .reversed_rows = options->reversed,
                          .reversed_columns = options->reversed_columns,
                          .page_bytes = options->page_bytes};
  for (size_t i = 0; i < count; i++) {
    uint64_t space[64];
    arena pool = arena_over(space, sizeof space);
    request.rows = scan_rows(&pool, options, (uint8_t)i);
    scan->sources[i] = (source){.scan = scan,
                                .pages = pager_open(table->client->routes, table->name, &request),
                                .assembler.in_parts = options->in_parts};
    scan->queue[i] = &scan->sources[i];
    arena_free(&pool);
  }
  return scan;
}

static void scan_start(stele_scan *scan) {
  gather_begin();
  for (size_t i = 0; i < scan->source_count; i++) fetch(scan, &scan->sources[i]);
  gather_end();
}

// True if no page is pending any more. If one is, its arrival finishes an asynchronous scan.
static bool scan_stop(stele_scan *scan) {
  for (size_t i = 0; i < scan->source_count; i++) {
    if (!scan->sources[i].exhausted) pager_cancel(scan->sources[i].pages);
  }
  mutex_lock(&scan->lock);
  scan->closing = true;
  while (scan->pages_pending && !scan->done) condition_wait(&scan->page_arrived, &scan->lock);
  bool stopped = scan->pages_pending == 0;
  mutex_unlock(&scan->lock);
  return stopped;
}

// Returns the scan's failure.
static stele_error *scan_free(stele_scan *scan) {
  for (size_t i = 0; i < scan->source_count; i++) {
    source *from = &scan->sources[i];
    pager_close(from->pages);
    status_free(from->failure);
    buffer_free(&from->next_cells);
    buffer_free(&from->cells);
    row_assembler_free(&from->assembler);
  }
  stele_cancel_free(scan->call.cancel);
  status *failure = scan->failure;
  free(scan);
  return to_error(failure);
}

stele_scan *stele_scan_open(stele_table *table, const stele_scan_options *options,
                            const stele_call *call) {
  stele_scan *scan = scan_new(table, options, call);
  scan_start(scan);
  return scan;
}

const stele_row *stele_scan_next(stele_scan *scan) {
  const stele_row *row;
  step(scan, &row);
  return row;
}

stele_scan_stats stele_scan_get_stats(const stele_scan *scan) {
  return scan->stats;
}

stele_error *stele_scan_close(stele_scan *scan) {
  if (!scan) return NULL;
  scan_stop(scan);
  return scan_free(scan);
}

static void finish_async(stele_scan *scan) {
  stele_scan_done *done = scan->done;
  void *context = scan->context;
  done(context, scan_free(scan));
}

static void run_async(stele_scan *scan) {
  for (const stele_row *row;;) {
    if (step(scan, &row) == STEP_WAITING) return;
    if (!row || !scan->visit(scan->context, row)) break;
  }
  if (scan_stop(scan)) finish_async(scan);
}

static void begin_async(void *context, status *failure, const operation_result *result) {
  (void)failure, (void)result;
  scan_start(context);
  run_async(context);
}

void stele_scan_async(stele_table *table, const stele_scan_options *options, const stele_call *call,
                      stele_row_visitor *visit, stele_scan_done *done, void *context) {
  stele_scan *scan = scan_new(table, options, call);
  scan->visit = visit;
  scan->done = done;
  scan->context = context;
  // A scan may end without waiting, and its `done` may start another.
  router_defer(NULL, begin_async, scan);
}
