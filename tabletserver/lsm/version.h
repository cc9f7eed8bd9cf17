// What a tree consists of at one moment: a schema, memtables and shares of files. All are counted,
// and a version never changes once it is shared, though its newest memtable grows.
#pragma once

#include "tabletserver/lsm/engine_state.h"
#include "tabletserver/lsm/memtable.h"
#include "tabletserver/lsm/merger.h"
#include "tabletserver/lsm/tree.h"

// The time that reads have lost to a source and that rewriting it would have saved, in estimated
// nanoseconds. It is rewritten once that exceeds what the rewrite costs.
typedef _Atomic uint64_t waste_meter;
enum {
  DEAD_RECORD_NS = 25,
  FILTER_CHECK_NS = 100,
  EXTRA_SEEK_NS = 500,
  LEAST_REWRITE_NS = 1 << 21
};

void waste_meter_add(waste_meter *meter, uint64_t lost_ns, lsm_engine *engine);

// In place of a time: no version may be dropped for its rank.
#define NO_RANK_TIME INT64_C(-1)

typedef struct tree_memtable {
  reference_count references;
  lsm_engine *engine;
  memtable *entries;
  int64_t created_us;
  _Atomic uint64_t log_pin;
  // When the first of its column deletes was resolved; INT64_MAX if it has none, and NO_RANK_TIME
  // if that is unknown or was under other rules.
  _Atomic int64_t first_delete_us;
  uint64_t last_sequence; // 0 until it is frozen. Set under both of the tree's locks.
  waste_meter waste;
} tree_memtable;

typedef struct tree_file {
  reference_count references;
  lsm_engine *engine;
  held_file *held;
  sstable *reader;
  file_ref ref;
  row_range cut; // `ref.range` within the tree's, unbounded at an end that leaves nothing out.
  uint64_t min_sequence, max_sequence;
  uint64_t bytes_in_tree; // Of the file, within the tree's range, whether `ref` has them or not.
  atomic_bool replaced, preloaded;
  arena pool;
  waste_meter waste;
} tree_file;

typedef ARRAY(tree_file *) file_list;

typedef struct tree_version {
  reference_count references;
  schema *table;
  ARRAY(tree_memtable *) memtables; // Oldest first.
  file_list files;                  // By group, and within one newest first.
} tree_version;

tree_memtable *tree_memtable_new(lsm_engine *engine);

// Takes `held`. Of `ref`, the name is ignored.
MUST_USE status *tree_file_open(lsm_engine *engine, held_file *held, const file_ref *ref,
                                row_range tree_range, tree_file **out);
bool tree_file_may_hold_rows(const tree_file *file, row_range rows);
bool tree_file_may_hold_row(const tree_file *file, bytes row);
merge_input tree_file_input(const tree_file *file, bytes end, read_mode mode, arena *pool);
bool file_list_has(const file_list *files, const tree_file *file);
// A copy that holds its files, until it is released.
file_list file_list_hold(const file_list *files);
void file_list_release(file_list *files);

// What makes a version from another. The new one holds all that it is given.
typedef struct version_edit {
  schema *table;
  tree_memtable *added_memtable;
  size_t flushed_memtables; // This many of the oldest go.
  file_list added_files, removed_files;
} version_edit;

// `base` may be NULL, if the edit has a schema.
tree_version *version_new(const tree_version *base, const version_edit *edit);
void version_release(tree_version *state);
