#include "common/wire/backup_wire.h"

#include "common/base/escape.h"
#include "common/base/hash.h"
#include "common/model/limits.h"
#include "common/model/names.h"

Stele__V1__Manifest__File *image_reference(const Stele__V1__BackupImage *image, size_t tablet,
                                           size_t position) {
  const Stele__V1__Manifest *contents = image->tablets[tablet]->manifest;
  return position < contents->n_files ? contents->files[position] : NULL;
}

status *sstable_name_validate(const char *name) {
  size_t digits = strspn(name, "0123456789abcdef");
  if (digits > 0 && strcmp(name + digits, SSTABLE_SUFFIX) == 0) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT, "'%s' is not the name of an SSTable",
                    PRINTABLE(bytes_of_string(name)));
}

static status *unsound_image(const char *fault) {
  return status_new(STATUS_INVALID_ARGUMENT, "the description of the backup %s", fault);
}

static status *validate_tablets(const Stele__V1__BackupImage *image) {
  row_range range = ALL_ROWS;
  for (size_t i = 0; i < image->n_tablets; i++) {
    const Stele__V1__Manifest *contents = image->tablets[i]->manifest;
    range = (row_range){range.end, bytes_from_wire(image->tablets[i]->end)};
    bool is_last = i + 1 == image->n_tablets;
    if (is_last != (range.end.size == 0) || row_range_is_empty(range) ||
        range.end.size > MAX_ROW_KEY_BYTES) {
      return unsound_image("has tablets that do not cover every row once");
    }
    if (!contents || contents->n_logs || contents->n_result_files) {
      return unsound_image("has a tablet that is not made of SSTables alone");
    }
  }
  return NULL;
}

// A later change to the restored table takes the id after the last, which must be a new one.
static status *validate_schema(const Stele__V1__Schema *wire) {
  schema *table;
  TRY(schema_from_wire(wire, &table));
  size_t families = table->family_count;
  bool is_sound = table->groups[table->group_count - 1].id <= table->last_group_id &&
                  (families == 0 || table->families[families - 1].id <= table->last_family_id);
  schema_release(table);
  return is_sound ? NULL : unsound_image("has an id above the last that its table gave out");
}

status *backup_image_validate(const Stele__V1__BackupImage *image) {
  if (!image->about || !image->schema || !image->n_tablets) return unsound_image("lacks a part");
  TRY(backup_name_validate(image->about->name));
  TRY(table_name_validate(image->about->source_table));
  TRY(validate_schema(image->schema));
  TRY(validate_tablets(image));
  IMAGE_FOREACH_REFERENCE (reference, image) TRY(sstable_name_validate(reference->name));
  return NULL;
}

status *backup_image_validate_foreign(const Stele__V1__BackupImage *image) {
  const Stele__V1__Schema *table = image->schema;
  if (table && (table->n_families > MAX_FAMILIES || table->n_groups > MAX_GROUPS)) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "the backup's schema may have at most %d families and %d locality groups, "
                      "not %zu and %zu",
                      MAX_FAMILIES, MAX_GROUPS, table->n_families, table->n_groups);
  }
  return backup_image_validate(image);
}

status *backup_read_piece(blob *source, uint64_t offset, buffer *piece) {
  piece->size = 0;
  if (offset >= blob_size(source)) return NULL;
  size_t size = MIN_OF(blob_size(source) - offset, BACKUP_PIECE_BYTES);
  return blob_read(source, offset, size, buffer_extend(piece, size));
}

status *backup_file_measure(store *storage, const char *name, Stele__V1__BackupFile *out) {
  blob *source;
  TRY(blob_open(storage, name, &source));
  out->size = out->checksum = 0;
  buffer piece = {0};
  status *failure;
  while (!(failure = backup_read_piece(source, out->size, &piece)) && piece.size > 0) {
    out->checksum = hash_bytes_seeded(buffer_bytes(&piece), out->checksum);
    out->size += piece.size;
  }
  buffer_free(&piece);
  blob_close(source);
  return failure;
}
