// Edits to a schema. A list of them applies in order, all or nothing.
#pragma once

#include "common/model/schema.h"

typedef enum schema_change_kind {
  CHANGE_CREATE_FAMILY, // Makes its group too, if need be.
  CHANGE_UPDATE_FAMILY, // Likewise.
  CHANGE_DROP_FAMILY,
  CHANGE_SET_GROUP, // Creates or updates.
  CHANGE_DROP_GROUP,
  CHANGE_SET_TABLE,
} schema_change_kind;

// The fields that a change sets. The others keep their value, or take their default.
enum {
  SETS_GC = 1 << 0,
  SETS_GROUP = 1 << 1,
  SETS_AGGREGATE = 1 << 2,
  SETS_COMPRESSION = 1 << 3,
  SETS_BLOCK_BYTES = 1 << 4,
  SETS_BLOOM = 1 << 5,
  SETS_IN_MEMORY = 1 << 6,
  SETS_DELETION_PROTECTION = 1 << 7,
  SETS_SPLIT_BYTES = 1 << 8,
  SETS_HOLDS_TEXT = 1 << 9,
};

typedef struct schema_change {
  schema_change_kind kind;
  const char *name; // Of the family or group.
  uint32_t sets;

  gc_rule gc;
  const char *group;
  aggregate aggregate;
  bool holds_text;

  compression compression;
  uint32_t block_bytes;
  bloom_kind bloom;
  bool in_memory;

  bool deletion_protection;
  uint64_t split_bytes;
} schema_change;

// A table with default options, the default group and no families.
MUST_USE status *schema_create(const char *name, uint64_t table_id, granularity unit, schema **out);
MUST_USE status *schema_apply(const schema *before, const schema_change *changes, size_t count,
                              schema **after);
