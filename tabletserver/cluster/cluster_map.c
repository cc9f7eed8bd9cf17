#include "tabletserver/cluster/cluster_map.h"

enum { MAX_SERVERS_IN_REPLY = 16 };

typedef struct mapped_table {
  uint64_t id;
  schema *current;
  tablet_index tablets;
} mapped_table;

typedef struct mapped_server {
  size_t tablet_count;
  char address[];
} mapped_server;

typedef struct mapped_tablet {
  tablet_location location;
  mapped_table *table;
  mapped_server *owner;
  uint8_t keys[];
} mapped_tablet;

static mapped_server *server_hold(cluster_map *known, const char *address) {
  bytes key = bytes_of_string(address);
  mapped_server *server = map_get(&known->servers, key);
  if (!server) {
    server = allocate_zeroed(1, sizeof *server + key.size + 1);
    bytes_put(server->address, key);
    map_put(&known->servers, bytes_of_string(server->address), server);
  }
  server->tablet_count++;
  return server;
}

static void remove_tablet(cluster_map *known, mapped_tablet *gone) {
  if (!gone) return;
  tablet_index_remove(&gone->table->tablets, &gone->location);
  map_remove(&known->tablets_by_id, KEY_OF(gone->location.id));
  if (--gone->owner->tablet_count == 0) {
    free(map_remove(&known->servers, bytes_of_string(gone->owner->address)));
  }
  free(gone);
}

static void remove_table(cluster_map *known, mapped_table *gone) {
  if (!gone) return;
  while (gone->tablets.count > 0) {
    tablet_location *last = gone->tablets.items[gone->tablets.count - 1];
    remove_tablet(known, CONTAINER_OF(last, mapped_tablet, location));
  }
  map_remove(&known->tables_by_id, KEY_OF(gone->id));
  map_remove(&known->tables_by_name, bytes_of_string(gone->current->name));
  schema_release(gone->current);
  ARRAY_FREE(&gone->tablets);
  free(gone);
}

static void remove_everything(cluster_map *known) {
  ARRAY(mapped_table *) tables = {0};
  MAP_FOREACH (mapped_table, each, &known->tables_by_id) ARRAY_PUSH(&tables, each);
  for (size_t i = 0; i < tables.count; i++) remove_table(known, tables.items[i]);
  ARRAY_FREE(&tables);
  map_free(&known->tables_by_id);
  map_free(&known->tables_by_name);
  map_free(&known->tablets_by_id);
  map_free(&known->servers);
}

static status *put_table(cluster_map *known, const Stele__V1__Schema *wire) {
  schema *latest = NULL;
  TRY(schema_from_wire(wire, &latest));
  mapped_table *table = map_get(&known->tables_by_id, KEY_OF(latest->table_id));
  if (!table) {
    remove_table(known, map_get(&known->tables_by_name, bytes_of_string(latest->name)));
    table = NEW(mapped_table);
    table->id = latest->table_id;
    map_put(&known->tables_by_id, KEY_OF(table->id), table);
  }
  map_put(&known->tables_by_name, bytes_of_string(latest->name), table);
  schema_release(table->current);
  table->current = latest;
  return NULL;
}

static status *put_tablet(cluster_map *known, const Stele__V1__TabletState *state) {
  mapped_table *table = map_get(&known->tables_by_id, KEY_OF(state->table_id));
  row_range range = {bytes_from_wire(state->start), bytes_from_wire(state->end)};
  remove_tablet(known, map_get(&known->tablets_by_id, KEY_OF(state->id)));
  if (!table || row_range_is_empty(range) || tablet_index_find_overlap(&table->tablets, range)) {
    return status_new(STATUS_INTERNAL, "the master sent a tablet that does not fit the map");
  }
  mapped_tablet *added = allocate(sizeof *added + range.start.size + range.end.size);
  uint8_t *end = bytes_put(added->keys, range.start);
  bytes_put(end, range.end);
  added->table = table;
  added->owner = server_hold(known, state->address);
  added->location = (tablet_location){
      state->id, {{added->keys, range.start.size}, {end, range.end.size}}, added->owner->address};
  tablet_index_insert(&table->tablets, &added->location);
  map_put(&known->tablets_by_id, KEY_OF(added->location.id), added);
  return NULL;
}

static status *apply_locked(cluster_map *known, const Stele__V1__MapUpdate *update) {
  if (update->complete) remove_everything(known);
  for (size_t i = 0; i < update->n_dropped_tables; i++) {
    remove_table(known, map_get(&known->tables_by_id, KEY_OF(update->dropped_tables[i])));
  }
  for (size_t i = 0; i < update->n_dropped_tablets; i++) {
    remove_tablet(known, map_get(&known->tablets_by_id, KEY_OF(update->dropped_tablets[i])));
  }
  for (size_t i = 0; i < update->n_tables; i++) TRY(put_table(known, update->tables[i]));
  for (size_t i = 0; i < update->n_tablets; i++) TRY(put_tablet(known, update->tablets[i]));
  return NULL;
}

status *cluster_map_apply(cluster_map *known, const Stele__V1__MapUpdate *update,
                          const lease *vouching) {
  mutex_lock(&known->lock);
  status *failure = apply_locked(known, update);
  known->version = failure ? 0 : update->version;
  known->vouching = failure ? NULL : vouching;
  mutex_unlock(&known->lock);
  return failure;
}

void cluster_map_clear(cluster_map *known) {
  mutex_lock(&known->lock);
  remove_everything(known);
  known->version = 0;
  known->vouching = NULL;
  mutex_unlock(&known->lock);
}

schema *cluster_map_table(const cluster_map *known, uint64_t table_id) {
  const mapped_table *table = map_get(&known->tables_by_id, KEY_OF(table_id));
  return table ? table->current : NULL;
}

static status *locate_locked(const cluster_map *known, const Stele__V1__LocateRequest *request,
                             buffer *reply) {
  if (!known->vouching || !lease_is_valid(known->vouching)) {
    return status_new(STATUS_UNAVAILABLE, "it is waiting for ZooKeeper or for a master");
  }
  const mapped_table *table = map_get(&known->tables_by_name, bytes_of_string(request->table));
  if (!table) return table_not_found(request->table);

  arena pool = {0};
  char *servers[MAX_SERVERS_IN_REPLY];
  Stele__V1__LocateResponse response = STELE__V1__LOCATE_RESPONSE__INIT;
  locate_answer(&pool, &table->tablets, request, &response);
  response.servers = servers;
  MAP_FOREACH (mapped_server, each, &known->servers) {
    if (response.n_servers == MAX_SERVERS_IN_REPLY) break;
    if (each->address[0]) servers[response.n_servers++] = each->address;
  }
  message_pack(reply, &response.base);
  arena_free(&pool);
  return NULL;
}

status *cluster_map_locate(cluster_map *known, const Stele__V1__LocateRequest *request,
                           buffer *reply) {
  mutex_lock(&known->lock);
  status *failure = locate_locked(known, request, reply);
  mutex_unlock(&known->lock);
  return failure;
}
