#include "rig.h"

#include "common/base/escape.h"
#include "common/base/hash.h"
#include "common/base/random.h"

#include <inttypes.h>
#include <stdio.h>

_Atomic int64_t rig_time_us;

static int64_t read_clock(void) {
  return rig_time_us;
}

rig *rig_new(bool manual, size_t memory_bytes) {
  rig *test = NEW(rig);
  rig_time_us = START_TIME_US;
  test->disk = simulated_disk_new(test_seed());
  ASSERT_OK(simulated_store_open(simulated_process_new(test->disk), &test->storage));
  test->options =
      (lsm_options){test->storage, memory_bytes, .wall_time_us = read_clock, .manual = manual};
  test->engine = lsm_engine_new(&test->options);
  test->family_count = RIG_FAMILIES;
  for (uint32_t i = 0; i < RIG_FAMILIES; i++) test->families[i] = (family){i + 1, .name = "f"};
  for (uint32_t i = 0; i < RIG_GROUPS; i++) {
    test->groups[i] = (locality_group){i, "g", .block_bytes = KIB};
  }
  ASSERT_OK(rig_open(test, &test->main, ALL_ROWS, &(manifest){0}));
  return test;
}

void rig_free(rig *test) {
  lsm_tree_close(test->main.tree);
  lsm_engine_free(test->engine);
  store_close(test->storage);
  simulated_disk_free(test->disk);
  arena_free(&test->pool);
  free(test);
}

schema *rig_schema(const rig *test) {
  return schema_new(&(schema){.name = "test",
                              .families = test->families,
                              .family_count = test->family_count,
                              .groups = test->groups,
                              .group_count = RIG_GROUPS});
}

void rig_set_schema(rig *test) {
  schema *table = rig_schema(test);
  lsm_tree_set_schema(test->main.tree, table);
  schema_release(table);
}

static void count_change(void *test) {
  ((rig *)test)->changes++;
}

status *rig_open(rig *test, rig_tree *out, row_range range, const manifest *contents) {
  *out = (rig_tree){NULL, row_range_copy(&test->pool, range), contents->last_sequence};
  lsm_tree_options options = {rig_schema(test), range, contents, count_change, test, false};
  status *failure = lsm_tree_open(test->engine, &options, &out->tree);
  schema_release(options.table);
  return failure;
}

manifest rig_close(rig *test, rig_tree *tablet) {
  lsm_tree_publish(tablet->tree, tablet->sequence);
  ASSERT_OK(lsm_tree_flush(tablet->tree));
  const lsm_checkpoint *state = lsm_tree_checkpoint(tablet->tree);
  lsm_tree_close(tablet->tree);
  tablet->tree = NULL;
  ck_assert_uint_eq(state->progress.flushed_sequence, tablet->sequence);
  manifest contents = manifest_copy(
      &test->pool, &(manifest){state->files, state->file_count, .last_sequence = tablet->sequence});
  lsm_checkpoint_release(state);
  return contents;
}

void rig_restart_engine(rig *test) {
  lsm_engine_free(test->engine);
  test->engine = lsm_engine_new(&test->options);
}

void rig_restart(rig *test) {
  manifest contents = rig_close(test, &test->main);
  rig_restart_engine(test);
  ASSERT_OK(rig_open(test, &test->main, test->main.range, &contents));
}

// ---- Writing

void rig_apply(rig_tree *tablet, bytes row, const lsm_entry *entries, size_t count) {
  lsm_write write = {row, tablet->sequence + 1, entries, count};
  lsm_tree_apply(tablet->tree, &write, write.first_sequence);
  tablet->sequence += count;
}

void rig_write(rig *test, const char *row, lsm_entry entry) {
  rig_apply(&test->main, bytes_of_string(row), &entry, 1);
  lsm_tree_publish(test->main.tree, test->main.sequence);
}

void rig_put(rig *test, const char *row, uint32_t family_id, const char *qualifier,
             int64_t timestamp_us, const char *value) {
  rig_write(test, row,
            (lsm_entry){ENTRY_CELL, family_id, bytes_of_string(qualifier), bytes_of_string(value),
                        .timestamp_us = timestamp_us});
}

void rig_delete(rig *test, const char *row, uint32_t family_id, const char *qualifier,
                time_range times) {
  rig_write(
      test, row,
      (lsm_entry){ENTRY_DELETE_COLUMN, family_id, bytes_of_string(qualifier), .times = times});
}

void rig_fill(rig *test, size_t first, size_t count, uint32_t family_id, size_t value_bytes) {
  uint64_t *value = allocate(value_bytes + sizeof *value);
  for (size_t i = first; i < first + count; i++) {
    rng source = {i * RIG_FAMILIES + family_id};
    for (size_t word = 0; word <= value_bytes / sizeof *value; word++) {
      value[word] = rng_next(&source);
    }
    char row[32];
    snprintf(row, sizeof row, "row%06zu", i);
    rig_write(test, row,
              (lsm_entry){ENTRY_CELL, family_id, LITERAL("q"), bytes_of(value, value_bytes),
                          .timestamp_us = rig_time_us});
  }
  free(value);
}

void rig_flush(rig *test) {
  ASSERT_OK(lsm_tree_flush(test->main.tree));
}

// ---- Reading

lsm_selection rig_everything(row_range rows) {
  static const column_span spans[RIG_FAMILIES + 1] = {
      {.family_id = 0}, {.family_id = 1}, {.family_id = 2}, {.family_id = 3},
      {.family_id = 4}, {.family_id = 5}, {.family_id = 6}};
  return (lsm_selection){rows, spans, .column_count = COUNT_OF(spans)};
}

lsm_selection rig_one_row(rig *test, const char *row) {
  return rig_everything(row_range_single(&test->pool, bytes_of_string(row)));
}

static void append_shortened(buffer *out, bytes text) {
  if (text.size <= 24) {
    escape_append(out, text);
  } else {
    buffer_printf(out, "#%" PRIx64, hash_bytes(text));
  }
}

void append_cell(buffer *out, bytes row, uint32_t family_id, bytes qualifier, int64_t timestamp_us,
                 bytes value) {
  append_shortened(out, row);
  buffer_append(out, bytes_of((char[]){'/', (char)('0' + family_id), ':'}, 3));
  append_shortened(out, qualifier);
  buffer_printf(out, "@%" PRId64 "=", timestamp_us);
  append_shortened(out, value);
  buffer_append_byte(out, ' ');
}

static status *read_scan(lsm_scan *scan, buffer *out) {
  for (;;) {
    bytes row;
    TRY(lsm_scan_next_row(scan, &row));
    if (row.size == 0) return NULL;
    for (;;) {
      const lsm_cell *found;
      TRY(lsm_scan_next_cell(scan, &found));
      if (!found) break;
      append_cell(out, row, found->family->id, found->qualifier, found->timestamp_us, found->value);
    }
  }
}

status *read_view(lsm_view *view, const lsm_selection *selection, buffer *out) {
  arena pool = {0};
  lsm_scan *scan = lsm_scan_open(view, selection, &pool);
  status *failure = read_scan(scan, out);
  lsm_scan_close(scan);
  arena_free(&pool);
  return failure;
}

status *rig_try_read(rig *test, lsm_selection selection, const char **cells) {
  buffer out = {0};
  lsm_view *view = lsm_view_open(test->main.tree, VIEW_PUBLISHED, &test->pool);
  status *failure = read_view(view, &selection, &out);
  lsm_view_close(view);
  if (cells) *cells = arena_string_of(&test->pool, buffer_bytes(&out));
  buffer_free(&out);
  return failure;
}

const char *rig_read(rig *test, lsm_selection selection) {
  const char *cells;
  ASSERT_OK(rig_try_read(test, selection, &cells));
  return cells;
}

size_t rig_file_count(rig *test) {
  const lsm_checkpoint *state = lsm_tree_checkpoint(test->main.tree);
  size_t count = state->file_count;
  lsm_checkpoint_release(state);
  return count;
}

const char *rig_file_name(rig *test, size_t index) {
  const lsm_checkpoint *state = lsm_tree_checkpoint(test->main.tree);
  ck_assert_uint_lt(index, state->file_count);
  const char *name = arena_copy_string(&test->pool, state->files[index].name);
  lsm_checkpoint_release(state);
  return name;
}

uint64_t rig_stored_bytes(rig *test) {
  return lsm_tree_progress(test->main.tree).stored_bytes;
}

uint64_t rig_reads(rig *test, const char *name) {
  return simulated_disk_usage(test->disk, name).reads;
}
