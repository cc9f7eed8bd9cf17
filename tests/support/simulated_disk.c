// The simulated disk's processes, their calls, and the faults that strike those.
#include "tests/support/simulated_media.h"

#include "common/base/thread.h"
#include "common/store/backend.h"

#include <errno.h>

typedef struct descriptor {
  media_node *file; // NULL if the slot is free.
  bool locked;
  lock_mode lock;
} descriptor;

struct simulated_process {
  file_system files;
  simulated_disk *disk;
  bool crashed;
  host_identity host;
  size_t descriptor_limit;
  ARRAY(descriptor) descriptors;
};

typedef struct armed_fault {
  disk_fault fault;
  bool struck, resumed;
} armed_fault;

struct simulated_disk {
  mutex lock; // Guards the rest, and the processes.
  condition resumed;
  media media;
  bool remote, hides_free_bytes;
  atomic_bool is_cached;
  uint64_t boot;
  ARRAY(simulated_process *) processes;
  ARRAY(armed_fault) faults;
};

// ---- Faults, with the lock held

static void release_descriptor(simulated_disk *disk, descriptor *slot) {
  if (slot->file) media_drop_descriptor(&disk->media, slot->file);
  *slot = (descriptor){0};
}

static void crash(simulated_process *process) {
  process->crashed = true;
  for (size_t i = 0; i < process->descriptors.count; i++) {
    release_descriptor(process->disk, &process->descriptors.items[i]);
  }
  condition_broadcast(&process->disk->resumed);
}

static void cut_power(simulated_disk *disk) {
  for (size_t i = 0; i < disk->processes.count; i++) crash(disk->processes.items[i]);
  media_cut_power(&disk->media);
  disk->boot++;
}

static bool path_contains(simulated_disk *disk, const media_node *node, const char *part) {
  buffer path = {0};
  bool contains = media_path(&disk->media, node, &path) && strstr(buffer_string(&path), part);
  buffer_free(&path);
  return contains;
}

// A call in progress. It holds the disk's lock from `begin` to `finish`.
typedef struct call {
  simulated_process *process;
  media *media;
  media_node *file; // If it was given a descriptor.
  bool failing;
  disk_fault_effect effect;
} call;

static bool strikes(armed_fault *armed, const call *current, disk_call kind, const char *path) {
  disk_fault *fault = &armed->fault;
  if (armed->struck || armed->resumed) return false;
  if (fault->process && fault->process != current->process) return false;
  if (fault->calls && !(fault->calls & kind)) return false;
  if (fault->path && !(path ? strstr(path, fault->path) != NULL
                            : path_contains(current->process->disk, current->file, fault->path))) {
    return false;
  }
  return armed->struck = fault->skip-- == 0;
}

// A call names a path or, if that is NULL, a descriptor.
static call begin(file_system *files, disk_call kind, const char *path, int file) {
  simulated_process *process = CONTAINER_OF(files, simulated_process, files);
  simulated_disk *disk = process->disk;
  mutex_lock(&disk->lock);
  call current = {.process = process, .media = &disk->media};
  if (!path && !process->crashed) {
    INVARIANT((size_t)file < process->descriptors.count && process->descriptors.items[file].file);
    current.file = process->descriptors.items[file].file;
  }
  for (size_t i = 0; i < disk->faults.count && !process->crashed && !current.failing; i++) {
    if (!strikes(&disk->faults.items[i], &current, kind, path)) continue;
    current.effect = disk->faults.items[i].fault.effect;
    current.failing = current.effect != DISK_PAUSE;
    while (!current.failing && !disk->faults.items[i].resumed && !process->crashed) {
      condition_wait(&disk->resumed, &disk->lock);
    }
  }
  if (process->crashed) current = (call){.process = process, .failing = true, .effect = DISK_FAIL};
  return current;
}

static int finish(const call *current, int result) {
  simulated_disk *disk = current->process->disk;
  if (current->failing && current->effect == DISK_CRASH) crash(current->process);
  if (current->failing && current->effect == DISK_POWER_CUT) cut_power(disk);
  mutex_unlock(&disk->lock);
  return current->failing ? -EIO : result;
}

// ---- Calls on files

static int add_descriptor(simulated_process *process, media_node *file) {
  size_t slot = 0;
  while (slot < process->descriptors.count && process->descriptors.items[slot].file) slot++;
  if (slot == process->descriptor_limit) return -EMFILE;
  if (slot == process->descriptors.count) ARRAY_PUSH(&process->descriptors, (descriptor){0});
  process->descriptors.items[slot].file = file;
  file->usage.descriptors++;
  return (int)slot;
}

static int disk_open(file_system *files, const char *path, open_mode mode) {
  call current = begin(files, mode >= OPEN_CREATE ? CALL_CREATE : CALL_OPEN, path, 0);
  media_place place;
  if (current.failing || !media_locate(current.media, path, &place)) {
    return finish(&current, -ENOENT);
  }
  media_node *file = media_find(current.media, path);
  if (file && mode == OPEN_CREATE_NEW) return finish(&current, -EEXIST);
  if (!file && mode < OPEN_CREATE) return finish(&current, -ENOENT);
  if (!file) file = media_create(current.media, place, false);
  return finish(&current, file->is_directory ? -EISDIR : add_descriptor(current.process, file));
}

static void disk_close(file_system *files, int file) {
  simulated_process *process = CONTAINER_OF(files, simulated_process, files);
  mutex_lock(&process->disk->lock);
  INVARIANT(process->crashed || process->descriptors.items[file].file);
  release_descriptor(process->disk, &process->descriptors.items[file]);
  mutex_unlock(&process->disk->lock);
}

static int64_t disk_size(file_system *files, int file) {
  call current = begin(files, CALL_LOOK, NULL, file);
  int64_t size = current.failing ? 0 : (int64_t)current.file->contents.size;
  return finish(&current, 0) < 0 ? -EIO : size;
}

static int64_t disk_read(file_system *files, int file, uint64_t offset, size_t size,
                         void *destination) {
  call current = begin(files, CALL_READ, NULL, file);
  if (current.failing || offset >= current.file->contents.size) return finish(&current, 0);
  size = MIN_OF(size, current.file->contents.size - offset);
  memcpy(destination, current.file->contents.data + offset, size);
  current.file->usage.reads++;
  current.file->usage.bytes_read += size;
  finish(&current, 0);
  return (int64_t)size;
}

static bool disk_read_if_ready(file_system *files, int file, uint64_t offset, size_t size,
                               void *destination) {
  return CONTAINER_OF(files, simulated_process, files)->disk->is_cached &&
         disk_read(files, file, offset, size, destination) == (int64_t)size;
}

static int disk_write(file_system *files, int file, uint64_t offset, bytes head, bytes body) {
  call current = begin(files, CALL_WRITE, NULL, file);
  if (!current.file) return finish(&current, -EIO);
  if (current.failing) {
    size_t done = rng_below(&current.media->random, head.size + body.size + 1);
    head.size = MIN_OF(head.size, done);
    body.size = done - head.size;
  }
  bool fits = media_write(current.media, current.file, offset, head) &&
              media_write(current.media, current.file, offset + head.size, body);
  return finish(&current, fits ? 0 : -ENOSPC);
}

static int disk_allocate(file_system *files, int file, uint64_t size) {
  call current = begin(files, CALL_ALLOCATE, NULL, file);
  bool fits = !current.failing && media_extend(current.media, current.file, size);
  return finish(&current, fits ? 0 : -ENOSPC);
}

static int disk_write_back(file_system *files, int file, uint64_t offset, uint64_t size) {
  (void)offset, (void)size;
  call current = begin(files, CALL_LOOK, NULL, file);
  return finish(&current, 0);
}

static int disk_sync(file_system *files, int file) {
  call current = begin(files, CALL_SYNC, NULL, file);
  bool interrupted = current.failing && current.effect != DISK_FAIL;
  if (current.file && !interrupted) media_sync(current.media, current.file, !current.failing);
  return finish(&current, 0);
}

static bool holds_conflicting_lock(const simulated_process *holder, const media_node *file,
                                   lock_mode mode) {
  for (size_t i = 0; i < holder->descriptors.count; i++) {
    const descriptor *held = &holder->descriptors.items[i];
    if (held->file != file || !held->locked) continue;
    if (mode == LOCK_MODE_EXCLUSIVE || held->lock == LOCK_MODE_EXCLUSIVE) return true;
  }
  return false;
}

static int disk_lock(file_system *files, int file, lock_mode mode) {
  call current = begin(files, CALL_LOOK, NULL, file);
  if (current.failing) return finish(&current, 0);
  simulated_disk *disk = current.process->disk;
  descriptor *own = &current.process->descriptors.items[file];
  own->locked = false; // Like flock, which drops the old lock even if it cannot get the new one.
  for (size_t i = 0; i < disk->processes.count; i++) {
    const simulated_process *holder = disk->processes.items[i];
    if (disk->remote && holder->host.boot != current.process->host.boot) continue;
    if (holds_conflicting_lock(holder, current.file, mode)) return finish(&current, -EWOULDBLOCK);
  }
  own->locked = true;
  own->lock = mode;
  return finish(&current, 0);
}

// ---- Calls on names

// What the call's path names, unless the call is failing.
static media_node *target(const call *current, const char *path) {
  return current->failing ? NULL : media_find(current->media, path);
}

static int disk_exists(file_system *files, const char *path) {
  call current = begin(files, CALL_LOOK, path, 0);
  return finish(&current, target(&current, path) ? 0 : -ENOENT);
}

static int disk_make_directory(file_system *files, const char *path) {
  call current = begin(files, CALL_CREATE, path, 0);
  if (current.failing || target(&current, path)) return finish(&current, -EEXIST);
  media_place place;
  if (!media_locate(current.media, path, &place)) return finish(&current, -ENOENT);
  if (current.media->free_bytes == 0) return finish(&current, -ENOSPC);
  media_create(current.media, place, true);
  return finish(&current, 0);
}

static int disk_sync_directory(file_system *files, const char *path) {
  call current = begin(files, CALL_SYNC_DIRECTORY, path, 0);
  media_node *directory = target(&current, path);
  if (directory) media_sync_directory(current.media, directory);
  return finish(&current, directory ? 0 : -ENOENT);
}

static int disk_list(file_system *files, const char *path, string_list *names) {
  call current = begin(files, CALL_LOOK, path, 0);
  media_node *directory = target(&current, path);
  if (!directory) return finish(&current, -ENOENT);
  MAP_FOREACH (media_node, child, &directory->children) {
    ARRAY_PUSH(names, string_copy(child->place.name));
  }
  return finish(&current, directory->is_directory ? 0 : -ENOTDIR);
}

static int remove_node(const call *current, media_node *node) {
  if (node->children.count) return -ENOTEMPTY;
  media_move_node(current->media, node, (media_place){0});
  return 0;
}

static int disk_rename(file_system *files, const char *from, const char *to) {
  call current = begin(files, CALL_RENAME, from, 0);
  media_node *node = target(&current, from), *replaced = target(&current, to);
  media_place place;
  if (!node || !media_locate(current.media, to, &place)) return finish(&current, -ENOENT);
  int result = replaced && replaced != node ? remove_node(&current, replaced) : 0;
  if (result == 0) media_move_node(current.media, node, place);
  return finish(&current, result);
}

static int disk_remove(file_system *files, const char *path) {
  call current = begin(files, CALL_REMOVE, path, 0);
  media_node *node = target(&current, path);
  return finish(&current, node ? remove_node(&current, node) : -ENOENT);
}

static int disk_describe(file_system *files, const char *path, volume *out) {
  call current = begin(files, CALL_LOOK, path, 0);
  simulated_disk *disk = current.process->disk;
  *out = (volume){disk->hides_free_bytes ? UINT64_MAX : disk->media.free_bytes, disk->remote};
  return finish(&current, 0);
}

static host_identity disk_host(file_system *files) {
  return CONTAINER_OF(files, simulated_process, files)->host;
}

static size_t disk_descriptor_limit(file_system *files) {
  return CONTAINER_OF(files, simulated_process, files)->descriptor_limit;
}

// ---- The test's side

#define WITH_LOCK(disk, statement)                                                                 \
  do {                                                                                             \
    mutex_lock(&(disk)->lock);                                                                     \
    statement;                                                                                     \
    mutex_unlock(&(disk)->lock);                                                                   \
  } while (0)

simulated_disk *simulated_disk_new(uint64_t seed) {
  simulated_disk *disk = NEW(simulated_disk);
  media_init(&disk->media, seed);
  return disk;
}

void simulated_disk_free(simulated_disk *disk) {
  if (!disk) return;
  for (size_t i = 0; i < disk->processes.count; i++) {
    ARRAY_FREE(&disk->processes.items[i]->descriptors);
    free(disk->processes.items[i]);
  }
  for (size_t i = 0; i < disk->faults.count; i++) free((char *)disk->faults.items[i].fault.path);
  ARRAY_FREE(&disk->processes);
  ARRAY_FREE(&disk->faults);
  media_free(&disk->media);
  free(disk);
}

simulated_process *simulated_process_new(simulated_disk *disk) {
  simulated_process *process = NEW(simulated_process);
  process->files = (file_system){
      .open = disk_open,
      .close = disk_close,
      .size = disk_size,
      .read = disk_read,
      .read_if_ready = disk_read_if_ready,
      .write = disk_write,
      .allocate = disk_allocate,
      .write_back = disk_write_back,
      .sync = disk_sync,
      .lock = disk_lock,
      .exists = disk_exists,
      .make_directory = disk_make_directory,
      .sync_directory = disk_sync_directory,
      .list = disk_list,
      .rename = disk_rename,
      .remove = disk_remove,
      .describe = disk_describe,
      .host = disk_host,
      .descriptor_limit = disk_descriptor_limit,
  };
  process->disk = disk;
  process->descriptor_limit = 1024;
  mutex_lock(&disk->lock);
  process->host.boot = disk->boot;
  ARRAY_PUSH(&disk->processes, process);
  mutex_unlock(&disk->lock);
  return process;
}

file_system *simulated_process_files(simulated_process *process) {
  return &process->files;
}

status *simulated_store_open(simulated_process *process, store **out) {
  TRY(store_open_on(&process->files, SIMULATED_STORE_PATH, STORE_SHARED, out));
  (*out)->first_segment_bytes = 4 * KIB;
  (*out)->full_segment_bytes = 16 * KIB;
  return NULL;
}

size_t simulated_disk_arm(simulated_disk *disk, disk_fault fault) {
  if (fault.path) fault.path = string_copy(fault.path);
  mutex_lock(&disk->lock);
  size_t number = disk->faults.count;
  ARRAY_PUSH(&disk->faults, (armed_fault){.fault = fault});
  mutex_unlock(&disk->lock);
  return number;
}

bool simulated_disk_struck(simulated_disk *disk, size_t fault) {
  bool struck;
  WITH_LOCK(disk, struck = disk->faults.items[fault].struck);
  return struck;
}

void simulated_disk_resume(simulated_disk *disk, size_t fault) {
  WITH_LOCK(disk, disk->faults.items[fault].resumed = true);
  condition_broadcast(&disk->resumed);
}

void simulated_process_crash(simulated_process *process) {
  WITH_LOCK(process->disk, crash(process));
}

bool simulated_process_crashed(simulated_process *process) {
  bool crashed;
  WITH_LOCK(process->disk, crashed = process->crashed);
  return crashed;
}

void simulated_disk_cut_power(simulated_disk *disk) {
  WITH_LOCK(disk, cut_power(disk));
}

void simulated_disk_hide_free_bytes(simulated_disk *disk) {
  WITH_LOCK(disk, disk->hides_free_bytes = true);
}

void simulated_disk_cache_everything(simulated_disk *disk) {
  disk->is_cached = true;
}

void simulated_disk_set_free_bytes(simulated_disk *disk, uint64_t free_bytes) {
  WITH_LOCK(disk, disk->media.free_bytes = MIN_OF(free_bytes, UINT64_MAX / 2));
}

void simulated_disk_set_remote(simulated_disk *disk) {
  WITH_LOCK(disk, disk->remote = true);
}

void simulated_process_set_host(simulated_process *process, host_identity host) {
  WITH_LOCK(process->disk, process->host = host);
}

void simulated_process_set_descriptor_limit(simulated_process *process, size_t limit) {
  WITH_LOCK(process->disk, process->descriptor_limit = limit);
}

static media_node *next_file(simulated_disk *disk, const char *path, size_t *position) {
  while (*position < disk->media.nodes.count) {
    media_node *node = disk->media.nodes.items[(*position)++];
    if (!node->is_directory && path_contains(disk, node, path)) return node;
  }
  return NULL;
}

void simulated_disk_corrupt(simulated_disk *disk, const char *path, uint64_t offset) {
  mutex_lock(&disk->lock);
  size_t position = 0;
  media_node *file = next_file(disk, path, &position);
  INVARIANT(file && offset < file->contents.size && !next_file(disk, path, &position));
  file->contents.data[offset] ^= 0xff;
  if (offset < file->durable_contents.size) file->durable_contents.data[offset] ^= 0xff;
  mutex_unlock(&disk->lock);
}

disk_usage simulated_disk_usage(simulated_disk *disk, const char *path) {
  disk_usage total = {0};
  mutex_lock(&disk->lock);
  size_t position = 0;
  for (const media_node *file; (file = next_file(disk, path, &position));) {
    total.files++;
    total.bytes += file->contents.size;
    total.descriptors += file->usage.descriptors;
    total.reads += file->usage.reads;
    total.bytes_read += file->usage.bytes_read;
    total.bytes_written += file->usage.bytes_written;
    total.syncs += file->usage.syncs;
  }
  mutex_unlock(&disk->lock);
  return total;
}
