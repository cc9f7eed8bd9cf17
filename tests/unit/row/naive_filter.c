#include "model.h"
#include "tabletserver/row/regex.h"

static model_cells run(const row_filter *filter, const model_cells *input, model_cells *sunk);

static int compare_routes(const void *left, const void *right) {
  const model_cell *a = left, *b = right;
  return bytes_compare(bytes_of(a->route, a->route_size), bytes_of(b->route, b->route_size));
}

static void sort_by_route(model_cells *cells) {
  if (cells->count > 1) qsort(cells->items, cells->count, sizeof(model_cell), compare_routes);
}

static void append_all(model_cells *out, const model_cells *added) {
  for (size_t i = 0; i < added->count; i++) ARRAY_PUSH(out, added->items[i]);
}

static void add_to_route(model_cell *routed, size_t choice) {
  INVARIANT(choice <= UINT8_MAX && routed->route_size < sizeof routed->route);
  routed->route[routed->route_size++] = (uint8_t)choice;
}

static bool is_within(bytes_range range, bytes text) {
  int to_start = bytes_compare(text, range.start), to_end = bytes_compare(text, range.end);
  return !(range.start_kind == BOUND_CLOSED && to_start < 0) &&
         !(range.start_kind == BOUND_OPEN && to_start <= 0) &&
         !(range.end_kind == BOUND_CLOSED && to_end > 0) &&
         !(range.end_kind == BOUND_OPEN && to_end >= 0);
}

static bool keeps(const row_filter *filter, const regex *compiled, const model_cells *input,
                  size_t index) {
  const cell *at = &input->items[index].content;
  int64_t count = 0;
  switch (filter->kind) {
    case FILTER_BLOCK_ALL:
      return false;
    case FILTER_ROW_REGEX:
      return regex_matches(compiled, at->row.data, at->row.size);
    case FILTER_ROW_SAMPLE:
      return filter->probability > 0.5;
    case FILTER_FAMILY_REGEX:
      return regex_matches(compiled, at->family.data, at->family.size);
    case FILTER_QUALIFIER_REGEX:
      return regex_matches(compiled, at->qualifier.data, at->qualifier.size);
    case FILTER_VALUE_REGEX:
      return regex_matches(compiled, at->value.data, at->value.size);
    case FILTER_COLUMN_RANGE:
      return bytes_equal(at->family, filter->text) && is_within(filter->range, at->qualifier);
    case FILTER_TIME_RANGE:
      return time_range_contains(filter->times, at->timestamp_us);
    case FILTER_VALUE_RANGE:
      return is_within(filter->range, at->value);
    case FILTER_VALUE_BITMASK:
      for (size_t i = 0; i < MIN_OF(at->value.size, filter->text.size); i++) {
        count += (filter->text.data[i] & ~at->value.data[i]) != 0;
      }
      return count == 0 && at->value.size == filter->text.size;
    case FILTER_ROW_OFFSET:
      return (int64_t)index >= filter->count;
    case FILTER_ROW_LIMIT:
      return (int64_t)index < filter->count;
    case FILTER_COLUMN_LIMIT:
      for (size_t i = 0; i < index; i++) {
        count += bytes_equal(input->items[i].content.family, at->family) &&
                 bytes_equal(input->items[i].content.qualifier, at->qualifier);
      }
      return count < filter->count;
    default:
      return true;
  }
}

static model_cells run_leaf(const row_filter *filter, const model_cells *input) {
  model_cells output = {0};
  bool has_regex = filter->kind == FILTER_ROW_REGEX || filter->kind == FILTER_FAMILY_REGEX ||
                   filter->kind == FILTER_QUALIFIER_REGEX || filter->kind == FILTER_VALUE_REGEX;
  regex *compiled =
      has_regex && input->count ? regex_new(filter->text.data, filter->text.size, MIB) : NULL;
  for (size_t i = 0; i < input->count; i++) {
    model_cell kept = input->items[i];
    if (filter->kind == FILTER_STRIP_VALUE) kept.content.value = NO_BYTES;
    if (filter->kind == FILTER_LABEL) kept.content.label = filter->text;
    if (keeps(filter, compiled, input, i)) ARRAY_PUSH(&output, kept);
  }
  regex_free(compiled);
  return output;
}

static model_cells run(const row_filter *filter, const model_cells *input, model_cells *sunk) {
  model_cells output = {0}, part;
  if (filter->kind == FILTER_SINK) {
    append_all(sunk, input);
  } else if (filter->kind == FILTER_CHAIN) {
    append_all(&output, input);
    for (size_t i = 0; i < filter->child_count; i++) {
      part = run(&filter->children[i], &output, sunk);
      ARRAY_FREE(&output);
      output = part;
    }
  } else if (filter->kind == FILTER_INTERLEAVE) {
    for (size_t i = 0; i < filter->child_count; i++) {
      model_cells copies = {0};
      append_all(&copies, input);
      for (size_t j = 0; j < copies.count; j++) add_to_route(&copies.items[j], i);
      part = run(&filter->children[i], &copies, sunk);
      append_all(&output, &part);
      ARRAY_FREE(&part);
      ARRAY_FREE(&copies);
    }
    sort_by_route(&output);
  } else if (filter->kind == FILTER_CONDITION) {
    part = run(&filter->children[0], input, sunk);
    output = run(&filter->children[part.count > 0 ? 1 : 2], input, sunk);
    ARRAY_FREE(&part);
  } else {
    output = run_leaf(filter, input);
  }
  return output;
}

void naive_filter(const row_filter *filter, model_cells *row) {
  if (!filter) return;
  for (size_t i = 0; i < row->count; i++) {
    add_to_route(&row->items[i], i / 256);
    add_to_route(&row->items[i], i % 256);
  }
  model_cells sunk = {0}, output = run(filter, row, &sunk);
  append_all(&output, &sunk);
  sort_by_route(&output);
  ARRAY_FREE(&sunk);
  ARRAY_FREE(row);
  *row = output;
}
