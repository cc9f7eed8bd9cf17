#include "common/store/store.h"
#include "tests/support/testing.h"

START_TEST(journal_and_blob_round_trip) {
  store *storage;
  ASSERT_OK(store_open_directory(test_directory(), STORE_SHARED, &storage));
  journal *writer;
  ASSERT_OK(journal_create(storage, "log", &writer));
  static uint8_t data[700000];
  for (size_t i = 1; i < 300; i++) ASSERT_OK(journal_append(writer, bytes_of(data, i * i)));
  ASSERT_OK(journal_trim(writer, 100));
  ASSERT_OK(store_seal_journal(storage, "log"));
  ASSERT_FAILS(journal_append(writer, LITERAL("late")), STATUS_FENCED, "sealed");
  journal_close(writer);
  journal_reader *reader;
  ASSERT_OK(journal_reader_open(storage, "log", 100, &reader));
  for (size_t i = 101; i <= 300; i++) {
    bytes record;
    ASSERT_OK(journal_reader_next(reader, &record));
    ck_assert_uint_eq(record.size, i < 300 ? i * i : 0);
  }
  journal_reader_close(reader);
  ASSERT_OK(store_delete_journal(storage, "log"));
  ASSERT_FAILS(store_seal_journal(storage, "log"), STATUS_NOT_FOUND, "log");
  buffer contents = {0};
  ASSERT_OK(store_write_blob(storage, "b", bytes_of(data, sizeof data)));
  ASSERT_OK(store_read_blob(storage, "b", &contents));
  ASSERT_BYTES(buffer_bytes(&contents), bytes_of(data, sizeof data));
  buffer_free(&contents);
  store_close(storage);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, journal_and_blob_round_trip);
}
