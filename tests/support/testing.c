#include "tests/support/testing.h"

#include "common/base/clock.h"
#include "common/base/escape.h"
#include "common/base/random.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

enum { POLL_INTERVAL_US = 1000, MAX_POLLS = 60000 };

uint64_t test_seed(void) {
  static uint64_t seed;
  if (seed == 0) {
    const char *given = getenv("STELE_SEED");
    seed = given ? strtoull(given, NULL, 10) : random_id();
  }
  return seed;
}

static ARRAY(char *) directories;

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
  (void)info, (void)type, (void)walk;
  return remove(path);
}

static void remove_directories(void) {
  for (size_t i = 0; i < directories.count; i++) {
    nftw(directories.items[i], remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(directories.items[i]);
  }
  ARRAY_FREE(&directories);
}

const char *test_directory(void) {
  const char *parent = getenv("TMPDIR");
  char *path = string_format("%s/stele-test-XXXXXX", parent ? parent : "/tmp");
  ck_assert_ptr_nonnull(mkdtemp(path));
  if (directories.count == 0) atexit(remove_directories);
  ARRAY_PUSH(&directories, path);
  return path;
}

void assert_status_at(const char *file, int line, status *actual, status_code code,
                      const char *text) {
  if (status_code_of(actual) != code || !strstr(status_message(actual), text)) {
    ck_abort_msg("%s:%d: expected %s \"%s\", got %s \"%s\"", file, line, status_code_name(code),
                 text, status_code_name(status_code_of(actual)), status_message(actual));
  }
  status_free(actual);
}

void assert_bytes_at(const char *file, int line, bytes actual, bytes expected) {
  if (!bytes_equal(actual, expected)) {
    ck_abort_msg("%s:%d: expected \"%s\", got \"%s\"", file, line, PRINTABLE(expected),
                 PRINTABLE(actual));
  }
}

void wait_or_fail_at(const char *file, int line, int polls) {
  if (polls >= MAX_POLLS) ck_abort_msg("%s:%d: the condition never held", file, line);
  sleep_us(POLL_INTERVAL_US);
}
