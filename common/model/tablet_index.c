#include "common/model/tablet_index.h"

size_t tablet_index_search(const tablet_index *index, bytes row) {
  size_t low = 0, high = index->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (row_is_before_end(row, index->items[middle]->range.end)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

static tablet_location *first_ending_after(const tablet_index *index, bytes row) {
  size_t at = tablet_index_search(index, row);
  return at < index->count ? index->items[at] : NULL;
}

tablet_location *tablet_index_find(const tablet_index *index, bytes row) {
  tablet_location *found = first_ending_after(index, row);
  return found && bytes_compare(found->range.start, row) <= 0 ? found : NULL;
}

tablet_location *tablet_index_find_below(const tablet_index *index, bytes end) {
  size_t at = end.size ? tablet_index_search(index, end) : index->count;
  if (at > 0 && bytes_equal(index->items[at - 1]->range.end, end)) return index->items[at - 1];
  bool straddles = at < index->count && bytes_compare(index->items[at]->range.start, end) < 0;
  return straddles ? index->items[at] : NULL;
}

tablet_location *tablet_index_find_overlap(const tablet_index *index, row_range range) {
  tablet_location *found = first_ending_after(index, range.start);
  return found && row_is_before_end(found->range.start, range.end) ? found : NULL;
}

void tablet_index_insert(tablet_index *index, tablet_location *added) {
  INVARIANT(!tablet_index_find_overlap(index, added->range));
  size_t at = tablet_index_search(index, added->range.start);
  ARRAY_RESERVE(index, index->count + 1);
  memmove(index->items + at + 1, index->items + at, (index->count++ - at) * sizeof(void *));
  index->items[at] = added;
}

void tablet_index_remove(tablet_index *index, const tablet_location *removed) {
  size_t at = tablet_index_search(index, removed->range.start);
  INVARIANT(at < index->count && index->items[at] == removed);
  memmove(index->items + at, index->items + at + 1, (--index->count - at) * sizeof(void *));
}
