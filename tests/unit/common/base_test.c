#include "common/base/arena.h"
#include "common/base/encoding.h"
#include "common/base/escape.h"
#include "common/base/map.h"
#include "common/base/random.h"
#include "common/base/thread.h"
#include "common/base/units.h"
#include "common/base/worker_pool.h"
#include "tests/support/testing.h"

#include <errno.h>

START_TEST(status_gains_context_and_keeps_its_code) {
  status *failure = status_wrap(status_from_errno(ENOSPC, "write %s", "a.sst"), "flush");
  ASSERT_FAILS(failure, STATUS_RESOURCE_EXHAUSTED, "flush: write a.sst: No space left");
  ASSERT_OK(status_wrap(NULL, "nothing"));
}

START_TEST(map_agrees_with_an_array) {
  enum { KEYS = 500 };
  static uint32_t keys[KEYS];
  static bool present[KEYS];
  map table = {0};
  rng source = {test_seed()};
  for (int step = 0; step < 50000; step++) {
    uint32_t key = (uint32_t)rng_below(&source, KEYS);
    keys[key] = key;
    ck_assert_ptr_eq(map_get(&table, KEY_OF(key)), present[key] ? &keys[key] : NULL);
    present[key] = rng_below(&source, 2);
    if (present[key]) {
      map_put(&table, KEY_OF(keys[key]), &keys[key]);
    } else {
      map_remove(&table, KEY_OF(key));
    }
  }
  size_t visited = 0;
  MAP_FOREACH (uint32_t, key, &table) visited += present[*key];
  ck_assert_uint_eq(visited, table.count);
  map_free(&table);
}

START_TEST(decoder_stops_at_the_end) {
  buffer out = {0};
  encode_varint(&out, UINT64_MAX);
  encode_sized(&out, LITERAL("abc"));
  decoder in = decoder_of(bytes_of(out.data, out.size - 1));
  ck_assert_uint_eq(decode_varint(&in), UINT64_MAX);
  ck_assert(!in.failed);
  ASSERT_BYTES(decode_sized(&in), NO_BYTES);
  ck_assert(in.failed);
  buffer_free(&out);
}

START_TEST(arena_outgrows_its_first_space) {
  uint64_t space[4];
  arena pool = arena_over(space, sizeof space);
  bytes copies[100];
  for (size_t i = 0; i < COUNT_OF(copies); i++)
    copies[i] = arena_copy(&pool, LITERAL("twenty bytes of text"));
  ck_assert_ptr_eq(copies[0].data, space);
  for (size_t i = 0; i < COUNT_OF(copies); i++)
    ASSERT_BYTES(copies[i], LITERAL("twenty bytes of text"));
  arena_free(&pool);
}

START_TEST(an_arena_formats_text_of_any_length) {
  arena pool = {0};
  ck_assert_str_eq(arena_format(&pool, "%s/%d", "a", 1), "a/1");
  ck_assert_uint_eq(strlen(arena_format(&pool, "%100000s", "")), 100000);
  arena_free(&pool);
}

START_TEST(a_suffix_may_be_empty_or_the_whole) {
  ck_assert(bytes_has_suffix(NO_BYTES, NO_BYTES));
  ck_assert(bytes_has_suffix(LITERAL("a.sst"), LITERAL(".sst")));
  ck_assert(bytes_has_suffix(LITERAL(".sst"), LITERAL(".sst")));
  ck_assert(!bytes_has_suffix(LITERAL("sst"), LITERAL(".sst")));
  ck_assert(!bytes_has_suffix(LITERAL(".sst.a"), LITERAL(".sst")));
}

START_TEST(printable_text_has_no_control_bytes) {
  ck_assert_str_eq(PRINTABLE(LITERAL("a\\\0\033[2J\xff")), "a\\\\\\x00\\x1b[2J\\xff");
  static const uint8_t zeroes[1000];
  ck_assert_ptr_nonnull(strstr(PRINTABLE(bytes_of(zeroes, sizeof zeroes)), "\\x00..."));
}

START_TEST(sizes_and_durations_parse_as_written) {
  uint64_t size = 0;
  ASSERT_OK(parse_size("1.5 gib", &size));
  ck_assert_uint_eq(size, 1536 * MIB);
  ASSERT_OK(parse_size("2MB", &size));
  ck_assert_uint_eq(size, 2000000);
  ASSERT_FAILS(parse_size("-1", &size), STATUS_INVALID_ARGUMENT, "not a size");
  ASSERT_FAILS(parse_size("99999999999T", &size), STATUS_INVALID_ARGUMENT, "not a size");

  int64_t duration = 0;
  ASSERT_OK(parse_duration("1h30m", &duration));
  ck_assert_int_eq(duration, 90 * MINUTE_US);
  ASSERT_FAILS(parse_duration("7", &duration), STATUS_INVALID_ARGUMENT, "not a duration");

  buffer text = {0};
  format_duration(&text, duration);
  format_size(&text, 64 * KIB);
  ck_assert_str_eq(buffer_string(&text), "90m64KiB");
  buffer_free(&text);
}

static void count_job(void *counter) {
  atomic_fetch_add((atomic_int *)counter, 1);
}

START_TEST(worker_pool_runs_every_job_before_it_ends) {
  atomic_int counter = 0;
  worker_pool *pool = worker_pool_new("test", 3);
  for (int i = 0; i < 1000; i++) worker_pool_submit(pool, count_job, &counter);
  worker_pool_free(pool);
  ck_assert_int_eq(counter, 1000);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, status_gains_context_and_keeps_its_code);
  tcase_add_test(tests, map_agrees_with_an_array);
  tcase_add_test(tests, decoder_stops_at_the_end);
  tcase_add_test(tests, arena_outgrows_its_first_space);
  tcase_add_test(tests, an_arena_formats_text_of_any_length);
  tcase_add_test(tests, a_suffix_may_be_empty_or_the_whole);
  tcase_add_test(tests, printable_text_has_no_control_bytes);
  tcase_add_test(tests, sizes_and_durations_parse_as_written);
  tcase_add_test(tests, worker_pool_runs_every_job_before_it_ends);
}
