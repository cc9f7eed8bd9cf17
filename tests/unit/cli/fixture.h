// Imports into a sink that records what it is given.
#pragma once

#include "client/cli/transfer/importer.h"
#include "tests/support/testing.h"

// A table with the families f, contents and anchor; cells get the timestamp 1000. `key` may be
// NULL.
import_settings test_settings(const char *key);

typedef status *test_feeder(importer *import, const void *input);

// These return a line a cell, "ROW FAMILY:QUALIFIER=VALUE", quoted and with " @TIMESTAMP" unless
// that is 1000. After a failure comes "! MESSAGE". Valid until the next call.
const char *imported_from(const import_settings *settings, test_feeder *feed, const void *input);
const char *imported(const import_settings *settings, file_reader *read, bytes contents);

// Writes a file in the test's directory, making its folders. The path lasts until the next call.
const char *write_test_file(const char *name, bytes contents);
const char *test_path(const char *name);

void append_repeated(buffer *out, const char *text, size_t count);

#define ASSERT_CONTAINS(text, part)                                                                \
  do {                                                                                             \
    const char *whole_ = (text);                                                                   \
    ck_assert_msg(strstr(whole_, (part)), "'%s' is not in '%.1000s'", (part), whole_);             \
  } while (0)
