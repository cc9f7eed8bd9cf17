// The calls through which a directory store reaches its disk, so that tests can supply another.
// They mean what their POSIX namesakes do, but return a negated errno on failure, and finish short
// reads and writes themselves.
#pragma once

#include "common/store/store.h"

typedef enum open_mode {
  OPEN_READ,
  OPEN_WRITE,
  OPEN_CREATE,     // For writing; created if absent.
  OPEN_CREATE_NEW, // For writing; -EEXIST if present.
} open_mode;

typedef enum lock_mode { LOCK_MODE_SHARED, LOCK_MODE_EXCLUSIVE } lock_mode;

typedef struct volume {
  uint64_t free_bytes;
  bool remote; // Other hosts may have it mounted, and locks may not reach them.
} volume;

typedef struct host_identity {
  uint64_t boot;    // Of the running kernel, and so shared by its containers.
  uint64_t machine; // Outlasts a reboot, but not every restart of a container.
} host_identity;

typedef struct file_system file_system;
struct file_system {
  // Returns a descriptor.
  int (*open)(file_system *files, const char *path, open_mode mode);
  void (*close)(file_system *files, int file);
  int64_t (*size)(file_system *files, int file);
  // Returns the count, which is short only at the end of the file.
  int64_t (*read)(file_system *files, int file, uint64_t offset, size_t size, void *destination);
  // Reads all of the range if that needs no I/O.
  bool (*read_if_ready)(file_system *files, int file, uint64_t offset, size_t size,
                        void *destination);
  int (*write)(file_system *files, int file, uint64_t offset, bytes head, bytes body);
  // Makes the file at least `size` long, with space set aside for all of it.
  int (*allocate)(file_system *files, int file, uint64_t size);
  // Starts writing a range out, and waits for what lies before it. Makes nothing durable.
  int (*write_back)(file_system *files, int file, uint64_t offset, uint64_t size);
  int (*sync)(file_system *files, int file);
  // flock, without waiting: -EWOULDBLOCK if it is held. Released by close.
  int (*lock)(file_system *files, int file, lock_mode mode);

  int (*exists)(file_system *files, const char *path);
  int (*make_directory)(file_system *files, const char *path);
  int (*sync_directory)(file_system *files, const char *path);
  int (*list)(file_system *files, const char *path, string_list *names);
  int (*rename)(file_system *files, const char *from, const char *to);
  // A file, or an empty directory.
  int (*remove)(file_system *files, const char *path);

  int (*describe)(file_system *files, const char *path, volume *out);
  host_identity (*host)(file_system *files);
  size_t (*descriptor_limit)(file_system *files);
};

file_system *posix_file_system(void);

// store_open_directory on `files`, which is borrowed until the store is closed.
MUST_USE status *store_open_on(file_system *files, const char *path, store_access access,
                               store **out);
