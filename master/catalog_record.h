// Builds a record of the catalog's journal in a buffer. An empty buffer is no record.
//
//   record := format:varint (size:varint entry:CatalogEntry)*
//
// The journal checksums each record and stores it whole or not at all. Its entries apply in order.
#pragma once

#include "common/base/buffer.h"
#include "master/catalog.h"

enum { CATALOG_FORMAT = 1 };

// What is stored of a tablet. Borrows everything.
typedef struct tablet_entry {
  uint64_t id, table_id;
  row_range range;
  const char *owner; // Empty for none.
  uint64_t epoch;
  bool release, user_boundary;
  manifest contents;
} tablet_entry;

// What is stored of a server. Borrows its strings.
typedef struct server_record {
  const char *name, *address;
  uint64_t log_floor, commit_sequence;
  bool dead, drained;
} server_record;

tablet_entry tablet_entry_of(const catalog_tablet *tablet);
// Gives the tablet to `owner` at the next epoch, and adds that owner's log to its manifest.
void tablet_entry_assign(arena *pool, tablet_entry *entry, const char *owner);
server_record server_record_of(const catalog_server *server);

void record_table(buffer *record, const schema *table);
void record_dropped_table(buffer *record, uint64_t id);
void record_tablet(buffer *record, const tablet_entry *entry);
void record_dropped_tablet(buffer *record, uint64_t id);
// Asks the owner to give the tablet up.
void record_release(buffer *record, const catalog_tablet *tablet);
void record_server(buffer *record, server_record server);
void record_dropped_server(buffer *record, const char *name);
void record_access(buffer *record, const Stele__V1__AccessPolicy *policy);
void record_backup(buffer *record, const Stele__V1__BackupImage *image);
void record_dropped_backup(buffer *record, const char *name);
void record_arrival(buffer *record, const Stele__V1__FileArrival *arrival);
// Does nothing for an id of 0.
void record_request(buffer *record, uint64_t request_id);

// The record that turns a new catalog into `state`.
void record_snapshot(buffer *record, const catalog *state);
