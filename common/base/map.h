// A hash table from bytes to non-NULL pointers; all zeroes is empty. It borrows each key for as
// long as the entry exists, so a key usually lives inside its value. Not thread-safe.
#pragma once

#include "common/base/bytes.h"

typedef struct map_slot {
  uint64_t hash;
  bytes key;
  void *value;
} map_slot;

typedef struct map {
  map_slot *slots;
  size_t count, capacity;
} map;

// A variable, such as an integer id, as a key.
#define KEY_OF(variable) bytes_of(&(variable), sizeof(variable))

void *map_get(const map *table, bytes key);
// Both return the value that the key had, or NULL.
void *map_put(map *table, bytes key, void *value);
void *map_remove(map *table, bytes key);
// Frees neither keys nor values.
void map_free(map *table);

// The next value at or after `*position`, or NULL.
void *map_next(const map *table, size_t *position);
// Declares `type *name`. The body must not add or remove entries.
#define MAP_FOREACH(type, name, table)                                                             \
  for (size_t name##_position = 0, name##_once = 1; name##_once; name##_once = 0)                  \
    for (type * name; (name = map_next((table), &name##_position));)
