#include "tabletserver/lsm/memtable.h"

#include "common/base/prefetch.h"
#include "tabletserver/lsm/bloom.h"
#include "tabletserver/lsm/hash_index.h"
#include "tabletserver/lsm/skiplist.h"

// Below this a memtable grows in small steps on the heap, so that many little ones stay little.
#define CHUNKED_FROM_BYTES (2 * MIB)
#define MAX_CHUNKED_ITEM_BYTES (CHUNK_BYTES / 8)
enum { INDEXED_FROM_ROWS = 64 };

typedef struct row_node {
  skip_link link;
  skip_list entries;
  uint32_t size;
  atomic_bool has_many_columns; // A family's delete counts as one.
  uint8_t key[];
} row_node;

typedef struct entry_node {
  skip_link link;
  int64_t timestamp_us;
  uint64_t sequence;
  const uint8_t *value;
  uint32_t value_size, family_id, qualifier_size;
  uint8_t kind;
  uint8_t qualifier[];
} entry_node;

struct memtable {
  skip_list rows;
  _Atomic(hash_index *) index; // Of all rows, once there are INDEXED_FROM_ROWS.
  atomic_size_t size_bytes;
  _Atomic uint64_t entry_count;

  // The writer's. Rows, entries and values lie apart, so that a search touches little memory.
  arena row_space, entry_space, value_space;
  chunk_pool *pool;
  ARRAY(void *) chunks;
  rng heights;
};

memtable *memtable_new(chunk_pool *chunks) {
  memtable *table = NEW(memtable);
  table->pool = chunks;
  return table;
}

void memtable_free(memtable *table) {
  if (!table) return;
  chunk_pool_give(table->pool, table->chunks.items, table->chunks.count);
  ARRAY_FREE(&table->chunks);
  arena_free(&table->row_space);
  arena_free(&table->entry_space);
  arena_free(&table->value_space);
  free(table);
}

size_t memtable_bytes(const memtable *table) {
  return atomic_load_explicit(&table->size_bytes, memory_order_relaxed);
}

uint64_t memtable_entry_count(const memtable *table) {
  return atomic_load_explicit(&table->entry_count, memory_order_relaxed);
}

static bytes row_of(const row_node *row) {
  return bytes_of(row->key, row->size);
}

static cell_key key_of(const entry_node *entry) {
  return (cell_key){entry->family_id, entry->kind,
                    bytes_of(entry->qualifier, entry->qualifier_size), entry->timestamp_us};
}

static inline bool row_is_before(const skip_link *node, const void *row) {
  return key_bytes_compare(row_of((const row_node *)node), *(const bytes *)row) < 0;
}

static inline bool entry_is_before(const skip_link *node, const void *key) {
  cell_key own = key_of((const entry_node *)node);
  return cell_key_compare(&own, key) < 0;
}

static inline bool row_has_key(const void *row, const void *key) {
  return key_bytes_equal(row_of(row), *(const bytes *)key);
}

static const row_node *find_row(const memtable *table, bytes key, uint64_t hash) {
  const hash_index *index = atomic_load_explicit(&table->index, memory_order_acquire);
  if (index) return hash_index_find(index, hash, row_has_key, &key);
  skip_path path;
  const skip_link *found = skip_find(&table->rows, row_is_before, &key, &path);
  return found && row_has_key(found, &key) ? (const row_node *)found : NULL;
}

static inline const row_node *row_after(const row_node *row) {
  return (const row_node *)skip_next(&row->link);
}

static inline const entry_node *first_entry(const row_node *row) {
  return (const entry_node *)skip_next(&row->entries.first);
}

// ---- Writing

static void *take_space(memtable *table, arena *space, size_t size) {
  if (size > space->available && size <= MAX_CHUNKED_ITEM_BYTES &&
      memtable_bytes(table) >= CHUNKED_FROM_BYTES) {
    space->next = chunk_pool_take(table->pool);
    space->available = CHUNK_BYTES;
    ARRAY_PUSH(&table->chunks, space->next);
  }
  return arena_allocate(space, size);
}

static void *new_node(memtable *table, arena *space, skip_list *list, size_t size,
                      unsigned *height) {
  *height = skip_choose_height(list, &table->heights);
  if (skip_needs_tower(list, *height)) {
    size_t tower_bytes = (SKIP_LEVELS - 1) * sizeof(skip_link);
    skip_link *tower = memset(take_space(table, space, tower_bytes), 0, tower_bytes);
    atomic_store_explicit(&list->tower, tower, memory_order_release);
  }
  size_t upper_links = *height - 1;
  return (skip_link *)take_space(table, space, upper_links * sizeof(skip_link) + size) +
         upper_links;
}

static void add_entry(memtable *table, row_node *row, const lsm_entry *entry, uint64_t sequence) {
  cell_key key = {entry->family_id, entry->kind, entry->qualifier, entry->timestamp_us};
  bytes value = entry->value;
  uint8_t start[sizeof(uint64_t)];
  if (entry->kind == ENTRY_DELETE_COLUMN) {
    key.timestamp_us = time_range_last_us(entry->times);
    put_u64(start, (uint64_t)entry->times.start_us);
    value = bytes_of(start, sizeof start);
  } else if (entry->kind == ENTRY_DELETE_FAMILY) {
    key = family_start_key(entry->family_id);
    value = NO_BYTES;
  }

  unsigned height;
  entry_node *node = new_node(table, &table->entry_space, &row->entries,
                              offsetof(entry_node, qualifier) + key.qualifier.size, &height);
  uint8_t *value_copy = take_space(table, &table->value_space, value.size);
  bytes_put(value_copy, value);
  node->timestamp_us = key.timestamp_us;
  node->sequence = sequence;
  node->value = value_copy;
  node->value_size = (uint32_t)value.size;
  node->family_id = key.family_id;
  node->qualifier_size = (uint32_t)key.qualifier.size;
  node->kind = (uint8_t)key.kind;
  bytes_put(node->qualifier, key.qualifier);

  const entry_node *first = first_entry(row);
  if (first) {
    cell_key other = key_of(first);
    if (key.kind == ENTRY_DELETE_FAMILY ||
        !key_is_in_column(&other, key.family_id, key.qualifier)) {
      atomic_store_explicit(&row->has_many_columns, true, memory_order_relaxed);
    }
  }

  // Going in before any equal key keeps sequences falling.
  skip_path path;
  skip_find(&row->entries, entry_is_before, &key, &path);
  skip_insert(&row->entries, &path, &node->link, height);
}

static void add_entries(memtable *table, row_node *row, const lsm_write *write) {
  for (size_t i = 0; i < write->count; i++) {
    add_entry(table, row, &write->entries[i], write->first_sequence + i);
  }
}

static void index_row(hash_index *index, const row_node *row) {
  hash_index_add(index, bloom_row_hash(row_of(row)), row);
}

static void rebuild_index(memtable *table, const hash_index *full) {
  size_t capacity = full ? 4 * full->capacity : 4 * (size_t)INDEXED_FROM_ROWS;
  void *space = take_space(table, &table->value_space, hash_index_bytes(capacity));
  hash_index *index = hash_index_over(space, capacity);
  // From the old index, the rows can be fetched many at a time; from the list, only one by one.
  for (size_t i = 0; full && i < full->capacity; i++) {
    if (full->marks[i]) index_row(index, full->items[i]);
  }
  for (const row_node *row = (row_node *)skip_next(&table->rows.first); !full && row;) {
    index_row(index, row);
    row = row_after(row);
  }
  atomic_store_explicit(&table->index, index, memory_order_release);
}

static void add_row(memtable *table, const lsm_write *write, uint64_t hash) {
  unsigned height;
  row_node *row = new_node(table, &table->row_space, &table->rows,
                           offsetof(row_node, key) + write->row.size, &height);
  memset(row, 0, offsetof(row_node, key));
  row->size = (uint32_t)write->row.size;
  bytes_put(row->key, write->row);
  // First, so that readers never meet an empty row.
  add_entries(table, row, write);
  skip_path path;
  skip_find(&table->rows, row_is_before, &write->row, &path);
  skip_insert(&table->rows, &path, &row->link, height);

  hash_index *index = atomic_load_explicit(&table->index, memory_order_relaxed);
  if (index) hash_index_add(index, hash, row);
  size_t count = table->rows.count;
  if (index ? !hash_index_has_room(index, count + 1) : count == INDEXED_FROM_ROWS) {
    rebuild_index(table, index);
  }
}

size_t memtable_add(memtable *table, const lsm_write *write) {
  uint64_t hash = bloom_row_hash(write->row);
  row_node *row = (row_node *)find_row(table, write->row, hash);
  if (row) {
    add_entries(table, row, write);
  } else {
    add_row(table, write, hash);
  }

  size_t before = memtable_bytes(table);
  size_t after = table->chunks.count * CHUNK_BYTES + table->row_space.heap_bytes +
                 table->entry_space.heap_bytes + table->value_space.heap_bytes;
  if (after != before) atomic_store_explicit(&table->size_bytes, after, memory_order_relaxed);
  atomic_store_explicit(&table->entry_count, memtable_entry_count(table) + write->count,
                        memory_order_relaxed);
  return after - before;
}

// ---- Reading

// The latest searches of a cursor that goes backwards.
typedef struct backward_paths {
  skip_path to_row, to_entry;
  const row_node *entries_of;
} backward_paths;

typedef struct memtable_position {
  cursor base;
  const memtable *table;
  uint64_t horizon;
  bool one_row;
  const row_node *row;
  const skip_link *entry;
  backward_paths *paths; // NULL until it first does.
  arena *pool;
} memtable_position;

static status *stand_at(memtable_position *at, const row_node *row, const skip_link *link) {
  at->base.valid = link != NULL;
  if (!link) return NULL;
  const entry_node *entry = (const entry_node *)link;
  at->base.same_row = row == at->row;
  at->row = row;
  at->entry = link;
  at->base.current = (record){row_of(row), key_of(entry), entry->sequence,
                              bytes_of(entry->value, entry->value_size)};
  return NULL;
}

// Rows, entries and values lie in the order of their writing. Each step of a scan starts to fetch
// one more of each, from the addresses that the step before fetched.
static inline void prefetch_rows_after(const row_node *row) {
  if (!(row = row_after(row))) return;
  prefetch(first_entry(row)->value, MIN_OF(first_entry(row)->value_size, KIB));
  if (!(row = row_after(row))) return;
  prefetch(first_entry(row), sizeof(entry_node) + 32);
  if ((row = row_after(row))) prefetch(row, sizeof(row_node) + 32);
}

// Stands at the first visible entry from `link` on, which is NULL for the end of `row`.
static status *settle(memtable_position *at, const row_node *row, const skip_link *link) {
  for (;;) {
    while (link && ((const entry_node *)link)->sequence > at->horizon) link = skip_next(link);
    if (link || at->one_row || !(row = row_after(row))) break;
    prefetch_rows_after(row);
    link = skip_next(&row->entries.first);
  }
  return stand_at(at, row, link);
}

// The first row at or after `row`.
static const row_node *row_from(const memtable_position *at, bytes row) {
  if (at->row && key_bytes_equal(row_of(at->row), row)) return at->row;
  skip_path path;
  return (const row_node *)skip_find(&at->table->rows, row_is_before, &row, &path);
}

static const skip_link *entry_from(memtable_position *at, const row_node *row,
                                   const cell_key *key) {
  skip_path unkept;
  backward_paths *paths = at->paths;
  if (paths && paths->entries_of == row) {
    return skip_find_again(&row->entries, entry_is_before, key, &paths->to_entry);
  }
  if (paths) paths->entries_of = row;
  return skip_find(&row->entries, entry_is_before, key, paths ? &paths->to_entry : &unkept);
}

static status *position_seek(cursor *self, bytes row, const cell_key *key) {
  memtable_position *at = (memtable_position *)self;
  const row_node *found = row_from(at, row);
  if (!found) return stand_at(at, NULL, NULL);
  return settle(at, found,
                key_bytes_equal(row_of(found), row) ? entry_from(at, found, key)
                                                    : skip_next(&found->entries.first));
}

static status *position_next(cursor *self) {
  memtable_position *at = (memtable_position *)self;
  return settle(at, at->row, skip_next(at->entry));
}

static status *position_advance(cursor *self, bytes row, const cell_key *key) {
  memtable_position *at = (memtable_position *)self;
  if (!key_bytes_equal(self->current.row, row)) return position_seek(self, row, key);
  // A hot row has many old versions, and a search for their end is not worth making.
  bool leaves_row = key->family_id == ROW_END_FAMILY ||
                    (!atomic_load_explicit(&at->row->has_many_columns, memory_order_relaxed) &&
                     key->kind == COLUMN_END_KIND);
  const skip_link *link = leaves_row ? NULL : skip_next(at->entry);
  if (link && entry_is_before(link, key)) return position_seek(self, row, key);
  return settle(at, at->row, link);
}

static inline bool row_is_before_or_unbounded(const skip_link *node, const void *row) {
  return ((const bytes *)row)->size == 0 || row_is_before(node, row);
}

static const skip_link *entry_before(memtable_position *at, const row_node *row, cell_key key) {
  entry_from(at, row, &key);
  return at->paths->to_entry.before[0];
}

static status *position_seek_before(cursor *self, bytes row, const cell_key *key) {
  memtable_position *at = (memtable_position *)self;
  if (!at->paths) at->paths = ARENA_NEW(at->pool, backward_paths, 1);
  skip_path *to_row = &at->paths->to_row;
  const row_node *found =
      (const row_node *)skip_find_again(&at->table->rows, row_is_before_or_unbounded, &row, to_row);
  const skip_link *entry =
      found && key_bytes_equal(row_of(found), row) ? entry_before(at, found, *key) : NULL;
  if (!entry && (found = (const row_node *)to_row->before[0])) {
    entry = entry_before(at, found, ROW_END_KEY);
  }
  return stand_at(at, found, entry);
}

static status *position_find_row(cursor *self, bytes row, uint64_t row_hash) {
  memtable_position *at = (memtable_position *)self;
  at->one_row = true;
  const row_node *found = find_row(at->table, row, row_hash);
  if (!found) return stand_at(at, NULL, NULL);
  return settle(at, found, skip_next(&found->entries.first));
}

static void position_close(cursor *self) {
  (void)self;
}

cursor *memtable_cursor(const memtable *table, uint64_t horizon, arena *pool) {
  static const cursor_methods methods = {position_seek,     position_advance, position_seek_before,
                                         position_find_row, position_next,    position_close};
  memtable_position *at = arena_allocate(pool, sizeof *at);
  *at = (memtable_position){
      .base.methods = &methods, .table = table, .horizon = horizon, .pool = pool};
  return &at->base;
}
