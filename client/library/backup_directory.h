// A directory of backups: a directory store with no journals. Its blobs are the SSTables, which
// backups share, and for each backup a description, NAME.backup:
//
//   "stelebak", version u32, BackupImage, XXH3 of those u64
//
// A description is written after all its files are durable, and deleted before any of them.
#pragma once

#include "common/wire/backup_wire.h"

MUST_USE status *backup_directory_open(const char *path, bool may_create, store **out);

// A copy that was killed may have left a file whole, but not yet durable.
MUST_USE status *backup_directory_sync(const char *path);

// Names are short ones. NOT_FOUND if it is absent, and DATA_LOSS if it is damaged or unfinished.
MUST_USE status *backup_directory_read(store *directory, const char *name, arena *pool,
                                       Stele__V1__BackupImage **out);
// Replaces a description of that name.
MUST_USE status *backup_directory_write(store *directory, const Stele__V1__BackupImage *image);
// By name.
MUST_USE status *backup_directory_read_all(store *directory, arena *pool,
                                           Stele__V1__BackupImage ***images, size_t *count);
// With the files that no other backup there needs.
MUST_USE status *backup_directory_delete(store *directory, const char *name);
