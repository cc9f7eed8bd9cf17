// Reads of rows by key.
#include "client/library/row.h"
#include "common/base/gather.h"

typedef struct row_read {
  pager *pages;
  call_limits limits;
  stele_get_done *done;
  void *context;
  row_assembler assembler;
  size_t key_size;
  uint8_t key[]; // And a NUL, which makes it its own successor.
} row_read;

static void row_read_end(row_read *read, status *failure, const stele_row *row) {
  read->done(read->context, to_error(failure), failure ? NULL : row);
  pager_close(read->pages);
  cancel_token_release(read->limits.cancel);
  row_assembler_free(&read->assembler);
  free(read);
}

static void page_arrived(void *context, status *failure, const page *fetched) {
  row_read *read = context;
  const stele_row *row = NULL, missing = {.key = {read->key, read->key_size}};
  if (!failure) {
    row_assembler_feed(&read->assembler, fetched);
    failure = row_assembler_next(&read->assembler, &row);
  }
  if (failure || row || fetched->is_last) {
    row_read_end(read, failure, row ? row : &missing);
  } else {
    pager_next(read->pages, read->limits, page_arrived, read);
  }
}

static void key_refused(void *context, status *failure, const operation_result *result) {
  (void)result;
  row_read_end(context, failure, NULL);
}

static void start_get(stele_table *table, stele_bytes key, const stele_filter *filter,
                      call_limits limits, stele_get_done *done, void *context) {
  status *failure = row_key_validate(from_public(key));
  size_t size = failure ? 0 : key.size;
  row_read *read = allocate(sizeof *read + size + 1);
  *read = (row_read){.limits = {limits.deadline_us, .cancel = cancel_token_hold(limits.cancel)},
                     .done = done,
                     .context = context,
                     .key_size = size};
  if (failure) {
    router_defer(failure, key_refused, read);
    return;
  }
  *bytes_put(read->key, from_public(key)) = 0;
  row_range only = {bytes_of(read->key, size), bytes_of(read->key, size + 1)};
  read_request request = {.rows = {&only, 1}, .filter = filter_tree(filter)};
  read->pages = pager_open(table->client->routes, table->name, &request);
  pager_next(read->pages, limits, page_arrived, read);
}

void stele_get_async(stele_table *table, stele_bytes key, const stele_filter *filter,
                     const stele_call *call, stele_get_done *done, void *context) {
  start_get(table, key, filter, limits_of(table->client, call), done, context);
}

typedef struct awaited_row {
  event arrived;
  stele_error *error;
  stele_row *row;
} awaited_row;

static void keep_row(void *context, stele_error *error, const stele_row *row) {
  awaited_row *awaited = context;
  awaited->error = error;
  awaited->row = row ? stele_row_copy(row) : NULL;
  event_set(&awaited->arrived);
}

stele_error *stele_get(stele_table *table, stele_bytes key, const stele_filter *filter,
                       const stele_call *call, stele_row **row) {
  awaited_row awaited = {0};
  stele_get_async(table, key, filter, call, keep_row, &awaited);
  event_wait(&awaited.arrived, NO_DEADLINE);
  *row = awaited.row;
  return awaited.error;
}

// stele_get_many sends this many gets together, and keeps up to three such rounds in flight.
enum { ROUND_SIZE = 256 };

typedef struct many_rows {
  stele_row *rows;
  mutex lock; // Guards the rows and all below.
  condition changed;
  size_t in_flight, wake_at;
  status *failure;
} many_rows;

typedef struct row_slot {
  many_rows *all;
  size_t index;
} row_slot;

static void fill_slot(void *context, stele_error *error, const stele_row *row) {
  row_slot *slot = context;
  many_rows *all = slot->all;
  mutex_lock(&all->lock);
  if (row) all->rows[slot->index] = row_copy(result_pool(all->rows), row);
  all->failure = status_first(all->failure, from_error(error));
  if (--all->in_flight == all->wake_at) condition_signal(&all->changed);
  mutex_unlock(&all->lock);
}

// Waits until no more than `allowed` gets are in flight. Then counts `added` more, unless one
// failed.
static bool make_room(many_rows *all, size_t allowed, size_t added) {
  mutex_lock(&all->lock);
  all->wake_at = allowed;
  while (all->in_flight > allowed) condition_wait(&all->changed, &all->lock);
  bool healthy = !all->failure;
  if (healthy) all->in_flight += added;
  mutex_unlock(&all->lock);
  return healthy;
}

stele_error *stele_get_many(stele_table *table, const stele_bytes *keys, size_t count,
                            const stele_filter *filter, const stele_call *call, stele_row **rows) {
  call_limits limits = limits_of(table->client, call);
  many_rows all = {.rows = result_new(count * sizeof(stele_row), 0)};
  row_slot *slots = allocate_zeroed(count, sizeof *slots);
  for (size_t next = 0; next < count;) {
    size_t end = MIN_OF(count, next + ROUND_SIZE);
    if (!make_room(&all, 2 * ROUND_SIZE, end - next)) break;
    gather_begin();
    for (; next < end; next++) {
      slots[next] = (row_slot){&all, next};
      start_get(table, keys[next], filter, limits, fill_slot, &slots[next]);
    }
    gather_end();
  }
  bool succeeded = make_room(&all, 0, 0);
  free(slots);
  if (!succeeded) stele_free(all.rows);
  *rows = succeeded ? all.rows : NULL;
  return to_error(all.failure);
}
