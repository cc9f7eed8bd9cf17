// Random requests against the model. The requests and the engine's schedule have separate random
// sources, and each list of requests is run under several schedules.
#include "generate.h"
#include "model.h"

enum { SCHEDULES = 3 };

typedef struct trial {
  uint64_t seed;
  arena pool;
  generator requests, schedule;
  test_table *table;
  model expected;
  buffer text;
} trial;

// STELE_TRIALS multiplies the number of trials, for a longer run.
static int trials(int usual) {
  const char *factor = getenv("STELE_TRIALS");
  return usual * (factor ? atoi(factor) : 1);
}

static void begin(trial *run, int number, int schedule, bool collected) {
  *run = (trial){.seed = test_seed() + (uint64_t)number};
  run->requests = (generator){{run->seed}, &run->pool, .millis = run->seed % 3 == 0};
  run->schedule.source.state = run->seed * SCHEDULES + (uint64_t)schedule;
  test_now_us = 1000 * SECOND_US;
  run->table = table_open(random_families(&run->requests, collected), ALL_FAMILIES,
                          run->requests.millis ? GRANULARITY_MILLIS : GRANULARITY_MICROS);
  run->expected.layout = schema_hold(run->table->layout);
}

static void end(trial *run) {
  table_close(run->table);
  model_free(&run->expected);
  buffer_free(&run->text);
  arena_free(&run->pool);
}

static void compare_texts(trial *run, const char *what, int step) {
  const char *actual = buffer_string(&run->table->text), *expected = buffer_string(&run->text);
  size_t same = 0;
  for (size_t i = 0; actual[i] == expected[i]; i++) {
    if (!actual[i]) return;
    if (actual[i] == ' ') same = i + 1;
  }
  ck_abort_msg("STELE_SEED=%llu, %s %d: after %zu bytes, got\n%.300s\nand not\n%.300s",
               (unsigned long long)run->seed, what, step, same, actual + same, expected + same);
}

static void check_write(trial *run, const write_request *request, int step) {
  bool matched;
  run->text.size = 0;
  status_code code = model_write(&run->expected, request, &matched, &run->text);
  ASSERT_FAILS(table_write(run->table, request), code, "");
  if (code == STATUS_OK && matched) buffer_printf(&run->text, "matched");
  if (code == STATUS_OK && run->table->matched) buffer_printf(&run->table->text, "matched");
  compare_texts(run, "write", step);
}

static void check_read(trial *run, read_request request, int step) {
  run->text.size = 0;
  model_read(&run->expected, &request, &run->text);
  ASSERT_OK(table_read(run->table, request, roll(&run->schedule, 2)));
  compare_texts(run, "read", step);
}

static void regroup(trial *run) {
  generator *from = &run->schedule;
  schema *changed = schema_new(run->table->layout);
  changed->version++;
  family *moved = (family *)&changed->families[roll(from, changed->family_count)];
  moved->group_id = (uint32_t)roll(from, changed->group_count);
  locality_group *group = (locality_group *)&changed->groups[roll(from, changed->group_count)];
  group->compression = roll(from, 3);
  group->bloom = roll(from, 3);
  group->block_bytes = 128u << roll(from, 6);
  group->in_memory = roll(from, 4) == 0;
  table_set_schema(run->table, changed);
}

static void maintain(trial *run) {
  lsm_tree *tree = run->table->tree;
  size_t choice = roll(&run->schedule, 16);
  if (choice < 8) {
    ASSERT_OK(lsm_tree_flush(tree));
  } else if (choice < 12) {
    ASSERT_OK(lsm_tree_compact_some(tree, rng_next(&run->schedule.source)));
  } else if (choice == 12) {
    ASSERT_OK(lsm_tree_compact(tree));
  } else if (choice == 13) {
    table_reopen(run->table);
  } else {
    regroup(run);
  }
}

static void pass_time(generator *from) {
  size_t choice = roll(from, 200);
  test_now_us += choice == 0 ? 8 * MINUTE_US : choice < 30 ? SECOND_US : (int64_t)roll(from, 900);
}

START_TEST(writes_agree_with_the_model_under_every_schedule) {
  static const size_t one_step_in[SCHEDULES] = {1000, 12, 2};
  for (int number = 0; number < trials(12) * SCHEDULES; number++) {
    trial run;
    begin(&run, number / SCHEDULES, number % SCHEDULES, true);
    run.requests.key_count = 1 + roll(&run.requests, 3);
    for (int step = 0; step < 120; step++) {
      pass_time(&run.requests);
      if (roll(&run.schedule, one_step_in[number % SCHEDULES]) == 0) maintain(&run);
      write_request request = random_write(&run.requests);
      check_write(&run, &request, step);
      row_range row = row_range_single(&run.pool, request.row);
      if (step % 2)
        check_read(&run, (read_request){.rows = {step % 8 == 1 ? &ALL_ROWS : &row, 1}}, step);
      if (step % 16 == 0) check_read(&run, random_read(&run.requests), step);
    }
    end(&run);
  }
}

START_TEST(filters_agree_with_the_naive_evaluator) {
  size_t reads = 0, reads_with_cells = 0, split_pages = 0;
  for (int number = 0; number < trials(12); number++) {
    trial run;
    begin(&run, number, 0, false);
    run.requests.key_count = 3 + roll(&run.requests, 6);
    for (int step = 0; step < 12; step++) {
      mutation sets[25];
      for (size_t i = 0; i < COUNT_OF(sets); i++) sets[i] = random_set(&run.requests);
      check_write(&run, &(write_request){random_row(&run.requests), .mutations = {sets, 25}}, step);
      if (number % 3 > 0 && roll(&run.schedule, 3) == 0) maintain(&run);
    }
    for (int step = 0; step < 200; step++, reads++) {
      check_read(&run, random_read(&run.requests), step);
      reads_with_cells += run.text.size > 0;
      split_pages += run.table->split_pages;
    }
    end(&run);
  }
  ck_assert_uint_gt(reads_with_cells, reads / 4);
  ck_assert_uint_gt(split_pages, 0);
}

// Limits and time ranges are where a pushdown goes wrong, in ways that random trees seldom reach.
START_TEST(every_small_tree_of_limits_and_times_agrees_with_the_naive_evaluator) {
  const row_filter leaves[] = {
      COUNT(COLUMN_LIMIT, 1), COUNT(COLUMN_LIMIT, 4),
      TIMES(0, 3000),         TIMES(2000, 5000),
      TIMES(3000, 0),         COUNT(ROW_OFFSET, 2),
      COUNT(ROW_LIMIT, 8),    {FILTER_VALUE_BITMASK, .text = LITERAL("\1")}};
  enum { LEAVES = COUNT_OF(leaves) };
  trial run;
  begin(&run, 0, 0, false);
  for (int i = 0; i < 6; i++) {
    check_write(&run,
                WRITE("r", SET("f", "a", i * 1000L, "1"),
                      CHANGE(SET, "f", "b", bytes_of(&"011010"[i], 1), .timestamp_us = i * 1000L)),
                i);
  }
  for (int i = 0; i < LEAVES * LEAVES * LEAVES * LEAVES; i++) {
    row_filter a = leaves[i % LEAVES], b = leaves[i / LEAVES % LEAVES];
    row_filter c = leaves[i / LEAVES / LEAVES % LEAVES], d = leaves[i / LEAVES / LEAVES / LEAVES];
    const row_filter trees[] = {CHAIN(a, b, c, d), INTERLEAVE(CHAIN(a, b), CHAIN(c, d)),
                                CHAIN(a, INTERLEAVE(b, c), d)};
    for (size_t j = 0; j < COUNT_OF(trees); j++) {
      check_read(&run, (read_request){{&ALL_ROWS, 1}, .filter = &trees[j]}, i);
    }
  }
  end(&run);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, every_small_tree_of_limits_and_times_agrees_with_the_naive_evaluator);
  tcase_add_test(tests, writes_agree_with_the_model_under_every_schedule);
  tcase_add_test(tests, filters_agree_with_the_naive_evaluator);
}
