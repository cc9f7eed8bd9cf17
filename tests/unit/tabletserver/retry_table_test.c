#include "common/model/limits.h"
#include "tabletserver/tablet/retry_table.h"
#include "tests/support/testing.h"

static const write_outcome counted = {STATUS_OK, true, {(const uint8_t *)"cells", 5}};

static bool remembers(retry_table *table, write_id id, write_outcome *outcome) {
  bool seen = false;
  ASSERT_OK(retry_table_find(table, id, &seen, outcome));
  return seen;
}

START_TEST(results_are_kept_until_the_client_moves_on) {
  retry_table table = {0};
  write_outcome outcome;
  for (uint64_t sequence = 9; sequence >= 1; sequence -= 2 - (sequence == 1)) {
    retry_table_add(&table, (write_id){7, sequence, 1}, sequence, counted);
  }
  for (uint64_t sequence = 1; sequence <= 10; sequence++) {
    ck_assert_int_eq(remembers(&table, (write_id){7, sequence, 1}, &outcome), sequence % 2);
  }
  ck_assert(outcome.matched);
  ASSERT_BYTES(outcome.payload, LITERAL("cells"));
  ck_assert(!remembers(&table, (write_id){8, 1, 1}, &outcome));

  ck_assert(remembers(&table, (write_id){7, 9, 8}, &outcome));
  bool seen;
  ASSERT_FAILS(retry_table_find(&table, (write_id){7, 3, 1}, &seen, &outcome), STATUS_ABORTED,
               "late copy");
  retry_table_free(&table);
}

START_TEST(a_file_holds_only_the_flushed_writes) {
  retry_table table = {0}, loaded = {0};
  retry_table_add(&table, (write_id){7, 2, 2}, 100, counted);
  retry_table_add(&table, (write_id){7, 3, 2}, 101, (write_outcome){0});
  buffer file = {0};
  retry_table_save(&table, 100, &file);
  ASSERT_OK(retry_table_load(&loaded, buffer_bytes(&file)));

  write_outcome outcome;
  ck_assert(remembers(&loaded, (write_id){7, 2, 0}, &outcome));
  ASSERT_BYTES(outcome.payload, LITERAL("cells"));
  ck_assert(!remembers(&loaded, (write_id){7, 3, 0}, &outcome));
  bool seen;
  ASSERT_FAILS(retry_table_find(&loaded, (write_id){7, 1, 0}, &seen, &outcome), STATUS_ABORTED, "");

  for (size_t i = 0; i < file.size; i++) {
    file.data[i] ^= 1;
    ASSERT_FAILS(retry_table_load(&loaded, buffer_bytes(&file)), STATUS_DATA_LOSS, "checksum");
    file.data[i] ^= 1;
    ASSERT_FAILS(retry_table_load(&loaded, bytes_of(file.data, i)), STATUS_DATA_LOSS, "checksum");
  }
  buffer_free(&file);
  retry_table_free(&table);
  retry_table_free(&loaded);
}

START_TEST(an_idle_client_outlasts_the_retry_window_and_is_then_forgotten) {
  retry_table table = {0};
  write_outcome outcome;
  retry_table_add(&table, (write_id){7, 1, 1}, 1, counted);
  int minutes = 0;
  for (; minutes < 100 && remembers(&table, (write_id){7, 1, 1}, &outcome); minutes++) {
    retry_table_age(&table, MINUTE_US);
  }
  ck_assert_int_eq(minutes, RETRY_WINDOW_US / MINUTE_US + 2);
  retry_table_free(&table);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, results_are_kept_until_the_client_moves_on);
  tcase_add_test(tests, a_file_holds_only_the_flushed_writes);
  tcase_add_test(tests, an_idle_client_outlasts_the_retry_window_and_is_then_forgotten);
}
