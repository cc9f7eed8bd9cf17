// Recent writes, sorted: a skip list of rows, each with a skip list of its entries. A hash
// index finds single rows. One writer; readers take no lock.
#pragma once

#include "common/base/arena.h"
#include "tabletserver/lsm/chunk_pool.h"
#include "tabletserver/lsm/cursor.h"

typedef struct memtable memtable;

memtable *memtable_new(chunk_pool *chunks);
void memtable_free(memtable *table);

// Returns how many bytes the memtable grew by. `write` has at least one entry.
size_t memtable_add(memtable *table, const lsm_write *write);

// Both may be read beside the writer.
size_t memtable_bytes(const memtable *table);
uint64_t memtable_entry_count(const memtable *table);

// Lives in `pool`, and passes over entries with a sequence above `horizon`, except in seek_before.
cursor *memtable_cursor(const memtable *table, uint64_t horizon, arena *pool);
