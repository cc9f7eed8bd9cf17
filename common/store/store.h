// The store holds the whole database, as write-once blobs and append-only journals.
//
// Names are flat, made of letters, digits, '.', '_' and '-', and never reused (the store
// forgets a name once it is deleted, so that is the caller's duty). Blobs and journals
// are separate name spaces. A store and its open blobs are thread-safe; a writer, journal or
// journal reader belongs to one thread at a time. Every call may block. A full store reports
// RESOURCE_EXHAUSTED.
#pragma once

#include "common/base/buffer.h"
#include "common/base/status.h"

typedef struct store store;

typedef enum store_access {
  STORE_SHARED,    // With the other processes of a cluster.
  STORE_EXCLUSIVE, // Refused while any other process has the store open, and refuses them.
} store_access;

// INVALID_ARGUMENT for a path that is empty or too long, and for a URL, which could pass for one.
MUST_USE status *store_check_directory_path(const char *path);
// Creates the store if `path` is missing or empty.
MUST_USE status *store_open_directory(const char *path, store_access access, store **out);
// Close its blobs, writers, journals and readers first.
void store_close(store *storage);

// Chosen at random when the store was created; tells one database from another.
uint64_t store_id(const store *storage);
// How much more can be written. UINT64_MAX if there is no telling.
uint64_t store_free_bytes(store *storage);

// ---- Blobs. Their contents, checksums included, are the caller's business.

typedef struct blob_writer blob_writer;
typedef struct blob blob;

MUST_USE status *blob_writer_open(store *storage, const char *name, blob_writer **out);
MUST_USE status *blob_writer_append(blob_writer *writer, bytes data);
// Makes the blob and its name durable. Frees the writer; on failure the blob is deleted.
MUST_USE status *blob_writer_finish(blob_writer *writer);
// Frees the writer and deletes the blob.
void blob_writer_abandon(blob_writer *writer);

// The store bounds its descriptors itself, so any number of blobs may be open. Deleting a blob
// may make it unreadable even where it is open. An unfinished one opens as some prefix of itself.
MUST_USE status *blob_open(store *storage, const char *name, blob **out);
uint64_t blob_size(const blob *source);
// Reads exactly `size` bytes; DATA_LOSS if the blob is shorter.
MUST_USE status *blob_read(blob *source, uint64_t offset, size_t size, void *destination);
// The same, only if the bytes are in memory. Never blocks, and leaves any failure to blob_read.
bool blob_read_if_ready(blob *source, uint64_t offset, size_t size, void *destination);
void blob_close(blob *source);

MUST_USE status *store_write_blob(store *storage, const char *name, bytes contents);
MUST_USE status *store_read_blob(store *storage, const char *name, buffer *contents);
// Sorted. Includes unfinished blobs, so that what a crash left behind can be collected.
MUST_USE status *store_list_blobs(store *storage, string_list *names);
// Deleting what is absent succeeds.
MUST_USE status *store_delete_blob(store *storage, const char *name);

// ---- Journals. Records are numbered from 0, checksummed, and appear whole or not at all.

typedef struct journal journal;
typedef struct journal_reader journal_reader;

// ALREADY_EXISTS if the name is taken: of several racing creators, one wins.
MUST_USE status *journal_create(store *storage, const char *name, journal **out);
// Appends one non-empty record of up to 1 GiB, and syncs it. The outcomes:
//   success             durable, and every reader after a seal sees it
//   RESOURCE_EXHAUSTED  nothing was written; the append may be tried again
//   FENCED              the journal was sealed; readers may or may not see the record
//   OUTCOME_UNKNOWN     a write or sync failed; readers may or may not see the record
// After either of the last two, every later append fails too.
MUST_USE status *journal_append(journal *writer, bytes record);
// FENCED if the journal has been sealed. Writes nothing.
MUST_USE status *journal_check(journal *writer);
// Lets the store discard the records below `first_needed`. Unlike the other calls on a journal, it
// may run beside an append.
MUST_USE status *journal_trim(journal *writer, uint64_t first_needed);
void journal_close(journal *writer);

// Fixes the journal's end, once, for every later reader. No append succeeds afterwards, even when
// the journal has been deleted. Idempotent, from any process. NOT_FOUND if there is no such
// journal; DATA_LOSS, with the writer fenced, if the segment that held its end is missing.
MUST_USE status *store_seal_journal(store *storage, const char *name);
// Sorted; sealed or not.
MUST_USE status *store_list_journals(store *storage, string_list *names);
// Seals it first. Deleting what is absent succeeds.
MUST_USE status *store_delete_journal(store *storage, const char *name);

// Reads a sealed journal from record `first` on. A torn last append ends the journal; any other
// damaged or missing record from `first` on is DATA_LOSS naming the file.
MUST_USE status *journal_reader_open(store *storage, const char *name, uint64_t first,
                                     journal_reader **out);
// The record is borrowed until the next call, and empty at the end.
MUST_USE status *journal_reader_next(journal_reader *reader, bytes *record);
void journal_reader_close(journal_reader *reader);
