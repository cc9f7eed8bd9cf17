#include "tabletserver/lsm/delete_set.h"

bool delete_set_add(delete_set *set, const record *column_delete) {
  time_delete added = {column_delete_start_us(column_delete), column_delete->key.timestamp_us,
                       column_delete->sequence};
  if (added.sequence <= set->floor || added.start_us > added.last_us) return false;
  if (added.start_us <= 0 && added.last_us == INT64_MAX) {
    set->floor = added.sequence;
    return true;
  }
  if (set->ranges.count > 0) {
    const time_delete *previous = &set->ranges.items[set->ranges.count - 1];
    if (previous->start_us <= added.start_us && previous->sequence >= added.sequence) return false;
  }
  ARRAY_PUSH(&set->ranges, added);
  return true;
}

static void heap_push(delete_set *set, time_delete added) {
  time_delete *heap = set->ranges.items;
  size_t at = set->heap_size++;
  for (; at > 0 && heap[(at - 1) / 2].sequence < added.sequence; at = (at - 1) / 2) {
    heap[at] = heap[(at - 1) / 2];
  }
  heap[at] = added;
}

static void heap_pop(delete_set *set) {
  time_delete *heap = set->ranges.items, moved = heap[--set->heap_size];
  size_t at = 0;
  for (size_t child; (child = 2 * at + 1) < set->heap_size; at = child) {
    if (child + 1 < set->heap_size && heap[child + 1].sequence > heap[child].sequence) child++;
    if (heap[child].sequence <= moved.sequence) break;
    heap[at] = heap[child];
  }
  heap[at] = moved;
}

bool delete_set_ranges_cover(delete_set *set, int64_t timestamp_us, uint64_t sequence) {
  const time_delete *ranges = set->ranges.items;
  for (; set->reached < set->ranges.count && ranges[set->reached].last_us >= timestamp_us;
       set->reached++) {
    if (ranges[set->reached].start_us <= timestamp_us) heap_push(set, ranges[set->reached]);
  }
  while (set->heap_size > 0 && ranges[0].start_us > timestamp_us) heap_pop(set);
  return set->heap_size > 0 && ranges[0].sequence > sequence;
}
