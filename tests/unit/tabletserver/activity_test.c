#include "common/base/encoding.h"
#include "common/base/random.h"
#include "tabletserver/tablet/activity.h"
#include "tests/support/testing.h"

enum { REQUESTS = 10000, ROWS = 1000 };

typedef enum pattern { SPREAD, ONE_ROW, SWEEP } pattern;

START_TEST(only_a_spread_load_gives_a_split_key) {
  activity seen = {0};
  rng source = {1};
  for (uint32_t i = 0; i < REQUESTS; i++) {
    uint8_t row[4];
    uint32_t any = (uint32_t)rng_below(&source, ROWS);
    put_big_u32(row, _i == SWEEP ? i : _i == ONE_ROW && i % 10 ? 5 : any);
    activity_note(&seen, i % 4 ? ACTIVITY_READ : ACTIVITY_WRITE, bytes_of(row, sizeof row));
  }
  activity_summary summary = {0};
  activity_take(&seen, &summary);
  ck_assert_uint_eq(summary.writes, REQUESTS / 4);
  ASSERT_BYTES(buffer_bytes(&summary.hot_row), _i == ONE_ROW ? LITERAL("\0\0\0\5") : NO_BYTES);
  ck_assert_int_eq(summary.split_key.size > 0, _i == SPREAD);
  if (summary.split_key.size > 0) {
    ck_assert_int_lt(abs((int)load_big_u32(summary.split_key.data) - ROWS / 2), ROWS / 4);
  }

  activity_take(&seen, &summary);
  ck_assert_uint_eq(summary.reads + summary.split_key.size + summary.hot_row.size, 0);
  buffer_free(&summary.split_key);
  buffer_free(&summary.hot_row);
  activity_free(&seen);
}

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, only_a_spread_load_gives_a_split_key, SPREAD, SWEEP + 1);
}
