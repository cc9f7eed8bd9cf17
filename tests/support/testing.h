// What every unit test shares.
#pragma once

#include "common/base/bytes.h"
#include "common/base/status.h"

#include <check.h>

// Defined by each test program.
void add_tests(TCase *tests);

// From STELE_SEED, or else random. Printed when the program starts.
uint64_t test_seed(void);

// A new empty directory, removed when the test ends.
const char *test_directory(void);

#define ASSERT_OK(expression) assert_status_at(__FILE__, __LINE__, (expression), STATUS_OK, "")
// Also asserts that the message contains `text`.
#define ASSERT_FAILS(expression, code, text)                                                       \
  assert_status_at(__FILE__, __LINE__, (expression), (code), (text))
#define ASSERT_BYTES(actual, expected) assert_bytes_at(__FILE__, __LINE__, (actual), (expected))

// Polls until `condition` holds; fails after a minute.
#define WAIT_UNTIL(condition)                                                                      \
  for (int polls_ = 0; !(condition); polls_++) wait_or_fail_at(__FILE__, __LINE__, polls_)

void assert_status_at(const char *file, int line, status *actual, status_code code,
                      const char *text);
void assert_bytes_at(const char *file, int line, bytes actual, bytes expected);
void wait_or_fail_at(const char *file, int line, int polls);
