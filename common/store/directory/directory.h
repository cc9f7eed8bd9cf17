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

status *directory_blob_create(store *storage, const char *name, blob_writer **out);
status *directory_blob_append(blob_writer *base, bytes data);
status *directory_blob_commit(blob_writer *base);
void directory_blob_release(blob_writer *base, bool keep);
status *directory_blob_open(store *storage, const char *name, blob **out);
status *directory_blob_read(blob *base, uint64_t offset, size_t size, void *destination);
void directory_blob_close(blob *base);
status *directory_blob_list(store *storage, string_list *names);
status *directory_blob_delete(store *storage, const char *name);

// ---- journals.c

status *directory_journal_create(store *storage, const char *name, const char *label,
                                 segment_plan first, journal_claim **claim_out,
                                 segment_writer **segment_out);
status *directory_journal_check(journal_claim *base);
void directory_journal_release(journal_claim *base);
status *directory_segment_create(journal_claim *base, segment_plan plan, segment_writer **out);
status *directory_segment_recycle(journal_claim *base, uint64_t old_index, uint64_t new_index,
                                  segment_writer **out);
status *directory_segment_delete(journal_claim *base, uint64_t index);
status *directory_segment_grow(segment_writer *base, uint64_t capacity);
status *directory_segment_write(segment_writer *base, uint64_t offset, bytes head, bytes body);
void directory_segment_close(segment_writer *base);
status *directory_journal_fence(store *storage, const char *name);
status *directory_label_read(store *storage, const char *name, char **label);
status *directory_label_swap(store *storage, const char *name, const char *expected,
                             const char *label);
status *directory_segment_list(store *storage, const char *name, segment_list *indexes);
status *directory_segment_open(store *storage, const char *name, uint64_t index, blob **out);
status *directory_segment_harden(store *storage, const char *name, uint64_t index, uint64_t offset,
                                 bytes contents);
status *directory_journal_list(store *storage, string_list *names);
status *directory_journal_delete(store *storage, const char *name);
