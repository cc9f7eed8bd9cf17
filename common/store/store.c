// The part of store.h that only checks its arguments and calls the backend, and the store's marker:
//
//   "STELE-DB"   u32 format version   u64 store id   u64 checksum of the rest
#include "common/store/backend.h"

#include "common/base/encoding.h"
#include "common/base/hash.h"

#include <inttypes.h>

#define MARKER_MAGIC LITERAL("STELE-DB")
enum { FORMAT_VERSION = 1, MAX_NAME_BYTES = 200, BACKGROUND_THREADS = 2 };

void store_marker_encode(uint64_t id, uint8_t marker[STORE_MARKER_BYTES]) {
  uint8_t *at = put_u64(put_u32(bytes_put(marker, MARKER_MAGIC), FORMAT_VERSION), id);
  put_u64(at, hash_bytes(bytes_of(marker, (size_t)(at - marker))));
}

status *store_marker_decode(bytes marker, const char *location, uint64_t *id) {
  decoder in = decoder_of(marker);
  bytes magic = decode_raw(&in, MARKER_MAGIC.size);
  uint32_t version = decode_u32(&in);
  *id = decode_u64(&in);
  bytes covered = bytes_of(marker.data, marker.size - in.rest.size);
  if (decode_u64(&in) != hash_bytes(covered) || in.failed || !bytes_equal(magic, MARKER_MAGIC)) {
    return status_new(STATUS_DATA_LOSS, "%s is damaged", location);
  }
  if (version != FORMAT_VERSION) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "%s has format version %" PRIu32 ", and this Stele reads only version %d",
                      location, version, FORMAT_VERSION);
  }
  return NULL;
}

void store_init(store *storage, const store_backend *backend, uint64_t id) {
  *storage = (store){
      .backend = backend,
      .id = id,
      .background = worker_pool_new("store", BACKGROUND_THREADS),
      .first_segment_bytes = 64 * KIB,
      .full_segment_bytes = 16 * MIB,
      // Small enough to be checksummed and used while still in the processor's cache.
      .read_ahead_bytes = 512 * KIB,
  };
}

void store_close(store *storage) {
  if (!storage) return;
  worker_pool_free(storage->background);
  storage->backend->close(storage);
}

uint64_t store_id(const store *storage) {
  return storage->id;
}

uint64_t store_free_bytes(store *storage) {
  return storage->backend->free_bytes(storage);
}

status *store_check_name(const char *name) {
  size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
  if (size > 0 && size <= MAX_NAME_BYTES && !name[size] && name[0] != '.') return NULL;
  return status_new(STATUS_INVALID_ARGUMENT,
                    "\"%s\" is not a valid name in a store: use 1 to %d letters, digits, '.', '_' "
                    "and '-', and do not start with '.'",
                    name, MAX_NAME_BYTES);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static status *finish_listing(status *failure, string_list *names) {
  if (failure) string_list_free(names);
  if (names->count) qsort(names->items, names->count, sizeof *names->items, compare_names);
  return failure;
}

status *blob_writer_open(store *storage, const char *name, blob_writer **out) {
  TRY(store_check_name(name));
  return storage->backend->blobs->create(storage, name, out);
}

status *blob_writer_append(blob_writer *writer, bytes data) {
  return data.size ? writer->storage->backend->blobs->append(writer, data) : NULL;
}

status *blob_writer_finish(blob_writer *writer) {
  const store_backend *backend = writer->storage->backend;
  status *failure = backend->blobs->commit(writer);
  backend->blobs->release(writer, !failure);
  return failure;
}

void blob_writer_abandon(blob_writer *writer) {
  if (writer) writer->storage->backend->blobs->release(writer, false);
}

status *blob_open(store *storage, const char *name, blob **out) {
  TRY(store_check_name(name));
  return storage->backend->blobs->open(storage, name, out);
}

uint64_t blob_size(const blob *source) {
  return source->size;
}

status *blob_read(blob *source, uint64_t offset, size_t size, void *destination) {
  if (offset > source->size || size > source->size - offset) {
    return status_new(STATUS_DATA_LOSS,
                      "%s has %" PRIu64 " bytes, too few to read %zu at offset %" PRIu64,
                      source->location, source->size, size, offset);
  }
  return size ? source->storage->backend->blobs->read(source, offset, size, destination) : NULL;
}

bool blob_read_if_ready(blob *source, uint64_t offset, size_t size, void *destination) {
  const blob_backend *blobs = source->storage->backend->blobs;
  return blobs->read_if_ready && blobs->read_if_ready(source, offset, size, destination);
}

void blob_close(blob *source) {
  if (source) source->storage->backend->blobs->close(source);
}

status *store_write_blob(store *storage, const char *name, bytes contents) {
  blob_writer *writer;
  TRY(blob_writer_open(storage, name, &writer));
  status *failure = blob_writer_append(writer, contents);
  if (!failure) return blob_writer_finish(writer);
  blob_writer_abandon(writer);
  return failure;
}

status *store_read_blob(store *storage, const char *name, buffer *contents) {
  blob *source;
  TRY(blob_open(storage, name, &source));
  contents->size = 0;
  status *failure = blob_read(source, 0, source->size, buffer_reserve(contents, source->size));
  if (!failure) contents->size = source->size;
  blob_close(source);
  return failure;
}

status *store_list_blobs(store *storage, string_list *names) {
  return finish_listing(storage->backend->blobs->list(storage, names), names);
}

status *store_delete_blob(store *storage, const char *name) {
  TRY(store_check_name(name));
  return storage->backend->blobs->remove(storage, name);
}

status *store_list_journals(store *storage, string_list *names) {
  return finish_listing(storage->backend->journals->list(storage, names), names);
}

status *store_delete_journal(store *storage, const char *name) {
  TRY(store_check_name(name));
  return storage->backend->journals->remove(storage, name);
}
