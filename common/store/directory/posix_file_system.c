#include "common/store/directory/file_system.h"

#include "common/base/hash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

static int result_of(int returned) {
  return returned < 0 ? -errno : returned;
}

static int posix_open(file_system *, const char *path, open_mode mode) {
  static const int flags[] = {
      [OPEN_READ] = O_RDONLY,
      [OPEN_WRITE] = O_RDWR,
      [OPEN_CREATE] = O_RDWR | O_CREAT,
      [OPEN_CREATE_NEW] = O_RDWR | O_CREAT | O_EXCL,
  };
  return result_of(TEMP_FAILURE_RETRY(open(path, flags[mode] | O_CLOEXEC, S_IRUSR | S_IWUSR)));
}

static void posix_close(file_system *, int file) {
  close(file);
}

static int64_t posix_size(file_system *, int file) {
  off_t end = lseek(file, 0, SEEK_END);
  return end < 0 ? -errno : end;
}

static int64_t posix_read(file_system *, int file, uint64_t offset, size_t size,
                          void *destination) {
  size_t done = 0;
  while (done < size) {
    ssize_t count = TEMP_FAILURE_RETRY(
        pread(file, (char *)destination + done, size - done, (off_t)(offset + done)));
    if (count < 0) return -errno;
    if (count == 0) break;
    done += (size_t)count;
  }
  return (int64_t)done;
}

static bool posix_read_if_ready(file_system *, int file, uint64_t offset, size_t size,
                                void *destination) {
  struct iovec whole = {destination, size};
  return preadv2(file, &whole, 1, (off_t)offset, RWF_NOWAIT) == (ssize_t)size;
}

static int posix_write(file_system *, int file, uint64_t offset, bytes head, bytes body) {
  struct iovec parts[] = {{(void *)head.data, head.size}, {(void *)body.data, body.size}};
  while (parts[0].iov_len + parts[1].iov_len > 0) {
    ssize_t count = TEMP_FAILURE_RETRY(pwritev(file, parts, COUNT_OF(parts), (off_t)offset));
    if (count < 0) return -errno;
    offset += (size_t)count;
    for (size_t i = 0, left = (size_t)count; i < COUNT_OF(parts); i++) {
      size_t step = MIN_OF(left, parts[i].iov_len);
      if (step) parts[i].iov_base = (char *)parts[i].iov_base + step;
      parts[i].iov_len -= step;
      left -= step;
    }
  }
  return 0;
}

static int posix_allocate(file_system *, int file, uint64_t size) {
  off_t before = lseek(file, 0, SEEK_END);
  if (before < 0) return -errno;
  int error;
  while ((error = posix_fallocate(file, 0, (off_t)size)) == EINTR) continue;
  // A failed call keeps what it got, which would be all the space that was left.
  if (error && ftruncate(file, before) < 0) return -errno;
  return -error;
}

static int posix_write_back(file_system *, int file, uint64_t offset, uint64_t size) {
  if (sync_file_range(file, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE) < 0) return -errno;
  if (offset == 0) return 0;
  return result_of(sync_file_range(file, 0, (off_t)offset, SYNC_FILE_RANGE_WAIT_BEFORE));
}

static int posix_sync(file_system *, int file) {
  return result_of(fdatasync(file));
}

static int posix_lock(file_system *, int file, lock_mode mode) {
  return result_of(flock(file, (mode == LOCK_MODE_SHARED ? LOCK_SH : LOCK_EX) | LOCK_NB));
}

static int posix_exists(file_system *, const char *path) {
  return result_of(access(path, F_OK));
}

static int posix_make_directory(file_system *, const char *path) {
  return result_of(mkdir(path, S_IRWXU));
}

static int posix_sync_directory(file_system *, const char *path) {
  int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory < 0) return -errno;
  int result = result_of(fsync(directory));
  close(directory);
  return result;
}

static int posix_list(file_system *, const char *path, string_list *names) {
  DIR *directory = opendir(path);
  if (!directory) return -errno;
  for (const struct dirent *entry; errno = 0, (entry = readdir(directory));) {
    if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
      ARRAY_PUSH(names, string_copy(entry->d_name));
    }
  }
  int result = -errno;
  closedir(directory);
  return result;
}

static int posix_rename(file_system *, const char *from, const char *to) {
  return result_of(rename(from, to));
}

static int posix_remove(file_system *, const char *path) {
  return result_of(remove(path));
}

static bool is_remote(uint32_t type) {
  enum { GFS2 = 0x01161970, GPFS = 0x47504653, LUSTRE = 0x0bd00bd0, BEEGFS = 0x19830326 };
  static const uint32_t remote_types[] = {
      NFS_SUPER_MAGIC,
      FUSE_SUPER_MAGIC,
      CEPH_SUPER_MAGIC,
      CIFS_SUPER_MAGIC,
      SMB2_SUPER_MAGIC,
      SMB_SUPER_MAGIC,
      AFS_SUPER_MAGIC,
      AFS_FS_MAGIC,
      V9FS_MAGIC,
      OCFS2_SUPER_MAGIC,
      CODA_SUPER_MAGIC,
      GFS2,
      GPFS,
      LUSTRE,
      BEEGFS,
  };
  for (size_t i = 0; i < COUNT_OF(remote_types); i++) {
    if (remote_types[i] == type) return true;
  }
  return false;
}

static int posix_describe(file_system *, const char *path, volume *out) {
  struct statfs facts;
  if (statfs(path, &facts) < 0) return -errno;
  *out = (volume){facts.f_bavail * (uint64_t)facts.f_frsize, is_remote((uint32_t)facts.f_type)};
  return 0;
}

static uint64_t hash_small_file(file_system *files, const char *path, uint64_t seed) {
  int file = posix_open(files, path, OPEN_READ);
  if (file < 0) return seed;
  char contents[64];
  int64_t size = posix_read(files, file, 0, sizeof contents, contents);
  close(file);
  return size > 0 ? hash_bytes_seeded(bytes_of(contents, (size_t)size), seed) : seed;
}

static host_identity posix_host(file_system *files) {
  char name[HOST_NAME_MAX + 1] = "";
  gethostname(name, HOST_NAME_MAX);
  return (host_identity){
      .boot = hash_small_file(files, "/proc/sys/kernel/random/boot_id", 0),
      .machine = hash_small_file(files, "/etc/machine-id", hash_bytes(bytes_of_string(name))),
  };
}

static size_t posix_descriptor_limit(file_system *) {
  struct rlimit limit;
  INVARIANT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
  return limit.rlim_cur;
}

file_system *posix_file_system(void) {
  static const file_system calls = {
      .open = posix_open,
      .close = posix_close,
      .size = posix_size,
      .read = posix_read,
      .read_if_ready = posix_read_if_ready,
      .write = posix_write,
      .allocate = posix_allocate,
      .write_back = posix_write_back,
      .sync = posix_sync,
      .lock = posix_lock,
      .exists = posix_exists,
      .make_directory = posix_make_directory,
      .sync_directory = posix_sync_directory,
      .list = posix_list,
      .rename = posix_rename,
      .remove = posix_remove,
      .describe = posix_describe,
      .host = posix_host,
      .descriptor_limit = posix_descriptor_limit,
  };
  return (file_system *)&calls;
}
