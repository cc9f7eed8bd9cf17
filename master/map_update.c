#include "master/map_update.h"

#include "common/wire/catalog_wire.h"

typedef struct builder {
  arena *pool;
  const catalog *state;
  const catalog_server *recipient;
  Stele__V1__MapUpdate *update;
} builder;

static void add_table(const builder *out, const catalog_table *table) {
  out->update->tables[out->update->n_tables++] = schema_to_wire(out->pool, table->definition);
}

static void add_tablet(const builder *out, const catalog_tablet *tablet) {
  Stele__V1__TabletState *wire = message_new(out->pool, &stele__v1__tablet_state__descriptor);
  out->update->tablets[out->update->n_tablets++] = wire;
  wire->id = tablet->location.id;
  wire->table_id = tablet->table->id;
  wire->start = bytes_to_wire(tablet->location.range.start);
  wire->end = bytes_to_wire(tablet->location.range.end);
  wire->epoch = tablet->epoch;
  if (!tablet->owner) return;
  wire->owner = tablet->owner->name;
  wire->address = tablet->owner->address;
  wire->release = tablet->release;
  if (tablet->owner != out->recipient) return;
  wire->manifest = manifest_to_wire(out->pool, &tablet->contents);
  for (size_t i = 0; i < wire->manifest->n_logs; i++) {
    Stele__V1__Manifest__Log *log = wire->manifest->logs[i];
    log->floor = catalog_server_named(out->state, log->name)->log_floor;
  }
}

static void add_access(const builder *out) {
  out->update->access = (Stele__V1__AccessPolicy *)policy_wire(out->state->access);
}

static void add_everything(const builder *out) {
  add_access(out);
  out->update->complete = true;
  out->update->tables = ARENA_NEW(out->pool, Stele__V1__Schema *, out->state->tables.count);
  out->update->tablets = ARENA_NEW(out->pool, Stele__V1__TabletState *, out->state->tablets.count);
  MAP_FOREACH (catalog_table, table, &out->state->tables) {
    add_table(out, table);
    for (size_t i = 0; i < table->tablets.count; i++) add_tablet(out, table_tablet(table, i));
  }
}

// Only an object's latest change adds it, so it appears once.
static void add_change(const builder *out, map_change change) {
  Stele__V1__MapUpdate *update = out->update;
  if (change.kind == ACCESS_CHANGED) {
    add_access(out);
  } else if (change.kind == TABLE_DROPPED) {
    update->dropped_tables[update->n_dropped_tables++] = change.id;
  } else if (change.kind == TABLET_DROPPED) {
    update->dropped_tablets[update->n_dropped_tablets++] = change.id;
  } else if (change.kind == TABLE_CHANGED) {
    const catalog_table *table = catalog_table_by_id(out->state, change.id);
    if (table && table->changed_version == change.version) add_table(out, table);
  } else {
    const catalog_tablet *tablet = catalog_tablet_by_id(out->state, change.id);
    if (tablet && tablet->changed_version == change.version) add_tablet(out, tablet);
  }
}

static void add_differences(const builder *out, uint64_t known_version) {
  const map_change *changes = out->state->history.items;
  size_t end = out->state->history.count, first = end;
  while (first > 0 && changes[first - 1].version > known_version) first--;
  out->update->tables = ARENA_NEW(out->pool, Stele__V1__Schema *, end - first);
  out->update->tablets = ARENA_NEW(out->pool, Stele__V1__TabletState *, end - first);
  out->update->dropped_tables = ARENA_NEW(out->pool, uint64_t, end - first);
  out->update->dropped_tablets = ARENA_NEW(out->pool, uint64_t, end - first);
  for (size_t i = first; i < end; i++) add_change(out, changes[i]);
}

Stele__V1__MapUpdate *map_update_build(arena *pool, const catalog *state,
                                       const catalog_server *recipient, uint64_t known_version) {
  builder out = {pool, state, recipient, message_new(pool, &stele__v1__map_update__descriptor)};
  out.update->version = state->map_version;
  if (known_version < state->history_start || known_version > state->map_version) {
    add_everything(&out);
  } else {
    add_differences(&out, known_version);
  }
  return out.update;
}
