// A table's families, locality groups and options.
#pragma once

#include "common/base/thread.h"
#include "common/model/gc_rule.h"

typedef enum compression {
  COMPRESSION_SNAPPY,
  COMPRESSION_NONE,
  COMPRESSION_ZSTD,
} compression;

typedef enum bloom_kind {
  BLOOM_ROW,
  BLOOM_ROW_COLUMN, // Row filters, and row-plus-column filters beside them.
  BLOOM_NONE,
} bloom_kind;

typedef struct locality_group {
  uint32_t id;
  const char *name;
  compression compression;
  uint32_t block_bytes;
  bloom_kind bloom;
  bool in_memory;
} locality_group;

typedef enum aggregate {
  AGGREGATE_NONE,
  AGGREGATE_SUM,
  AGGREGATE_MIN,
  AGGREGATE_MAX,
} aggregate;

typedef struct family {
  uint32_t id; // Never reused within a table, so a dropped family's cells cannot return.
  const char *name;
  gc_rule gc;
  uint32_t group_id;
  aggregate aggregate;
  bool holds_text; // Its values must be UTF-8. Never with an aggregate.
} family;

enum {
  // Every table has this group, named "default".
  DEFAULT_GROUP_ID = 0,
  // A family that users never see, in which a row keeps its recent idempotency tokens.
  TOKEN_FAMILY_ID = 0,
};

typedef enum granularity {
  GRANULARITY_MICROS,
  GRANULARITY_MILLIS,
} granularity;

// Immutable once shared, and counted.
typedef struct schema {
  uint64_t table_id;
  const char *name; // projects/P/instances/I/tables/T
  uint64_t version; // Rises with every change.
  granularity granularity;
  bool deletion_protection;
  uint64_t split_bytes;
  const family *families; // By rising id, which is the order of cells in a row.
  size_t family_count;
  const locality_group *groups; // By rising id.
  size_t group_count;
  uint32_t last_family_id, last_group_id;

  reference_count references;
  arena pool; // Holds all that the fields point to.
} schema;

// A counted deep copy of `draft`, whose `references` and `pool` are ignored.
schema *schema_new(const schema *draft);
schema *schema_hold(schema *table);
void schema_release(schema *table);

// Each is NULL if there is none. Only the look-up by id finds the token family.
const family *schema_family_named(const schema *table, bytes name);
const family *schema_family(const schema *table, uint32_t id);
const locality_group *schema_group_named(const schema *table, const char *name);
const locality_group *schema_group(const schema *table, uint32_t id);

// NOT_FOUND, naming the family and the table.
MUST_USE status *schema_require_family(const schema *table, bytes name, const family **out);

// The T of projects/P/instances/I/tables/T.
const char *table_short_name(const char *name);
