#include "tests/bench/stele-bench/calls.h"

#include <inttypes.h>

static const target *job_of(const slot *self) {
  return self->job;
}

static const bench_api *api_of(const slot *self) {
  return job_of(self)->settings->api;
}

static void *handle_of(const slot *self) {
  return job_of(self)->handles[self->connection];
}

void call_take_cell(slot *self, bytes key, bytes value) {
  uint8_t space[KEY_BYTES];
  self->misread |= self->cells_left == 0 || !bytes_equal(key, key_of_row(self->row, space)) ||
                   !value_is_of_row(job_of(self)->values, self->next_value, value);
  if (self->misread) return;
  self->bytes += value.size;
  if (--self->cells_left == 0) return;
  self->next_value = self->scanning ? ++self->row : self->next_value - 1;
}

void call_end(slot *self, status *failure) {
  if (!failure && (self->misread || self->cells_left)) {
    failure = status_new(STATUS_DATA_LOSS, "row %" PRIu64 " was missing or wrong", self->row);
  }
  void (*then)(slot *) = self->then;
  self->then = NULL;
  if (then && !failure) {
    then(self);
  } else {
    slot_finish(self, failure);
  }
}

static void read_cells(slot *self, bool scanning, uint64_t first_value, uint64_t cells) {
  self->scanning = scanning;
  self->next_value = first_value;
  self->cells_left = cells;
  uint8_t space[KEY_BYTES];
  bytes key = key_of_row(self->row, space);
  (scanning ? api_of(self)->scan : api_of(self)->get)(self, handle_of(self), key);
}

void call_read(slot *self) {
  read_cells(self, false, self->row, 1);
}

void call_read_latest_fifty(slot *self) {
  uint64_t versions = job_of(self)->rows;
  read_cells(self, false, versions - 1, MIN_OF(versions, WIDE_READ_CELLS));
}

void call_scan(slot *self, uint64_t rows) {
  read_cells(self, true, self->row, rows);
}

static void write_value(slot *self, int64_t version, uint64_t number) {
  uint8_t space[KEY_BYTES];
  bytes value = value_make(job_of(self)->values, number, &self->source, self->value_space);
  self->bytes += value.size;
  api_of(self)->set(self, handle_of(self), key_of_row(self->row, space), version, value);
}

void call_write(slot *self) {
  write_value(self, SERVER_ASSIGNS_VERSION, self->row);
}

void call_write_version(slot *self) {
  write_value(self, (int64_t)self->index, self->index);
}

static void settle_insert(slot *self) {
  const target *job = self->job;
  insertions *inserts = job->inserts;
  mutex_lock(&inserts->lock);
  inserts->acknowledged[(self->row - job->rows) % INSERT_WINDOW] = true;
  while (inserts->acknowledged[inserts->settled % INSERT_WINDOW]) {
    inserts->acknowledged[inserts->settled++ % INSERT_WINDOW] = false;
  }
  mutex_unlock(&inserts->lock);
  slot_finish(self, NULL);
}

void call_insert(slot *self) {
  const target *job = self->job;
  self->row = job->rows + job->inserts->begun++;
  self->then = settle_insert;
  call_write(self);
}

void call_increment(slot *self) {
  uint8_t space[KEY_BYTES];
  api_of(self)->increment(self, handle_of(self), key_of_row(self->row, space));
}
