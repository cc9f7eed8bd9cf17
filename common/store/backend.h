// What a kind of storage has to provide. Names are checked before they get here; records, their
// checksums and the rules for where a journal ends are in journal/.
//
// To a backend, a journal is a fence, a label and some numbered segments. The label is a short
// string that can be swapped atomically; a segment is an array of bytes.
#pragma once

#include "common/base/worker_pool.h"
#include "common/store/store.h"

// A backend's own structs begin with these five.
struct store {
  const struct store_backend *backend;
  uint64_t id;
  worker_pool *background;
  // A journal's segments start small, so that it is cheap to create, and grow to the full size.
  uint64_t first_segment_bytes, full_segment_bytes;
  size_t read_ahead_bytes; // Of a journal.
};

struct blob_writer {
  store *storage;
};

struct blob {
  store *storage;
  char *location; // For messages.
  uint64_t size;
};

// The right to write a journal, until it is fenced.
typedef struct journal_claim {
  store *storage;
} journal_claim;

typedef struct segment_writer {
  uint64_t capacity; // Writes below this offset do not run out of space.
} segment_writer;

typedef ARRAY(uint64_t) segment_list;

typedef struct segment_plan {
  uint64_t index, capacity;
  bool prewrite; // Many small appends are expected, so it pays to make each cheaper.
} segment_plan;

// As in store.h, but the list may be in any order.
typedef struct blob_backend {
  status *(*create)(store *storage, const char *name, blob_writer **out);
  status *(*append)(blob_writer *writer, bytes data);
  status *(*commit)(blob_writer *writer);
  void (*release)(blob_writer *writer, bool keep);
  status *(*open)(store *storage, const char *name, blob **out);
  status *(*read)(blob *source, uint64_t offset, size_t size, void *destination);
  // Optional.
  bool (*read_if_ready)(blob *source, uint64_t offset, size_t size, void *destination);
  void (*close)(blob *source);
  status *(*list)(store *storage, string_list *names);
  status *(*remove)(store *storage, const char *name);
} blob_backend;

typedef struct journal_backend {
  bool preallocates; // A segment is as long as its capacity, however little of it is written.

  // The writer's side. Once the journal is fenced or deleted, these report FENCED. What they do is
  // durable when they succeed. Calls on different segments may run at the same time.
  // The journal appears in one step, with its label and its first segment.
  status *(*create)(store *storage, const char *name, const char *label, segment_plan first,
                    journal_claim **claim, segment_writer **segment);
  status *(*check)(journal_claim *claim);
  void (*release)(journal_claim *claim);
  // May be repeated after RESOURCE_EXHAUSTED.
  status *(*create_segment)(journal_claim *claim, segment_plan plan, segment_writer **out);
  // Optional. Gives a segment that is no longer needed a new index; its bytes may stay.
  status *(*recycle_segment)(journal_claim *claim, uint64_t old_index, uint64_t new_index,
                             segment_writer **out);
  status *(*delete_segment)(journal_claim *claim, uint64_t index);
  status *(*grow_segment)(segment_writer *segment, uint64_t capacity);
  // Succeeds only if the bytes were durable before the journal was fenced. RESOURCE_EXHAUSTED
  // promises that `head` was not written.
  status *(*write_segment)(segment_writer *segment, uint64_t offset, bytes head, bytes body);
  void (*close_segment)(segment_writer *segment);

  // Everybody else's side. NOT_FOUND if there is no such journal.
  status *(*fence)(store *storage, const char *name);
  // The label is durable by the time it is returned. The caller frees it.
  status *(*read_label)(store *storage, const char *name, char **label);
  // Does nothing, successfully, unless the label is `expected`.
  status *(*swap_label)(store *storage, const char *name, const char *expected, const char *label);
  // These three need the journal fenced.
  status *(*list_segments)(store *storage, const char *name, segment_list *indexes);
  status *(*open_segment)(store *storage, const char *name, uint64_t index, blob **out);
  // Optional. Makes bytes durable that were read from a segment but perhaps never synced.
  status *(*harden_segment)(store *storage, const char *name, uint64_t index, uint64_t offset,
                            bytes contents);
  status *(*list)(store *storage, string_list *names);
  // Fences it too. Deleting what is absent succeeds.
  status *(*remove)(store *storage, const char *name);
} journal_backend;

typedef struct store_backend {
  void (*close)(store *storage);
  uint64_t (*free_bytes)(store *storage);
  const blob_backend *blobs;
  const journal_backend *journals;
} store_backend;

void store_init(store *storage, const store_backend *backend, uint64_t id);
MUST_USE status *store_check_name(const char *name);

// What a store keeps to say that it is one. `location` is for messages.
enum { STORE_MARKER_BYTES = 28 };
void store_marker_encode(uint64_t id, uint8_t marker[STORE_MARKER_BYTES]);
MUST_USE status *store_marker_decode(bytes marker, const char *location, uint64_t *id);
