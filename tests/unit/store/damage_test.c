// Telling a torn last append, which ends a journal, from damage, which must be reported.
#include "common/store/directory/files.h"
#include "common/store/journal/format.h"
#include "records.h"
#include "tests/support/simulated_disk.h"
#include "tests/support/testing.h"

#include <inttypes.h>

enum { RECORD_BYTES = 1500, RECORDS = 40, SECTOR_BYTES = 512 };

// A journal whose writer is fenced, but whose end nobody has looked for.
typedef struct scene {
  simulated_disk *disk;
  file_system *files;
  store *storage;
  journal *writer;
} scene;

static scene start_scene(void) {
  scene made = {.disk = simulated_disk_new(test_seed())};
  simulated_process *process = simulated_process_new(made.disk);
  made.files = simulated_process_files(process);
  ASSERT_OK(simulated_store_open(process, &made.storage));
  ASSERT_OK(journal_create(made.storage, "log", &made.writer));
  return made;
}

// Unless `orderly`, as if the writer had crashed.
static void stop_writer(scene *at, bool orderly) {
  if (orderly) {
    journal_close(at->writer);
    at->writer = NULL;
  }
  ASSERT_OK(at->storage->backend->journals->fence(at->storage, "log"));
}

static scene write_scene(uint64_t records, bool orderly) {
  scene made = start_scene();
  uint64_t count = 0;
  ASSERT_OK(append_numbered(made.writer, RECORD_BYTES, &count, records));
  stop_writer(&made, orderly);
  return made;
}

static void end_scene(scene *at) {
  journal_close(at->writer);
  store_close(at->storage);
  simulated_disk_free(at->disk);
}

static file_path segment_path(uint64_t index) {
  return path_format(SIMULATED_STORE_PATH "/journals/log/sealed/%010" PRIu64, index);
}

static buffer read_segment(const scene *at, uint64_t index) {
  blob *segment;
  ASSERT_OK(at->storage->backend->journals->open_segment(at->storage, "log", index, &segment));
  buffer contents = {0};
  size_t size = blob_size(segment);
  ASSERT_OK(blob_read(segment, 0, size, buffer_extend(&contents, size)));
  blob_close(segment);
  return contents;
}

static void replace_segment(const scene *at, uint64_t index, bytes contents) {
  ASSERT_OK(file_remove(at->files, segment_path(index).text));
  int file;
  ASSERT_OK(file_open(at->files, segment_path(index).text, OPEN_CREATE, &file));
  ck_assert_int_eq(at->files->write(at->files, file, 0, contents, NO_BYTES), 0);
  at->files->close(at->files, file);
}

typedef struct place {
  uint64_t index, offset, size;
} place;

static place find_record(const scene *at, uint64_t number) {
  buffer space = {0};
  bytes record = numbered_record(number, RECORD_BYTES, &space);
  place found = {.size = FRAME_HEADER_BYTES + record.size};
  for (bool seen = false; !seen; found.index += !seen) {
    buffer contents = read_segment(at, found.index);
    const uint8_t *body = memmem(contents.data, contents.size, record.data, record.size);
    seen = body != NULL;
    if (seen) found.offset = (uint64_t)(body - contents.data) - FRAME_HEADER_BYTES;
    buffer_free(&contents);
  }
  buffer_free(&space);
  return found;
}

static status *recover(const scene *at, uint64_t first, uint64_t *end) {
  *end = first;
  TRY(store_seal_journal(at->storage, "log"));
  return read_numbered(at->storage, "log", RECORD_BYTES, first, end);
}

// `_i` says whether the writer stopped in good order, which vouches for the last record too.
START_TEST(damage_to_any_record_is_reported_to_those_who_need_it) {
  for (uint64_t number = 0; number < RECORDS - (uint64_t)!_i; number++) {
    for (int in_body = 0; in_body < 2; in_body++) {
      scene at = write_scene(RECORDS, _i);
      place record = find_record(&at, number);
      file_path path = segment_path(record.index);
      uint64_t within = in_body ? record.size - 1 : number % FRAME_HEADER_BYTES, end;
      simulated_disk_corrupt(at.disk, path.text, record.offset + within);
      ASSERT_FAILS(recover(&at, 0, &end), STATUS_DATA_LOSS, path.text);
      ck_assert_uint_eq(end, number);
      ASSERT_OK(recover(&at, number + 1, &end));
      ck_assert_uint_eq(end, RECORDS);
      end_scene(&at);
    }
  }
}
END_TEST

START_TEST(damage_to_the_last_record_is_reported_once_it_is_sealed) {
  scene at = write_scene(RECORDS, false);
  ASSERT_OK(store_seal_journal(at.storage, "log"));
  place record = find_record(&at, RECORDS - 1);
  simulated_disk_corrupt(at.disk, segment_path(record.index).text, record.offset + record.size - 1);
  journal_reader *reader;
  ASSERT_OK(journal_reader_open(at.storage, "log", RECORDS - 1, &reader));
  bytes found;
  ASSERT_FAILS(journal_reader_next(reader, &found), STATUS_DATA_LOSS, "record 39 ");
  ASSERT_FAILS(journal_reader_next(reader, &found), STATUS_DATA_LOSS, "record 39 ");
  journal_reader_close(reader);
  end_scene(&at);
}
END_TEST

START_TEST(any_subset_of_the_last_appends_sectors_is_a_torn_tail) {
  for (uint64_t last = 0; last < RECORDS; last += 3) {
    // A record lies in at most four sectors; the bits say which of them never reached the disk.
    for (unsigned lost = 1; lost < 16; lost++) {
      scene at = write_scene(last + 1, false);
      place record = find_record(&at, last);
      buffer contents = read_segment(&at, record.index);
      bool torn = false;
      for (uint64_t i = record.offset; i < record.offset + record.size; i++) {
        if (!(lost >> (i / SECTOR_BYTES - record.offset / SECTOR_BYTES) & 1)) continue;
        torn |= contents.data[i] != 0;
        contents.data[i] = 0;
      }
      replace_segment(&at, record.index, buffer_bytes(&contents));
      ck_assert_uint_eq(recover_numbered(at.storage, "log", RECORD_BYTES, 0), last + !torn);
      buffer_free(&contents);
      end_scene(&at);
    }
  }
}
END_TEST

START_TEST(a_missing_segment_is_reported_wherever_it_was) {
  for (uint64_t index = 0, last = 0; index <= last; index++) {
    scene at = write_scene(RECORDS, _i);
    last = find_record(&at, RECORDS - 1).index;
    ck_assert_uint_ge(last, 2);
    ASSERT_OK(file_remove(at.files, segment_path(index).text));
    uint64_t end;
    ASSERT_FAILS(recover(&at, 0, &end), STATUS_DATA_LOSS, "/journals/log/sealed/");
    end_scene(&at);
  }
}
END_TEST

START_TEST(losing_every_segment_in_use_is_reported) {
  scene at = write_scene(RECORDS, true);
  uint64_t last = find_record(&at, RECORDS - 1).index, end;
  for (uint64_t index = 0; index <= last; index++) {
    ASSERT_OK(file_remove(at.files, segment_path(index).text));
  }
  static const uint8_t unused[SECTOR_BYTES];
  replace_segment(&at, last + 1, bytes_of(unused, sizeof unused));
  ASSERT_FAILS(recover(&at, 0, &end), STATUS_DATA_LOSS, "is missing");
  ASSERT_OK(file_remove(at.files, segment_path(last + 1).text));
  ASSERT_FAILS(recover(&at, 0, &end), STATUS_DATA_LOSS, "is missing");
  end_scene(&at);
}
END_TEST

START_TEST(a_last_segment_that_was_cut_short_is_reported) {
  scene at = write_scene(RECORDS, false);
  place record = find_record(&at, RECORDS - 1);
  buffer contents = read_segment(&at, record.index);
  uint64_t end;
  for (size_t size = 0; size < record.offset + record.size; size += 37) {
    replace_segment(&at, record.index, bytes_of(contents.data, size));
    ASSERT_FAILS(recover(&at, 0, &end), STATUS_DATA_LOSS, "cut short");
  }
  // No end was fixed meanwhile, so putting the file back is a cure.
  replace_segment(&at, record.index, buffer_bytes(&contents));
  ck_assert_uint_eq(recover_numbered(at.storage, "log", RECORD_BYTES, 0), RECORDS);
  buffer_free(&contents);
  end_scene(&at);
}
END_TEST

// The value is another journal's segment, so placed that each frame has the offset it had there.
START_TEST(frames_inside_a_torn_record_are_not_believed) {
  scene other = write_scene(3, true);
  buffer lookalike = read_segment(&other, 0);
  scene at = start_scene();
  bytes value = bytes_of(lookalike.data + FRAME_HEADER_BYTES, lookalike.size - FRAME_HEADER_BYTES);
  ASSERT_OK(journal_append(at.writer, value));
  stop_writer(&at, false);
  simulated_disk_corrupt(at.disk, segment_path(0).text, 0);
  ck_assert_uint_eq(recover_numbered(at.storage, "log", RECORD_BYTES, 0), 0);
  buffer_free(&lookalike);
  end_scene(&at);
  end_scene(&other);
}
END_TEST

START_TEST(a_damaged_or_missing_label_is_reported) {
  scene at = write_scene(1, true);
  const journal_backend *backend = at.storage->backend->journals;
  char *label;
  ASSERT_OK(backend->read_label(at.storage, "log", &label));
  char *damaged = string_copy(label);
  damaged[20] = '0';
  ASSERT_OK(backend->swap_label(at.storage, "log", label, damaged));
  ASSERT_FAILS(store_seal_journal(at.storage, "log"), STATUS_DATA_LOSS, "label");
  ASSERT_OK(file_remove(at.files, PATH(SIMULATED_STORE_PATH "/journals/log/label-%s", damaged)));
  ASSERT_FAILS(store_seal_journal(at.storage, "log"), STATUS_DATA_LOSS, "label");
  ASSERT_OK(store_delete_journal(at.storage, "log"));
  free(label);
  free(damaged);
  end_scene(&at);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, damage_to_any_record_is_reported_to_those_who_need_it, 0, 2);
  tcase_add_test(tests, damage_to_the_last_record_is_reported_once_it_is_sealed);
  tcase_add_test(tests, any_subset_of_the_last_appends_sectors_is_a_torn_tail);
  tcase_add_loop_test(tests, a_missing_segment_is_reported_wherever_it_was, 0, 2);
  tcase_add_test(tests, losing_every_segment_in_use_is_reported);
  tcase_add_test(tests, a_last_segment_that_was_cut_short_is_reported);
  tcase_add_test(tests, frames_inside_a_torn_record_are_not_believed);
  tcase_add_test(tests, a_damaged_or_missing_label_is_reported);
}
