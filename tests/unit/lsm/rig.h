// An engine on a simulated disk, with a clock that the test sets.
#pragma once

#include "tabletserver/lsm/scan.h"
#include "tests/support/simulated_disk.h"
#include "tests/support/testing.h"

#define START_TIME_US (1000 * SECOND_US)
#define MAX_VERSIONS(count) ((gc_rule){GC_MAX_VERSIONS, .max_versions = (count)})
#define MAX_AGE(age_us) ((gc_rule){GC_MAX_AGE, .max_age_us = (age_us)})

enum { RIG_FAMILIES = 6, RIG_GROUPS = 3 };

// A tree with what its tablet would keep.
typedef struct rig_tree {
  lsm_tree *tree;
  row_range range;
  uint64_t sequence;
} rig_tree;

typedef struct rig {
  simulated_disk *disk;
  store *storage;
  lsm_options options;
  lsm_engine *engine;
  // Family i + 1 and group i, as the next rig_schema will have them. At first every family keeps
  // everything, in group 0, with blocks of 1 KiB.
  family families[RIG_FAMILIES];
  locality_group groups[RIG_GROUPS];
  size_t family_count;
  rig_tree main; // Has every row, unless the test opens it otherwise.
  atomic_uint changes;
  arena pool;
} rig;

extern _Atomic int64_t rig_time_us;

rig *rig_new(bool manual, size_t memory_bytes);
void rig_free(rig *test);
schema *rig_schema(const rig *test);
void rig_set_schema(rig *test);

MUST_USE status *rig_open(rig *test, rig_tree *out, row_range range, const manifest *contents);
// Flushes and closes the tree. Its manifest lives as long as the rig.
manifest rig_close(rig *test, rig_tree *tablet);
// With every tree closed: forgets all that is cached.
void rig_restart_engine(rig *test);
// The same for the main tree, which it closes and opens.
void rig_restart(rig *test);

void rig_apply(rig_tree *tablet, bytes row, const lsm_entry *entries, size_t count);
// These publish too, to the main tree.
void rig_write(rig *test, const char *row, lsm_entry entry);
void rig_put(rig *test, const char *row, uint32_t family_id, const char *qualifier,
             int64_t timestamp_us, const char *value);
void rig_delete(rig *test, const char *row, uint32_t family_id, const char *qualifier,
                time_range times);
// Rows "row000000" and so on, each with one cell that does not compress.
void rig_fill(rig *test, size_t first, size_t count, uint32_t family_id, size_t value_bytes);
void rig_flush(rig *test);

// Every column of the rows.
lsm_selection rig_everything(row_range rows);
lsm_selection rig_one_row(rig *test, const char *row);
void append_cell(buffer *out, bytes row, uint32_t family_id, bytes qualifier, int64_t timestamp_us,
                 bytes value);
// Appends "row/family:qualifier@timestamp=value " for each cell. A long value is given by its hash.
MUST_USE status *read_view(lsm_view *view, const lsm_selection *selection, buffer *out);
MUST_USE status *rig_try_read(rig *test, lsm_selection selection, const char **cells);
const char *rig_read(rig *test, lsm_selection selection);
#define ASSERT_CELLS(test, expected)                                                               \
  ck_assert_str_eq(rig_read((test), rig_everything(ALL_ROWS)), (expected))

size_t rig_file_count(rig *test);
const char *rig_file_name(rig *test, size_t index);
uint64_t rig_stored_bytes(rig *test);
// How often the store has been read, in files whose name contains `name`.
uint64_t rig_reads(rig *test, const char *name);
