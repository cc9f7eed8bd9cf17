#include "tabletserver/tablet/early_answers.h"

#include "common/base/hash.h"

enum { ROW_CLASSES = 2048 };

static _Atomic uint64_t *class_of(const early_answers *self, bytes row) {
  return &self->by_row_hash[hash_bytes(row) % ROW_CLASSES];
}

void early_answers_note(early_answers *self, bytes row, uint64_t sequence) {
  if (!self->by_row_hash) self->by_row_hash = allocate_zeroed(ROW_CLASSES, sizeof(uint64_t));
  *class_of(self, row) = sequence;
  self->last_sequence = sequence;
}

bool early_answers_are_ahead(const early_answers *self, row_set rows, uint64_t published) {
  if (self->last_sequence <= published) return false;
  for (size_t i = 0; i < rows.count; i++) {
    row_range range = rows.ranges[i];
    if (!row_range_is_single(range) || *class_of(self, range.start) > published) return true;
  }
  return false;
}

void early_answers_free(early_answers *self) {
  free(self->by_row_hash);
}
