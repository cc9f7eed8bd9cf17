// Reading an SSTable's records in order.
#pragma once

#include "tabletserver/lsm/cursor.h"
#include "tabletserver/lsm/sstable.h"

// Lives in `pool`. Unless `sequence` is 0, every record has that sequence. The cursor may report
// the end rather than read a block that has only rows from `end` on; empty is no such bound.
cursor *sstable_cursor(sstable *file, uint64_t sequence, bytes end, read_mode mode, arena *pool);

// Asks the Bloom filter, which must be of the kind BLOOM_ROW_COLUMN.
MUST_USE status *sstable_may_hold_column(sstable *file, bytes row, uint64_t row_hash,
                                         uint32_t family_id, bytes qualifier, read_mode mode,
                                         bool *may_hold);
