// A batch of the commit log, and a result file. What decodes must encode to the same writes.
#include "common/base/hash.h"
#include "tabletserver/log/record.h"
#include "tabletserver/tablet/retry_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Re-encodes the writes before the first malformed one.
static buffer copy_batch(bytes batch) {
  buffer copy = {0};
  decoder writes;
  status *failure = log_batch_open(batch, &writes);
  uint64_t tablet_id;
  for (bytes encoded; !failure && log_batch_next(&writes, &tablet_id, &encoded);) {
    arena pool = {0};
    log_record record;
    failure = log_record_decode(encoded, &pool, &record);
    if (!failure) {
      size_t before = copy.size;
      log_record_append(&copy, &record);
      INVARIANT(copy.size - before <= log_record_size_bound(&record));
    }
    arena_free(&pool);
  }
  status_free(failure);
  return copy;
}

static void load_result_file(bytes body) {
  buffer file = {0};
  buffer_append(&file, body);
  encode_u64(&file, hash_bytes(body));
  retry_table table = {0};
  status_free(retry_table_load(&table, buffer_bytes(&file)));
  retry_table_save(&table, 0, &file);
  retry_table_free(&table);
  buffer_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  buffer once = copy_batch(bytes_of(data, size)), twice = copy_batch(buffer_bytes(&once));
  INVARIANT(bytes_equal(buffer_bytes(&once), buffer_bytes(&twice)));
  buffer_free(&once);
  buffer_free(&twice);
  load_result_file(bytes_of(data, size));
  return 0;
}
