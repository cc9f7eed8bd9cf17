// The linked-list oracle. Nodes are rows at random keys, and each names a node that had been
// acknowledged before it was sent. So a pointer that dangles is a lost write. Whole chains are
// deleted now and then, and none of their nodes may be seen again.
#pragma once

#include "tests/chaos/load/run.h"

typedef struct linked_list linked_list;

typedef struct list_progress {
  uint64_t written, deleted, scans;
} list_progress;

// Makes the table, and writes, deletes and verifies until the run stops.
linked_list *linked_list_start(chaos_run *run);
list_progress linked_list_progress(const linked_list *self);
void linked_list_join(linked_list *self);
// Verifies once more, and frees.
void linked_list_finish(linked_list *self);
