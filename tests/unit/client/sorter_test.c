// The bulk load's sorter, against a table of the last value given for each key.
#include "client/core/sorter.h"
#include "common/base/random.h"
#include "tests/support/testing.h"

#include <dirent.h>
#include <stdio.h>

enum { ROWS = 500, COLUMNS = 8, KEYS = ROWS * COLUMNS };

typedef struct outcome {
  uint64_t added[KEYS], received[KEYS]; // The number of the cell that last had each key.
  uint64_t added_count, received_count;
  int last_key, passes;
  bool refuses;
} outcome;

static outcome seen;
static uint8_t filler[300 * KIB];

// Keys ascend with their numbers. Rows share a long start, and differ both early and late after it.
static load_cell cell_for(int key, char row[static 64]) {
  int number = key / COLUMNS;
  snprintf(row, 64, "a shared start/%02d/the same middle/%d", number / 10, number % 10);
  return (load_cell){.row = bytes_of_string(row),
                     .family_id = 1 + (key >> 2 & 1),
                     .qualifier = key & 2 ? LITERAL("\0") : NO_BYTES,
                     .timestamp_us = key & 1 ? 5 : 9};
}

static status *receive(void *context, bytes encoded) {
  (void)context;
  load_cell cell = load_cell_at(encoded.data);
  char row[64];
  int key = (int)load_u32(cell.value.data);
  load_cell expected = cell_for(key, row);
  bool is_whole = load_cell_size(&cell) == encoded.size &&
                  load_u8(cell.value.data + cell.value.size - 1) == (uint8_t)key;
  if (!is_whole || key <= seen.last_key || load_cell_compare(&cell, &expected) != 0) {
    ck_abort_msg("key %d is damaged, or follows key %d", key, seen.last_key);
  }
  seen.last_key = key;
  seen.received[key] = load_u64(cell.value.data + 4);
  seen.received_count++;
  return NULL;
}

static status *next_pass(void *context) {
  (void)context;
  seen.passes++;
  seen.last_key = -1;
  return NULL;
}

static status *check(void *context, bytes nothing) {
  (void)context, (void)nothing;
  return seen.refuses ? status_new(STATUS_CANCELLED, "refused") : NULL;
}

static sorter *start(size_t memory_bytes, const char *directory) {
  seen = (outcome){.last_key = -1, .passes = 1};
  return sorter_new(&(sorter_options){memory_bytes, directory, receive, next_pass, check, NULL});
}

static status *add(sorter *cells, int key, size_t extra_bytes) {
  char row[64];
  load_cell cell = cell_for(key, row);
  seen.added[key] = ++seen.added_count;
  put_u8(put_u64(put_u32(filler, (uint32_t)key), seen.added_count) + extra_bytes, (uint8_t)key);
  cell.value = bytes_of(filler, 13 + extra_bytes);
  return sorter_add(cells, &cell);
}

static void finish(sorter *cells) {
  ASSERT_OK(sorter_finish(cells));
  sorter_free(cells);
  ck_assert_mem_eq(seen.added, seen.received, sizeof seen.added);
}

static size_t names_in(const char *path) {
  DIR *directory = opendir(path);
  ck_assert(directory);
  size_t count = 0;
  for (const struct dirent *entry; (entry = readdir(directory));) count += entry->d_name[0] != '.';
  closedir(directory);
  return count;
}

// With no spill, with one merge, and with merges of three and of two runs at a time.
static const size_t memories[] = {64 * MIB, 2 * MIB, 384 * KIB, 16 * KIB};

START_TEST(any_order_comes_out_sorted_with_the_last_value) {
  rng dice = {test_seed()};
  const char *directory = test_directory();
  sorter *cells = start(memories[_i], directory);
  for (int i = 0; i < 3 * KEYS; i++) {
    size_t extra_bytes = i % 2000 == 1999 ? 280 * KIB : rng_next(&dice) % 400;
    ASSERT_OK(add(cells, (int)(rng_next(&dice) % KEYS), extra_bytes));
  }
  ck_assert_uint_eq(names_in(directory), 0);
  finish(cells);
}

START_TEST(ascending_rows_stream_and_need_no_file) {
  sorter *cells = start(64 * KIB, "/nonexistent");
  for (int key = 0; key < KEYS; key++) ASSERT_OK(add(cells, key ^ (COLUMNS - 1), 100));
  ck_assert_uint_gt(seen.received_count, KEYS / 2);
  finish(cells);
  ck_assert_int_eq(seen.passes, 1);
}

START_TEST(rows_after_the_order_breaks_make_a_later_pass) {
  sorter *cells = start(64 * KIB, test_directory());
  for (int key = 0; key < KEYS; key++) ASSERT_OK(add(cells, key, 100));
  for (int key = 0; key < KEYS; key += _i ? 3 : KEYS) ASSERT_OK(add(cells, key, 100));
  finish(cells);
  ck_assert_int_eq(seen.passes, 2);
}

START_TEST(a_row_larger_than_the_memory_is_spilled) {
  sorter *cells = start(64 * KIB, test_directory());
  for (int i = 0; i < 100; i++) ASSERT_OK(add(cells, i % COLUMNS, 10 * KIB));
  finish(cells);
  ck_assert_uint_eq(seen.received_count, COLUMNS);
}

START_TEST(a_missing_directory_or_a_refusal_stops_it) {
  sorter *cells = start(16 * KIB, _i ? test_directory() : "/nonexistent");
  seen.refuses = true;
  ASSERT_OK(add(cells, KEYS - 1, 10 * KIB));
  ASSERT_FAILS(add(cells, 0, 10 * KIB), _i ? STATUS_CANCELLED : STATUS_NOT_FOUND,
               _i ? "refused" : "under /nonexistent");
  sorter_free(cells);
}

START_TEST(nothing_in_is_nothing_out) {
  finish(start(MIB, "/nonexistent"));
  ck_assert_uint_eq(seen.received_count, 0);
}

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, any_order_comes_out_sorted_with_the_last_value, 0, COUNT_OF(memories));
  tcase_add_test(tests, ascending_rows_stream_and_need_no_file);
  tcase_add_loop_test(tests, rows_after_the_order_breaks_make_a_later_pass, 0, 2);
  tcase_add_test(tests, a_row_larger_than_the_memory_is_spilled);
  tcase_add_loop_test(tests, a_missing_directory_or_a_refusal_stops_it, 0, 2);
  tcase_add_test(tests, nothing_in_is_nothing_out);
}
