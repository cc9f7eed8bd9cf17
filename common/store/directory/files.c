#include "common/store/directory/files.h"

#include <errno.h>
#include <stdio.h>

file_path path_format(const char *format, ...) {
  file_path path;
  va_list arguments;
  va_start(arguments, format);
  int size = vsnprintf(path.text, sizeof path.text, format, arguments);
  va_end(arguments);
  INVARIANT(size >= 0 && size < MAX_PATH_BYTES);
  return path;
}

status *file_status(int64_t result, const char *action, const char *path) {
  return result < 0 ? status_from_errno((int)-result, "cannot %s %s", action, path) : NULL;
}

status *file_open(file_system *files, const char *path, open_mode mode, int *file) {
  *file = files->open(files, path, mode);
  return file_status(*file, mode >= OPEN_CREATE ? "create" : "open", path);
}

status *file_sync(file_system *files, int file, const char *path) {
  return status_recode(file_status(files->sync(files, file), "sync", path), STATUS_UNAVAILABLE);
}

status *file_create_empty(file_system *files, const char *path) {
  int file;
  TRY(file_open(files, path, OPEN_CREATE, &file));
  status *failure = file_sync(files, file, path);
  files->close(files, file);
  return failure;
}

status *file_remove(file_system *files, const char *path) {
  int result = files->remove(files, path);
  return result == -ENOENT ? NULL : file_status(result, "remove", path);
}

status *file_remove_tree(file_system *files, const char *path) {
  int result = files->remove(files, path);
  if (result != -ENOTEMPTY) return result == -ENOENT ? NULL : file_status(result, "remove", path);
  TRY(status_unless(directory_clear(files, path), STATUS_NOT_FOUND));
  return file_remove(files, path);
}

status *directory_make(file_system *files, const char *path) {
  int result = files->make_directory(files, path);
  return result == -EEXIST ? NULL : file_status(result, "create the directory", path);
}

status *directory_sync(file_system *files, const char *path) {
  return file_status(files->sync_directory(files, path), "sync the directory", path);
}

status *directory_list(file_system *files, const char *path, string_list *names) {
  int result = files->list(files, path, names);
  if (result < 0) string_list_free(names);
  return file_status(result, "list", path);
}

status *directory_clear(file_system *files, const char *path) {
  string_list names = {0};
  status *failure = directory_list(files, path, &names);
  for (size_t i = 0; i < names.count; i++) {
    char *inner = string_format("%s/%s", path, names.items[i]);
    failure = status_first(failure, file_remove_tree(files, inner));
    free(inner);
  }
  string_list_free(&names);
  return failure;
}
