#include "tabletserver/tablet/lanes.h"

// Enough reads in flight to keep an SSD or Ceph busy.
enum { READER_THREADS = 32, MAINTAINER_THREADS = 8, BULK_NICENESS = 15 };
enum { BRIEF_NAMED_ROWS = 16, BRIEF_ROW_LIMIT = 100 };
#define GIVE_WAY_US (2 * SECOND_US)

static void do_nothing(void *argument) {
  (void)argument;
}

// Its first thread starts now, lest a bulk thread start it and pass its priority on.
static worker_pool *ordinary_pool(const char *name, size_t max_threads) {
  worker_pool *pool = worker_pool_new(name, max_threads);
  worker_pool_submit(pool, do_nothing, NULL);
  return pool;
}

void lanes_init(lanes *self) {
  self->readers = ordinary_pool("reader", READER_THREADS);
  self->workers = ordinary_pool("worker", READER_THREADS);
  self->bulk = worker_pool_new("bulk", READER_THREADS);
  worker_pool_set_niceness(self->bulk, BULK_NICENESS);
  self->maintainers = ordinary_pool("maintainer", MAINTAINER_THREADS);
}

void lanes_destroy(lanes *self) {
  worker_pool_free(self->bulk);
  worker_pool_free(self->workers);
  worker_pool_free(self->readers);
  worker_pool_free(self->maintainers);
}

static bool names_few_rows(row_set rows) {
  if (rows.count == 0 || rows.count > BRIEF_NAMED_ROWS) return false;
  for (size_t i = 0; i < rows.count; i++) {
    if (!row_range_is_single(rows.ranges[i])) return false;
  }
  return true;
}

bool operation_is_brief_read(const operation *request) {
  if (request->kind != OPERATION_READ || request->read.cursor) return false;
  uint64_t limit = request->read.row_limit;
  return (limit > 0 && limit <= BRIEF_ROW_LIMIT) || names_few_rows(request->read.rows);
}

void lanes_note_read(lanes *self, const void *client, const operation *request) {
  if (request->kind != OPERATION_READ || !names_few_rows(request->read.rows)) return;
  int64_t now_us = steady_time_us();
  // Written seldom, since every poller reads it.
  if (now_us - self->read_at_us < MILLISECOND_US) return;
  self->reader = client;
  self->read_at_us = now_us;
}

bool lanes_must_give_way(const lanes *self, const void *client) {
  const void *reader = self->reader;
  return reader && reader != client && steady_time_us() - self->read_at_us < GIVE_WAY_US;
}

worker_pool *lane_for(const lanes *self, const operation *request) {
  if (operation_is_brief_read(request)) return self->readers;
  if (request->kind == OPERATION_READ) {
    return lanes_must_give_way(self, NULL) ? self->bulk : self->workers;
  }
  bool quick = request->kind == OPERATION_WRITE || request->kind == OPERATION_SAMPLE;
  return quick ? self->workers : self->maintainers;
}
