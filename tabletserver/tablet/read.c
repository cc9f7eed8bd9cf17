#include "tabletserver/tablet/read.h"

#include "common/base/random.h"
#include "common/model/rights.h"
#include "tabletserver/row/reader.h"

#include <inttypes.h>

// Each pins memtables, files and a block of every file.
enum { MAX_PARKED_READS = 256 };

typedef struct open_read {
  arena pool;
  lsm_view *view;
  row_reader *reader;
  uint64_t cursor;
  cursor_owner owner;
  int64_t parked_at_us;
} open_read;

static void read_close(open_read *read) {
  if (read->reader) row_reader_close(read->reader);
  if (read->view) lsm_view_close(read->view);
  arena_free(&read->pool);
}

static status *check_rows(const tablet *self, row_set rows) {
  if (rows.count == 0) return NULL;
  row_range span = {rows.ranges[0].start, rows.ranges[rows.count - 1].end};
  if (row_range_covers(self->range, span)) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT, "the rows are not in tablet %016" PRIx64, self->id);
}

static status *await_acknowledged_writes(tablet *self, row_set rows, bool must_not_block) {
  if (!early_answers_are_ahead(&self->unsynced, rows, self->published_sequence)) return NULL;
  if (must_not_block) return status_would_block();
  return status_recode(commit_log_sync(self->host->log), STATUS_NOT_SERVING);
}

static status *read_open(open_read *read, tablet *self, const read_request *request,
                         bool must_not_block) {
  TRY(check_rows(self, request->rows));
  if (!tablet_is_loaded(self)) TRY(tablet_check_readable(self));
  TRY(await_acknowledged_writes(self, request->rows, must_not_block));
  read->view = lsm_view_open(self->tree, VIEW_PUBLISHED, &read->pool);
  // The view is current only if the tablet was still ours after it was taken.
  TRY(tablet_check_readable(self));
  return row_reader_open(read->view, request, must_not_block, &read->pool, &read->reader);
}

static void note_read(tablet *self, const read_request *request) {
  bytes row = request->rows.count ? request->rows.ranges[0].start : NO_BYTES;
  activity_note(&self->requests, ACTIVITY_READ, row);
}

status *tablet_read_inline(tablet *self, const read_request *request, operation_done *done,
                           void *context) {
  uint64_t space[2048];
  open_read read = {.pool = arena_over(space, sizeof space)};
  cell_block_writer page = {0};
  operation_result result = {0};
  status *failure = read_open(&read, self, request, true);
  if (!failure) failure = row_reader_next_page(read.reader, &page, &result);
  if (!failure) {
    note_read(self, request);
    done(context, NULL, &result);
  }
  buffer_free(&page.out);
  read_close(&read);
  return failure;
}

static void read_free(open_read *read) {
  if (!read) return;
  read_close(read);
  free(read);
}

static void park(cursor_table *cursors, open_read *read) {
  open_read *oldest = NULL;
  read->parked_at_us = steady_time_us();
  mutex_lock(&cursors->lock);
  if (cursors->parked.count >= MAX_PARKED_READS) {
    MAP_FOREACH (open_read, each, &cursors->parked) {
      if (!oldest || each->parked_at_us < oldest->parked_at_us) oldest = each;
    }
  }
  if (oldest) map_remove(&cursors->parked, KEY_OF(oldest->cursor));
  map_put(&cursors->parked, KEY_OF(read->cursor), read);
  mutex_unlock(&cursors->lock);
  read_free(oldest);
}

// Takes `read`.
static status *serve_page(cursor_table *cursors, open_read *read, operation_done *done,
                          void *context) {
  cell_block_writer page = {0};
  operation_result result = {0};
  status *failure = row_reader_next_page(read->reader, &page, &result);
  bytes last_row = bytes_copy(result.last_row);
  result.last_row = last_row;
  if (!failure && result.cursor) {
    // A new id for each page, so that a repeated request cannot skip one.
    result.cursor = read->cursor = random_id();
    park(cursors, read);
  } else {
    read_free(read);
  }
  if (!failure) done(context, NULL, &result);
  bytes_free(last_row);
  buffer_free(&page.out);
  return failure;
}

status *tablet_read(tablet *self, cursor_table *cursors, arena *pool, const read_request *request,
                    operation_done *done, void *context) {
  note_read(self, request);
  open_read *read = NEW(open_read);
  if (request->rights) {
    read->owner = (cursor_owner){request->rights->caller, request->rights->policy_version};
  }
  read->pool = *pool;
  *pool = (arena){0};
  status *failure = read_open(read, self, request, false);
  if (failure) {
    read_free(read);
    return failure;
  }
  failure = serve_page(cursors, read, done, context);
  // The files of a server that has been declared dead may be collected under it.
  return failure ? status_first(tablet_check_readable(self), failure) : NULL;
}

status *cursor_read(cursor_table *cursors, uint64_t id, cursor_owner reader, operation_done *done,
                    void *context) {
  mutex_lock(&cursors->lock);
  open_read *read = map_get(&cursors->parked, KEY_OF(id));
  if (read && read->owner.caller != reader.caller) read = NULL;
  if (read) map_remove(&cursors->parked, KEY_OF(id));
  mutex_unlock(&cursors->lock);
  if (read && read->owner.policy_version != reader.policy_version) {
    read_free(read);
    read = NULL;
  }
  if (!read) return status_new(STATUS_ABORTED, "the server no longer holds this read's place");
  return serve_page(cursors, read, done, context);
}

void cursor_table_expire(cursor_table *cursors, int64_t idle_us) {
  ARRAY(open_read *) expired = {0};
  mutex_lock(&cursors->lock);
  int64_t now_us = steady_time_us();
  MAP_FOREACH (open_read, each, &cursors->parked) {
    if (now_us - each->parked_at_us >= idle_us) ARRAY_PUSH(&expired, each);
  }
  for (size_t i = 0; i < expired.count; i++) {
    map_remove(&cursors->parked, KEY_OF(expired.items[i]->cursor));
  }
  if (cursors->parked.count == 0) map_free(&cursors->parked);
  mutex_unlock(&cursors->lock);
  for (size_t i = 0; i < expired.count; i++) read_free(expired.items[i]);
  ARRAY_FREE(&expired);
}
