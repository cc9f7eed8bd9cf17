// What store.h promises, for any kind of store. It runs on a directory, or on RADOS if
// STELE_TEST_RADOS is rados://POOL/PREFIX and CEPH_CONF is set.
#include "common/base/random.h"
#include "common/base/thread.h"
#include "common/store/any/any_store.h"
#include "common/store/backend.h"
#include "records.h"
#include "tests/support/testing.h"

#include <inttypes.h>

enum { RECORD_BYTES = 3000, RACERS = 3, RACE_ROUNDS = 12 };

// Two connections to one new store, as two processes would have.
static store *ours, *theirs;

static char *new_location(void) {
  const char *rados = getenv("STELE_TEST_RADOS");
  return string_format("%s/%016" PRIx64, rados ? rados : test_directory(), random_id());
}

static void open_stores(void) {
  char *location = new_location();
  ASSERT_OK(store_open(location, &ours));
  ASSERT_OK(store_open(location, &theirs));
  free(location);
}

static void close_stores(void) {
  store_close(ours);
  store_close(theirs);
}

static void use_small_segments(void) {
  ours->first_segment_bytes = 4 * KIB;
  ours->full_segment_bytes = 16 * KIB;
}

static void assert_names(status *(*list)(store *, string_list *), const char *expected) {
  string_list names = {0};
  ASSERT_OK(list(theirs, &names));
  buffer joined = {0};
  for (size_t i = 0; i < names.count; i++) buffer_printf(&joined, "%s ", names.items[i]);
  ck_assert_str_eq(buffer_string(&joined), expected);
  buffer_free(&joined);
  string_list_free(&names);
}

static bytes random_bytes(size_t size) {
  uint64_t *words = allocate(size + sizeof *words);
  rng random = {test_seed() + size};
  for (size_t i = 0; i <= size / sizeof *words; i++) words[i] = rng_next(&random);
  return bytes_of(words, size);
}

typedef struct racer {
  store *storage;
  const char *name;
  journal *writer;
  _Atomic uint64_t progress;
  uint64_t count;
  status *failure;
} racer;

static void race(void (*run)(void *), const char *name, racer racers[RACERS]) {
  pthread_t threads[RACERS];
  for (size_t i = 0; i < RACERS; i++) {
    racers[i] = (racer){.storage = i % 2 ? ours : theirs, .name = name};
    threads[i] = thread_start("racer", run, &racers[i]);
  }
  for (size_t i = 0; i < RACERS; i++) thread_join(threads[i]);
}

// ---- The store

static void open_and_identify(void *argument) {
  racer *self = argument;
  store *storage;
  ASSERT_OK(store_open(self->name, &storage));
  self->count = store_id(storage);
  store_close(storage);
}

START_TEST(racing_openers_create_one_store) {
  char *location = new_location();
  racer racers[RACERS];
  race(open_and_identify, location, racers);
  for (size_t i = 1; i < RACERS; i++) ck_assert_uint_eq(racers[i].count, racers[0].count);
  ck_assert_uint_ne(racers[0].count, store_id(ours));
  ck_assert_uint_eq(store_id(ours), store_id(theirs));
  ck_assert_uint_gt(store_free_bytes(ours), 0);
  free(location);
}
END_TEST

START_TEST(names_are_checked) {
  char longest[202] = {0};
  memset(longest, 'n', 201);
  const char *bad[] = {"", ".", "..", "../x", "a/b", "a b", ".hidden", "caf\xc3\xa9", longest};
  journal *writer;
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    ASSERT_FAILS(store_write_blob(ours, bad[i], NO_BYTES), STATUS_INVALID_ARGUMENT, "valid name");
    ASSERT_FAILS(store_delete_blob(ours, bad[i]), STATUS_INVALID_ARGUMENT, "valid name");
    ASSERT_FAILS(journal_create(ours, bad[i], &writer), STATUS_INVALID_ARGUMENT, "valid name");
    ASSERT_FAILS(store_delete_journal(ours, bad[i]), STATUS_INVALID_ARGUMENT, "valid name");
  }
  longest[200] = '\0';
  ASSERT_OK(store_write_blob(ours, longest, LITERAL("x")));
  ASSERT_OK(journal_create(ours, longest, &writer));
  journal_close(writer);
  ASSERT_OK(store_delete_journal(ours, longest));
}
END_TEST

// ---- Blobs

START_TEST(a_blob_reads_back_in_any_pieces) {
  bytes contents = random_bytes(5 * MIB + 17);
  rng random = {test_seed()};
  blob_writer *writer;
  ASSERT_OK(blob_writer_open(ours, "table", &writer));
  for (size_t done = 0, size; done < contents.size; done += size) {
    size = rng_below(&random, (size_t)1 << rng_below(&random, 22));
    size = MIN_OF(size, contents.size - done);
    ASSERT_OK(blob_writer_append(writer, bytes_of(contents.data + done, size)));
  }
  ASSERT_OK(blob_writer_finish(writer));

  buffer found = {0};
  ASSERT_OK(store_read_blob(theirs, "table", &found));
  ck_assert(bytes_equal(buffer_bytes(&found), contents));
  blob *source;
  ASSERT_OK(blob_open(theirs, "table", &source));
  ck_assert_uint_eq(blob_size(source), contents.size);
  for (int i = 0; i < 20; i++) {
    size_t offset = rng_below(&random, contents.size);
    size_t size = rng_below(&random, contents.size - offset);
    ASSERT_OK(blob_read(source, offset, size, found.data));
    ck_assert(memcmp(found.data, contents.data + offset, size) == 0);
  }
  ASSERT_FAILS(blob_read(source, contents.size - 1, 2, found.data), STATUS_DATA_LOSS, "table");
  ASSERT_FAILS(blob_read(source, UINT64_MAX, 2, found.data), STATUS_DATA_LOSS, "table");
  blob_close(source);
  buffer_free(&found);
  bytes_free(contents);
}
END_TEST

START_TEST(blobs_are_written_once_listed_and_deleted) {
  ASSERT_OK(store_write_blob(ours, "b", LITERAL("first")));
  ASSERT_FAILS(store_write_blob(theirs, "b", LITERAL("second")), STATUS_ALREADY_EXISTS, "b");
  ASSERT_OK(store_write_blob(ours, "empty", NO_BYTES));
  blob_writer *abandoned, *collected;
  ASSERT_OK(blob_writer_open(ours, "a", &abandoned));
  ASSERT_OK(blob_writer_open(ours, "c", &collected));
  assert_names(store_list_blobs, "a b c empty ");
  assert_names(store_list_journals, "");

  buffer found = {0};
  ASSERT_OK(store_read_blob(theirs, "b", &found));
  ASSERT_BYTES(buffer_bytes(&found), LITERAL("first"));
  ASSERT_OK(store_read_blob(theirs, "empty", &found));
  ck_assert_uint_eq(found.size, 0);
  blob_writer_abandon(abandoned);
  ASSERT_OK(store_delete_blob(theirs, "c"));
  ASSERT_OK(blob_writer_append(collected, LITERAL("too late")));
  ASSERT_FAILS(blob_writer_finish(collected), STATUS_NOT_FOUND, "c");
  ASSERT_OK(store_delete_blob(theirs, "b"));
  ASSERT_OK(store_delete_blob(theirs, "b"));
  ASSERT_FAILS(store_read_blob(ours, "b", &found), STATUS_NOT_FOUND, "b");
  assert_names(store_list_blobs, "empty ");
  buffer_free(&found);
}
END_TEST

// ---- Journals

static journal *write_journal(const char *name, uint64_t records) {
  journal *writer;
  ASSERT_OK(journal_create(ours, name, &writer));
  uint64_t count = 0;
  ASSERT_OK(append_numbered(writer, RECORD_BYTES, &count, records));
  return writer;
}

START_TEST(a_journal_reads_from_any_record) {
  use_small_segments();
  enum { RECORDS = 40 };
  journal_close(write_journal("log", RECORDS));
  journal_close(write_journal("empty", 0));
  assert_names(store_list_journals, "empty log ");
  journal_reader *reader;
  ASSERT_FAILS(journal_reader_open(theirs, "log", 0, &reader), STATUS_FAILED_PRECONDITION,
               "sealed");
  ck_assert_uint_eq(recover_numbered(theirs, "empty", RECORD_BYTES, 0), 0);
  for (uint64_t first = 0; first <= RECORDS + 2; first++) {
    ck_assert_uint_eq(recover_numbered(theirs, "log", RECORD_BYTES, first), MAX_OF(first, RECORDS));
  }
  assert_names(store_list_journals, "empty log ");
}
END_TEST

START_TEST(big_records_mix_with_small_ones) {
  // Among them, one that ends a few bytes short of 16 MiB, where RADOS starts another object.
  const size_t sizes[] = {MIB, 1, 16 * MIB - 56, 7, 35 * MIB + 3, 64 * KIB};
  bytes contents = random_bytes(36 * MIB);
  journal *writer = write_journal("log", 0);
  ASSERT_FAILS(journal_append(writer, NO_BYTES), STATUS_INVALID_ARGUMENT, "1 byte");
  ASSERT_FAILS(journal_append(writer, bytes_of("", GIB + 1)), STATUS_INVALID_ARGUMENT, "1 GiB");
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    ASSERT_OK(journal_append(writer, bytes_of(contents.data + i, sizes[i])));
  }
  ASSERT_OK(store_seal_journal(theirs, "log"));
  journal_reader *reader;
  ASSERT_OK(journal_reader_open(theirs, "log", 0, &reader));
  for (size_t i = 0; i <= COUNT_OF(sizes); i++) {
    bytes record;
    ASSERT_OK(journal_reader_next(reader, &record));
    ck_assert(bytes_equal(record, bytes_of(contents.data + i, i < COUNT_OF(sizes) ? sizes[i] : 0)));
  }
  journal_reader_close(reader);
  journal_close(writer);
  ASSERT_OK(store_delete_journal(theirs, "log"));
  bytes_free(contents);
}
END_TEST

// Bit 0 of `_i`: the late record needs a new segment. Bit 1: the journal is deleted, and its name
// taken again.
START_TEST(a_writer_that_wakes_after_the_seal_is_fenced) {
  journal *old = write_journal("log", 5), *namesake = NULL;
  ASSERT_OK(journal_check(old));
  if (_i & 2) {
    ASSERT_OK(store_delete_journal(theirs, "log"));
    ASSERT_OK(store_delete_journal(theirs, "log"));
    ASSERT_FAILS(store_seal_journal(theirs, "log"), STATUS_NOT_FOUND, "log");
    ASSERT_FAILS(journal_check(old), STATUS_FENCED, "log");
    assert_names(store_list_journals, "");
    namesake = write_journal("log", 5);
  } else {
    ASSERT_OK(store_seal_journal(theirs, "log"));
  }
  ASSERT_FAILS(journal_check(old), STATUS_FENCED, "log");
  bytes late = random_bytes(_i & 1 ? MIB : 100);
  ASSERT_FAILS(journal_append(old, late), STATUS_FENCED, "log");
  ASSERT_FAILS(journal_append(old, LITERAL("later")), STATUS_FENCED, "log");
  journal_close(old);
  ck_assert_uint_eq(recover_numbered(theirs, "log", RECORD_BYTES, 0), 5);
  journal_close(namesake);
  bytes_free(late);
}
END_TEST

static void append_until_fenced(void *argument) {
  racer *self = argument;
  while (!self->failure) {
    self->failure = append_numbered(self->writer, RECORD_BYTES, &self->count, self->count + 1);
    self->progress = self->count;
  }
}

static void recover(void *argument) {
  racer *self = argument;
  self->count = recover_numbered(self->storage, self->name, RECORD_BYTES, 0);
}

START_TEST(racing_sealers_agree_and_lose_nothing_of_a_racing_writer) {
  use_small_segments();
  for (uint64_t round = 0; round < RACE_ROUNDS; round++) {
    char *name = string_format("log-%" PRIu64, round);
    racer old = {.writer = write_journal(name, 0)}, sealers[RACERS];
    pthread_t thread = thread_start("writer", append_until_fenced, &old);
    WAIT_UNTIL(old.progress >= round);
    race(recover, name, sealers);
    thread_join(thread);
    ASSERT_FAILS(old.failure, STATUS_FENCED, name);
    journal_close(old.writer);
    uint64_t end = recover_numbered(theirs, name, RECORD_BYTES, 0);
    ck_assert_uint_le(end - old.count, 1);
    for (size_t i = 0; i < RACERS; i++) ck_assert_uint_eq(sealers[i].count, end);
    free(name);
  }
}
END_TEST

static void create(void *argument) {
  racer *self = argument;
  self->failure = journal_create(self->storage, self->name, &self->writer);
}

START_TEST(one_of_several_racing_creators_wins) {
  for (int round = 0; round < RACE_ROUNDS; round++) {
    char *name = string_format("log-%d", round);
    racer racers[RACERS];
    race(create, name, racers);
    uint64_t records = 0;
    for (size_t i = 0; i < RACERS; i++) {
      if (racers[i].failure) {
        ASSERT_FAILS(racers[i].failure, STATUS_ALREADY_EXISTS, name);
        continue;
      }
      ck_assert_uint_eq(records, 0);
      ASSERT_OK(append_numbered(racers[i].writer, RECORD_BYTES, &records, 1));
      journal_close(racers[i].writer);
    }
    ck_assert_uint_eq(recover_numbered(theirs, name, RECORD_BYTES, 0), 1);
    ASSERT_FAILS(journal_create(ours, name, &racers[0].writer), STATUS_ALREADY_EXISTS, name);
    free(name);
  }
}
END_TEST

static void delete_journal(void *argument) {
  racer *self = argument;
  ASSERT_OK(status_unless(store_seal_journal(self->storage, self->name), STATUS_NOT_FOUND));
  ASSERT_OK(store_delete_journal(self->storage, self->name));
}

START_TEST(racing_deleters_all_succeed) {
  use_small_segments();
  for (int round = 0; round < RACE_ROUNDS; round++) {
    char *name = string_format("log-%d", round);
    journal_close(write_journal(name, 8));
    racer racers[RACERS];
    race(delete_journal, name, racers);
    free(name);
  }
  assert_names(store_list_journals, "");
}
END_TEST

START_TEST(trimming_beside_appends_discards_only_what_is_not_needed) {
  use_small_segments();
  racer appender = {.writer = write_journal("log", 0)};
  pthread_t thread = thread_start("writer", append_until_fenced, &appender);
  uint64_t first_needed = 0;
  while (first_needed < 200) {
    WAIT_UNTIL(appender.progress > first_needed);
    first_needed = appender.progress;
    ASSERT_OK(journal_trim(appender.writer, first_needed));
  }
  uint64_t end = recover_numbered(theirs, "log", RECORD_BYTES, first_needed);
  thread_join(thread);
  ck_assert_uint_le(end - appender.count, 1);
  ASSERT_FAILS(appender.failure, STATUS_FENCED, "log");
  ASSERT_FAILS(read_numbered(theirs, "log", RECORD_BYTES, 0, &end), STATUS_DATA_LOSS, "record 0");
  journal_close(appender.writer);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, open_stores, close_stores);
  tcase_add_test(tests, racing_openers_create_one_store);
  tcase_add_test(tests, names_are_checked);
  tcase_add_test(tests, a_blob_reads_back_in_any_pieces);
  tcase_add_test(tests, blobs_are_written_once_listed_and_deleted);
  tcase_add_test(tests, a_journal_reads_from_any_record);
  tcase_add_test(tests, big_records_mix_with_small_ones);
  tcase_add_loop_test(tests, a_writer_that_wakes_after_the_seal_is_fenced, 0, 4);
  tcase_add_test(tests, racing_sealers_agree_and_lose_nothing_of_a_racing_writer);
  tcase_add_test(tests, one_of_several_racing_creators_wins);
  tcase_add_test(tests, racing_deleters_all_succeed);
  tcase_add_test(tests, trimming_beside_appends_discards_only_what_is_not_needed);
}
