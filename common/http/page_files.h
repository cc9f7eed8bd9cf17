// The status page's files, which the build puts into the program.
#pragma once

#include "common/base/bytes.h"

typedef struct page_file {
  const char *path, *type;
  bytes contents;
} page_file;

// NULL if there is none.
const page_file *page_file_at(const char *path);
