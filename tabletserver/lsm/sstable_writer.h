// Writes one SSTable. Needs only a store, and memory for one section. One thread at a time.
#pragma once

#include "common/model/tablet.h"
#include "common/store/store.h"
#include "tabletserver/lsm/sstable_format.h"

typedef struct sstable_writer sstable_writer;

typedef struct sstable_options {
  const schema *table; // Borrowed for the writer's life.
  uint32_t group_id;   // One of the table's groups.
  int64_t written_us, judged_us;
} sstable_options;

MUST_USE status *sstable_writer_open(store *storage, const char *name,
                                     const sstable_options *options, sstable_writer **out);
// Records come in the order of record.h. After a failure the writer can only be abandoned.
MUST_USE status *sstable_writer_add(sstable_writer *writer, const record *added);
size_t sstable_writer_memory_bytes(const sstable_writer *writer);
// The file so far, without the open section.
uint64_t sstable_writer_stored_bytes(const sstable_writer *writer);
// Makes the file durable. Frees the writer; on failure the file is deleted.
MUST_USE status *sstable_writer_finish(sstable_writer *writer);
// Frees the writer and deletes the file.
void sstable_writer_abandon(sstable_writer *writer);
