// Who may have a directory store open. Fencing by rename works only under one kernel, so all its
// processes must be on one host.
//
// Each process holds a lock on the lock file, and its host has an empty file hosts/BOOT-MACHINE,
// which the last process out removes. Another boot's file is stale if nobody holds the lock. On a
// network or FUSE file system locks may not reach other hosts, so there it must also have been
// left by this machine.
#include "common/store/directory/directory.h"

#include <errno.h>
#include <inttypes.h>

#define GATE_TIMEOUT_US (30 * SECOND_US)
#define GATE_POLL_US (2 * MILLISECOND_US)

static status *enter_gate(directory_store *directory, int64_t deadline_us, int *gate) {
  file_system *files = directory->files;
  file_path path = path_format("%s/" GATE_FILE, directory->root);
  TRY(file_open(files, path.text, OPEN_CREATE, gate));
  int result;
  while ((result = files->lock(files, *gate, LOCK_MODE_EXCLUSIVE)) == -EWOULDBLOCK &&
         steady_time_us() < deadline_us) {
    sleep_us(GATE_POLL_US);
  }
  if (result < 0) files->close(files, *gate);
  if (result != -EWOULDBLOCK) return file_status(result, "lock", path.text);
  return status_new(STATUS_UNAVAILABLE, "another process is stuck opening or closing it");
}

status *tenancy_enter_gate(directory_store *directory, int *gate) {
  return enter_gate(directory, deadline_after(GATE_TIMEOUT_US), gate);
}

status *tenancy_lock(directory_store *directory, store_access access, bool *alone) {
  file_system *files = directory->files;
  file_path path = path_format("%s/" LOCK_FILE, directory->root);
  TRY(file_open(files, path.text, OPEN_CREATE, &directory->lock_file));
  int result = files->lock(files, directory->lock_file, LOCK_MODE_EXCLUSIVE);
  *alone = result == 0;
  if (access == STORE_SHARED && (*alone || result == -EWOULDBLOCK)) {
    result = files->lock(files, directory->lock_file, LOCK_MODE_SHARED);
  }
  if (result != -EWOULDBLOCK) return file_status(result, "lock", path.text);
  return status_new(STATUS_FAILED_PRECONDITION,
                    "it is in use by another process%s; stop that one, or choose another directory",
                    access == STORE_SHARED ? ", a standalone server that does not share it" : "");
}

static file_path host_file(const directory_store *directory, host_identity host) {
  return path_format("%s/hosts/%016" PRIx64 "-%016" PRIx64, directory->root, host.boot,
                     host.machine);
}

static status *judge_host_file(directory_store *directory, const char *name, host_identity self,
                               bool alone, bool remote) {
  char *rest;
  host_identity other = {.boot = strtoull(name, &rest, 16)};
  if (*rest != '-') return NULL;
  other.machine = strtoull(rest + 1, NULL, 16);
  if (other.boot == self.boot && (other.machine == self.machine || !alone)) return NULL;

  file_path path = host_file(directory, other);
  if (alone && (!remote || other.boot == self.boot || other.machine == self.machine)) {
    return file_remove(directory->files, path.text);
  }
  return status_new(
      STATUS_FAILED_PRECONDITION,
      "it is in use by another host. A directory serves one host only: give a cluster "
      "of several a rados:// store. If that host is down for good, remove %s",
      path.text);
}

static status *judge_host_files(directory_store *directory, bool alone, bool remote) {
  host_identity self = directory->files->host(directory->files);
  string_list names = {0};
  status *failure = directory_list(directory->files, PATH("%s/hosts", directory->root), &names);
  for (size_t i = 0; i < names.count && !failure; i++) {
    failure = judge_host_file(directory, names.items[i], self, alone, remote);
  }
  string_list_free(&names);
  return failure;
}

status *tenancy_claim_host(directory_store *directory, bool alone) {
  file_system *files = directory->files;
  volume facts;
  TRY(file_status(files->describe(files, directory->root, &facts), "examine", directory->root));
  file_path own = host_file(directory, files->host(files));
  bool already_claimed = files->exists(files, own.text) == 0;
  // Claim, then look: of two hosts that race, at least one sees the other.
  TRY(file_create_empty(files, own.text));
  status *failure = judge_host_files(directory, alone, facts.remote);
  if (failure && !already_claimed) status_free(file_remove(files, own.text));
  return failure ? failure : directory_sync(files, PATH("%s/hosts", directory->root));
}

void tenancy_release_host(directory_store *directory) {
  file_system *files = directory->files;
  int gate;
  status *failure = enter_gate(directory, deadline_after(SECOND_US), &gate);
  if (!failure) {
    if (files->lock(files, directory->lock_file, LOCK_MODE_EXCLUSIVE) == 0) {
      // Other containers of this boot have files of their own.
      failure = judge_host_files(directory, true, true);
      status_free(file_remove(files, host_file(directory, files->host(files)).text));
    }
    // Before the gate, or the next process in would find the store taken.
    files->close(files, directory->lock_file);
    directory->lock_file = -1;
    files->close(files, gate);
  }
  status_free(failure); // A claim left behind is what a crash leaves too.
}
