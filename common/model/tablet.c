#include "common/model/tablet.h"

#include "common/base/random.h"

#include <inttypes.h>

char *sstable_new_name(void) {
  return string_format("%016" PRIx64 "%016" PRIx64 SSTABLE_SUFFIX, random_id(), random_id());
}

manifest manifest_copy(arena *pool, const manifest *original) {
  file_ref *files = ARENA_NEW(pool, file_ref, original->file_count);
  for (size_t i = 0; i < original->file_count; i++) {
    files[i] = original->files[i];
    files[i].name = arena_copy_string(pool, files[i].name);
    files[i].range = row_range_copy(pool, files[i].range);
  }
  log_ref *logs = ARENA_NEW(pool, log_ref, original->log_count);
  for (size_t i = 0; i < original->log_count; i++) {
    logs[i] = original->logs[i];
    logs[i].name = arena_copy_string(pool, logs[i].name);
  }
  const char **result_files = ARENA_NEW(pool, const char *, original->result_file_count);
  for (size_t i = 0; i < original->result_file_count; i++) {
    result_files[i] = arena_copy_string(pool, original->result_files[i]);
  }
  manifest copy = *original;
  copy.files = files;
  copy.logs = logs;
  copy.result_files = result_files;
  return copy;
}
