// A blob is a run of stripes, and a key in the index:
//
//   blob/NAME   "writing SIZE" until it is finished, and then "finished SIZE"
//
// No stripe is ever written beyond SIZE, so whoever deletes an unfinished blob finds them all.
#include "common/store/rados/ceph.h"

#include <inttypes.h>

#define KEY_PREFIX "blob/"
#define FINISHED "finished"
// A writer holds up to BATCH_WIDTH + 1 stripes in memory.
#define STRIPE_BYTES MIB
#define RESERVATION_BYTES (32 * STRIPE_BYTES)

typedef struct ceph_blob_writer {
  blob_writer base;
  size_t shard;
  index_entry entry; // As last written.
  stripes layout;
  uint64_t sent, reserved;
  buffer pending;
  batch writes;
} ceph_blob_writer;

typedef struct ceph_blob {
  blob base;
  stripes layout;
  batch_gaps gaps;
} ceph_blob;

static stripes layout_of(const char *name) {
  return (stripes){pool_name_format("blob.%s", name), STRIPE_BYTES};
}

static pool_name key_of(const char *name) {
  return pool_name_format(KEY_PREFIX "%s", name);
}

static uint64_t size_in(const pool_name *value) {
  return strtoull(value->text + strcspn(value->text, " "), NULL, 10);
}

// ---- Writing

static status *set_state(ceph_blob_writer *writer, const char *state, uint64_t size) {
  index_entry changed = {writer->entry.key, pool_name_format("%s %" PRIu64, state, size)};
  status *failure =
      index_change(writer->writes.objects, writer->shard, &writer->entry, &changed, 1);
  if (!failure) writer->entry = changed;
  if (!status_is(failure, STATUS_ABORTED)) return failure;
  status_free(failure);
  bool creating = !writer->entry.value.text[0];
  return status_new(creating ? STATUS_ALREADY_EXISTS : STATUS_NOT_FOUND, "%s/%s %s",
                    writer->writes.objects->location, writer->layout.stem.text,
                    creating ? "exists already" : "was deleted while it was being written");
}

static status *reserve(ceph_blob_writer *writer) {
  writer->reserved += writer->reserved ? RESERVATION_BYTES : STRIPE_BYTES;
  return set_state(writer, "writing", writer->reserved);
}

static status *create_blob(store *storage, const char *name, blob_writer **out) {
  ceph_blob_writer *writer = NEW(ceph_blob_writer);
  writer->base.storage = storage;
  writer->shard = index_shard_of(name);
  writer->entry.key = key_of(name);
  writer->layout = layout_of(name);
  writer->writes.objects = pool_of(storage);
  status *failure = reserve(writer);
  if (failure) {
    free(writer);
    return failure;
  }
  *out = &writer->base;
  return NULL;
}

static void send_stripe(ceph_blob_writer *writer) {
  batch *writes = &writer->writes;
  if (!writes->failure && writer->sent == writer->reserved) writes->failure = reserve(writer);
  rados_write_op_t operation = rados_create_write_op();
  rados_write_op_write_full(operation, (const char *)writer->pending.data, writer->pending.size);
  batch_write(writes, stripe_name(&writer->layout, writer->sent / STRIPE_BYTES), operation);
  writer->sent += writer->pending.size;
  writer->pending.size = 0;
}

static status *append_to_blob(blob_writer *base, bytes data) {
  ceph_blob_writer *writer = CONTAINER_OF(base, ceph_blob_writer, base);
  while (data.size && !writer->writes.failure) {
    size_t taken = MIN_OF(data.size, STRIPE_BYTES - writer->pending.size);
    buffer_append(&writer->pending, bytes_of(data.data, taken));
    data = bytes_of(data.data + taken, data.size - taken);
    if (writer->pending.size == STRIPE_BYTES) send_stripe(writer);
  }
  return status_copy(writer->writes.failure);
}

static status *commit_blob(blob_writer *base) {
  ceph_blob_writer *writer = CONTAINER_OF(base, ceph_blob_writer, base);
  if (writer->pending.size) send_stripe(writer);
  TRY(batch_finish(&writer->writes));
  return set_state(writer, FINISHED, writer->sent);
}

// The key goes last, so that an interrupted deletion stays listed and is repeated.
static status *remove_blob(pool *objects, size_t shard, pool_name key, const stripes *layout,
                           uint64_t size) {
  TRY(stripes_remove(objects, layout, stripe_count(layout, size)));
  return index_change(objects, shard, NULL, &(index_entry){.key = key}, 1);
}

static void release_blob(blob_writer *base, bool keep) {
  ceph_blob_writer *writer = CONTAINER_OF(base, ceph_blob_writer, base);
  status_free(batch_finish(&writer->writes));
  if (!keep) {
    status_free(remove_blob(writer->writes.objects, writer->shard, writer->entry.key,
                            &writer->layout, writer->sent));
  }
  buffer_free(&writer->pending);
  free(writer);
}

// ---- Reading

blob *ceph_open_stripes(store *storage, const stripes *layout, batch_gaps gaps, uint64_t size) {
  ceph_blob *source = NEW(ceph_blob);
  char *location = string_format("%s/%s", pool_of(storage)->location, layout->stem.text);
  *source = (ceph_blob){{storage, location, size}, *layout, gaps};
  return &source->base;
}

static status *open_blob(store *storage, const char *name, blob **out) {
  pool_name value;
  TRY(index_get(pool_of(storage), index_shard_of(name), key_of(name), &value));
  if (!value.text[0]) {
    return status_new(STATUS_NOT_FOUND, "there is no blob %s in %s", name,
                      pool_of(storage)->location);
  }
  bool finished = bytes_has_prefix(bytes_of_string(value.text), LITERAL(FINISHED));
  stripes layout = layout_of(name);
  *out = ceph_open_stripes(storage, &layout, GAPS_FAIL, finished ? size_in(&value) : 0);
  return NULL;
}

static status *read_blob(blob *base, uint64_t offset, size_t size, void *destination) {
  ceph_blob *source = CONTAINER_OF(base, ceph_blob, base);
  return stripes_read(pool_of(base->storage), &source->layout, source->gaps, offset, size,
                      destination);
}

static void close_blob(blob *base) {
  free(base->location);
  free(CONTAINER_OF(base, ceph_blob, base));
}

// ---- Names

static status *list_blobs(store *storage, string_list *names) {
  return index_list(pool_of(storage), KEY_PREFIX, names);
}

static status *delete_blob(store *storage, const char *name) {
  size_t shard = index_shard_of(name);
  pool_name value;
  TRY(index_get(pool_of(storage), shard, key_of(name), &value));
  if (!value.text[0]) return NULL;
  stripes layout = layout_of(name);
  return remove_blob(pool_of(storage), shard, key_of(name), &layout, size_in(&value));
}

const blob_backend ceph_blobs = {
    .create = create_blob,
    .append = append_to_blob,
    .commit = commit_blob,
    .release = release_blob,
    .open = open_blob,
    .read = read_blob,
    .close = close_blob,
    .list = list_blobs,
    .remove = delete_blob,
};
