// Keeps the catalog in the store, as a line of journals named catalog-GENERATION.
//
// A generation's first record is a snapshot and the rest are changes. The catalog is the highest
// generation that has a record. A master begins a generation when it takes over, and another
// whenever the changes outweigh the snapshot.
//
// Why history cannot fork:
//   1. A taker creates its generation, which only one can do, before it looks at any other.
//   2. It then seals each generation below, down to the first with a record, and reads that one.
//      So every write acknowledged to an earlier master is in its snapshot, and no more can be.
//   3. Generations are deleted from the bottom up, and only below one that has its snapshot. A
//      taker that slept, and creates a generation whose name has since been freed, therefore finds
//      a higher one beside it and nothing to read below, and gives up.
#pragma once

#include "common/store/store.h"
#include "master/catalog.h"

typedef struct catalog_journal catalog_journal;

// Whether the caller is still the elected master.
typedef bool mandate_check(void *context);

// Takes the catalog over. FENCED if another master got ahead. UNAVAILABLE if `has_mandate` says no;
// that check is what keeps a taker that slept from sealing its rightful successor. While the store
// is full it waits for room, as long as the mandate lasts.
MUST_USE status *catalog_journal_open(store *storage, mandate_check *has_mandate, void *context,
                                      catalog_journal **out, catalog **state);
void catalog_journal_close(catalog_journal *self);

// Stores the record and then applies it. After RESOURCE_EXHAUSTED nothing has changed. After any
// other failure the journal may only be closed.
MUST_USE status *catalog_journal_write(catalog_journal *self, catalog *state, bytes record);
// Whether the changes outweigh the snapshot.
bool catalog_journal_is_long(const catalog_journal *self);
// Begins the next generation. Fails as catalog_journal_write does.
MUST_USE status *catalog_journal_roll(catalog_journal *self, const catalog *state);
// FENCED if another master has taken over.
MUST_USE status *catalog_journal_check(catalog_journal *self);

uint64_t catalog_journal_generation(const catalog_journal *self);
// Deletes the generations below `generation`, which has been current at some time.
MUST_USE status *catalog_journal_prune(store *storage, uint64_t generation);
