// What masters, tablet servers and clients agree on about backups.
#pragma once

#include "common/store/store.h"
#include "common/wire/catalog_wire.h"
#include "stele/v1/backup.pb-c.h"

#define BACKUP_FILES_METHOD(name) "/stele.v1.BackupFiles/" name

// Files travel in pieces of this size. It is part of the stored format, through the checksum.
#define BACKUP_PIECE_BYTES (4 * MIB)

// Declares `Stele__V1__Manifest__File *name`, for every reference of a valid image in turn.
#define IMAGE_FOREACH_REFERENCE(name, image)                                                       \
  for (size_t name##_tablet = 0; name##_tablet < (image)->n_tablets; name##_tablet++)              \
    for (size_t name##_next = 0, name##_once = 1; name##_once; name##_once = 0)                    \
      for (Stele__V1__Manifest__File * name;                                                       \
           (name = image_reference((image), name##_tablet, name##_next++));)

// NULL past the tablet's last.
Stele__V1__Manifest__File *image_reference(const Stele__V1__BackupImage *image, size_t tablet,
                                           size_t position);

// Succeeds if a table can be made of it: its schema is usable, and its tablets cover every row.
MUST_USE status *backup_image_validate(const Stele__V1__BackupImage *image);
// The same for one from outside a cluster, whose schema must first be of a size that is cheap to
// check. The catalog is not held to that, since it must go on reading what it once took in.
MUST_USE status *backup_image_validate_foreign(const Stele__V1__BackupImage *image);
MUST_USE status *sstable_name_validate(const char *name);

// Replaces `piece` with the one at `offset`, which is empty at the end.
MUST_USE status *backup_read_piece(blob *source, uint64_t offset, buffer *piece);
// Sets the size, and the checksum: XXH3 of each piece, seeded with that of the one before, or 0.
MUST_USE status *backup_file_measure(store *storage, const char *name, Stele__V1__BackupFile *out);

static inline bool backup_files_match(const Stele__V1__BackupFile *a,
                                      const Stele__V1__BackupFile *b) {
  return a->size == b->size && a->checksum == b->checksum;
}
