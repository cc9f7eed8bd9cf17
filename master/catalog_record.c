#include "master/catalog_record.h"

#include "common/base/encoding.h"
#include "common/wire/catalog_wire.h"
#include "stele/v1/catalog.pb-c.h"

// Appends an entry whose `field` is `value`.
#define APPEND_ENTRY(record, KIND, field, value)                                                   \
  do {                                                                                             \
    Stele__V1__CatalogEntry entry_;                                                                \
    stele__v1__catalog_entry__init(&entry_);                                                       \
    entry_.edit_case = STELE__V1__CATALOG_ENTRY__EDIT_##KIND;                                      \
    entry_.field = (value);                                                                        \
    append_entry((record), &entry_.base);                                                          \
  } while (0)

static void append_entry(buffer *record, const ProtobufCMessage *entry) {
  if (record->size == 0) encode_varint(record, CATALOG_FORMAT);
  size_t size = protobuf_c_message_get_packed_size(entry);
  encode_varint(record, size);
  protobuf_c_message_pack(entry, buffer_extend(record, size));
}

tablet_entry tablet_entry_of(const catalog_tablet *tablet) {
  return (tablet_entry){.id = tablet->location.id,
                        .table_id = tablet->table->id,
                        .range = tablet->location.range,
                        .owner = tablet->owner ? tablet->owner->name : "",
                        .epoch = tablet->epoch,
                        .release = tablet->release,
                        .user_boundary = tablet->user_boundary,
                        .contents = tablet->contents};
}

void tablet_entry_assign(arena *pool, tablet_entry *entry, const char *owner) {
  entry->owner = owner;
  entry->epoch++;
  entry->release = false;
  manifest *contents = &entry->contents;
  log_ref *logs = ARENA_NEW(pool, log_ref, contents->log_count + 1);
  for (size_t i = 0; i < contents->log_count; i++) logs[i] = contents->logs[i];
  logs[contents->log_count++] = (log_ref){.name = owner, .epoch = entry->epoch};
  contents->logs = logs;
}

server_record server_record_of(const catalog_server *server) {
  return (server_record){.name = server->name,
                         .address = server->address,
                         .log_floor = server->log_floor,
                         .commit_sequence = server->commit_sequence,
                         .dead = server->dead,
                         .drained = server->drained};
}

void record_table(buffer *record, const schema *table) {
  arena pool = {0};
  APPEND_ENTRY(record, TABLE, table, schema_to_wire(&pool, table));
  arena_free(&pool);
}

void record_dropped_table(buffer *record, uint64_t id) {
  APPEND_ENTRY(record, DROPPED_TABLE, dropped_table, id);
}

void record_tablet(buffer *record, const tablet_entry *entry) {
  uint64_t space[512];
  arena pool = arena_over(space, sizeof space);
  Stele__V1__CatalogEntry__Tablet wire = STELE__V1__CATALOG_ENTRY__TABLET__INIT;
  wire.id = entry->id;
  wire.table_id = entry->table_id;
  wire.start = bytes_to_wire(entry->range.start);
  wire.end = bytes_to_wire(entry->range.end);
  wire.owner = (char *)entry->owner;
  wire.epoch = entry->epoch;
  wire.release = entry->release;
  wire.user_boundary = entry->user_boundary;
  wire.manifest = manifest_to_wire(&pool, &entry->contents);
  APPEND_ENTRY(record, TABLET, tablet, &wire);
  arena_free(&pool);
}

void record_dropped_tablet(buffer *record, uint64_t id) {
  APPEND_ENTRY(record, DROPPED_TABLET, dropped_tablet, id);
}

void record_release(buffer *record, const catalog_tablet *tablet) {
  tablet_entry entry = tablet_entry_of(tablet);
  entry.release = true;
  record_tablet(record, &entry);
}

void record_server(buffer *record, server_record server) {
  Stele__V1__CatalogEntry__Server wire = STELE__V1__CATALOG_ENTRY__SERVER__INIT;
  wire.name = (char *)server.name;
  wire.address = (char *)server.address;
  wire.log_floor = server.log_floor;
  wire.commit_sequence = server.commit_sequence;
  wire.dead = server.dead;
  wire.drained = server.drained;
  APPEND_ENTRY(record, SERVER, server, &wire);
}

void record_dropped_server(buffer *record, const char *name) {
  APPEND_ENTRY(record, DROPPED_SERVER, dropped_server, (char *)name);
}

void record_access(buffer *record, const Stele__V1__AccessPolicy *policy) {
  APPEND_ENTRY(record, ACCESS, access, (Stele__V1__AccessPolicy *)policy);
}

void record_backup(buffer *record, const Stele__V1__BackupImage *image) {
  APPEND_ENTRY(record, BACKUP, backup, (Stele__V1__BackupImage *)image);
}

void record_dropped_backup(buffer *record, const char *name) {
  APPEND_ENTRY(record, DROPPED_BACKUP, dropped_backup, (char *)name);
}

void record_arrival(buffer *record, const Stele__V1__FileArrival *arrival) {
  APPEND_ENTRY(record, ARRIVAL, arrival, (Stele__V1__FileArrival *)arrival);
}

void record_request(buffer *record, uint64_t request_id) {
  if (request_id) APPEND_ENTRY(record, REQUEST_ID, request_id, request_id);
}

void record_snapshot(buffer *record, const catalog *state) {
  MAP_FOREACH (catalog_server, server, &state->servers) {
    record_server(record, server_record_of(server));
  }
  MAP_FOREACH (catalog_table, table, &state->tables) {
    record_table(record, table->definition);
    for (size_t i = 0; i < table->tablets.count; i++) {
      tablet_entry entry = tablet_entry_of(table_tablet(table, i));
      record_tablet(record, &entry);
    }
  }
  MAP_FOREACH (catalog_backup, backup, &state->backups) record_backup(record, backup->image);
  if (policy_wire(state->access)->version) record_access(record, policy_wire(state->access));
  for (size_t i = 0; i < REMEMBERED_REQUESTS; i++) {
    record_request(record, state->requests[(state->request_count + i) % REMEMBERED_REQUESTS]);
  }
  APPEND_ENTRY(record, MAP_VERSION, map_version, state->map_version);
}
