// The SSTables that a server has open or is writing, by name. Thread-safe.
//
// Tablets that share a file share its reader and its cached blocks. A file that nobody holds stays
// open for a while, since a split or a merge closes a tablet and then opens its successors.
#pragma once

#include "common/base/map.h"
#include "tabletserver/lsm/budget.h"
#include "tabletserver/lsm/sstable.h"

typedef struct held_file {
  char *name;
  sstable *reader; // NULL until file_table_open succeeds.
  // Guarded by the table's lock.
  size_t holders;
  int64_t close_at_us;
} held_file;

typedef struct file_table {
  store *storage;
  memory_budget *budget;
  mutex lock;
  map files;
  size_t unheld_count;
} file_table;

// Touches no file, so it can hold one before it is created.
NEVER_NULL held_file *file_table_hold(file_table *table, const char *name);
// Sets the file's reader, unless it has one.
MUST_USE status *file_table_open(file_table *table, held_file *file);
// A file that compaction has `replaced` is not kept open. Does not block.
void file_table_release(file_table *table, held_file *file, bool replaced);

// Closes the unheld files whose time is up at `now_us`, on the steady clock.
void file_table_close_unheld(file_table *table, int64_t now_us);
void file_table_list_held(file_table *table, string_list *names);
void file_table_free(file_table *table);
