#include "client/library/backup_directory.h"

#include "common/base/encoding.h"
#include "common/base/hash.h"
#include "common/base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MAGIC LITERAL("stelebak")
#define DESCRIPTION_SUFFIX ".backup"
enum { DESCRIPTION_VERSION = 1 };

status *backup_directory_open(const char *path, bool may_create, store **out) {
  TRY(status_wrap(store_check_directory_path(path), "cannot keep backups in '%s'", path));
  if (!may_create && access(path, F_OK) != 0) return status_from_errno(errno, "%s", path);
  TRY(store_open_directory(path, STORE_EXCLUSIVE, out));
  string_list journals = {0};
  status *failure = store_list_journals(*out, &journals);
  if (!failure && journals.count > 0) {
    failure = status_new(STATUS_FAILED_PRECONDITION,
                         "%s holds a database; give backups a directory of their own", path);
  }
  string_list_free(&journals);
  if (failure) {
    store_close(*out);
    *out = NULL;
  }
  return failure;
}

status *backup_directory_sync(const char *path) {
  int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return status_from_errno(errno, "open %s", path);
  status *failure = syncfs(descriptor) == 0 ? NULL : status_from_errno(errno, "sync %s", path);
  close(descriptor);
  return failure;
}

static const char *description_name(arena *pool, const char *name) {
  return arena_format(pool, "%s" DESCRIPTION_SUFFIX, name);
}

static status *decode_description(bytes stored, arena *pool, Stele__V1__BackupImage **out) {
  bytes covered = bytes_of(stored.data, stored.size - MIN_OF(stored.size, sizeof(uint64_t)));
  decoder in = decoder_of(covered);
  bool has_magic = bytes_equal(decode_raw(&in, MAGIC.size), MAGIC);
  uint32_t version = decode_u32(&in);
  if (in.failed || !has_magic || load_u64(covered.data + covered.size) != hash_bytes(covered)) {
    return status_new(STATUS_DATA_LOSS,
                      "it is damaged or unfinished; copy the backup again, or delete it");
  }
  if (version != DESCRIPTION_VERSION) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "it has format %u and this program reads format %d; run a newer Stele",
                      version, DESCRIPTION_VERSION);
  }
  TRY(message_unpack(pool, &stele__v1__backup_image__descriptor, in.rest, out));
  return backup_image_validate_foreign(*out);
}

static status *read_description(store *directory, const char *blob_name, arena *pool,
                                Stele__V1__BackupImage **out) {
  buffer stored = {0};
  status *failure = store_read_blob(directory, blob_name, &stored);
  if (!failure) failure = decode_description(buffer_bytes(&stored), pool, out);
  buffer_free(&stored);
  return status_wrap(failure, "the description %s", blob_name);
}

status *backup_directory_read(store *directory, const char *name, arena *pool,
                              Stele__V1__BackupImage **out) {
  status *failure = read_description(directory, description_name(pool, name), pool, out);
  if (!status_is(failure, STATUS_NOT_FOUND)) return failure;
  status_free(failure);
  return status_new(STATUS_NOT_FOUND, "the directory has no finished copy of backup '%s'", name);
}

status *backup_directory_write(store *directory, const Stele__V1__BackupImage *image) {
  buffer stored = {0};
  buffer_append(&stored, MAGIC);
  encode_u32(&stored, DESCRIPTION_VERSION);
  message_pack(&stored, &image->base);
  encode_u64(&stored, hash_bytes(buffer_bytes(&stored)));
  arena pool = {0};
  const char *blob_name = description_name(&pool, table_short_name(image->about->name));
  status *failure = store_delete_blob(directory, blob_name);
  if (!failure) failure = store_write_blob(directory, blob_name, buffer_bytes(&stored));
  arena_free(&pool);
  buffer_free(&stored);
  return failure;
}

static bool is_description(const char *blob_name) {
  return bytes_has_suffix(bytes_of_string(blob_name), LITERAL(DESCRIPTION_SUFFIX));
}

status *backup_directory_read_all(store *directory, arena *pool, Stele__V1__BackupImage ***images,
                                  size_t *count) {
  string_list blobs = {0};
  status *failure = store_list_blobs(directory, &blobs);
  *images = ARENA_NEW(pool, Stele__V1__BackupImage *, blobs.count);
  *count = 0;
  for (size_t i = 0; i < blobs.count && !failure; i++) {
    if (!is_description(blobs.items[i])) continue;
    failure = read_description(directory, blobs.items[i], pool, &(*images)[(*count)++]);
  }
  string_list_free(&blobs);
  return failure;
}

static status *delete_unneeded_files(store *directory, arena *pool) {
  Stele__V1__BackupImage **images;
  size_t count;
  TRY(backup_directory_read_all(directory, pool, &images, &count));
  map needed = {0};
  for (size_t i = 0; i < count; i++) {
    IMAGE_FOREACH_REFERENCE (file, images[i]) map_put(&needed, bytes_of_string(file->name), file);
  }
  string_list blobs = {0};
  status *failure = store_list_blobs(directory, &blobs);
  for (size_t i = 0; i < blobs.count && !failure; i++) {
    const char *name = blobs.items[i];
    if (is_description(name) || map_get(&needed, bytes_of_string(name))) continue;
    failure = store_delete_blob(directory, name);
  }
  string_list_free(&blobs);
  map_free(&needed);
  return failure;
}

status *backup_directory_delete(store *directory, const char *name) {
  arena pool = {0};
  Stele__V1__BackupImage *image;
  status *failure = backup_directory_read(directory, name, &pool, &image);
  if (!failure || status_is(failure, STATUS_DATA_LOSS)) {
    status_free(failure);
    failure = store_delete_blob(directory, description_name(&pool, name));
  }
  if (!failure) {
    failure = status_wrap(delete_unneeded_files(directory, &pool),
                          "the backup is deleted, but its files are not");
  }
  arena_free(&pool);
  return failure;
}
