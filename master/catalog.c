#include "master/catalog.h"

#include "common/base/encoding.h"
#include "common/wire/backup_wire.h"
#include "master/catalog_record.h"
#include "master/policy_draft.h"
#include "stele/v1/catalog.pb-c.h"

#include <inttypes.h>

// A server that is further behind than this gets the whole map.
enum { HISTORY_CHANGES = 1 << 16 };

catalog *catalog_new(void) {
  catalog *state = NEW(catalog);
  TAILQ_INIT(&state->unowned);
  INVARIANT(!policy_new(NULL, &state->access));
  state->map_version = state->history_start = 1;
  return state;
}

catalog_table *catalog_table_by_id(const catalog *state, uint64_t id) {
  return map_get(&state->tables, KEY_OF(id));
}

catalog_table *catalog_table_named(const catalog *state, const char *name) {
  return map_get(&state->tables_by_name, bytes_of_string(name));
}

catalog_tablet *catalog_tablet_by_id(const catalog *state, uint64_t id) {
  return map_get(&state->tablets, KEY_OF(id));
}

catalog_server *catalog_server_named(const catalog *state, const char *name) {
  return map_get(&state->servers, bytes_of_string(name));
}

catalog_server *catalog_server_at(const catalog *state, const char *address) {
  catalog_server *found = NULL;
  MAP_FOREACH (catalog_server, server, &state->servers) {
    if (server->dead || strcmp(server->address, address) != 0) continue;
    if (!found || server->heard_at_us > found->heard_at_us) found = server;
  }
  return found;
}

bool catalog_remembers_request(const catalog *state, uint64_t request_id) {
  for (size_t i = 0; request_id && i < REMEMBERED_REQUESTS; i++) {
    if (state->requests[i] == request_id) return true;
  }
  return false;
}

void tablet_activity_clear(tablet_activity *activity) {
  bytes_free(activity->size_split_key);
  bytes_free(activity->load_split_key);
  bytes_free(activity->hot_row);
  free(activity->problem);
  activity->size_split_key = activity->load_split_key = activity->hot_row = NO_BYTES;
  activity->problem = NULL;
  activity->memtable_bytes = 0;
  activity->reads_per_second = activity->writes_per_second = 0;
}

double tablet_rate(const catalog_tablet *tablet, int64_t now_us) {
  const tablet_activity *activity = &tablet->activity;
  double reported = activity->reads_per_second + activity->writes_per_second;
  bool inherits = !tablet->owner || now_us < activity->inherited_until_us;
  return inherits ? MAX_OF(reported, activity->inherited_rate) : reported;
}

uint64_t tablet_bytes(const catalog_tablet *tablet) {
  return tablet->activity.stored_bytes + tablet->activity.memtable_bytes;
}

// ---- History

// `changed_version`, if given, is the changed object's, and keeps it from being noted twice.
static void note_change(catalog *state, map_change_kind kind, uint64_t id,
                        uint64_t *changed_version) {
  uint64_t version = state->map_version + 1;
  if (changed_version && *changed_version == version) return;
  if (changed_version) *changed_version = version;
  ARRAY_PUSH(&state->history, (map_change){version, id, kind});
}

static void publish_changes(catalog *state) {
  size_t count = state->history.count;
  if (count == 0) return;
  map_change *changes = state->history.items;
  state->map_version = changes[count - 1].version;
  if (count < 2 * HISTORY_CHANGES) return;
  state->history_start = changes[count - HISTORY_CHANGES - 1].version;
  memmove(changes, changes + count - HISTORY_CHANGES, HISTORY_CHANGES * sizeof *changes);
  state->history.count = HISTORY_CHANGES;
}

// ---- References to files and logs

static void hold_file(catalog *state, const char *name) {
  bytes key = bytes_of_string(name);
  catalog_file *file = map_get(&state->files, key);
  if (!file) {
    file = allocate_zeroed(1, sizeof *file + key.size + 1);
    file->named_since = state->record_count;
    bytes_put(file->name, key);
    map_put(&state->files, bytes_of(file->name, key.size), file);
  }
  file->references++;
}

static void release_file(catalog *state, const char *name) {
  catalog_file *file = map_get(&state->files, bytes_of_string(name));
  if (--file->references > 0) return;
  state->garbage_events++;
  if (state->dropped_files) ARRAY_PUSH(state->dropped_files, string_copy(name));
  free(map_remove(&state->files, bytes_of_string(name)));
}

static void hold_manifest(catalog *state, const manifest *contents) {
  for (size_t i = 0; i < contents->file_count; i++) hold_file(state, contents->files[i].name);
  for (size_t i = 0; i < contents->result_file_count; i++) {
    hold_file(state, contents->result_files[i]);
  }
  for (size_t i = 0; i < contents->log_count; i++) {
    catalog_server_named(state, contents->logs[i].name)->log_references++;
  }
}

static void release_manifest(catalog *state, const manifest *contents) {
  for (size_t i = 0; i < contents->file_count; i++) release_file(state, contents->files[i].name);
  for (size_t i = 0; i < contents->result_file_count; i++) {
    release_file(state, contents->result_files[i]);
  }
  for (size_t i = 0; i < contents->log_count; i++) {
    catalog_server *writer = catalog_server_named(state, contents->logs[i].name);
    if (--writer->log_references == 0 && writer->dead) state->garbage_events++;
  }
}

// ---- Tablets

static void unlink_tablet(catalog *state, catalog_tablet *tablet) {
  tablet_queue *list = tablet->owner ? &tablet->owner->tablets : &state->unowned;
  TAILQ_REMOVE(list, tablet, link);
  if (tablet->owner) tablet->owner->tablet_count--;
}

static void link_tablet(catalog *state, catalog_tablet *tablet, catalog_server *owner) {
  tablet_queue *list = owner ? &owner->tablets : &state->unowned;
  TAILQ_INSERT_TAIL(list, tablet, link);
  if (owner) owner->tablet_count++;
  tablet->owner = owner;
  tablet->location.address = owner ? owner->address : "";
}

static void change_owner(catalog *state, catalog_tablet *tablet, catalog_server *owner) {
  tablet_activity *activity = &tablet->activity;
  if (tablet->owner) {
    free(activity->last_owner);
    activity->last_owner = string_copy(tablet->owner->name);
    activity->inherited_rate = activity->reads_per_second + activity->writes_per_second;
    tablet_activity_clear(activity);
  }
  unlink_tablet(state, tablet);
  link_tablet(state, tablet, owner);
  note_change(state, TABLET_CHANGED, tablet->location.id, &tablet->changed_version);
}

static void tablet_free(catalog_tablet *tablet) {
  tablet_activity_clear(&tablet->activity);
  free(tablet->activity.last_owner);
  arena_free(&tablet->pool);
  free(tablet);
}

// Leaves the table's index to the caller.
static void remove_tablet(catalog *state, catalog_tablet *tablet) {
  release_manifest(state, &tablet->contents);
  unlink_tablet(state, tablet);
  map_remove(&state->tablets, KEY_OF(tablet->location.id));
  tablet_free(tablet);
}

static status *bad_tablet(uint64_t id, const char *fault) {
  return status_new(STATUS_DATA_LOSS, "tablet %016" PRIx64 " %s", id, fault);
}

static status *check_tablet(const catalog *state, const tablet_entry *entry) {
  const catalog_table *table = catalog_table_by_id(state, entry->table_id);
  const catalog_tablet *known = catalog_tablet_by_id(state, entry->id);
  const catalog_server *owner = catalog_server_named(state, entry->owner);
  if (!table) return bad_tablet(entry->id, "belongs to no table");
  if (*entry->owner && (!owner || owner->dead)) return bad_tablet(entry->id, "has a dead owner");
  for (size_t i = 0; i < entry->contents.log_count; i++) {
    if (!catalog_server_named(state, entry->contents.logs[i].name)) {
      return bad_tablet(entry->id, "names an unknown log");
    }
  }
  if (!known) {
    bool fits = !row_range_is_empty(entry->range) &&
                !tablet_index_find_overlap(&table->tablets, entry->range);
    return fits ? NULL : bad_tablet(entry->id, "is empty or overlaps another");
  }
  bool same = known->table == table && row_range_covers(known->location.range, entry->range) &&
              row_range_covers(entry->range, known->location.range);
  return same ? NULL : bad_tablet(entry->id, "has changed its range");
}

static catalog_tablet *add_tablet(catalog *state, const tablet_entry *entry) {
  catalog_tablet *tablet = NEW(catalog_tablet);
  tablet->location = (tablet_location){.id = entry->id, .range = entry->range};
  tablet->table = catalog_table_by_id(state, entry->table_id);
  link_tablet(state, tablet, NULL);
  map_put(&state->tablets, KEY_OF(tablet->location.id), tablet);
  tablet_index_insert(&tablet->table->tablets, &tablet->location);
  note_change(state, TABLET_CHANGED, entry->id, &tablet->changed_version);
  return tablet;
}

static status *put_tablet(catalog *state, const tablet_entry *entry) {
  TRY(check_tablet(state, entry));
  catalog_tablet *tablet = catalog_tablet_by_id(state, entry->id);
  if (!tablet) tablet = add_tablet(state, entry);

  hold_manifest(state, &entry->contents);
  release_manifest(state, &tablet->contents);
  arena_free(&tablet->pool);
  tablet->contents = manifest_copy(&tablet->pool, &entry->contents);
  tablet->location.range = row_range_copy(&tablet->pool, entry->range);
  tablet->activity.stored_bytes = 0;
  for (size_t i = 0; i < entry->contents.file_count; i++) {
    tablet->activity.stored_bytes += entry->contents.files[i].bytes;
  }

  catalog_server *owner = *entry->owner ? catalog_server_named(state, entry->owner) : NULL;
  if (owner != tablet->owner) change_owner(state, tablet, owner);
  if (entry->epoch != tablet->epoch || entry->release != tablet->release) {
    note_change(state, TABLET_CHANGED, entry->id, &tablet->changed_version);
  }
  tablet->epoch = entry->epoch;
  tablet->release = entry->release;
  tablet->user_boundary = entry->user_boundary;
  return NULL;
}

static status *apply_tablet(catalog *state, arena *pool,
                            const Stele__V1__CatalogEntry__Tablet *wire) {
  return put_tablet(
      state, &(tablet_entry){.id = wire->id,
                             .table_id = wire->table_id,
                             .range = {bytes_from_wire(wire->start), bytes_from_wire(wire->end)},
                             .owner = wire->owner,
                             .epoch = wire->epoch,
                             .release = wire->release,
                             .user_boundary = wire->user_boundary,
                             .contents = manifest_from_wire(pool, wire->manifest)});
}

static status *drop_tablet(catalog *state, uint64_t id) {
  catalog_tablet *tablet = catalog_tablet_by_id(state, id);
  if (!tablet) return bad_tablet(id, "is dropped but unknown");
  tablet_index_remove(&tablet->table->tablets, &tablet->location);
  remove_tablet(state, tablet);
  note_change(state, TABLET_DROPPED, id, NULL);
  return NULL;
}

// ---- Users and grants

// Takes `policy`. NULL changes nothing.
static void replace_access(catalog *state, access_policy *policy) {
  if (!policy) return;
  policy_release(state->access);
  state->access = policy;
  note_change(state, ACCESS_CHANGED, 0, NULL);
}

static status *apply_access(catalog *state, const Stele__V1__AccessPolicy *wire) {
  access_policy *policy;
  TRY(policy_new(wire, &policy));
  replace_access(state, policy);
  return NULL;
}

// ---- Tables

static status *apply_table(catalog *state, const Stele__V1__Schema *wire) {
  catalog_table *table = catalog_table_by_id(state, wire->table_id);
  if (table != catalog_table_named(state, wire->name)) {
    return status_new(STATUS_DATA_LOSS, "a table's name and id do not match");
  }
  schema *definition;
  TRY(schema_from_wire(wire, &definition));
  if (table) {
    replace_access(state, policy_without_stale_grants(state->access, table->id, definition));
  } else {
    table = NEW(catalog_table);
    table->id = wire->table_id;
    map_put(&state->tables, KEY_OF(table->id), table);
  }
  map_put(&state->tables_by_name, bytes_of_string(definition->name), table);
  schema_release(table->definition);
  table->definition = definition;
  note_change(state, TABLE_CHANGED, table->id, &table->changed_version);
  return NULL;
}

static void table_free(catalog_table *table) {
  schema_release(table->definition);
  ARRAY_FREE(&table->tablets);
  free(table);
}

static status *drop_table(catalog *state, uint64_t id) {
  catalog_table *table = map_remove(&state->tables, KEY_OF(id));
  if (!table) return status_new(STATUS_DATA_LOSS, "an unknown table is dropped");
  map_remove(&state->tables_by_name, bytes_of_string(table->definition->name));
  for (size_t i = 0; i < table->tablets.count; i++) remove_tablet(state, table_tablet(table, i));
  table_free(table);
  note_change(state, TABLE_DROPPED, id, NULL);
  replace_access(state, policy_without_stale_grants(state->access, id, NULL));
  return NULL;
}

// ---- Servers

static status *apply_server(catalog *state, const Stele__V1__CatalogEntry__Server *wire) {
  catalog_server *server = catalog_server_named(state, wire->name);
  if (!server) {
    server = NEW(catalog_server);
    server->name = string_copy(wire->name);
    server->address = string_copy(wire->address);
    TAILQ_INIT(&server->tablets);
    map_put(&state->servers, bytes_of_string(server->name), server);
  }
  if (server->dead && !wire->dead) return status_new(STATUS_DATA_LOSS, "a dead server returns");
  server->log_floor = wire->log_floor;
  server->commit_sequence = wire->commit_sequence;
  server->drained = wire->drained;
  server->dead = wire->dead;
  if (!server->dead) return NULL;

  state->garbage_events++;
  for (catalog_tablet *tablet; (tablet = TAILQ_FIRST(&server->tablets));) {
    tablet->release = false;
    change_owner(state, tablet, NULL);
  }
  return NULL;
}

static void server_free(catalog_server *server) {
  free(server->name);
  free(server->address);
  free(server);
}

static status *drop_server(catalog *state, const char *name) {
  catalog_server *server = catalog_server_named(state, name);
  if (!server || !server->dead || server->log_references > 0) {
    return status_new(STATUS_DATA_LOSS, "a server is dropped while it is needed");
  }
  map_remove(&state->servers, bytes_of_string(name));
  server_free(server);
  return NULL;
}

// ---- Backups

static void backup_free(catalog_backup *backup) {
  arena_free(&backup->pool);
  free(backup);
}

static void drop_backup(catalog *state, const char *name) {
  catalog_backup *backup = map_remove(&state->backups, bytes_of_string(name));
  if (!backup) return;
  IMAGE_FOREACH_REFERENCE (file, backup->image) release_file(state, file->name);
  backup_free(backup);
}

static status *apply_backup(catalog *state, const Stele__V1__BackupImage *image) {
  TRY(backup_image_validate(image));
  catalog_backup *backup = NEW(catalog_backup);
  INVARIANT(!message_copy(&backup->pool, &image->base, &backup->image));
  IMAGE_FOREACH_REFERENCE (file, image) hold_file(state, file->name);
  drop_backup(state, image->about->name);
  map_put(&state->backups, bytes_of_string(backup->image->about->name), backup);
  state->no_expiry_before_us = 0;
  return NULL;
}

static status *apply_arrival(catalog *state, const Stele__V1__FileArrival *arrival) {
  catalog_backup *backup = map_get(&state->backups, bytes_of_string(arrival->backup));
  if (!backup || arrival->position >= backup->image->n_files) {
    return status_new(STATUS_DATA_LOSS, "a file arrives that no backup awaits");
  }
  Stele__V1__BackupFile *arrived = backup->image->files[arrival->position];
  arrived->arrived = true;
  // A listing of the store from before now may lack it.
  catalog_file *file = map_get(&state->files, bytes_of_string(arrived->name));
  if (file) file->named_since = state->record_count;
  return NULL;
}

// ---- Records

static status *apply_entry(catalog *state, arena *pool, bytes encoded) {
  Stele__V1__CatalogEntry *entry;
  TRY(message_unpack_own(pool, &stele__v1__catalog_entry__descriptor, encoded, &entry));
  switch (entry->edit_case) {
    case STELE__V1__CATALOG_ENTRY__EDIT_TABLE:
      return apply_table(state, entry->table);
    case STELE__V1__CATALOG_ENTRY__EDIT_DROPPED_TABLE:
      return drop_table(state, entry->dropped_table);
    case STELE__V1__CATALOG_ENTRY__EDIT_TABLET:
      return apply_tablet(state, pool, entry->tablet);
    case STELE__V1__CATALOG_ENTRY__EDIT_DROPPED_TABLET:
      return drop_tablet(state, entry->dropped_tablet);
    case STELE__V1__CATALOG_ENTRY__EDIT_SERVER:
      return apply_server(state, entry->server);
    case STELE__V1__CATALOG_ENTRY__EDIT_DROPPED_SERVER:
      return drop_server(state, entry->dropped_server);
    case STELE__V1__CATALOG_ENTRY__EDIT_ACCESS:
      return apply_access(state, entry->access);
    case STELE__V1__CATALOG_ENTRY__EDIT_BACKUP:
      return apply_backup(state, entry->backup);
    case STELE__V1__CATALOG_ENTRY__EDIT_DROPPED_BACKUP:
      drop_backup(state, entry->dropped_backup);
      return NULL;
    case STELE__V1__CATALOG_ENTRY__EDIT_ARRIVAL:
      return apply_arrival(state, entry->arrival);
    case STELE__V1__CATALOG_ENTRY__EDIT_REQUEST_ID:
      state->requests[state->request_count++ % REMEMBERED_REQUESTS] = entry->request_id;
      return NULL;
    case STELE__V1__CATALOG_ENTRY__EDIT_MAP_VERSION:
      state->map_version = state->history_start = entry->map_version;
      state->history.count = 0;
      return NULL;
    default:
      return status_new(STATUS_DATA_LOSS, "an entry is of an unknown kind");
  }
}

status *catalog_apply(catalog *state, bytes record) {
  decoder in = decoder_of(record);
  uint64_t format = decode_varint(&in);
  if (format > CATALOG_FORMAT) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "the catalog has format %" PRIu64 " and this program reads format %d; run a "
                      "newer version of Stele",
                      format, CATALOG_FORMAT);
  }
  if (format != CATALOG_FORMAT) decoder_fail(&in);
  while (in.rest.size > 0) {
    bytes encoded = decode_sized(&in);
    if (in.failed) break;
    uint64_t space[512];
    arena pool = arena_over(space, sizeof space);
    status *failure = apply_entry(state, &pool, encoded);
    arena_free(&pool);
    TRY(status_recode(failure, STATUS_DATA_LOSS));
  }
  if (in.failed) return status_new(STATUS_DATA_LOSS, "a catalog record is malformed");
  publish_changes(state);
  state->record_count++;
  return NULL;
}

void catalog_free(catalog *state) {
  if (!state) return;
  MAP_FOREACH (catalog_tablet, tablet, &state->tablets) tablet_free(tablet);
  MAP_FOREACH (catalog_table, table, &state->tables) table_free(table);
  MAP_FOREACH (catalog_server, server, &state->servers) server_free(server);
  MAP_FOREACH (catalog_file, file, &state->files) free(file);
  MAP_FOREACH (catalog_backup, backup, &state->backups) backup_free(backup);
  map_free(&state->backups);
  map_free(&state->tablets);
  map_free(&state->tables);
  map_free(&state->tables_by_name);
  map_free(&state->servers);
  map_free(&state->files);
  ARRAY_FREE(&state->history);
  policy_release(state->access);
  free(state);
}
