// One table's tablets in key order; all zeroes is empty. The ranges are disjoint and may leave
// gaps. The index borrows its entries, which usually sit inside larger structs. Not thread-safe.
#pragma once

#include "common/model/tablet.h"

typedef ARRAY(tablet_location *) tablet_index;

// The position of the first tablet that ends after `row`; `count` if there is none.
size_t tablet_index_search(const tablet_index *index, bytes row);
// The tablet that holds `row`, or NULL.
tablet_location *tablet_index_find(const tablet_index *index, bytes row);
// The tablet that holds the keys just below `end`, or NULL. An empty `end` is the table's end.
tablet_location *tablet_index_find_below(const tablet_index *index, bytes end);
// Any one tablet that overlaps `range`, or NULL.
tablet_location *tablet_index_find_overlap(const tablet_index *index, row_range range);
// `added` must overlap no entry.
void tablet_index_insert(tablet_index *index, tablet_location *added);
void tablet_index_remove(tablet_index *index, const tablet_location *removed);
