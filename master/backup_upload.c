// Takes in a backup from elsewhere. The master names each file, and the catalog holds that name
// before any of the file is written, so the collector spares it. A name is good for one attempt:
// beginning again gives new names to the files that have not arrived, and the old ones are garbage
// for good.
#include "master/backups.h"

#include "common/base/escape.h"
#include "master/catalog_record.h"
#include "stele/v1/admin.pb-c.h"

// Changes that give a new table each of the names and settings of `table` that has a limit.
static schema_change *changes_that_make(arena *pool, const schema *table, size_t *count) {
  schema_change *changes =
      ARENA_NEW(pool, schema_change, 1 + table->group_count + table->family_count);
  schema_change *next = changes;
  *next++ = (schema_change){
      .kind = CHANGE_SET_TABLE, .sets = SETS_SPLIT_BYTES, .split_bytes = table->split_bytes};
  for (size_t i = 0; i < table->group_count; i++) {
    const locality_group *group = &table->groups[i];
    *next++ = (schema_change){.kind = CHANGE_SET_GROUP,
                              .name = group->name,
                              .sets = SETS_COMPRESSION | SETS_BLOCK_BYTES | SETS_BLOOM,
                              .compression = group->compression,
                              .block_bytes = group->block_bytes,
                              .bloom = group->bloom};
  }
  for (size_t i = 0; i < table->family_count; i++) {
    const family *each = &table->families[i];
    *next++ = (schema_change){.kind = CHANGE_CREATE_FAMILY,
                              .name = each->name,
                              .sets = SETS_GC | SETS_AGGREGATE | SETS_HOLDS_TEXT,
                              .gc = each->gc,
                              .aggregate = each->aggregate,
                              .holds_text = each->holds_text};
  }
  *count = (size_t)(next - changes);
  return changes;
}

// Setting a group twice is no fault, so a repeated name shows only in the result.
static bool has_same_groups(const schema *one, const schema *other) {
  if (one->group_count != other->group_count) return false;
  for (size_t i = 0; i < one->group_count; i++) {
    if (strcmp(one->groups[i].name, other->groups[i].name) != 0) return false;
  }
  return true;
}

// Holds the schema to the limits of any other, by making it again from ordinary changes. This is
// no part of backup_image_validate, since the catalog must go on reading what it once took in.
static status *check_schema_limits(arena *pool, const Stele__V1__BackupImage *image) {
  schema *table, *blank = NULL, *remade = NULL;
  TRY(schema_from_wire(image->schema, &table));
  size_t count;
  const schema_change *changes = changes_that_make(pool, table, &count);
  status *failure =
      schema_create(image->about->source_table, table->table_id, table->granularity, &blank);
  if (!failure) failure = schema_apply(blank, changes, count, &remade);
  if (!failure && !has_same_groups(table, remade)) {
    failure = status_new(STATUS_INVALID_ARGUMENT,
                         "each locality group needs a name of its own, and the first is 'default'");
  }
  schema_release(remade);
  schema_release(blank);
  schema_release(table);
  return status_wrap(status_recode(failure, STATUS_INVALID_ARGUMENT), "the backup's schema");
}

// Gives each file the name of an equal one that is here already, or else a new name.
static void name_files(const leader *self, arena *pool, Stele__V1__BackupImage *image) {
  map present = {0};
  MAP_FOREACH (catalog_backup, other, &self->state->backups) {
    for (size_t i = 0; i < other->image->n_files; i++) {
      Stele__V1__BackupFile *file = other->image->files[i];
      if (file->arrived) map_put(&present, KEY_OF(file->checksum), file);
    }
  }
  for (size_t i = 0; i < image->n_files; i++) {
    Stele__V1__BackupFile *file = image->files[i];
    const Stele__V1__BackupFile *twin = map_get(&present, KEY_OF(file->checksum));
    file->arrived = twin && backup_files_match(file, twin);
    char *fresh = sstable_new_name();
    file->name = arena_copy_string(pool, twin && file->arrived ? twin->name : fresh);
    free(fresh);
  }
  map_free(&present);
}

static status *follow_names(Stele__V1__BackupImage *image, const map *by_old_name) {
  IMAGE_FOREACH_REFERENCE (reference, image) {
    const Stele__V1__BackupFile *file = map_get(by_old_name, bytes_of_string(reference->name));
    if (!file) {
      return status_new(STATUS_INVALID_ARGUMENT, "the backup needs %s, but does not list it",
                        reference->name);
    }
    reference->name = file->name;
  }
  return NULL;
}

status *begin_upload(leader *self, request *call) {
  Stele__V1__BackupImage *image = call->message;
  TRY(backup_image_validate_foreign(image));
  TRY(check_schema_limits(&call->pool, image));
  const Stele__V1__BackupImage *known = backup_named(self, image->about->name);
  if (known && known->about->id != image->about->id) {
    return backup_already_exists(image->about->name);
  }
  call->reply = known && !known->about->incomplete ? &known->base : &image->base;
  if (call->reply != &image->base) return NULL;

  map by_old_name = {0};
  for (size_t i = 0; i < image->n_files; i++) {
    map_put(&by_old_name, bytes_of_string(image->files[i]->name), image->files[i]);
  }
  name_files(self, &call->pool, image);
  status *failure = follow_names(image, &by_old_name);
  map_free(&by_old_name);
  TRY(failure);
  image->about->incomplete = true;
  image->about->expire_us = 0;
  return store_backup(self, image, 0);
}

static status *upload_was_replaced(const char *name) {
  return status_new(STATUS_ABORTED, "the copy of %s has been deleted, or begun again by another",
                    PRINTABLE(bytes_of_string(name)));
}

status *note_arrival(leader *self, request *call) {
  const Stele__V1__FileArrival *asked = call->message;
  const Stele__V1__BackupImage *image = backup_named(self, asked->backup);
  if (!image || asked->position >= image->n_files ||
      strcmp(image->files[asked->position]->name, asked->file) != 0) {
    return upload_was_replaced(asked->backup);
  }
  call->reply = message_new(&call->pool, &stele__v1__done__descriptor);
  buffer record = {0};
  record_arrival(&record, asked);
  return leader_write(self, &record);
}

status *finish_upload(leader *self, request *call) {
  const Stele__V1__BackupRequest *asked = call->message;
  const Stele__V1__BackupImage *known = backup_named(self, asked->name);
  if (!known) return upload_was_replaced(asked->name);
  for (size_t i = 0; i < known->n_files; i++) {
    if (!known->files[i]->arrived) return upload_was_replaced(asked->name);
  }
  call->reply = message_new(&call->pool, &stele__v1__done__descriptor);
  Stele__V1__Backup about = *known->about;
  about.incomplete = false;
  Stele__V1__BackupImage whole = *known;
  whole.about = &about;
  return store_backup(self, &whole, 0);
}
