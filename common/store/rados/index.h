// The store's names, kept in the key-value maps of a few objects, so that listing them does not
// walk the pool. All the keys about one blob or journal are in one shard, and change atomically.
// Keys and values are text; an absent key has the empty value.
#pragma once

#include "common/store/rados/pool.h"

enum { INDEX_SHARDS = 16 };

size_t index_shard_of(const char *name);
MUST_USE status *index_create(pool *objects);

typedef struct index_entry {
  pool_name key, value;
} index_entry;

typedef ARRAY(index_entry) index_entries;

MUST_USE status *index_get(pool *objects, size_t shard, pool_name key, pool_name *value);
// Adds the entries whose keys start with `prefix`, with that taken off.
MUST_USE status *index_scan(pool *objects, size_t shard, const char *prefix, index_entries *found);
// The same over every shard, for the keys alone.
MUST_USE status *index_list(pool *objects, const char *prefix, string_list *names);
// Makes all the changes, or, unless `expected` is NULL or holds, none: ABORTED.
MUST_USE status *index_change(pool *objects, size_t shard, const index_entry *expected,
                              const index_entry *changes, size_t change_count);
