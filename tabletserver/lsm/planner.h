// Decides what to flush and compact next. Reads no file, and changes nothing.
#pragma once

#include "tabletserver/lsm/version.h"

typedef struct compaction_plan {
  file_list files;     // Borrowed from the version; the list is the caller's to free.
  size_t urgency;      // 0 if there is nothing to do. The highest of a server goes first.
  bool flush_first;    // The memtables' deletes should take part.
  bool only_load;      // Rewrite nothing: read the files into the cache.
  uint64_t room_bytes; // The most that a merge may take, unless a rule or the schema calls for it.
  bool lacks_room;     // A merge was passed over for that.
} compaction_plan;

// `quiet_us` is how long ago the tree was last flushed.
compaction_plan plan_compaction(const tree_version *state, int64_t now_us, int64_t quiet_us,
                                uint64_t room_bytes);
// The number of sound files in the group that has the most. Those of a bulk load count as one.
size_t plan_backlog(const tree_version *state);
// Whether a memtable that is not full should be flushed all the same.
bool plan_early_flush(const tree_memtable *memory, int64_t now_us);
