// The qualifiers of a span are bounded the way a row_range's keys are.
#include "tabletserver/row/column_set.h"

column_set column_set_of_table(arena *pool, const schema *table) {
  column_span *spans = arena_allocate(pool, table->family_count * sizeof *spans);
  for (size_t i = 0; i < table->family_count; i++) {
    spans[i] = (column_span){.family_id = table->families[i].id};
  }
  return (column_set){spans, table->family_count};
}

static bool ends_after(const column_span *span, uint32_t family_id, bytes qualifier) {
  if (span->family_id != family_id) return span->family_id > family_id;
  return row_is_before_end(qualifier, span->end);
}

static bool ends_later(const column_span *a, const column_span *b) {
  if (a->family_id != b->family_id) return a->family_id > b->family_id;
  return b->end.size > 0 && row_is_before_end(b->end, a->end);
}

column_set column_set_intersect(arena *pool, column_set a, column_set b) {
  if (a.count == 0 || b.count == 0) return (column_set){0};
  column_span *spans = arena_allocate(pool, (a.count + b.count - 1) * sizeof *spans);
  size_t count = 0;
  for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
    const column_span *left = &a.spans[i], *right = &b.spans[j];
    if (left->family_id == right->family_id) {
      row_range both = row_range_intersect((row_range){left->start, left->end},
                                           (row_range){right->start, right->end});
      if (!row_range_is_empty(both)) {
        spans[count++] = (column_span){left->family_id, both.start, both.end};
      }
    }
    if (ends_later(left, right)) {
      j++;
    } else {
      i++;
    }
  }
  return (column_set){spans, count};
}

static int compare_starts(const void *left, const void *right) {
  const column_span *a = left, *b = right;
  if (a->family_id != b->family_id) return a->family_id < b->family_id ? -1 : 1;
  return bytes_compare(a->start, b->start);
}

column_set column_set_normalize(column_span *spans, size_t count, bool *overlapped) {
  if (count > 1) qsort(spans, count, sizeof *spans, compare_starts);
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (kept == 0 || !ends_after(&spans[kept - 1], spans[i].family_id, spans[i].start)) {
      spans[kept++] = spans[i];
    } else if (ends_later(&spans[i], &spans[kept - 1])) {
      spans[kept - 1].end = spans[i].end;
    }
  }
  *overlapped = kept < count;
  return (column_set){spans, kept};
}

column_place column_set_place(column_set columns, uint32_t family_id, bytes qualifier,
                              bool reversed) {
  size_t above = 0;
  for (size_t high = columns.count; above < high;) {
    size_t middle = above + (high - above) / 2;
    if (ends_after(&columns.spans[middle], family_id, qualifier)) {
      high = middle;
    } else {
      above = middle + 1;
    }
  }
  bool family_above = above < columns.count && columns.spans[above].family_id == family_id;
  bool family_below = above > 0 && columns.spans[above - 1].family_id == family_id;
  if (family_above && bytes_compare(columns.spans[above].start, qualifier) <= 0) {
    return COLUMN_INSIDE;
  }
  if (reversed ? family_below : family_above) return COLUMN_OUTSIDE;
  bool later_family = columns.count > 0 && columns.spans[columns.count - 1].family_id > family_id;
  return later_family ? COLUMN_PAST_FAMILY : COLUMN_PAST_ALL;
}
