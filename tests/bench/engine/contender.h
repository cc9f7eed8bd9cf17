// A key-value engine as the side-by-side workloads drive it. None writes a log.
#pragma once

#include "measure.h"

typedef void row_visitor(bytes key, bytes value);

typedef struct contender {
  const char *name;
  void *(*open)(const char *directory, uint64_t memory_bytes);
  void (*put)(void *database, bytes key, bytes value);
  // Flushes, and waits for the compactions that the engine then wants.
  void (*settle)(void *database);
  void (*restart)(void *database, uint64_t memory_bytes);
  // Both return how many rows they visited.
  size_t (*get)(void *database, bytes key, row_visitor *visit);
  size_t (*scan)(void *database, bytes start, size_t limit, row_visitor *visit);
  void (*close)(void *database);
} contender;

extern const contender rocksdb_leveled, rocksdb_universal;
