// The public calls on backups.
#include "client/core/backups.h"

#include "client/library/backup_copy.h"
#include "client/library/backup_directory.h"
#include "common/model/names.h"

// For free().
static char *full_name(const stele_client *client, const char *name) {
  return string_format("%s/backups/%s", client->instance, name);
}

stele_error *stele_backup_create(stele_table *table, const char *name, int64_t expire_us,
                                 const stele_call *call) {
  stele_client *client = table->client;
  char *backup = full_name(client, name);
  arena pool = {0};
  Stele__V1__Backup *made;
  status *failure =
      admin_create_backup(client->routes, (backup_plan){backup, table->name, expire_us},
                          limits_of(client, call), &pool, &made);
  arena_free(&pool);
  free(backup);
  return to_error(failure);
}

stele_error *stele_backup_restore(stele_table *table, const char *name, const stele_call *call) {
  stele_client *client = table->client;
  char *backup = full_name(client, name);
  status *failure =
      admin_restore_backup(client->routes, backup, table->name, limits_of(client, call));
  free(backup);
  return to_error(failure);
}

static status *delete_from_directory(const char *path, const char *backup) {
  store *directory;
  TRY(backup_name_validate(backup));
  TRY(backup_directory_open(path, false, &directory));
  status *failure = backup_directory_delete(directory, table_short_name(backup));
  store_close(directory);
  return failure;
}

stele_error *stele_backup_delete(stele_client *client, const char *name, const char *directory,
                                 const stele_call *call) {
  char *backup = full_name(client, name);
  status *failure = directory
                        ? delete_from_directory(directory, backup)
                        : admin_delete_backup(client->routes, backup, limits_of(client, call));
  free(backup);
  return to_error(failure);
}

static status *list_directory(const char *path, arena *pool, Stele__V1__ListBackupsResponse **out) {
  store *directory;
  TRY(backup_directory_open(path, false, &directory));
  Stele__V1__BackupImage **images;
  size_t count;
  status *failure = backup_directory_read_all(directory, pool, &images, &count);
  store_close(directory);
  TRY(failure);
  *out = message_new(pool, &stele__v1__list_backups_response__descriptor);
  (*out)->n_backups = count;
  (*out)->backups = ARENA_NEW(pool, Stele__V1__Backup *, count);
  for (size_t i = 0; i < count; i++) (*out)->backups[i] = images[i]->about;
  return NULL;
}

stele_error *stele_list_backups(stele_client *client, const char *directory, const stele_call *call,
                                stele_backup **backups, size_t *count) {
  *backups = NULL;
  *count = 0;
  arena pool = {0};
  Stele__V1__ListBackupsResponse *listed;
  status *failure = directory ? list_directory(directory, &pool, &listed)
                              : admin_list_backups(client->routes, client->instance,
                                                   limits_of(client, call), &pool, &listed);
  if (failure) {
    arena_free(&pool);
    return to_error(failure);
  }
  *count = listed->n_backups;
  *backups = result_with(pool, *count * sizeof(stele_backup));
  for (size_t i = 0; i < *count; i++) {
    const Stele__V1__Backup *one = listed->backups[i];
    (*backups)[i] = (stele_backup){.name = table_short_name(one->name),
                                   .table = table_short_name(one->source_table),
                                   .start_us = one->start_us,
                                   .expire_us = one->expire_us,
                                   .stored_bytes = one->stored_bytes,
                                   .complete = !one->incomplete};
  }
  return NULL;
}

stele_error *stele_backup_download(stele_client *client, const char *name, const char *directory,
                                   const stele_call *call, stele_copy_report *report) {
  char *backup = full_name(client, name);
  status *failure = backup_download(client, backup, directory, call, report);
  free(backup);
  return to_error(failure);
}

stele_error *stele_backup_upload(stele_client *client, const char *name, const char *directory,
                                 const stele_call *call, stele_copy_report *report) {
  char *backup = full_name(client, name);
  status *failure = backup_upload(client, backup, directory, call, report);
  free(backup);
  return to_error(failure);
}
