// Journal records that can be checked from their number alone.
#pragma once

#include "common/store/store.h"

// Of 1 to `max_bytes` bytes. Valid until `space` next changes.
bytes numbered_record(uint64_t number, size_t max_bytes, buffer *space);
// Appends records from `*count` up to `end`, and counts those that were acknowledged.
MUST_USE status *append_numbered(journal *writer, size_t max_bytes, uint64_t *count, uint64_t end);
// Checks each record from `first` on. `*end` is the number of the first that was not read.
MUST_USE status *read_numbered(store *storage, const char *name, size_t max_bytes, uint64_t first,
                               uint64_t *end);
// Seals the journal and reads it, asserting that both work. Returns its end.
uint64_t recover_numbered(store *storage, const char *name, size_t max_bytes, uint64_t first);
