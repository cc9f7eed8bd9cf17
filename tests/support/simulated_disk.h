// A disk in memory, under real directory stores, that fails the way real ones do. Any number of
// simulated processes share it. Every call is thread-safe.
//
// A crashed process leaves its unsynced writes in the cache for others to see, as SIGKILL does. A
// power cut keeps a random part of the unsynced sectors, sizes and names. A failed sync loses a
// random part of what it should have stored, and later syncs do not bring that back.
#pragma once

#include "common/store/directory/file_system.h"

typedef struct simulated_disk simulated_disk;
typedef struct simulated_process simulated_process;

#define SIMULATED_STORE_PATH "/store"

simulated_disk *simulated_disk_new(uint64_t seed);
// Frees its processes too. Close their stores first.
void simulated_disk_free(simulated_disk *disk);

simulated_process *simulated_process_new(simulated_disk *disk);
file_system *simulated_process_files(simulated_process *process);
// Opens SIMULATED_STORE_PATH, shared. Journal segments have 4 to 16 KiB, so that short tests roll
// and recycle them. A store must be closed as usual even after its process has crashed.
MUST_USE status *simulated_store_open(simulated_process *process, store **out);

// ---- Faults

// Bits, to be combined.
typedef enum disk_call {
  CALL_OPEN = 1 << 0,
  CALL_CREATE = 1 << 1, // A file or a directory.
  CALL_READ = 1 << 2,
  CALL_WRITE = 1 << 3,
  CALL_ALLOCATE = 1 << 4,
  CALL_SYNC = 1 << 5,
  CALL_SYNC_DIRECTORY = 1 << 6,
  CALL_RENAME = 1 << 7,
  CALL_REMOVE = 1 << 8,
  CALL_LOOK = 1 << 9, // At a name, a size, a listing or a lock.
  // Crashing at each of these in turn reaches every state that the disk passes through.
  CALL_CHANGES = CALL_CREATE | CALL_WRITE | CALL_ALLOCATE | CALL_SYNC | CALL_SYNC_DIRECTORY |
                 CALL_RENAME | CALL_REMOVE,
} disk_call;

typedef enum disk_fault_effect {
  DISK_FAIL,      // The call fails with EIO. A write may have been done in part.
  DISK_CRASH,     // As simulated_process_crash, during the call.
  DISK_POWER_CUT, // As simulated_disk_cut_power, during the call.
  DISK_PAUSE,     // The call waits, not yet begun, for simulated_disk_resume.
} disk_fault_effect;

// Strikes once. A field left zero matches everything.
typedef struct disk_fault {
  disk_fault_effect effect;
  simulated_process *process;
  unsigned calls;   // Of disk_call.
  const char *path; // Part of the path, such as "blobs/" or a journal's name. Copied.
  uint64_t skip;    // How many matching calls go by first.
} disk_fault;

// Returns a number for the calls below. Several faults may be armed at once.
size_t simulated_disk_arm(simulated_disk *disk, disk_fault fault);
bool simulated_disk_struck(simulated_disk *disk, size_t fault);
// Disarms the fault, and lets the call that it paused go on.
void simulated_disk_resume(simulated_disk *disk, size_t fault);

// Its locks are released, and all its later calls fail.
void simulated_process_crash(simulated_process *process);
bool simulated_process_crashed(simulated_process *process);
// Crashes every process, and forgets some of what was not synced. New processes work at once.
void simulated_disk_cut_power(simulated_disk *disk);

// Unlimited at first. Deleting files adds to it.
void simulated_disk_set_free_bytes(simulated_disk *disk, uint64_t free_bytes);
// From now on it cannot tell how much is free.
void simulated_disk_hide_free_bytes(simulated_disk *disk);
// From now on a read that must not wait succeeds. Until then none does.
void simulated_disk_cache_everything(simulated_disk *disk);
// Inverts a byte of the one file whose path contains `path`.
void simulated_disk_corrupt(simulated_disk *disk, const char *path, uint64_t offset);

// Makes it a network file system, whose locks reach only processes with the same boot.
void simulated_disk_set_remote(simulated_disk *disk);
// These two take effect when a store is next opened.
void simulated_process_set_host(simulated_process *process, host_identity host);
void simulated_process_set_descriptor_limit(simulated_process *process, size_t limit);

// ---- Counts

typedef struct disk_usage {
  uint64_t files, bytes, descriptors, reads, bytes_read, bytes_written, syncs;
} disk_usage;

// Summed over the existing files whose path contains `path`.
disk_usage simulated_disk_usage(simulated_disk *disk, const char *path);
