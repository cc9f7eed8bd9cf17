// One writer, a publisher that lags behind it, readers, and every kind of maintenance, all at once
// and in too little memory. Write number n sets both cells of row n % ROWS to n, so any one state
// of the tree is known from its highest number.
#include "common/base/encoding.h"
#include "common/base/random.h"
#include "rig.h"

enum { ROWS = 200, WRITES = 12000, ENTRIES = 3, VALUE_BYTES = 200 };

typedef struct race {
  rig *test;
  _Atomic uint64_t applied, published;
  event has_applied;
  atomic_uint next_seed;
} race;

static void publish(void *argument) {
  race *run = argument;
  while (run->published < WRITES) {
    event_wait(&run->has_applied, NO_DEADLINE);
    uint64_t applied = run->applied;
    lsm_tree_publish(run->test->main.tree, applied * ENTRIES);
    run->published = applied;
  }
}

static void write_all(race *run) {
  for (uint64_t number = 1; number <= WRITES; number++) {
    while (lsm_engine_is_full(run->test->engine)) sleep_us(MILLISECOND_US);
    uint8_t row = (uint8_t)(number % ROWS), value[VALUE_BYTES] = {0};
    put_u64(value, number);
    bytes stored = bytes_of(value, sizeof value);
    lsm_entry entries[ENTRIES] = {
        {ENTRY_DELETE_FAMILY, .family_id = 1},
        {ENTRY_CELL, 1, bytes_of(value, 2), stored, .timestamp_us = 0},
        {ENTRY_CELL, 2, NO_BYTES, stored, .timestamp_us = (int64_t)number}};
    rig_apply(&run->test->main, bytes_of(&row, 1), entries, ENTRIES);
    run->applied = number;
    event_set(&run->has_applied);
    if (number % 100 == 0) sleep_us(MILLISECOND_US);
  }
}

static uint64_t number_in_row(lsm_scan *scan) {
  uint64_t numbers[2], count = 0;
  for (;;) {
    const lsm_cell *found;
    INVARIANT(!lsm_scan_next_cell(scan, &found));
    if (!found) break;
    INVARIANT(count < 2);
    numbers[count++] = load_u64(found->value.data);
  }
  INVARIANT(count == 0 || (count == 2 && numbers[0] == numbers[1]));
  return count ? numbers[0] : 0;
}

static void check_state(race *run, rng *source) {
  arena pool = {0};
  uint8_t one = (uint8_t)rng_below(source, ROWS);
  bool whole = rng_below(source, 4) == 0;
  lsm_selection selection =
      rig_everything(whole ? ALL_ROWS : row_range_single(&pool, bytes_of(&one, 1)));
  selection.reversed_rows = rng_below(source, 2);
  selection.reversed_columns = rng_below(source, 2);
  uint64_t published = run->published, lowest = UINT64_MAX, highest = 0, rows = 0;
  lsm_view *view = lsm_view_open(run->test->main.tree, VIEW_PUBLISHED, &pool);
  lsm_scan *scan = lsm_scan_open(view, &selection, &pool);
  for (bytes row; INVARIANT(!lsm_scan_next_row(scan, &row)), row.size;) {
    uint64_t number = number_in_row(scan);
    if (number == 0) continue;
    INVARIANT(number % ROWS == row.data[0]);
    lowest = MIN_OF(lowest, number);
    highest = MAX_OF(highest, number);
    rows++;
  }
  INVARIANT(highest + (whole ? 0 : ROWS) >= published);
  INVARIANT(!whole || rows == 0 || (rows == MIN_OF(highest, ROWS) && lowest == highest - rows + 1));
  lsm_scan_close(scan);
  lsm_view_close(view);
  arena_free(&pool);
}

static void keep_reading(void *argument) {
  race *run = argument;
  rng source = {test_seed() + run->next_seed++};
  while (run->published < WRITES) check_state(run, &source);
  check_state(run, &source);
}

static void keep_maintaining(void *argument) {
  race *run = argument;
  lsm_tree *tree = run->test->main.tree;
  for (rng source = {test_seed()}; run->published < WRITES; sleep_us(5 * MILLISECOND_US)) {
    INVARIANT(!lsm_tree_flush(tree));
    INVARIANT(!lsm_tree_compact_some(tree, rng_next(&source)));
    INVARIANT(!lsm_tree_verify(tree));
    run->test->families[0].group_id = (uint32_t)rng_below(&source, RIG_GROUPS);
    rig_set_schema(run->test);
    arena pool = {0};
    key_sample *samples;
    size_t count;
    INVARIANT(!lsm_tree_sample(tree, KIB, &pool, &samples, &count));
    arena_free(&pool);
    lsm_checkpoint_release(lsm_tree_checkpoint(tree));
  }
}

START_TEST(every_view_is_one_state_of_the_tree) {
  race run = {.test = rig_new(false, _i ? 200 * KIB : 16 * MIB)};
  run.test->families[1].gc = MAX_VERSIONS(1);
  run.test->groups[1].in_memory = true;
  run.test->groups[2].compression = COMPRESSION_ZSTD;
  rig_set_schema(run.test);
  pthread_t threads[] = {thread_start("publisher", publish, &run),
                         thread_start("reader", keep_reading, &run),
                         thread_start("reader", keep_reading, &run),
                         thread_start("maintainer", keep_maintaining, &run)};
  write_all(&run);
  for (size_t i = 0; i < COUNT_OF(threads); i++) thread_join(threads[i]);
  ck_assert_uint_gt(lsm_engine_statistics(run.test->engine).flushes, 0);
  rig_free(run.test);
}

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, every_view_is_one_state_of_the_tree, 0, 2);
}
