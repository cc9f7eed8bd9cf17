// A backup is one catalog entry: a schema, and every tablet's references to SSTables. Those keep
// the files from the collector, so making, copying and restoring one moves no data.
#include "master/backups.h"

#include "common/base/escape.h"
#include "common/model/names.h"
#include "master/catalog_record.h"
#include "master/methods.h"
#include "stele/v1/admin.pb-c.h"
#include "stele/v1/catalog.pb-c.h"

Stele__V1__BackupImage *backup_named(const leader *self, const char *name) {
  const catalog_backup *found = map_get(&self->state->backups, bytes_of_string(name));
  return found ? found->image : NULL;
}

status *backup_already_exists(const char *name) {
  return status_new(STATUS_ALREADY_EXISTS, "backup '%s' already exists (%s)",
                    table_short_name(name), name);
}

// Rights go by the table's id, so a later table of the same name gives none.
static bool caller_administers(const request *call, uint64_t table_id) {
  return !call->user || user_wire(call->user)->is_admin ||
         user_rights(call->user, table_id)->everywhere & RIGHT_ADMIN;
}

static status *not_an_admin(const request *call, const char *name) {
  return status_new(STATUS_PERMISSION_DENIED, "user '%s' has no admin access to %s",
                    user_wire(call->user)->name, PRINTABLE(bytes_of_string(name)));
}

static status *find_backup(const leader *self, const request *call, const char *name,
                           Stele__V1__BackupImage **out) {
  TRY(backup_name_validate(name));
  *out = backup_named(self, name);
  if (!caller_administers(call, *out ? (*out)->schema->table_id : 0)) {
    return not_an_admin(call, name);
  }
  if (*out) return NULL;
  return status_new(STATUS_NOT_FOUND, "backup '%s' not found (%s)", table_short_name(name), name);
}

static status *find_whole_backup(const leader *self, const request *call, const char *name,
                                 Stele__V1__BackupImage **out) {
  TRY(find_backup(self, call, name, out));
  INVARIANT(*out);
  if (!(*out)->about->incomplete) return NULL;
  return status_new(STATUS_FAILED_PRECONDITION,
                    "backup '%s' is incomplete; copy it in again to finish it",
                    table_short_name(name));
}

static status *answer_with_backup(leader *self, request *call, const char *name) {
  Stele__V1__BackupImage *image = NULL;
  TRY(find_backup(self, call, name, &image));
  INVARIANT(image);
  call->reply = &image->about->base;
  return NULL;
}

status *store_backup(leader *self, const Stele__V1__BackupImage *image, uint64_t request_id) {
  // An entry that could be written but not read back would make the whole catalog unreadable.
  Stele__V1__CatalogEntry entry = STELE__V1__CATALOG_ENTRY__INIT, *unpacked;
  entry.edit_case = STELE__V1__CATALOG_ENTRY__EDIT_BACKUP;
  entry.backup = (Stele__V1__BackupImage *)image;
  arena pool = {0};
  status *failure = message_copy(&pool, &entry.base, &unpacked);
  // Nor may an upload outgrow that as its files arrive, each with one field more.
  if (!failure) {
    for (size_t i = 0; i < image->n_files; i++) unpacked->backup->files[i]->arrived = true;
    if (image->about->incomplete) failure = message_copy(&pool, &unpacked->base, &unpacked);
  }
  arena_free(&pool);
  TRY(status_wrap(failure, "the table has too many files for a backup"));
  TRY(backup_image_validate(image));

  buffer record = {0};
  record_backup(&record, image);
  record_request(&record, request_id);
  return leader_write(self, &record);
}

static status *expiry_validate(int64_t expire_us) {
  if (expire_us == 0 || expire_us > wall_time_us()) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT, "the time of expiry has passed");
}

static status *check_new_backup(const leader *self, const char *name, int64_t expire_us) {
  TRY(backup_name_validate(name));
  TRY(expiry_validate(expire_us));
  return backup_named(self, name) ? backup_already_exists(name) : NULL;
}

static bytes instance_of(const char *valid_name, const char *label) {
  return bytes_of(valid_name, (size_t)(table_short_name(valid_name) - valid_name) - strlen(label));
}

static void capture_tablets(arena *pool, const catalog_table *table,
                            Stele__V1__BackupImage *image) {
  image->n_tablets = table->tablets.count;
  image->tablets =
      message_new_array(pool, &stele__v1__backup_image__tablet__descriptor, image->n_tablets);
  for (size_t i = 0; i < image->n_tablets; i++) {
    const catalog_tablet *tablet = table_tablet(table, i);
    manifest contents = tablet->contents;
    contents.log_count = contents.result_file_count = 0;
    image->tablets[i]->end = bytes_to_wire(tablet->location.range.end);
    image->tablets[i]->user_boundary = tablet->user_boundary;
    image->tablets[i]->manifest = manifest_to_wire(pool, &contents);
  }
  IMAGE_FOREACH_REFERENCE (reference, image) image->about->stored_bytes += reference->bytes;
}

status *begin_create_backup(leader *self, request *call) {
  const Stele__V1__CreateBackupRequest *asked = call->message;
  if (catalog_remembers_request(self->state, asked->request_id)) {
    return answer_with_backup(self, call, asked->name);
  }
  catalog_table *table;
  TRY(find_table(self, asked->table, &table));
  if (!caller_administers(call, table->id)) return not_an_admin(call, asked->table);
  TRY(check_new_backup(self, asked->name, asked->expire_us));
  if (!bytes_equal(instance_of(asked->name, "backups/"), instance_of(asked->table, "tables/"))) {
    return status_new(STATUS_INVALID_ARGUMENT, "a backup must be in the instance of its table");
  }

  Stele__V1__Backup about = STELE__V1__BACKUP__INIT;
  about.name = asked->name;
  about.id = random_id();
  about.source_table = asked->table;
  about.end_us = wall_time_us();
  about.start_us = MIN_OF(asked->start_us, about.end_us);
  about.expire_us = asked->expire_us;
  Stele__V1__BackupImage image = STELE__V1__BACKUP_IMAGE__INIT;
  image.about = &about;
  image.schema = schema_to_wire(&call->pool, table->definition);
  capture_tablets(&call->pool, table, &image);
  TRY(store_backup(self, &image, asked->request_id));
  return answer_with_backup(self, call, asked->name);
}

status *answer_get_backup(leader *self, request *call) {
  return answer_with_backup(self, call, ((const Stele__V1__BackupRequest *)call->message)->name);
}

status *answer_describe_backup(leader *self, request *call) {
  const Stele__V1__BackupRequest *asked = call->message;
  Stele__V1__BackupImage *image = NULL;
  TRY(find_whole_backup(self, call, asked->name, &image));
  call->reply = &image->base;
  return NULL;
}

static int compare_ages(const void *a, const void *b) {
  const Stele__V1__Backup *one = *(Stele__V1__Backup *const *)a;
  const Stele__V1__Backup *other = *(Stele__V1__Backup *const *)b;
  if (one->start_us != other->start_us) return one->start_us < other->start_us ? -1 : 1;
  return strcmp(one->name, other->name);
}

status *answer_list_backups(leader *self, request *call) {
  const Stele__V1__ListBackupsRequest *asked = call->message;
  Stele__V1__ListBackupsResponse *reply =
      message_new(&call->pool, &stele__v1__list_backups_response__descriptor);
  reply->backups = ARENA_NEW(&call->pool, Stele__V1__Backup *, self->state->backups.count + 1);
  char *prefix = string_format("%s%s", asked->instance, *asked->instance ? "/backups/" : "");
  MAP_FOREACH (catalog_backup, each, &self->state->backups) {
    if (bytes_has_prefix(bytes_of_string(each->image->about->name), bytes_of_string(prefix)) &&
        caller_administers(call, each->image->schema->table_id)) {
      reply->backups[reply->n_backups++] = each->image->about;
    }
  }
  free(prefix);
  qsort(reply->backups, reply->n_backups, sizeof(void *), compare_ages);
  call->reply = &reply->base;
  return NULL;
}

// Stores `original` as `about` describes it, with the expiry that the call asks for.
static status *store_variant(leader *self, request *call, const Stele__V1__BackupImage *original,
                             Stele__V1__Backup about) {
  const Stele__V1__BackupRequest *asked = call->message;
  Stele__V1__BackupImage image = *original;
  image.about = &about;
  about.expire_us = asked->expire_us;
  return store_backup(self, &image, asked->request_id);
}

status *begin_update_backup(leader *self, request *call) {
  const Stele__V1__BackupRequest *asked = call->message;
  if (!catalog_remembers_request(self->state, asked->request_id)) {
    Stele__V1__BackupImage *image = NULL;
    TRY(find_backup(self, call, asked->name, &image));
    INVARIANT(image);
    TRY(expiry_validate(asked->expire_us));
    TRY(store_variant(self, call, image, *image->about));
  }
  return answer_with_backup(self, call, asked->name);
}

status *begin_copy_backup(leader *self, request *call) {
  const Stele__V1__BackupRequest *asked = call->message;
  if (!catalog_remembers_request(self->state, asked->request_id)) {
    Stele__V1__BackupImage *image = NULL;
    TRY(find_whole_backup(self, call, asked->name, &image));
    TRY(check_new_backup(self, asked->target, asked->expire_us));
    Stele__V1__Backup about = *image->about;
    about.name = asked->target;
    about.id = random_id();
    about.source_backup = asked->name;
    TRY(store_variant(self, call, image, about));
  }
  return answer_with_backup(self, call, asked->target);
}

status *begin_delete_backup(leader *self, request *call) {
  const Stele__V1__BackupRequest *asked = call->message;
  call->reply = message_new(&call->pool, &stele__v1__done__descriptor);
  if (catalog_remembers_request(self->state, asked->request_id)) return NULL;
  Stele__V1__BackupImage *image = NULL;
  TRY(find_backup(self, call, asked->name, &image));
  buffer record = {0};
  record_dropped_backup(&record, asked->name);
  record_request(&record, asked->request_id);
  return leader_write(self, &record);
}

// Families and groups keep their ids, which the SSTables hold.
static status *record_restored_table(buffer *record, arena *pool,
                                     const Stele__V1__BackupImage *image, char *name) {
  Stele__V1__Schema renamed = *image->schema;
  renamed.table_id = random_id();
  renamed.name = name;
  renamed.deletion_protection = false;
  schema *table;
  TRY(schema_from_wire(&renamed, &table));
  record_table(record, table);
  schema_release(table);

  rng ids = {random_id()};
  tablet_entry entry = {.table_id = renamed.table_id, .owner = ""};
  for (size_t i = 0; i < image->n_tablets; i++) {
    entry.id = rng_next(&ids);
    entry.range = (row_range){entry.range.end, bytes_from_wire(image->tablets[i]->end)};
    entry.user_boundary = image->tablets[i]->user_boundary;
    entry.contents = manifest_from_wire(pool, image->tablets[i]->manifest);
    record_tablet(record, &entry);
  }
  return NULL;
}

status *begin_restore_backup(leader *self, request *call) {
  const Stele__V1__BackupRequest *asked = call->message;
  if (!catalog_remembers_request(self->state, asked->request_id)) {
    Stele__V1__BackupImage *image = NULL;
    TRY(find_whole_backup(self, call, asked->name, &image));
    TRY(table_name_validate(asked->target));
    if (catalog_table_named(self->state, asked->target)) {
      return status_new(STATUS_ALREADY_EXISTS, "table '%s' already exists; restore to a new name",
                        table_short_name(asked->target));
    }
    buffer record = {0};
    TRY(record_restored_table(&record, &call->pool, image, asked->target));
    record_request(&record, asked->request_id);
    TRY(leader_write(self, &record));
  }
  return await_servers(call);
}

void expire_backups(leader *self) {
  int64_t now_us = wall_time_us(), next_us = INT64_MAX;
  if (now_us < self->state->no_expiry_before_us) return;
  buffer record = {0};
  MAP_FOREACH (catalog_backup, each, &self->state->backups) {
    const Stele__V1__Backup *about = each->image->about;
    if (about->expire_us == 0) continue;
    if (about->expire_us <= now_us) record_dropped_backup(&record, about->name);
    next_us = MIN_OF(next_us, about->expire_us);
  }
  self->state->no_expiry_before_us = next_us;
  status_free(leader_write(self, &record)); // The next turn tries again.
}
