#include "common/store/rados/index.h"

#include "common/base/hash.h"

enum { SCAN_PAGE_KEYS = 1024 };

size_t index_shard_of(const char *name) {
  return hash_bytes(bytes_of_string(name)) % INDEX_SHARDS;
}

static pool_name shard_name(size_t shard) {
  return pool_name_format("index.%zu", shard);
}

// A shard exists before the store's marker does, and is never removed.
static status *missing_is_loss(status *failure) {
  return status_is(failure, STATUS_NOT_FOUND) ? status_recode(failure, STATUS_DATA_LOSS) : failure;
}

status *index_create(pool *objects) {
  batch creations = {.objects = objects};
  for (size_t shard = 0; shard < INDEX_SHARDS; shard++) {
    rados_write_op_t operation = rados_create_write_op();
    rados_write_op_create(operation, LIBRADOS_CREATE_IDEMPOTENT, NULL);
    // Changes nothing, but is refused by a pool that cannot hold keys.
    rados_write_op_omap_rm_keys2(operation, (const char *[]){"-"}, (size_t[]){1}, 1);
    batch_write(&creations, shard_name(shard), operation);
  }
  return batch_finish(&creations);
}

static pool_name name_of(const char *text, size_t size) {
  pool_name name = {0};
  bytes_put(name.text, bytes_of(text, MIN_OF(size, sizeof name.text - 1)));
  return name;
}

// Takes `operation` and the iterator that it fills.
static status *collect(pool *objects, size_t shard, rados_read_op_t operation,
                       rados_omap_iter_t entries, size_t prefix_size, index_entries *found) {
  pool_name object = shard_name(shard);
  int result = rados_read_op_operate(operation, objects->io, object.text, 0);
  char *key, *value;
  size_t key_size, value_size;
  while (result >= 0 &&
         (result = rados_omap_get_next2(entries, &key, &value, &key_size, &value_size)) == 0 &&
         key) {
    ARRAY_PUSH(found, (index_entry){name_of(key + prefix_size, key_size - prefix_size),
                                    name_of(value, value_size)});
  }
  rados_omap_get_end(entries);
  rados_release_read_op(operation);
  return missing_is_loss(pool_status(objects, result, "read", object.text));
}

status *index_get(pool *objects, size_t shard, pool_name key, pool_name *value) {
  rados_read_op_t operation = rados_create_read_op();
  rados_omap_iter_t entries;
  rados_read_op_omap_get_vals_by_keys2(operation, (const char *[]){key.text}, 1,
                                       (size_t[]){strlen(key.text)}, &entries, NULL);
  index_entries found = {0};
  status *failure = collect(objects, shard, operation, entries, 0, &found);
  *value = found.count ? found.items[0].value : (pool_name){0};
  ARRAY_FREE(&found);
  return failure;
}

status *index_scan(pool *objects, size_t shard, const char *prefix, index_entries *found) {
  pool_name after = {0};
  for (unsigned char more = true; more;) {
    rados_read_op_t operation = rados_create_read_op();
    rados_omap_iter_t entries;
    rados_read_op_omap_get_vals2(operation, after.text, prefix, SCAN_PAGE_KEYS, &entries, &more,
                                 NULL);
    size_t before = found->count;
    TRY(collect(objects, shard, operation, entries, strlen(prefix), found));
    if (found->count == before) break;
    after = pool_name_format("%s%s", prefix, found->items[found->count - 1].key.text);
  }
  return NULL;
}

status *index_list(pool *objects, const char *prefix, string_list *names) {
  index_entries found = {0};
  status *failure = NULL;
  for (size_t shard = 0; shard < INDEX_SHARDS && !failure; shard++) {
    found.count = 0;
    failure = index_scan(objects, shard, prefix, &found);
    for (size_t i = 0; i < found.count; i++)
      ARRAY_PUSH(names, string_copy(found.items[i].key.text));
  }
  ARRAY_FREE(&found);
  return failure;
}

status *index_change(pool *objects, size_t shard, const index_entry *expected,
                     const index_entry *changes, size_t change_count) {
  rados_write_op_t operation = rados_create_write_op();
  rados_write_op_assert_exists(operation);
  if (expected) {
    const char *key = expected->key.text, *value = expected->value.text;
    rados_write_op_omap_cmp2(operation, key, LIBRADOS_CMPXATTR_OP_EQ, value, strlen(key),
                             strlen(value), NULL);
  }
  for (size_t i = 0; i < change_count; i++) {
    const char *key = changes[i].key.text, *value = changes[i].value.text;
    size_t key_size = strlen(key), value_size = strlen(value);
    if (value_size) {
      rados_write_op_omap_set2(operation, &key, &value, &key_size, &value_size, 1);
    } else {
      rados_write_op_omap_rm_keys2(operation, &key, &key_size, 1);
    }
  }
  return missing_is_loss(pool_write(objects, shard_name(shard).text, operation));
}
