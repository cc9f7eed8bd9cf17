// Paths, and file system calls that report a status naming the path.
#pragma once

#include "common/store/directory/file_system.h"

// A store's root is limited so that every path below it fits.
enum { MAX_ROOT_BYTES = 1500, MAX_PATH_BYTES = 2048 };

typedef struct file_path {
  char text[MAX_PATH_BYTES];
} file_path;

file_path path_format(const char *format, ...) PRINTF_LIKE(1);
// A temporary, which lasts to the end of the full expression.
#define PATH(...) (path_format(__VA_ARGS__).text)

// NULL unless `result` is a negated errno.
MUST_USE status *file_status(int64_t result, const char *action, const char *path);

MUST_USE status *file_open(file_system *files, const char *path, open_mode mode, int *file);
// Never RESOURCE_EXHAUSTED, which would invite a retry.
MUST_USE status *file_sync(file_system *files, int file, const char *path);
MUST_USE status *file_create_empty(file_system *files, const char *path);
// Removing what is absent succeeds.
MUST_USE status *file_remove(file_system *files, const char *path);
// Others may be removing the same tree.
MUST_USE status *file_remove_tree(file_system *files, const char *path);

// Succeeds if it exists.
MUST_USE status *directory_make(file_system *files, const char *path);
MUST_USE status *directory_sync(file_system *files, const char *path);
// Leaves `names` empty on failure.
MUST_USE status *directory_list(file_system *files, const char *path, string_list *names);
// Removes everything in it.
MUST_USE status *directory_clear(file_system *files, const char *path);
