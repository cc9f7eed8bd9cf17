// Open addressing with linear probing; a removal shifts later entries back.
#include "common/base/map.h"

#include "common/base/hash.h"

// Keys can come from users, who should not be able to aim them all at one slot. The address of a
// static object differs from run to run.
static uint64_t hash_key(bytes key) {
  static const char anchor;
  return hash_bytes_seeded(key, (uintptr_t)&anchor);
}

static map_slot *find_slot(const map *table, uint64_t hash, bytes key) {
  size_t mask = table->capacity - 1;
  for (size_t i = hash & mask;; i = (i + 1) & mask) {
    map_slot *slot = &table->slots[i];
    if (!slot->value || (slot->hash == hash && bytes_equal(slot->key, key))) return slot;
  }
}

static void grow(map *table) {
  map larger = {.count = table->count, .capacity = MAX_OF(table->capacity * 2, 8)};
  larger.slots = allocate_zeroed(larger.capacity, sizeof(map_slot));
  for (size_t i = 0; i < table->capacity; i++) {
    map_slot slot = table->slots[i];
    if (slot.value) *find_slot(&larger, slot.hash, slot.key) = slot;
  }
  free(table->slots);
  *table = larger;
}

void *map_get(const map *table, bytes key) {
  return table->count ? find_slot(table, hash_key(key), key)->value : NULL;
}

void *map_put(map *table, bytes key, void *value) {
  INVARIANT(value);
  if (table->count >= table->capacity / 2) grow(table);
  uint64_t hash = hash_key(key);
  map_slot *slot = find_slot(table, hash, key);
  void *previous = slot->value;
  *slot = (map_slot){hash, key, value};
  if (!previous) table->count++;
  return previous;
}

void *map_remove(map *table, bytes key) {
  if (table->count == 0) return NULL;
  map_slot *slots = table->slots;
  size_t mask = table->capacity - 1;
  size_t hole = (size_t)(find_slot(table, hash_key(key), key) - slots);
  void *removed = slots[hole].value;
  if (!removed) return NULL;

  for (size_t i = (hole + 1) & mask; slots[i].value; i = (i + 1) & mask) {
    bool probed_past_hole = ((i - slots[i].hash) & mask) >= ((i - hole) & mask);
    if (probed_past_hole) {
      slots[hole] = slots[i];
      hole = i;
    }
  }
  slots[hole].value = NULL;
  table->count--;
  return removed;
}

void *map_next(const map *table, size_t *position) {
  while (*position < table->capacity) {
    void *value = table->slots[(*position)++].value;
    if (value) return value;
  }
  return NULL;
}

void map_free(map *table) {
  free(table->slots);
  *table = (map){0};
}
