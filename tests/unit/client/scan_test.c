// Gets and scans, against a model, over servers that split, move and forget their cursors.
#include "fake_cluster.h"

#include "common/base/encoding.h"

#include <stdio.h>

enum { ROW_COUNT = 60, SALTS = 5 };

static fake_cluster *cluster;
static rng chance;
static arena pool;

static void start(void) {
  cluster = fake_start(test_seed());
  chance.state = test_seed() + 1;
}

static void stop(void) {
  fake_stop(cluster);
  arena_free(&pool);
}

static bytes raw(stele_bytes value) {
  return bytes_of(value.data, value.size);
}

static stele_bytes key_of(size_t number) {
  char text[24];
  snprintf(text, sizeof text, "r%03zu", number);
  return stele_text(arena_copy_string(&pool, text));
}

static stele_bytes stored_key(size_t number, unsigned salts) {
  stele_key *key = stele_key_new();
  stele_key_raw(key, key_of(number));
  if (salts) stele_key_salt(key, salts);
  bytes copy = arena_copy(&pool, raw(stele_key_bytes(key)));
  stele_key_free(key);
  return (stele_bytes){copy.data, copy.size};
}

static size_t cells_of(size_t number) {
  return number % 7 == 3 ? 17 : 1 + number % 3;
}

static void fill(unsigned salts, bool with_turmoil) {
  fake_lock(cluster);
  for (size_t i = 0; i < ROW_COUNT; i++) {
    fake_add_row(cluster, raw(stored_key(i, salts)), cells_of(i));
  }
  for (size_t i = 7; i < ROW_COUNT; i += 11) fake_split(cluster, raw(stored_key(i, salts)));
  cluster->cells_per_page = 5;
  cluster->script = with_turmoil ? fake_turmoil : NULL;
  fake_unlock(cluster);
}

// Gathers the numbers of whole rows, checking that each is complete and from one reading.
typedef struct collector {
  ARRAY(size_t) numbers;
  size_t cells, parts, abandoned, stop_after;
  uint64_t reading;
  stele_error *error;
  event ended;
} collector;

static bool collect(void *context, const stele_row *row) {
  collector *seen = context;
  const char *digits = (const char *)row->key.data + row->key.size - 3;
  size_t number = strtoul((char[]){digits[0], digits[1], digits[2], '\0'}, NULL, 10);
  seen->parts++;
  INVARIANT(row->abandoned ? seen->cells && !row->cell_count : row->cell_count > 0);
  for (size_t i = 0; i < row->cell_count; i++, seen->cells++) {
    uint64_t reading = load_u64(row->cells[i].value.data);
    if (seen->cells == 0) seen->reading = reading;
    INVARIANT(reading == seen->reading);
    INVARIANT(load_big_u32(row->cells[i].qualifier.data) == seen->cells);
  }
  if (row->continues) return true;
  if (row->abandoned) {
    seen->abandoned++;
  } else {
    INVARIANT(seen->cells == cells_of(number));
    ARRAY_PUSH(&seen->numbers, number);
  }
  seen->cells = 0;
  return !seen->stop_after || seen->numbers.count < seen->stop_after;
}

static void collected(void *context, stele_error *error) {
  collector *seen = context;
  seen->error = error;
  event_set(&seen->ended);
}

static stele_error *run_scan(const stele_scan_options *options, bool blocking, collector *seen) {
  if (blocking) {
    stele_scan *scan = stele_scan_open(cluster->table, options, NULL);
    for (const stele_row *row; (row = stele_scan_next(scan)) && collect(seen, row);) continue;
    return stele_scan_close(scan);
  }
  stele_scan_async(cluster->table, options, NULL, collect, collected, seen);
  event_wait(&seen->ended, NO_DEADLINE);
  return seen->error;
}

static bool one_in(uint64_t count) {
  return rng_below(&chance, count) == 0;
}

static stele_range random_range(void) {
  size_t first = rng_below(&chance, ROW_COUNT);
  return (stele_range){one_in(5) ? (stele_bytes){0} : key_of(first),
                       one_in(5) ? (stele_bytes){0} : key_of(first + rng_below(&chance, 30))};
}

static stele_scan_options random_options(unsigned salts) {
  stele_scan_options options = {.reversed = one_in(2), .in_parts = one_in(2), .salts = salts};
  if (one_in(3)) options.range = random_range();
  if (one_in(6)) options.prefix = (stele_bytes){key_of(rng_below(&chance, ROW_COUNT)).data, 3};
  if (one_in(3)) options.after = stored_key(rng_below(&chance, ROW_COUNT), salts);
  if (one_in(3)) options.row_limit = 1 + rng_below(&chance, 20);
  if (one_in(2)) {
    options.range_count = rng_below(&chance, 5);
    stele_range *ranges = ARENA_NEW(&pool, stele_range, options.range_count);
    for (size_t i = 0; i < options.range_count; i++) ranges[i] = random_range();
    options.ranges = ranges;
  }
  return options;
}

static bool in_range(stele_range range, bytes key) {
  return row_range_contains((row_range){raw(range.start), raw(range.end)}, key);
}

static bool selects(const stele_scan_options *options, size_t number) {
  bytes key = raw(key_of(number));
  bool listed = !options->ranges;
  for (size_t i = 0; options->ranges && i < options->range_count; i++) {
    listed |= in_range(options->ranges[i], key);
  }
  if (options->after.size) {
    int order = memcmp(key.data, raw(options->after).data + !!options->salts, key.size);
    if (options->reversed ? order >= 0 : order <= 0) return false;
  }
  return listed && in_range(options->range, key) && bytes_has_prefix(key, raw(options->prefix));
}

static void assert_rows(const stele_scan_options *options, collector *seen) {
  size_t count = 0;
  for (size_t i = 0; i < ROW_COUNT; i++) {
    size_t number = options->reversed ? ROW_COUNT - 1 - i : i;
    if (!selects(options, number)) continue;
    ck_assert_uint_lt(count, seen->numbers.count);
    ck_assert_uint_eq(seen->numbers.items[count], number);
    count++;
    if (count == options->row_limit || count == seen->stop_after) break;
  }
  ck_assert_uint_eq(seen->numbers.count, count);
  ARRAY_FREE(&seen->numbers);
}

START_TEST(scans_miss_and_repeat_nothing) {
  unsigned salts = _i ? SALTS : 0;
  fill(salts, true);
  for (int round = 0; round < 120; round++) {
    stele_scan_options options = random_options(salts);
    collector seen = {.stop_after = one_in(4) ? 1 + rng_below(&chance, 9) : 0};
    ASSERT_DONE(run_scan(&options, one_in(2), &seen));
    if (!options.in_parts) ck_assert_uint_eq(seen.parts, seen.numbers.count);
    assert_rows(&options, &seen);
  }
}
END_TEST

static int compare_numbers(const void *a, const void *b) {
  return (int)*(const size_t *)a - (int)*(const size_t *)b;
}

START_TEST(a_parallel_scan_visits_each_row_once) {
  fill(0, true);
  for (int round = 0; round < 15; round++) {
    stele_scan_options options = random_options(0);
    options.row_limit = 0;
    options.reversed = false;
    collector seen[3] = {0};
    void *contexts[] = {&seen[0], &seen[1], &seen[2]};
    ASSERT_DONE(stele_scan_parallel(cluster->table, &options, NULL, collect, contexts, 3));
    collector all = {0};
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
      for (size_t n = 0; n < seen[i].numbers.count; n++) {
        ARRAY_PUSH(&all.numbers, seen[i].numbers.items[n]);
      }
      ARRAY_FREE(&seen[i].numbers);
    }
    if (all.numbers.count)
      qsort(all.numbers.items, all.numbers.count, sizeof(size_t), compare_numbers);
    assert_rows(&options, &all);
  }
}
END_TEST

START_TEST(samples_count_from_the_start_of_the_range) {
  fill(0, true);
  for (int round = 0; round < 20; round++) {
    stele_sample *samples;
    size_t count;
    ASSERT_DONE(stele_table_sample(cluster->table, (stele_range){key_of(10), key_of(50)}, 100, NULL,
                                   &samples, &count));
    ck_assert_uint_eq(count, 40);
    for (size_t i = 0; i < count; i++) {
      ASSERT_BYTES(raw(samples[i].row), raw(key_of(11 + i)));
      ck_assert_uint_eq(samples[i].offset_bytes, 100 * (i + 1));
    }
    stele_free(samples);
  }
}
END_TEST

START_TEST(many_gets_answer_in_the_order_asked) {
  fill(0, true);
  enum { COUNT = 1000 };
  size_t *numbers = ARENA_NEW(&pool, size_t, COUNT);
  stele_bytes *keys = ARENA_NEW(&pool, stele_bytes, COUNT);
  for (size_t i = 0; i < COUNT; i++) keys[i] = key_of(numbers[i] = rng_below(&chance, 70));
  stele_row *rows;
  ASSERT_DONE(stele_get_many(cluster->table, keys, COUNT, NULL, NULL, &rows));
  collector seen = {0};
  for (size_t i = 0; i < COUNT; i++) {
    ASSERT_BYTES(raw(rows[i].key), raw(keys[i]));
    ck_assert_uint_eq(rows[i].cell_count, numbers[i] < ROW_COUNT ? cells_of(numbers[i]) : 0);
    if (rows[i].cell_count) collect(&seen, &rows[i]);
  }
  ARRAY_FREE(&seen.numbers);
  stele_free(rows);

  keys[500].size = 0;
  ASSERT_ERROR(stele_get_many(cluster->table, keys, COUNT, NULL, NULL, &rows),
               STELE_INVALID_ARGUMENT, "non-empty");
  ck_assert_ptr_null(rows);
}
END_TEST

static size_t cursors_to_lose;

static fake_step lose_cursors(fake_cluster *self, const operation *request) {
  (void)self;
  if (!request->read.cursor || cursors_to_lose == 0) return (fake_step){SERVE, STATUS_OK};
  cursors_to_lose--;
  return (fake_step){REFUSE, STATUS_ABORTED};
}

static void set_cursors_to_lose(size_t count) {
  fake_lock(cluster);
  cluster->script = lose_cursors;
  cursors_to_lose = count;
  fake_unlock(cluster);
}

START_TEST(a_lost_cursor_restarts_the_row_but_not_for_ever) {
  fill(0, false);
  set_cursors_to_lose(2);
  stele_scan_options options = {.prefix = key_of(3), .in_parts = true};
  collector seen = {0};
  ASSERT_DONE(run_scan(&options, true, &seen));
  ck_assert_uint_eq(seen.abandoned, 2);
  assert_rows(&options, &seen);

  set_cursors_to_lose(SIZE_MAX);
  ASSERT_ERROR(run_scan(&options, true, &(collector){0}), STELE_ABORTED, "as scripted");
}
END_TEST

START_TEST(a_request_names_a_bounded_number_of_ranges) {
  fill(0, false);
  enum { COUNT = 20000 };
  stele_range *ranges = ARENA_NEW(&pool, stele_range, COUNT + 1);
  for (size_t i = 0; i < COUNT; i++) {
    char text[24];
    snprintf(text, sizeof text, "q%05zu!", i);
    const char *key = arena_copy_string(&pool, text);
    ranges[i] = (stele_range){{key, 6}, {key, 7}};
  }
  ranges[COUNT] = (stele_range){key_of(2), key_of(9)};
  stele_scan_options options = {.ranges = ranges, .range_count = COUNT + 1, .reversed = _i};
  collector seen = {0};
  ASSERT_DONE(run_scan(&options, true, &seen));
  assert_rows(&options, &seen);
  ck_assert_uint_le(fake_count(cluster, &cluster->most_ranges), 1024);
}
END_TEST

static fake_step serve_only_the_first(fake_cluster *self, const operation *request) {
  (void)request;
  return (fake_step){self->operations == 1 ? SERVE : IGNORE, STATUS_OK};
}

START_TEST(a_scan_prefetches_and_closes_without_waiting_for_the_server) {
  fill(0, false);
  fake_lock(cluster);
  cluster->script = serve_only_the_first;
  fake_unlock(cluster);
  stele_call call = {STELE_FOREVER, stele_cancel_new()};
  stele_scan *scan = stele_scan_open(cluster->table, NULL, &call);
  ck_assert_ptr_nonnull(stele_scan_next(scan));
  WAIT_UNTIL(fake_count(cluster, &cluster->operations) == 2);
  ASSERT_DONE(stele_scan_close(scan));

  scan = stele_scan_open(cluster->table, NULL, &call);
  stele_cancel_trigger(call.cancel);
  stele_cancel_free(call.cancel);
  ck_assert_ptr_null(stele_scan_next(scan));
  ASSERT_ERROR(stele_scan_close(scan), STELE_CANCELLED, "cancelled");

  collector seen = {0};
  stele_scan_async(cluster->table, &(stele_scan_options){.salts = 3}, NULL, collect, collected,
                   &seen);
  stele_client_close(cluster->client);
  cluster->client = NULL;
  ASSERT_ERROR(seen.error, STELE_CANCELLED, "cancelled");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start, stop);
  tcase_add_loop_test(tests, scans_miss_and_repeat_nothing, 0, 2);
  tcase_add_test(tests, a_parallel_scan_visits_each_row_once);
  tcase_add_test(tests, samples_count_from_the_start_of_the_range);
  tcase_add_test(tests, many_gets_answer_in_the_order_asked);
  tcase_add_test(tests, a_lost_cursor_restarts_the_row_but_not_for_ever);
  tcase_add_loop_test(tests, a_request_names_a_bounded_number_of_ranges, 0, 2);
  tcase_add_test(tests, a_scan_prefetches_and_closes_without_waiting_for_the_server);
}
