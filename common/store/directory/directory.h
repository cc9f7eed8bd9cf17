// The directory store's parts, to each other. Its layout:
//
//   stele-store              the marker
//   stele-gate, stele-lock   see tenancy.c
//   hosts/                   likewise
//   blobs/NAME
//   journals/NAME/           see journals.c
//   staging/                 journals being created
//   trash/                   journals being deleted
#pragma once

#include "common/base/thread.h"
#include "common/store/backend.h"
#include "common/store/directory/files.h"

#include <sys/queue.h>

#define GATE_FILE "stele-gate"
#define LOCK_FILE "stele-lock"

typedef struct directory_store {
  store base;
  file_system *files;
  char *root;
  int lock_file;
  size_t max_blob_descriptors;

  mutex lock;                              // Guards the rest, and each blob's descriptor.
  TAILQ_HEAD(, directory_blob) idle_blobs; // Hold a descriptor but no reader; least recent first.
  size_t blob_descriptors;
} directory_store;

static inline directory_store *directory_of(store *storage) {
  return CONTAINER_OF(storage, directory_store, base);
}

// ---- tenancy.c

// Keeps other processes from opening or closing the store until `*gate` is closed.
MUST_USE status *tenancy_enter_gate(directory_store *directory, int *gate);
// From inside the gate. `*alone` is true if no other process has the store open.
MUST_USE status *tenancy_lock(directory_store *directory, store_access access, bool *alone);
MUST_USE status *tenancy_claim_host(directory_store *directory, bool alone);
void tenancy_release_host(directory_store *directory);

// ---- blobs.c

MUST_USE status *directory_open_for_reading(store *storage, const char *path, blob **out);
// The valid names in one of the root's folders.
MUST_USE status *directory_list_names(store *storage, const char *folder, string_list *names);

extern const blob_backend directory_blobs;

// ---- journals.c

extern const journal_backend directory_journals;
