#include "records.h"

#include "common/base/encoding.h"
#include "common/base/random.h"
#include "tests/support/testing.h"

bytes numbered_record(uint64_t number, size_t max_bytes, buffer *space) {
  rng random = {number};
  size_t size = 1 + rng_below(&random, max_bytes);
  space->size = 0;
  uint8_t *at = buffer_reserve(space, size + sizeof(uint64_t));
  while (at < space->data + size) at = put_u64(at, rng_next(&random));
  return bytes_of(space->data, size);
}

status *append_numbered(journal *writer, size_t max_bytes, uint64_t *count, uint64_t end) {
  buffer space = {0};
  status *failure = NULL;
  while (*count < end && !failure) {
    failure = journal_append(writer, numbered_record(*count, max_bytes, &space));
    if (!failure) ++*count;
  }
  buffer_free(&space);
  return failure;
}

status *read_numbered(store *storage, const char *name, size_t max_bytes, uint64_t first,
                      uint64_t *end) {
  *end = first;
  journal_reader *reader;
  TRY(journal_reader_open(storage, name, first, &reader));
  buffer space = {0};
  status *failure;
  for (bytes record; !(failure = journal_reader_next(reader, &record)) && record.size; ++*end) {
    if (!bytes_equal(record, numbered_record(*end, max_bytes, &space))) {
      ck_abort_msg("record %llu is wrong", (unsigned long long)*end);
    }
  }
  buffer_free(&space);
  journal_reader_close(reader);
  return failure;
}

uint64_t recover_numbered(store *storage, const char *name, size_t max_bytes, uint64_t first) {
  ASSERT_OK(store_seal_journal(storage, name));
  uint64_t end;
  ASSERT_OK(read_numbered(storage, name, max_bytes, first, &end));
  return end;
}
