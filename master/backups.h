// The master's methods for backups.
#pragma once

#include "common/wire/backup_wire.h"
#include "master/leader.h"

// ---- backups.c

request_step begin_create_backup, answer_get_backup, answer_describe_backup, answer_list_backups,
    begin_update_backup, begin_delete_backup, begin_copy_backup, begin_restore_backup;
void expire_backups(leader *self);

// The catalog's own image, or NULL. It lasts until the next record about that backup.
Stele__V1__BackupImage *backup_named(const leader *self, const char *name);
NEVER_NULL status *backup_already_exists(const char *name);
// Adds the backup, or replaces the one of its name.
MUST_USE status *store_backup(leader *self, const Stele__V1__BackupImage *image,
                              uint64_t request_id);

// ---- backup_upload.c

request_step begin_upload, note_arrival, finish_upload;
