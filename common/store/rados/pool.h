// A connection to one namespace of a RADOS pool, and batches of operations on it.
#pragma once

#include "common/store/backend.h"

#include <rados/librados.h>

typedef struct pool {
  rados_t cluster;
  rados_ioctx_t io;
  char *location;
} pool;

// `location` is rados://[USER@]POOL/PREFIX. Disconnect even after a failure.
MUST_USE status *pool_connect(pool *objects, const char *location);
void pool_disconnect(pool *objects);

// The name of an object or of a key in an index. Long enough for any that is made of a store name.
typedef struct pool_name {
  char text[256];
} pool_name;

pool_name pool_name_format(const char *format, ...) PRINTF_LIKE(1);

// NULL unless `result` is a negated errno. A failed comparison is ABORTED.
MUST_USE status *pool_status(const pool *objects, int result, const char *action,
                             const char *object);
// Runs `operation` and releases it.
MUST_USE status *pool_write(pool *objects, const char *object, rados_write_op_t operation);
// Up to `size` bytes; `*count` is less only at the object's end.
MUST_USE status *pool_read(pool *objects, const char *object, size_t size, void *destination,
                           size_t *count);
MUST_USE status *pool_measure(pool *objects, const char *object, uint64_t *size);

// ---- Operations that run side by side. Adding one waits for the oldest if too many are running.

enum { BATCH_WIDTH = 8 };

typedef enum batch_gaps {
  GAPS_FAIL,    // Reading a missing or short object is DATA_LOSS.
  GAPS_ALLOWED, // They are passed over, and read as zeroes.
} batch_gaps;

typedef struct batch_item {
  rados_completion_t completion;
  pool_name object;
  uint8_t *destination; // NULL for a write.
  size_t size;
} batch_item;

typedef struct batch {
  pool *objects;
  batch_gaps gaps;
  size_t started, finished;
  batch_item items[BATCH_WIDTH];
  status *failure; // The first. Nothing is started after it.
} batch;

// Takes `operation`.
void batch_write(batch *running, pool_name object, rados_write_op_t operation);
void batch_remove(batch *running, pool_name object);
// Waits for everything, and hands over the failure.
MUST_USE status *batch_finish(batch *running);

// ---- A run of bytes, cut into objects named STEM.0, STEM.1 and so on.

typedef struct stripes {
  pool_name stem;
  uint64_t stripe_bytes;
} stripes;

pool_name stripe_name(const stripes *layout, uint64_t stripe);
uint64_t stripe_count(const stripes *layout, uint64_t size);
MUST_USE status *stripes_read(pool *objects, const stripes *layout, batch_gaps gaps,
                              uint64_t offset, size_t size, uint8_t *destination);
MUST_USE status *stripes_remove(pool *objects, const stripes *layout, uint64_t count);
