// Takes in a backup from elsewhere. The master names each file, and the catalog holds that name
// before any of the file is written, so the collector spares it. A name is good for one attempt:
// beginning again gives new names to the files that have not arrived, and the old ones are garbage
// for good.
#include "master/backups.h"

#include "common/base/escape.h"
#include "master/catalog_record.h"
#include "stele/v1/admin.pb-c.h"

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
  TRY(backup_image_validate(image));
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
