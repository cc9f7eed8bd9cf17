// A blob is a file. Open blobs share a bounded set of descriptors, and reopen theirs on demand.
#include "common/store/directory/directory.h"

#include <inttypes.h>

// Blobs are written, and sent on to the disk, in pieces of this size. Left to pile up, their dirty
// pages would all be ahead of the commit log's next sync.
#define PIECE_BYTES (512 * KIB)

typedef struct directory_blob_writer {
  blob_writer base;
  char *path;
  int file;
  uint64_t written;
  buffer pending;
  status *failure;
} directory_blob_writer;

typedef struct directory_blob {
  blob base;
  // Guarded by the store's lock.
  int file; // Or -1.
  size_t readers;
  TAILQ_ENTRY(directory_blob) idle_link;
} directory_blob;

static file_path blob_path(store *storage, const char *name) {
  return path_format("%s/blobs/%s", directory_of(storage)->root, name);
}

static status *sync_names(store *storage) {
  directory_store *directory = directory_of(storage);
  return directory_sync(directory->files, PATH("%s/blobs", directory->root));
}

// ---- Writing

static status *create_blob(store *storage, const char *name, blob_writer **out) {
  file_path path = blob_path(storage, name);
  int file;
  TRY(file_open(directory_of(storage)->files, path.text, OPEN_CREATE_NEW, &file));
  directory_blob_writer *writer = NEW(directory_blob_writer);
  *writer =
      (directory_blob_writer){.base = {storage}, .path = string_copy(path.text), .file = file};
  *out = &writer->base;
  return NULL;
}

// Writes what is pending, and `more` after it.
static status *write_piece(directory_blob_writer *writer, bytes more) {
  file_system *files = directory_of(writer->base.storage)->files;
  size_t size = writer->pending.size + more.size;
  int result =
      files->write(files, writer->file, writer->written, buffer_bytes(&writer->pending), more);
  if (result == 0 && size == PIECE_BYTES) {
    result = files->write_back(files, writer->file, writer->written, size);
  }
  writer->written += size;
  writer->pending.size = 0;
  return file_status(result, "write", writer->path);
}

static status *append_to_blob(blob_writer *base, bytes data) {
  directory_blob_writer *writer = CONTAINER_OF(base, directory_blob_writer, base);
  while (!writer->failure && writer->pending.size + data.size >= PIECE_BYTES) {
    size_t taken = PIECE_BYTES - writer->pending.size;
    writer->failure = write_piece(writer, bytes_of(data.data, taken));
    data = bytes_of(data.data + taken, data.size - taken);
  }
  if (!writer->failure) buffer_append(&writer->pending, data);
  return status_copy(writer->failure);
}

static status *commit_blob(blob_writer *base) {
  directory_blob_writer *writer = CONTAINER_OF(base, directory_blob_writer, base);
  file_system *files = directory_of(base->storage)->files;
  TRY(status_copy(writer->failure));
  if (writer->pending.size) TRY(write_piece(writer, NO_BYTES));
  TRY(file_status(files->sync(files, writer->file), "sync", writer->path));
  TRY(sync_names(base->storage));
  // It may have been collected while it was unfinished.
  return file_status(files->exists(files, writer->path), "finish", writer->path);
}

static void release_blob(blob_writer *base, bool keep) {
  directory_blob_writer *writer = CONTAINER_OF(base, directory_blob_writer, base);
  file_system *files = directory_of(base->storage)->files;
  files->close(files, writer->file);
  // If it stays, or comes back after a power cut, it is listed and collected.
  if (!keep) status_free(file_remove(files, writer->path));
  status_free(writer->failure);
  buffer_free(&writer->pending);
  free(writer->path);
  free(writer);
}

// ---- Reading

// With the lock held. Returns a descriptor for the caller to close, or -1.
static int take_descriptor(directory_store *directory, directory_blob *idle) {
  int file = idle->file;
  if (file < 0) return -1;
  TAILQ_REMOVE(&directory->idle_blobs, idle, idle_link);
  directory->blob_descriptors--;
  idle->file = -1;
  return file;
}

// With the lock held.
static int add_reader(directory_store *directory, directory_blob *source) {
  if (source->file >= 0 && source->readers++ == 0) {
    TAILQ_REMOVE(&directory->idle_blobs, source, idle_link);
  }
  return source->file;
}

// -1 if it has none.
static int borrow_open_descriptor(directory_blob *source) {
  directory_store *directory = directory_of(source->base.storage);
  mutex_lock(&directory->lock);
  int file = add_reader(directory, source);
  mutex_unlock(&directory->lock);
  return file;
}

static status *borrow_descriptor(directory_blob *source, int *file) {
  directory_store *directory = directory_of(source->base.storage);
  *file = borrow_open_descriptor(source);
  if (*file >= 0) return NULL;

  int opened;
  TRY(file_open(directory->files, source->base.location, OPEN_READ, &opened));
  mutex_lock(&directory->lock);
  *file = add_reader(directory, source);
  if (*file < 0) {
    *file = source->file = opened;
    source->readers = 1;
    directory->blob_descriptors++;
  }
  mutex_unlock(&directory->lock);
  if (*file != opened) directory->files->close(directory->files, opened);
  return NULL;
}

static void return_descriptor(directory_blob *source) {
  directory_store *directory = directory_of(source->base.storage);
  int surplus = -1;
  mutex_lock(&directory->lock);
  if (--source->readers == 0) {
    TAILQ_INSERT_TAIL(&directory->idle_blobs, source, idle_link);
    if (directory->blob_descriptors > directory->max_blob_descriptors) {
      surplus = take_descriptor(directory, TAILQ_FIRST(&directory->idle_blobs));
    }
  }
  mutex_unlock(&directory->lock);
  if (surplus >= 0) directory->files->close(directory->files, surplus);
}

static void close_blob(blob *base) {
  directory_blob *source = CONTAINER_OF(base, directory_blob, base);
  directory_store *directory = directory_of(base->storage);
  mutex_lock(&directory->lock);
  int file = take_descriptor(directory, source);
  mutex_unlock(&directory->lock);
  if (file >= 0) directory->files->close(directory->files, file);
  free(base->location);
  free(source);
}

status *directory_open_for_reading(store *storage, const char *path, blob **out) {
  file_system *files = directory_of(storage)->files;
  directory_blob *source = NEW(directory_blob);
  *source = (directory_blob){.base = {storage, string_copy(path), 0}, .file = -1};
  int file;
  status *failure = borrow_descriptor(source, &file);
  if (!failure) {
    int64_t size = files->size(files, file);
    return_descriptor(source);
    source->base.size = (uint64_t)size;
    failure = file_status(size, "measure", path);
  }
  if (failure) {
    close_blob(&source->base);
    return failure;
  }
  *out = &source->base;
  return NULL;
}

static status *open_blob(store *storage, const char *name, blob **out) {
  return directory_open_for_reading(storage, blob_path(storage, name).text, out);
}

static status *read_blob(blob *base, uint64_t offset, size_t size, void *destination) {
  directory_blob *source = CONTAINER_OF(base, directory_blob, base);
  file_system *files = directory_of(base->storage)->files;
  int file;
  TRY(borrow_descriptor(source, &file));
  int64_t count = files->read(files, file, offset, size, destination);
  return_descriptor(source);
  if (count < 0 || (size_t)count == size) return file_status(count, "read", base->location);
  return status_new(STATUS_DATA_LOSS, "%s has shrunk from %" PRIu64 " bytes", base->location,
                    base->size);
}

static bool read_blob_if_ready(blob *base, uint64_t offset, size_t size, void *destination) {
  directory_blob *source = CONTAINER_OF(base, directory_blob, base);
  file_system *files = directory_of(base->storage)->files;
  int file = borrow_open_descriptor(source);
  if (file < 0) return false;
  bool ready = files->read_if_ready(files, file, offset, size, destination);
  return_descriptor(source);
  return ready;
}

// ---- Names

status *directory_list_names(store *storage, const char *folder, string_list *names) {
  directory_store *directory = directory_of(storage);
  string_list all = {0};
  TRY(directory_list(directory->files, PATH("%s/%s", directory->root, folder), &all));
  for (size_t i = 0; i < all.count; i++) {
    status *foreign = store_check_name(all.items[i]);
    if (!foreign) ARRAY_PUSH(names, string_copy(all.items[i]));
    status_free(foreign);
  }
  string_list_free(&all);
  return NULL;
}

static status *list_blobs(store *storage, string_list *names) {
  return directory_list_names(storage, "blobs", names);
}

static status *delete_blob(store *storage, const char *name) {
  TRY(file_remove(directory_of(storage)->files, blob_path(storage, name).text));
  return sync_names(storage);
}

const blob_backend directory_blobs = {
    .create = create_blob,
    .append = append_to_blob,
    .commit = commit_blob,
    .release = release_blob,
    .open = open_blob,
    .read = read_blob,
    .read_if_ready = read_blob_if_ready,
    .close = close_blob,
    .list = list_blobs,
    .remove = delete_blob,
};
