// Cuts a scan at sampled rows; each worker takes the next piece when it has finished one.
#include "client/core/admin.h"
#include "client/library/scan.h"

// Small enough to keep workers evenly busy, and large enough that starting a piece costs little.
#define PIECE_BYTES (8 * MIB)

typedef struct parallel_scan {
  stele_table *table;
  stele_scan_options options;
  const stele_call *call;
  stele_row_visitor *visit;
  row_set rows;
  key_sample *piece_ends;
  size_t piece_count;
  atomic_size_t next_piece;
  atomic_bool stopped;
} parallel_scan;

typedef struct worker {
  parallel_scan *whole;
  void *context;
  pthread_t thread;
  status *failure;
} worker;

static status *scan_piece(parallel_scan *whole, size_t index, void *context) {
  arena pool = {0};
  row_range piece = {index ? whole->piece_ends[index - 1].row : NO_BYTES,
                     whole->piece_ends[index].row};
  row_set rows = row_set_intersect(&pool, whole->rows, piece);
  stele_range *ranges = ARENA_NEW(&pool, stele_range, rows.count);
  for (size_t i = 0; i < rows.count; i++) ranges[i] = range_to_public(rows.ranges[i]);
  stele_scan_options options = whole->options;
  options.ranges = ranges;
  options.range_count = rows.count;

  stele_scan *scan = stele_scan_open(whole->table, &options, whole->call);
  arena_free(&pool);
  for (const stele_row *row; !whole->stopped && (row = stele_scan_next(scan));) {
    if (!whole->visit(context, row)) whole->stopped = true;
  }
  return from_error(stele_scan_close(scan));
}

static void work(void *argument) {
  worker *self = argument;
  parallel_scan *whole = self->whole;
  for (size_t index; !whole->stopped && (index = whole->next_piece++) < whole->piece_count;) {
    self->failure = scan_piece(whole, index, self->context);
    if (self->failure) whole->stopped = true;
  }
}

static status *run_workers(parallel_scan *whole, void *const *contexts, size_t count) {
  worker *workers = allocate_zeroed(count, sizeof *workers);
  for (size_t i = 0; i < count; i++) {
    workers[i] = (worker){.whole = whole, .context = contexts ? contexts[i] : NULL};
    workers[i].thread = thread_start("stele-scan", work, &workers[i]);
  }
  status *failure = NULL;
  for (size_t i = 0; i < count; i++) {
    thread_join(workers[i].thread);
    failure = status_first(failure, workers[i].failure);
  }
  free(workers);
  return failure;
}

stele_error *stele_scan_parallel(stele_table *table, const stele_scan_options *options,
                                 const stele_call *call, stele_row_visitor *visit,
                                 void *const *contexts, size_t workers) {
  parallel_scan whole = {.table = table, .call = call, .visit = visit};
  if (options) whole.options = *options;
  if (workers == 0 || whole.options.row_limit || whole.options.salts) {
    return to_error(status_new(STATUS_INVALID_ARGUMENT,
                               "a parallel scan needs a worker, and takes no row limit or salts"));
  }
  arena pool = {0};
  whole.rows = scan_rows(&pool, &whole.options, 0);
  status *failure = NULL;
  if (whole.rows.count) {
    row_range span = {whole.rows.ranges[0].start, whole.rows.ranges[whole.rows.count - 1].end};
    failure = admin_sample_rows(table->client->routes, table->name, span, PIECE_BYTES,
                                limits_of(table->client, call), &pool, &whole.piece_ends,
                                &whole.piece_count);
  }
  if (!failure) failure = run_workers(&whole, contexts, MIN_OF(workers, whole.piece_count));
  arena_free(&pool);
  return to_error(failure);
}
