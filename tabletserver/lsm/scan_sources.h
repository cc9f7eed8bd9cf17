// Which memtables and files a scan must read, and what it lost on them.
#pragma once

#include "tabletserver/lsm/tree_state.h"

typedef struct scan_sources {
  merger merge;
  tree_file **files; // Those of the merger's inputs that follow the memtables.
} scan_sources;

MUST_USE status *scan_sources_open(scan_sources *sources, const lsm_view *view,
                                   const lsm_selection *selection, arena *pool);
// Tells compaction of the dead records that were passed and of the files that overlapped.
void scan_sources_close(scan_sources *sources, const lsm_view *view);

// Whether a version's fate under the family's rule can depend on how many newer ones there are.
bool ranks_matter(const lsm_view *view, const family *held);

static inline bool span_is_one_column(const column_span *span) {
  return row_range_is_single((row_range){span->start, span->end});
}
