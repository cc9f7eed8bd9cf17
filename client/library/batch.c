// The batch writer. Each row has a line of writes, of which only the first is in flight.
#include "client/library/library.h"

#include "common/base/escape.h"

#include <inttypes.h>

#define DEFAULT_MAX_BYTES (8 * MIB)

typedef struct entry {
  stele_batch *batch;
  routed_write *write;
  uint64_t tag;
  struct entry *next, *last; // In its row's line; `last` only in the first.
} entry;

typedef struct failed_row {
  bytes row;
  uint64_t tag;
  status *failure;
} failed_row;

typedef ARRAY(failed_row) failed_rows;

struct stele_batch {
  stele_table *table;
  stele_batch_options options;

  mutex reporting; // Held while `failed` runs. Taken before `lock`.
  mutex lock;      // Guards all below.
  condition drained;
  map lines; // By row.
  size_t held_bytes;
  size_t wake_at_bytes; // The highest level that a waiter waits for.
  failed_rows unreported;
  uint64_t failure_count; // Since the last flush.
  status *first_failure;
};

stele_batch *stele_batch_open(stele_table *table, const stele_batch_options *options) {
  stele_batch *batch = NEW(stele_batch);
  batch->table = table;
  if (options) batch->options = *options;
  if (!batch->options.max_bytes) batch->options.max_bytes = DEFAULT_MAX_BYTES;
  cancel_token_hold((cancel_token *)batch->options.call.cancel);
  return batch;
}

static void submit(const entry *first) {
  stele_table *table = first->batch->table;
  router_submit(table->client->routes, table->name, &first->write->call,
                limits_of(table->client, &first->batch->options.call));
}

// Needs the lock. Takes `failure`.
static void record_failure(stele_batch *batch, bytes row, uint64_t tag, status *failure) {
  if (batch->failure_count++ == 0) {
    batch->first_failure = status_wrap(status_copy(failure), "row \"%s\"", PRINTABLE(row));
  }
  ARRAY_PUSH(&batch->unreported, (failed_row){bytes_copy(row), tag, failure});
}

static void write_ended(void *context, status *failure, const operation_result *result) {
  (void)result;
  entry *ended = context, *next;
  stele_batch *batch = ended->batch;
  bytes row = ended->write->call.row;
  mutex_lock(&batch->lock);
  if (failure) record_failure(batch, row, ended->tag, failure);
  if ((next = ended->next)) {
    next->last = ended->last;
    map_put(&batch->lines, next->write->call.row, next);
  } else {
    map_remove(&batch->lines, row);
  }
  batch->held_bytes -= ended->write->held_bytes;
  if (batch->held_bytes <= batch->wake_at_bytes) {
    batch->wake_at_bytes = 0;
    condition_broadcast(&batch->drained);
  }
  mutex_unlock(&batch->lock);
  free(ended);
  if (next) submit(next);
}

// Needs the lock.
static void drain_to(stele_batch *batch, size_t level_bytes) {
  while (batch->held_bytes > level_bytes) {
    batch->wake_at_bytes = MAX_OF(batch->wake_at_bytes, level_bytes);
    condition_wait(&batch->drained, &batch->lock);
  }
}

static void report_failures(stele_batch *batch) {
  mutex_lock(&batch->reporting);
  mutex_lock(&batch->lock);
  failed_rows rows = batch->unreported;
  batch->unreported = (failed_rows){0};
  mutex_unlock(&batch->lock);
  for (size_t i = 0; i < rows.count; i++) {
    failed_row *one = &rows.items[i];
    if (batch->options.failed) {
      batch->options.failed(batch->options.context, to_public(one->row), one->tag,
                            to_error(one->failure));
    }
    bytes_free(one->row);
    status_free(one->failure);
  }
  mutex_unlock(&batch->reporting);
  ARRAY_FREE(&rows);
}

// Needs the lock. True if the write is the first in its line.
static bool admit(stele_batch *batch, entry *added) {
  size_t size = added->write->held_bytes, max = batch->options.max_bytes;
  if (batch->held_bytes + size > max) {
    // Waiting for more room than it needs saves the caller from waking for every write.
    drain_to(batch, max - MIN_OF(max, MAX_OF(size, max / 4)));
  }
  batch->held_bytes += size;
  entry *first = map_get(&batch->lines, added->write->call.row);
  if (first) {
    first->last->next = added;
    first->last = added;
  } else {
    added->last = added;
    map_put(&batch->lines, added->write->call.row, added);
  }
  return !first;
}

bool stele_batch_add(stele_batch *batch, const stele_mutation *changes, uint64_t tag) {
  entry *added = allocate(sizeof *added);
  *added = (entry){.batch = batch, .tag = tag};
  status *failure = mutation_to_write(changes, write_ended, added, &added->write);

  mutex_lock(&batch->lock);
  if (failure) record_failure(batch, mutation_row(changes), tag, failure);
  bool is_first = !failure && admit(batch, added);
  bool healthy = batch->failure_count == 0;
  mutex_unlock(&batch->lock);

  if (failure) free(added);
  if (is_first) submit(added);
  if (!healthy) report_failures(batch);
  return healthy;
}

stele_error *stele_batch_flush(stele_batch *batch) {
  mutex_lock(&batch->lock);
  drain_to(batch, 0);
  uint64_t count = batch->failure_count;
  status *failure = batch->first_failure;
  batch->failure_count = 0;
  batch->first_failure = NULL;
  mutex_unlock(&batch->lock);
  report_failures(batch);
  return to_error(count == 1 ? status_wrap(failure, "1 write failed")
                             : status_wrap(failure, "%" PRIu64 " writes failed; the first", count));
}

stele_error *stele_batch_close(stele_batch *batch) {
  if (!batch) return NULL;
  stele_error *error = stele_batch_flush(batch);
  stele_cancel_free(batch->options.call.cancel);
  map_free(&batch->lines);
  free(batch);
  return error;
}
