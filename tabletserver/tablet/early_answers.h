// The writes that a tablet acknowledged before their sync. A read waits until those that it could
// see are published. One thread notes at a time; any may ask. All zeroes is ready.
#pragma once

#include "common/base/thread.h"
#include "common/model/row_range.h"

typedef struct early_answers {
  _Atomic uint64_t last_sequence;
  _Atomic(_Atomic uint64_t *)
      by_row_hash; // The last of each class of rows; NULL until there is one.
} early_answers;

// Before the write is acknowledged. Sequences rise.
void early_answers_note(early_answers *self, bytes row, uint64_t sequence);
// Whether a write to `rows` may have been acknowledged, with a sequence above `published`.
bool early_answers_are_ahead(const early_answers *self, row_set rows, uint64_t published);
void early_answers_free(early_answers *self);
