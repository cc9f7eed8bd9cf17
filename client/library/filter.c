// Each filter is one block: a node of the tree, and the bytes or the children that it points to.
#include "client/library/library.h"

struct stele_filter {
  row_filter node;
  stele_filter *next, *last; // The blocks that this one owns, as a list that starts with itself.
  row_filter children[];
};

const row_filter *filter_tree(const stele_filter *filter) {
  return filter ? &filter->node : NULL;
}

void stele_filter_free(stele_filter *filter) {
  for (stele_filter *next; filter; filter = next) {
    next = filter->next;
    free(filter);
  }
}

static stele_filter *leaf(row_filter node) {
  bytes *parts[] = {&node.text, &node.range.start, &node.range.end};
  stele_filter *filter =
      allocate(sizeof *filter + node.text.size + node.range.start.size + node.range.end.size);
  uint8_t *at = (uint8_t *)filter->children;
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    bytes original = *parts[i];
    parts[i]->data = at;
    at = bytes_put(at, original);
  }
  *filter = (stele_filter){.node = node, .last = filter};
  return filter;
}

static stele_filter *branch(filter_kind kind, stele_filter *const *children, size_t count) {
  stele_filter *filter = allocate(sizeof *filter + count * sizeof(row_filter));
  *filter = (stele_filter){
      .node = {.kind = kind, .children = filter->children, .child_count = count}, .last = filter};
  for (size_t i = 0; i < count; i++) {
    filter->children[i] = children[i] ? children[i]->node : (row_filter){.kind = FILTER_PASS_ALL};
    if (!children[i]) continue;
    filter->last->next = children[i];
    filter->last = children[i]->last;
  }
  return filter;
}

stele_filter *stele_filter_chain(stele_filter *const *filters, size_t count) {
  return branch(FILTER_CHAIN, filters, count);
}

stele_filter *stele_filter_interleave(stele_filter *const *filters, size_t count) {
  return branch(FILTER_INTERLEAVE, filters, count);
}

stele_filter *stele_filter_condition(stele_filter *predicate, stele_filter *then,
                                     stele_filter *otherwise) {
  return branch(FILTER_CONDITION, STELE_FILTER_LIST(predicate, then, otherwise));
}

static bytes_range interval_from_public(stele_interval interval) {
  static_assert(STELE_INCLUSIVE == (int)BOUND_CLOSED && STELE_EXCLUSIVE == (int)BOUND_OPEN);
  return (bytes_range){(bound_kind)interval.start_bound, (bound_kind)interval.end_bound,
                       from_public(interval.start), from_public(interval.end)};
}

static stele_interval exactly(stele_bytes value) {
  return (stele_interval){STELE_INCLUSIVE, STELE_INCLUSIVE, value, value};
}

stele_filter *stele_filter_column_range(const char *family, stele_interval qualifiers) {
  return leaf((row_filter){.kind = FILTER_COLUMN_RANGE,
                           .text = bytes_of_string(family),
                           .range = interval_from_public(qualifiers)});
}

stele_filter *stele_filter_family(const char *family) {
  return stele_filter_column_range(family, (stele_interval){0});
}

stele_filter *stele_filter_column(const char *family, stele_bytes qualifier) {
  return stele_filter_column_range(family, exactly(qualifier));
}

stele_filter *stele_filter_column_prefix(const char *family, stele_bytes prefix) {
  arena pool = {0};
  stele_bytes end = to_public(row_range_prefix(&pool, from_public(prefix)).end);
  stele_filter *filter = stele_filter_column_range(
      family,
      (stele_interval){STELE_INCLUSIVE, end.size ? STELE_EXCLUSIVE : STELE_UNBOUNDED, prefix, end});
  arena_free(&pool);
  return filter;
}

stele_filter *stele_filter_value_range(stele_interval values) {
  return leaf((row_filter){.kind = FILTER_VALUE_RANGE, .range = interval_from_public(values)});
}

stele_filter *stele_filter_value(stele_bytes value) {
  return stele_filter_value_range(exactly(value));
}

stele_filter *stele_filter_time_range(int64_t start_us, int64_t end_us) {
  return leaf((row_filter){.kind = FILTER_TIME_RANGE, .times = {start_us, end_us}});
}

static stele_filter *with_text(filter_kind kind, stele_bytes text) {
  return leaf((row_filter){.kind = kind, .text = from_public(text)});
}

stele_filter *stele_filter_value_bitmask(stele_bytes mask) {
  return with_text(FILTER_VALUE_BITMASK, mask);
}

stele_filter *stele_filter_row_regex(stele_bytes pattern) {
  return with_text(FILTER_ROW_REGEX, pattern);
}

stele_filter *stele_filter_family_regex(const char *pattern) {
  return with_text(FILTER_FAMILY_REGEX, stele_text(pattern));
}

stele_filter *stele_filter_qualifier_regex(stele_bytes pattern) {
  return with_text(FILTER_QUALIFIER_REGEX, pattern);
}

stele_filter *stele_filter_value_regex(stele_bytes pattern) {
  return with_text(FILTER_VALUE_REGEX, pattern);
}

stele_filter *stele_filter_label(const char *label) {
  return with_text(FILTER_LABEL, stele_text(label));
}

stele_filter *stele_filter_latest(int64_t versions) {
  return leaf((row_filter){.kind = FILTER_COLUMN_LIMIT, .count = versions});
}

stele_filter *stele_filter_first_cells(int64_t count) {
  return leaf((row_filter){.kind = FILTER_ROW_LIMIT, .count = count});
}

stele_filter *stele_filter_skip_cells(int64_t count) {
  return leaf((row_filter){.kind = FILTER_ROW_OFFSET, .count = count});
}

stele_filter *stele_filter_sample_rows(double probability) {
  return leaf((row_filter){.kind = FILTER_ROW_SAMPLE, .probability = probability});
}

stele_filter *stele_filter_strip_values(void) {
  return leaf((row_filter){.kind = FILTER_STRIP_VALUE});
}

stele_filter *stele_filter_pass_all(void) {
  return leaf((row_filter){.kind = FILTER_PASS_ALL});
}

stele_filter *stele_filter_block_all(void) {
  return leaf((row_filter){.kind = FILTER_BLOCK_ALL});
}

stele_filter *stele_filter_sink(void) {
  return leaf((row_filter){.kind = FILTER_SINK});
}
