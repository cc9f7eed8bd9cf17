// What is particular to a directory store: who may open it, and how it uses its disk.
#include "common/store/backend.h"
#include "records.h"
#include "tests/support/simulated_disk.h"
#include "tests/support/testing.h"

#include "common/base/encoding.h"
#include "common/base/hash.h"
#include "common/base/thread.h"
#include "common/store/directory/files.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RECORD_BYTES = 1000, NOBODY = 65534 };

// ---- On the real file system

static void write_file(const char *path, bytes contents) {
  FILE *file = fopen(path, "w");
  INVARIANT(file);
  ck_assert_uint_eq(fwrite(contents.data, 1, contents.size, file), contents.size);
  fclose(file);
}

static int assert_private(const char *path, const struct stat *facts, int kind) {
  ck_assert_msg((facts->st_mode & 0777) == (kind == FTW_D ? 0700 : 0600), "%s has mode %o", path,
                facts->st_mode);
  return 0;
}

START_TEST(a_new_store_is_private_to_its_owner) {
  umask(0);
  file_path parent = path_format("%s/new", test_directory());
  store *storage;
  ASSERT_OK(store_open_directory(PATH("%s/nested/store/", parent.text), STORE_SHARED, &storage));
  ASSERT_OK(store_write_blob(storage, "table", LITERAL("secret")));
  journal *writer;
  ASSERT_OK(journal_create(storage, "log", &writer));
  journal_close(writer);
  ck_assert_int_eq(ftw(parent.text, assert_private, 8), 0);
  store_close(storage);
}
END_TEST

START_TEST(somebody_elses_directory_is_refused_and_left_alone) {
  const char *root = test_directory();
  file_path letter = path_format("%s/letter.txt", root);
  write_file(letter.text, LITERAL("dear"));
  store *storage;
  ASSERT_FAILS(store_open_directory(root, STORE_SHARED, &storage), STATUS_FAILED_PRECONDITION,
               "\"letter.txt\") and is not a Stele store");
  ASSERT_FAILS(store_open_directory(letter.text, STORE_SHARED, &storage), STATUS_INVALID_ARGUMENT,
               "Not a directory");
  ASSERT_FAILS(store_open_directory("", STORE_SHARED, &storage), STATUS_INVALID_ARGUMENT, "path");
  string_list names = {0};
  ASSERT_OK(directory_list(posix_file_system(), root, &names));
  ck_assert_uint_eq(names.count, 1);
  string_list_free(&names);

  // The root of a new file system counts as empty.
  ck_assert_int_eq(rename(letter.text, PATH("%s/lost+found", root)), 0);
  ASSERT_OK(store_open_directory(root, STORE_SHARED, &storage));
  store_close(storage);
}
END_TEST

START_TEST(an_unwritable_store_is_explained) {
  const char *root = test_directory();
  ck_assert_int_eq(chmod(root, 0555), 0);
  uid_t user = geteuid();
  if (user == 0) ck_assert_int_eq(seteuid(NOBODY), 0);
  store *storage;
  status *failure = store_open_directory(root, STORE_SHARED, &storage);
  ck_assert_int_eq(seteuid(user), 0);
  ASSERT_FAILS(failure, STATUS_PERMISSION_DENIED, "a directory that this user can write");
}
END_TEST

START_TEST(a_damaged_or_later_marker_is_refused) {
  const char *root = test_directory();
  file_path path = path_format("%s/stele-store", root);
  uint8_t marker[STORE_MARKER_BYTES];
  store_marker_encode(7, marker);
  store *storage;
  for (size_t i = 0; i < sizeof marker; i++) {
    marker[i] ^= 1;
    write_file(path.text, bytes_of(marker, sizeof marker));
    ASSERT_FAILS(store_open_directory(root, STORE_SHARED, &storage), STATUS_DATA_LOSS, path.text);
    marker[i] ^= 1;
    write_file(path.text, bytes_of(marker, i));
    ASSERT_FAILS(store_open_directory(root, STORE_SHARED, &storage), STATUS_DATA_LOSS, path.text);
  }
  put_u32(marker + 8, 2);
  put_u64(marker + 20, hash_bytes(bytes_of(marker, 20)));
  write_file(path.text, bytes_of(marker, sizeof marker));
  ASSERT_FAILS(store_open_directory(root, STORE_SHARED, &storage), STATUS_FAILED_PRECONDITION,
               "format version 2");
}
END_TEST

START_TEST(exclusive_access_excludes) {
  const char *root = test_directory();
  store_access first = _i & 1 ? STORE_EXCLUSIVE : STORE_SHARED;
  store_access second = _i & 2 ? STORE_EXCLUSIVE : STORE_SHARED;
  store *holder, *other;
  ASSERT_OK(store_open_directory(root, first, &holder));
  ASSERT_FAILS(store_open_directory(root, second, &other), STATUS_FAILED_PRECONDITION,
               "in use by another process");
  store_close(holder);
  ASSERT_OK(store_open_directory(root, second, &other));
  store_close(other);
}
END_TEST

// ---- On the simulated disk

static simulated_disk *disk;

static void make_disk(void) {
  disk = simulated_disk_new(test_seed());
}

static void free_disk(void) {
  simulated_disk_free(disk);
}

static status *open_from(uint64_t boot, uint64_t machine, store **out) {
  simulated_process *process = simulated_process_new(disk);
  simulated_process_set_host(process, (host_identity){boot, machine});
  return simulated_store_open(process, out);
}

static void crash_host(store *storage) {
  simulated_disk_cut_power(disk);
  store_close(storage);
}

// `_i` says whether the disk is remote.
START_TEST(a_second_host_is_refused_but_not_a_second_container) {
  if (_i) simulated_disk_set_remote(disk);
  store *first, *container, *other;
  ASSERT_OK(open_from(1, 10, &first));
  ASSERT_OK(open_from(1, 11, &container));
  ASSERT_FAILS(open_from(2, 20, &other), STATUS_FAILED_PRECONDITION, "another host");
  store_close(container);
  ASSERT_FAILS(open_from(2, 20, &other), STATUS_FAILED_PRECONDITION, "another host");
  ASSERT_OK(open_from(1, 12, &container));
  store_close(first);
  store_close(container);
  ASSERT_OK(open_from(2, 20, &other));
  store_close(other);
}
END_TEST

START_TEST(a_local_disk_opens_anywhere_after_a_crash) {
  store *storage;
  for (uint64_t host = 1; host <= 3; host++) {
    ASSERT_OK(open_from(host, 10 * host, &storage));
    crash_host(storage);
  }
  ck_assert_uint_eq(simulated_disk_usage(disk, "hosts/").files, 1);
}
END_TEST

START_TEST(a_remote_disk_opens_after_a_crash_only_where_it_was) {
  simulated_disk_set_remote(disk);
  store *storage;
  ASSERT_OK(open_from(1, 10, &storage));
  crash_host(storage);
  ASSERT_OK(open_from(1, 11, &storage)); // A container with a new host name.
  crash_host(storage);
  ASSERT_OK(open_from(2, 11, &storage)); // A reboot.
  crash_host(storage);
  ASSERT_FAILS(open_from(3, 30, &storage), STATUS_FAILED_PRECONDITION, "remove /store/hosts/");
}
END_TEST

enum { BLOBS = 60, DESCRIPTOR_LIMIT = 16, READERS = 3 };

static void read_blobs(void *argument) {
  blob **blobs = argument;
  for (size_t i = 0; i < 20 * (size_t)BLOBS; i++) {
    size_t number = i * i % BLOBS, found;
    ASSERT_OK(blob_read(blobs[number], 0, sizeof found, &found));
    ck_assert_uint_eq(found, number);
  }
}

START_TEST(open_blobs_share_few_descriptors) {
  simulated_process *process = simulated_process_new(disk);
  simulated_process_set_descriptor_limit(process, DESCRIPTOR_LIMIT);
  store *storage;
  ASSERT_OK(simulated_store_open(process, &storage));
  blob *blobs[BLOBS];
  for (size_t i = 0; i < BLOBS; i++) {
    ASSERT_OK(store_write_blob(storage, PATH("%zu", i), bytes_of(&i, sizeof i)));
    ASSERT_OK(blob_open(storage, PATH("%zu", i), &blobs[i]));
  }
  pthread_t readers[READERS];
  for (size_t i = 0; i < READERS; i++) readers[i] = thread_start("reader", read_blobs, blobs);
  for (size_t i = 0; i < READERS; i++) thread_join(readers[i]);
  ck_assert_uint_eq(simulated_disk_usage(disk, "blobs/").descriptors, DESCRIPTOR_LIMIT / 4);
  for (size_t i = 0; i < BLOBS; i++) blob_close(blobs[i]);
  ck_assert_uint_eq(simulated_disk_usage(disk, "blobs/").descriptors, 0);
  store_close(storage);
}
END_TEST

START_TEST(a_full_disk_refuses_writes_until_there_is_space) {
  store *storage;
  ASSERT_OK(open_from(1, 1, &storage));
  journal *writer, *second;
  ASSERT_OK(journal_create(storage, "log", &writer));
  uint64_t count = 0;
  for (int round = 0; round < 3; round++) {
    simulated_disk_set_free_bytes(disk, 0);
    ASSERT_FAILS(append_numbered(writer, RECORD_BYTES, &count, 1000), STATUS_RESOURCE_EXHAUSTED,
                 "No space left");
    ASSERT_FAILS(store_write_blob(storage, "table", LITERAL("x")), STATUS_RESOURCE_EXHAUSTED,
                 "table");
    ASSERT_FAILS(journal_create(storage, "second", &second), STATUS_RESOURCE_EXHAUSTED, "second");
    ck_assert_uint_eq(simulated_disk_usage(disk, "blobs/").files, 0);
    simulated_disk_set_free_bytes(disk, 5 * KIB);
    ASSERT_OK(append_numbered(writer, RECORD_BYTES, &count, count + 1));
  }
  simulated_disk_set_free_bytes(disk, 0);
  simulated_disk_cut_power(disk);
  journal_close(writer);
  store_close(storage);

  ASSERT_OK(open_from(2, 1, &storage));
  ck_assert_uint_eq(recover_numbered(storage, "log", RECORD_BYTES, 0), count);
  ASSERT_OK(store_delete_journal(storage, "log"));
  ck_assert_uint_gt(store_free_bytes(storage), 0);
  store_close(storage);
}
END_TEST

START_TEST(trimmed_segments_are_reused_unless_space_is_short) {
  store *storage;
  ASSERT_OK(open_from(1, 1, &storage));
  journal *writer;
  ASSERT_OK(journal_create(storage, "log", &writer));
  uint64_t count = 0;
  ASSERT_OK(append_numbered(writer, RECORD_BYTES, &count, 1000));
  ASSERT_OK(journal_trim(writer, count));
  uint64_t segment_bytes = storage->full_segment_bytes;
  ck_assert_uint_le(simulated_disk_usage(disk, "journals/").bytes, 18 * segment_bytes);
  // The segment after the current one may be in the making; none after that is allocated.
  ASSERT_OK(append_numbered(writer, RECORD_BYTES, &count, count + 50));
  size_t allocation = simulated_disk_arm(disk, (disk_fault){.calls = CALL_ALLOCATE});
  for (int round = 0; round < 10; round++) {
    ASSERT_OK(append_numbered(writer, RECORD_BYTES, &count, count + 100));
    ASSERT_OK(journal_trim(writer, count - 10));
  }
  ck_assert(!simulated_disk_struck(disk, allocation));

  simulated_disk_set_free_bytes(disk, segment_bytes);
  ASSERT_OK(journal_trim(writer, count - 10));
  ck_assert_uint_le(simulated_disk_usage(disk, "journals/").bytes, 3 * segment_bytes);
  ck_assert_uint_eq(recover_numbered(storage, "log", RECORD_BYTES, count - 10), count);
  journal_close(writer);
  store_close(storage);
}
END_TEST

START_TEST(small_records_go_on_after_a_large_one_found_no_room) {
  store *storage;
  ASSERT_OK(open_from(1, 1, &storage));
  journal *writer;
  ASSERT_OK(journal_create(storage, "log", &writer));
  static const uint8_t filler[64 * KIB];
  // Each of these fills a segment. That leaves a spare, and the current segment nearly empty.
  bytes whole = bytes_of(filler, storage->full_segment_bytes - 80);
  uint64_t count = 0;
  for (; count < 2; count++) ASSERT_OK(journal_append(writer, whole));
  ASSERT_OK(append_numbered(writer, RECORD_BYTES, &count, 3));
  ASSERT_OK(journal_trim(writer, 1));

  simulated_disk_set_free_bytes(disk, 0);
  ASSERT_FAILS(journal_append(writer, bytes_of(filler, sizeof filler)), STATUS_RESOURCE_EXHAUSTED,
               "");
  simulated_disk_set_free_bytes(disk, GIB);
  ASSERT_OK(append_numbered(writer, RECORD_BYTES, &count, 300));
  journal_close(writer);
  ck_assert_uint_eq(simulated_disk_usage(disk, "journals/").descriptors, 0);
  ck_assert_uint_eq(recover_numbered(storage, "log", RECORD_BYTES, 2), count);
  store_close(storage);
}
END_TEST

START_TEST(big_records_are_written_once) {
  store *storage;
  ASSERT_OK(open_from(1, 1, &storage));
  storage->full_segment_bytes = MIB;
  journal *writer;
  ASSERT_OK(journal_create(storage, "log", &writer));
  static const uint8_t record[100 * KIB];
  for (int i = 0; i < 40; i++) ASSERT_OK(journal_append(writer, bytes_of(record, sizeof record)));
  journal_close(writer);
  ck_assert_uint_lt(simulated_disk_usage(disk, "journals/").bytes_written, 41 * sizeof record);
  store_close(storage);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, make_disk, free_disk);
  tcase_add_test(tests, a_new_store_is_private_to_its_owner);
  tcase_add_test(tests, somebody_elses_directory_is_refused_and_left_alone);
  tcase_add_test(tests, an_unwritable_store_is_explained);
  tcase_add_test(tests, a_damaged_or_later_marker_is_refused);
  tcase_add_loop_test(tests, exclusive_access_excludes, 1, 4);
  tcase_add_loop_test(tests, a_second_host_is_refused_but_not_a_second_container, 0, 2);
  tcase_add_test(tests, a_local_disk_opens_anywhere_after_a_crash);
  tcase_add_test(tests, a_remote_disk_opens_after_a_crash_only_where_it_was);
  tcase_add_test(tests, open_blobs_share_few_descriptors);
  tcase_add_test(tests, a_full_disk_refuses_writes_until_there_is_space);
  tcase_add_test(tests, trimmed_segments_are_reused_unless_space_is_short);
  tcase_add_test(tests, small_records_go_on_after_a_large_one_found_no_room);
  tcase_add_test(tests, big_records_are_written_once);
}
