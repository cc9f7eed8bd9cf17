// Opens a directory store, creating it if need be.
#include "common/store/directory/directory.h"

#include "common/base/log.h"
#include "common/base/random.h"

#include <errno.h>

#define MARKER_FILE "stele-store"
#define NEW_MARKER_FILE "stele-store.new"
// Blobs get this share of the process's descriptors; sockets need the rest.
enum { DESCRIPTOR_SHARE = 4, MAX_BLOB_DESCRIPTORS = 16384 };

static void directory_free(directory_store *directory) {
  if (directory->lock_file >= 0) directory->files->close(directory->files, directory->lock_file);
  free(directory->root);
  free(directory);
}

static void directory_close(store *storage) {
  tenancy_release_host(directory_of(storage));
  directory_free(directory_of(storage));
}

static uint64_t directory_free_bytes(store *storage) {
  directory_store *directory = directory_of(storage);
  volume facts;
  int result = directory->files->describe(directory->files, directory->root, &facts);
  return result < 0 ? UINT64_MAX : facts.free_bytes;
}

static const store_backend directory_backend = {directory_close, directory_free_bytes,
                                                &directory_blobs, &directory_journals};

static file_path parent_of(const char *path) {
  size_t size = strlen(path);
  while (size > 1 && path[size - 1] == '/') size--;
  while (size > 0 && path[size - 1] != '/') size--;
  while (size > 1 && path[size - 1] == '/') size--;
  return size ? path_format("%.*s", (int)size, path) : path_format(".");
}

static status *make_directories(file_system *files, const char *path) {
  int result = files->exists(files, path);
  file_path parent = parent_of(path);
  if (result != -ENOENT || strcmp(parent.text, path) == 0)
    return file_status(result, "reach", path);
  TRY(make_directories(files, parent.text));
  TRY(directory_make(files, path));
  return directory_sync(files, parent.text);
}

// Changes nothing, so that a mistyped path leaves no litter in somebody's directory.
static status *refuse_other_contents(directory_store *directory) {
  static const char *const harmless[] = {GATE_FILE, LOCK_FILE, NEW_MARKER_FILE, "lost+found"};
  file_system *files = directory->files;
  string_list names = {0};
  TRY(directory_list(files, directory->root, &names));
  const char *other = NULL;
  for (size_t i = 0; i < names.count && !other; i++) {
    other = names.items[i];
    for (size_t j = 0; other && j < COUNT_OF(harmless); j++) {
      if (strcmp(other, harmless[j]) == 0) other = NULL;
    }
  }
  // Looked for after the listing, because a racing creator writes the marker before all else.
  status *failure = NULL;
  if (other && files->exists(files, PATH("%s/" MARKER_FILE, directory->root)) == -ENOENT) {
    failure = status_new(STATUS_FAILED_PRECONDITION,
                         "it is not empty (it holds \"%s\") and is not a Stele store; choose a new "
                         "or empty directory",
                         other);
  }
  string_list_free(&names);
  return failure;
}

static status *write_marker(directory_store *directory, const char *path) {
  file_system *files = directory->files;
  // Whoever made the root may have crashed before syncing its name. We may not be allowed to read
  // the parent, but then it was not one of us.
  file_path parent = parent_of(directory->root);
  int result = files->sync_directory(files, parent.text);
  if (result != -EACCES) TRY(file_status(result, "sync the directory", parent.text));

  uint8_t marker[STORE_MARKER_BYTES];
  store_marker_encode(random_id(), marker);
  file_path draft = path_format("%s/" NEW_MARKER_FILE, directory->root);
  int file;
  TRY(file_open(files, draft.text, OPEN_CREATE, &file));
  result = files->write(files, file, 0, bytes_of(marker, sizeof marker), NO_BYTES);
  status *failure = file_status(result, "write", draft.text);
  if (!failure) failure = file_sync(files, file, draft.text);
  files->close(files, file);
  if (failure) return failure;
  return file_status(files->rename(files, draft.text, path), "create", path);
}

static status *load_marker(directory_store *directory, uint64_t *id) {
  file_system *files = directory->files;
  file_path path = path_format("%s/" MARKER_FILE, directory->root);
  if (files->exists(files, path.text) == -ENOENT) TRY(write_marker(directory, path.text));
  int file;
  TRY(file_open(files, path.text, OPEN_READ, &file));
  uint8_t marker[STORE_MARKER_BYTES];
  int64_t size = files->read(files, file, 0, sizeof marker, marker);
  files->close(files, file);
  if (size < 0) return file_status(size, "read", path.text);
  return store_marker_decode(bytes_of(marker, (size_t)size), path.text, id);
}

static status *make_folders(directory_store *directory) {
  static const char *const folders[] = {"hosts", "blobs", "journals", "staging", "trash"};
  // The marker first: folders without one would look like somebody else's directory.
  TRY(directory_sync(directory->files, directory->root));
  for (size_t i = 0; i < COUNT_OF(folders); i++) {
    TRY(directory_make(directory->files, PATH("%s/%s", directory->root, folders[i])));
  }
  return directory_sync(directory->files, directory->root);
}

static status *open_inside_gate(directory_store *directory, store_access access, uint64_t *id) {
  bool alone;
  TRY(tenancy_lock(directory, access, &alone));
  TRY(load_marker(directory, id));
  TRY(make_folders(directory));
  TRY(tenancy_claim_host(directory, alone));
  if (!alone) return NULL;
  status *failure = directory_clear(directory->files, PATH("%s/staging", directory->root));
  failure =
      status_first(failure, directory_clear(directory->files, PATH("%s/trash", directory->root)));
  log_failure(failure, "leftovers stay in the store");
  return NULL;
}

status *store_check_directory_path(const char *path) {
  if (!path[0] || strlen(path) > MAX_ROOT_BYTES) {
    return status_new(STATUS_INVALID_ARGUMENT, "its path must have 1 to %d bytes", MAX_ROOT_BYTES);
  }
  const char *slash = strchr(path, '/');
  if (!slash || slash == path || slash[-1] != ':') return NULL;
  return status_new(STATUS_INVALID_ARGUMENT,
                    "it is a URL, not a directory; the one kind of URL that names a store is "
                    "rados://POOL/PREFIX, and only stele-master and stele-tabletserver open it");
}

static status *open_directory(directory_store *directory, store_access access, uint64_t *id) {
  TRY(store_check_directory_path(directory->root));
  TRY(make_directories(directory->files, directory->root));
  TRY(refuse_other_contents(directory));
  int gate;
  TRY(tenancy_enter_gate(directory, &gate));
  status *failure = open_inside_gate(directory, access, id);
  directory->files->close(directory->files, gate);
  return failure;
}

status *store_open_on(file_system *files, const char *path, store_access access, store **out) {
  directory_store *directory = NEW(directory_store);
  directory->files = files;
  directory->root = string_copy(path);
  directory->lock_file = -1;
  size_t share = files->descriptor_limit(files) / DESCRIPTOR_SHARE;
  directory->max_blob_descriptors = MIN_OF(share, MAX_BLOB_DESCRIPTORS);
  TAILQ_INIT(&directory->idle_blobs);

  uint64_t id = 0;
  status *failure = open_directory(directory, access, &id);
  if (failure) {
    directory_free(directory);
    bool denied = status_is(failure, STATUS_PERMISSION_DENIED);
    return status_wrap(failure, "cannot open the store %s%s", path,
                       denied ? ", which must be a directory that this user can write" : "");
  }
  store_init(&directory->base, &directory_backend, id);
  *out = &directory->base;
  return NULL;
}

status *store_open_directory(const char *path, store_access access, store **out) {
  return store_open_on(posix_file_system(), path, access, out);
}
