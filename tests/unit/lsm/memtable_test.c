// The memtable's short cuts: its hash index, and the end of a row with one column.
#include "tabletserver/lsm/memtable.h"

#include "common/base/random.h"
#include "tabletserver/lsm/bloom.h"
#include "tests/support/testing.h"

// Enough for the index to be replaced five times.
enum { ROWS = 60000 };

static chunk_pool chunks;
static memtable *table;
static _Atomic uint64_t rows_added;

static void set_up(void) {
  table = memtable_new(&chunks);
}

static void tear_down(void) {
  memtable_free(table);
  chunk_pool_free(&chunks);
}

static void add(bytes row, uint64_t sequence, lsm_entry entry) {
  memtable_add(table, &(lsm_write){row, sequence, &entry, 1});
}

static cursor *find(bytes row, arena *pool) {
  cursor *at = memtable_cursor(table, UINT64_MAX, pool);
  INVARIANT(!at->methods->find_row(at, row, bloom_row_hash(row)));
  return at;
}

// 0 if there is no such row.
static uint64_t newest_sequence(uint64_t row) {
  uint64_t space[64];
  arena pool = arena_over(space, sizeof space);
  const cursor *at = find(bytes_of(&row, sizeof row), &pool);
  return at->valid ? at->current.sequence : 0;
}

static void read_beside_the_writer(void *unused) {
  (void)unused;
  rng source = {test_seed()};
  for (uint64_t added; (added = rows_added) < ROWS;) {
    uint64_t earlier = added ? 1 + rng_below(&source, added) : 0;
    INVARIANT(newest_sequence(added) == added && newest_sequence(earlier) == earlier);
  }
}

START_TEST(every_row_is_found_while_the_index_grows) {
  pthread_t reader = thread_start("reader", read_beside_the_writer, NULL);
  for (uint64_t row = 1; row <= ROWS; row++) {
    add(bytes_of(&row, sizeof row), row, (lsm_entry){ENTRY_CELL, .family_id = 1});
    rows_added = row;
  }
  thread_join(reader);
  size_t wrong = 0;
  for (uint64_t row = 1; row <= ROWS; row++) {
    wrong += newest_sequence(row) != row || newest_sequence(ROWS + row) != 0;
    add(bytes_of(&row, sizeof row), ROWS + row, (lsm_entry){ENTRY_CELL, .family_id = 1});
    wrong += newest_sequence(row) != ROWS + row;
  }
  ck_assert_uint_eq(wrong, 0);
}

START_TEST(the_end_of_a_column_leads_to_the_next) {
  const lsm_entry followers[] = {{ENTRY_CELL, 1, .qualifier = LITERAL("b")},
                                 {ENTRY_CELL, 2, .qualifier = LITERAL("a")},
                                 {ENTRY_DELETE_COLUMN, 1, .qualifier = LITERAL("b")},
                                 {ENTRY_DELETE_FAMILY, 2, .qualifier = LITERAL("a")}};
  bytes row = LITERAL("row");
  cell_key end = column_end_key(1, LITERAL("a"));
  arena pool = {0};
  for (uint64_t i = 1; i <= 20; i++) {
    add(row, i, (lsm_entry){ENTRY_CELL, 1, LITERAL("a"), .timestamp_us = (int64_t)i});
  }
  cursor *at = find(row, &pool);
  ASSERT_OK(at->methods->advance(at, row, &end));
  ck_assert(!at->valid);

  add(row, 21, followers[_i]);
  at = find(row, &pool);
  ASSERT_OK(at->methods->advance(at, row, &end));
  ck_assert(at->valid && at->current.sequence == 21);
  arena_free(&pool);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, every_row_is_found_while_the_index_grows);
  tcase_add_loop_test(tests, the_end_of_a_column_leads_to_the_next, 0, 4);
}
