#include "tests/bench/stele-bench/calls.h"

#include <inttypes.h>

enum { WIDE_READ_CELLS = 50 };

static stele_bytes to_library(bytes value) {
  return (stele_bytes){value.data, value.size};
}

static bytes from_library(stele_bytes value) {
  return bytes_of(value.data, value.size);
}

static void go_on(slot *self, status *failure) {
  void (*then)(slot *) = self->then;
  self->then = NULL;
  if (then && !failure) {
    then(self);
  } else {
    slot_finish(self, failure);
  }
}

static status *wrong_answer(uint64_t row) {
  return status_new(STATUS_DATA_LOSS, "row %" PRIu64 " was missing or wrong", row);
}

static bool take_value(slot *self, uint64_t number, const stele_cell *cell) {
  const target *job = self->job;
  self->bytes += cell->value.size;
  return value_is_of_row(job->values, number, from_library(cell->value));
}

static bool take_row(slot *self, const stele_row *row) {
  uint8_t key[KEY_BYTES];
  return row->cell_count == 1 && bytes_equal(from_library(row->key), key_of_row(self->row, key)) &&
         take_value(self, self->row, row->cells);
}

static void get(slot *self, const stele_filter *filter, stele_get_done *done) {
  const target *job = self->job;
  uint8_t space[KEY_BYTES];
  stele_bytes key = to_library(key_of_row(self->row, space));
  if (!job->settings->blocking) {
    stele_get_async(job->table, key, filter, NULL, done, self);
    return;
  }
  stele_row *row = NULL;
  stele_error *error = stele_get(job->table, key, filter, NULL, &row);
  done(self, error, row);
  stele_free(row);
}

static void on_row(void *context, stele_error *error, const stele_row *row) {
  slot *self = context;
  go_on(self, error                 ? status_from_library(error)
              : take_row(self, row) ? NULL
                                    : wrong_answer(self->row));
}

void call_read(slot *self) {
  get(self, NULL, on_row);
}

static void on_versions(void *context, stele_error *error, const stele_row *row) {
  slot *self = context;
  const target *job = self->job;
  bool right = !error && row->cell_count == MIN_OF(job->rows, WIDE_READ_CELLS);
  for (size_t i = 0; right && i < row->cell_count; i++) {
    right = take_value(self, job->rows - 1 - i, &row->cells[i]);
  }
  go_on(self, error ? status_from_library(error) : right ? NULL : wrong_answer(self->row));
}

void call_read_latest_fifty(slot *self) {
  get(self, ((const target *)self->job)->latest_fifty, on_versions);
}

static void on_written(void *self, stele_error *error, const stele_write_result *result) {
  (void)result;
  go_on(self, status_from_library(error));
}

static stele_mutation *begin_mutation(slot *self) {
  const target *job = self->job;
  uint8_t key[KEY_BYTES];
  stele_mutation_reset(self->changes, to_library(key_of_row(self->row, key)));
  if (job->settings->unsynced) stele_mutation_durability(self->changes, STELE_UNSYNCED);
  return self->changes;
}

static void send_mutation(slot *self) {
  const target *job = self->job;
  if (job->settings->blocking) {
    on_written(self, stele_write(job->table, self->changes, NULL, NULL), NULL);
  } else {
    stele_write_async(job->table, self->changes, NULL, on_written, self);
  }
}

static stele_bytes new_value(slot *self, uint64_t number) {
  const target *job = self->job;
  self->bytes += job->values->value_bytes;
  return to_library(value_make(job->values, number, &self->source, self->value_space));
}

void call_write(slot *self) {
  stele_mutation_set(begin_mutation(self), BENCH_FAMILY, BENCH_QUALIFIER,
                     new_value(self, self->row));
  send_mutation(self);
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

void call_write_version(slot *self) {
  stele_mutation_set_at(begin_mutation(self), BENCH_FAMILY, BENCH_QUALIFIER, (int64_t)self->index,
                        new_value(self, self->index));
  send_mutation(self);
}

void call_increment(slot *self) {
  stele_mutation_increment(begin_mutation(self), BENCH_FAMILY, BENCH_QUALIFIER, 1);
  send_mutation(self);
}

static bool on_scanned_row(void *context, const stele_row *row) {
  slot *self = context;
  if (!take_row(self, row)) return false;
  self->row++;
  self->rows_left--;
  return true;
}

static void on_scanned(void *context, stele_error *error) {
  slot *self = context;
  go_on(self, error             ? status_from_library(error)
              : self->rows_left ? wrong_answer(self->row)
                                : NULL);
}

void call_scan(slot *self) {
  const target *job = self->job;
  uint8_t key[KEY_BYTES];
  stele_scan_options options = {.range.start = to_library(key_of_row(self->row, key)),
                                .row_limit = self->rows_left};
  if (!job->settings->blocking) {
    stele_scan_async(job->table, &options, NULL, on_scanned_row, on_scanned, self);
    return;
  }
  stele_scan *scan = stele_scan_open(job->table, &options, NULL);
  for (const stele_row *row; (row = stele_scan_next(scan)) && on_scanned_row(self, row);) continue;
  on_scanned(self, stele_scan_close(scan));
}
