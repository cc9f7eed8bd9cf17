#include "tabletserver/google/table_wire.h"

#include "common/base/escape.h"
#include "common/model/names.h"
#include "tabletserver/google/family_wire.h"

typedef ADMIN_TYPE(ModifyColumnFamiliesRequest__Modification) Modification;
typedef ADMIN_TYPE(Table__ColumnFamiliesEntry) FamilyEntry;

status *table_name_from_wire(arena *pool, const char *parent, const char *id, const char **out) {
  if (strchr(id, '/')) {
    return status_new(STATUS_INVALID_ARGUMENT, "the table id %s must not contain a slash",
                      PRINTABLE(bytes_of_string(id)));
  }
  *out = arena_format(pool, "%s/tables/%s", parent, id);
  return table_name_validate(*out);
}

static status *granularity_from_wire(const Table *wire, granularity *out) {
  switch (wire->granularity) {
    case ADMIN_CONSTANT(TABLE__TIMESTAMP_GRANULARITY__TIMESTAMP_GRANULARITY_UNSPECIFIED):
    case ADMIN_CONSTANT(TABLE__TIMESTAMP_GRANULARITY__MILLIS):
      *out = GRANULARITY_MILLIS;
      return NULL;
    case ADMIN_CONSTANT(TABLE__TIMESTAMP_GRANULARITY__MICROS):
      *out = GRANULARITY_MICROS;
      return NULL;
    default:
      return status_new(STATUS_INVALID_ARGUMENT, "the granularity must be MILLIS or MICROS");
  }
}

static status *creation_from_wire(arena *pool, const char *name, const ColumnFamily *wire,
                                  schema_change *out) {
  *out = (schema_change){.kind = CHANGE_CREATE_FAMILY, .name = name};
  return family_from_wire(pool, wire, SETS_GC | SETS_VALUE_TYPE, out);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const schema_change *)a)->name, ((const schema_change *)b)->name);
}

status *table_plan_from_wire(arena *pool, const CreateTableRequest *wire, table_plan *out) {
  *out = (table_plan){0};
  TRY(table_name_from_wire(pool, wire->parent, wire->table_id, &out->name));
  const Table *table = wire->table ? wire->table : message_new(pool, ADMIN_DESCRIPTOR(table));
  TRY(granularity_from_wire(table, &out->granularity));

  bytes *splits = ARENA_NEW(pool, bytes, wire->n_initial_splits);
  for (size_t i = 0; i < wire->n_initial_splits; i++) {
    splits[i] = bytes_from_wire(wire->initial_splits[i]->key);
    TRY(status_wrap(row_key_validate(splits[i]), "initial split %zu", i));
  }
  out->splits = splits;
  out->split_count = wire->n_initial_splits;

  size_t count = table->n_column_families;
  schema_change *changes = ARENA_NEW(pool, schema_change, count + 1);
  for (size_t i = 0; i < count; i++) {
    const FamilyEntry *entry = table->column_families[i];
    TRY(creation_from_wire(pool, entry->key, entry->value, &changes[i]));
  }
  // A map arrives in any order, and the order of creation is that of a row's cells.
  qsort(changes, count, sizeof *changes, compare_names);
  changes[count] = (schema_change){.kind = CHANGE_SET_TABLE,
                                   .sets = SETS_DELETION_PROTECTION,
                                   .deletion_protection = table->deletion_protection};
  out->changes = changes;
  out->change_count = count + 1;
  return NULL;
}

static status *unknown_path(const char *path, const char *expected) {
  return status_new(STATUS_INVALID_ARGUMENT, "update_mask names %s; it may name %s",
                    PRINTABLE(bytes_of_string(path)), expected);
}

// Whether `path` is `field`, or lies inside it.
static bool path_is_within(const char *path, const char *field) {
  size_t length = strlen(field);
  return strncmp(path, field, length) == 0 && (path[length] == '\0' || path[length] == '.');
}

static status *update_from_wire(arena *pool, const Modification *wire, schema_change *out) {
  size_t count = wire->update_mask ? wire->update_mask->n_paths : 0;
  uint32_t sets = count == 0 ? SETS_GC : 0;
  for (size_t i = 0; i < count; i++) {
    const char *path = wire->update_mask->paths[i];
    if (strcmp(path, "gc_rule") == 0) {
      sets |= SETS_GC;
    } else if (strcmp(path, "value_type") == 0) {
      sets |= SETS_VALUE_TYPE;
    } else {
      return unknown_path(path, "gc_rule and value_type");
    }
  }
  *out = (schema_change){.kind = CHANGE_UPDATE_FAMILY, .name = wire->id};
  return family_from_wire(pool, wire->update, sets, out);
}

static status *modification_from_wire(arena *pool, const Modification *wire, schema_change *out) {
  switch (wire->mod_case) {
    case ADMIN_CONSTANT(MODIFY_COLUMN_FAMILIES_REQUEST__MODIFICATION__MOD_CREATE):
      return creation_from_wire(pool, wire->id, wire->create, out);
    case ADMIN_CONSTANT(MODIFY_COLUMN_FAMILIES_REQUEST__MODIFICATION__MOD_UPDATE):
      return update_from_wire(pool, wire, out);
    case ADMIN_CONSTANT(MODIFY_COLUMN_FAMILIES_REQUEST__MODIFICATION__MOD_DROP):
      if (!wire->drop) break;
      *out = (schema_change){.kind = CHANGE_DROP_FAMILY, .name = wire->id};
      return NULL;
    default:
      break;
  }
  return status_new(STATUS_INVALID_ARGUMENT, "a modification must create, update or drop a family");
}

status *family_changes_from_wire(arena *pool, const ModifyColumnFamiliesRequest *wire,
                                 schema_change **out) {
  TRY(table_name_validate(wire->name));
  if (wire->n_modifications == 0) {
    return status_new(STATUS_INVALID_ARGUMENT, "no modifications were given");
  }
  *out = ARENA_NEW(pool, schema_change, wire->n_modifications);
  for (size_t i = 0; i < wire->n_modifications; i++) {
    TRY(modification_from_wire(pool, wire->modifications[i], &(*out)[i]));
  }
  return NULL;
}

// A request that turns one of these on has been refused already, for the field that it sets. So
// this one turns it off, which it is.
static bool names_missing_feature(const char *path) {
  static const char *const features[] = {"change_stream_config", "automated_backup_policy",
                                         "tiered_storage_config", "row_key_schema"};
  for (size_t i = 0; i < COUNT_OF(features); i++) {
    if (path_is_within(path, features[i])) return true;
  }
  return false;
}

status *table_change_from_wire(const UpdateTableRequest *wire, schema_change *out) {
  if (!wire->table || !wire->update_mask || wire->update_mask->n_paths == 0) {
    return status_new(STATUS_INVALID_ARGUMENT, "UpdateTable needs a table and an update_mask");
  }
  TRY(table_name_validate(wire->table->name));
  *out = (schema_change){.kind = CHANGE_SET_TABLE};
  for (size_t i = 0; i < wire->update_mask->n_paths; i++) {
    const char *path = wire->update_mask->paths[i];
    if (strcmp(path, "deletion_protection") == 0) {
      out->sets |= SETS_DELETION_PROTECTION;
      out->deletion_protection = wire->table->deletion_protection;
    } else if (path_is_within(path, "column_families")) {
      return status_new(STATUS_UNIMPLEMENTED, "families are changed by ModifyColumnFamilies");
    } else if (!names_missing_feature(path)) {
      return unknown_path(path, "deletion_protection");
    }
  }
  return NULL;
}

status *view_from_wire(TableView wire, TableView fallback, TableView *out) {
  if ((unsigned)wire > ADMIN_CONSTANT(TABLE__VIEW__ENCRYPTION_VIEW)) {
    return status_new(STATUS_UNIMPLEMENTED, "Stele does not support view %d", (int)wire);
  }
  *out = wire == ADMIN_CONSTANT(TABLE__VIEW__VIEW_UNSPECIFIED) ? fallback : wire;
  return NULL;
}

static void describe_schema(arena *pool, const schema *table, Table *out) {
  out->granularity = table->granularity == GRANULARITY_MILLIS
                         ? ADMIN_CONSTANT(TABLE__TIMESTAMP_GRANULARITY__MILLIS)
                         : ADMIN_CONSTANT(TABLE__TIMESTAMP_GRANULARITY__MICROS);
  out->deletion_protection = table->deletion_protection;
  out->n_column_families = table->family_count;
  out->column_families =
      message_new_array(pool, ADMIN_DESCRIPTOR(table__column_families_entry), table->family_count);
  for (size_t i = 0; i < table->family_count; i++) {
    out->column_families[i]->key = (char *)table->families[i].name;
    out->column_families[i]->value = family_to_wire(pool, &table->families[i]);
  }
}

static void describe_cluster(arena *pool, Table *out) {
  out->n_cluster_states = 1;
  out->cluster_states = message_new_array(pool, ADMIN_DESCRIPTOR(table__cluster_states_entry), 1);
  out->cluster_states[0]->key = CLUSTER_ID;
  out->cluster_states[0]->value = message_new(pool, ADMIN_DESCRIPTOR(table__cluster_state));
  out->cluster_states[0]->value->replication_state =
      ADMIN_CONSTANT(TABLE__CLUSTER_STATE__REPLICATION_STATE__READY);
}

Table *table_to_wire(arena *pool, const schema *table, TableView view) {
  Table *wire = message_new(pool, ADMIN_DESCRIPTOR(table));
  wire->name = (char *)table->name;
  bool is_schema_view = view == ADMIN_CONSTANT(TABLE__VIEW__SCHEMA_VIEW);
  if (is_schema_view || view == ADMIN_CONSTANT(TABLE__VIEW__FULL)) {
    describe_schema(pool, table, wire);
  }
  if (!is_schema_view && view != ADMIN_CONSTANT(TABLE__VIEW__NAME_ONLY)) {
    describe_cluster(pool, wire);
  }
  return wire;
}
