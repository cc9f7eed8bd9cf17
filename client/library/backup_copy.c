// Either way, a file counts as copied only once it has been read back at its destination and has
// the checksum under which a server found every frame of it sound.
#include "client/library/backup_copy.h"

#include "client/core/backups.h"
#include "client/library/backup_directory.h"
#include "common/base/random.h"
#include "common/model/names.h"
#include "stele/v1/admin.pb-c.h"

// A server that takes longer over one step is given up, even if the caller set no limit.
#define MAX_STEP_US (10 * MINUTE_US)
#define FIRST_PAUSE_US (100 * MILLISECOND_US)
// The pauses add up to 25 s, which outlasts the lease of a server that has died.
enum { MAX_RETRIES = 8 };

typedef struct transfer {
  stele_client *client;
  const stele_call *call;
  const char *name;
  stele_copy_report *report;
  store *directory;
  arena pool;
  const char *server;
  Stele__V1__BackupImage *image;  // As the directory has it, or will.
  Stele__V1__BackupImage *placed; // In an upload: as the cluster has it, file for file.
  string_list *faults;            // In a check.
  map sound;                      // In a check: the files that have passed, by name.
} transfer;

static status *ask_master(transfer *self, const char *method, const ProtobufCMessage *request,
                          const ProtobufCMessageDescriptor *reply_type, void *reply) {
  return admin_invoke(self->client->routes, (admin_call){method, request, reply_type, false},
                      limits_of(self->client, self->call), &self->pool, reply);
}

static status *choose_server(transfer *self) {
  Stele__V1__ListServersRequest request = STELE__V1__LIST_SERVERS_REQUEST__INIT;
  Stele__V1__ListServersResponse *listed;
  TRY(ask_master(self, ADMIN_METHOD("ListServers"), &request.base,
                 &stele__v1__list_servers_response__descriptor, &listed));
  if (listed->n_servers == 0) return status_new(STATUS_UNAVAILABLE, "no tablet server is running");
  self->server = listed->servers[random_id() % listed->n_servers]->address;
  return NULL;
}

static Stele__V1__FilePiece piece_of(const char *file) {
  Stele__V1__FilePiece piece = STELE__V1__FILE_PIECE__INIT;
  piece.file = (char *)file;
  return piece;
}

static status *ask_server(transfer *self, const char *method, const Stele__V1__FilePiece *piece,
                          const ProtobufCMessageDescriptor *reply_type, arena *pool, void *reply) {
  if (!self->server) TRY(choose_server(self));
  call_limits limits = limits_of(self->client, self->call);
  int64_t latest_us = deadline_after(MAX_STEP_US);
  limits.deadline_us = MIN_OF(limits.deadline_us, latest_us);
  return admin_invoke_at(self->client->routes, self->server,
                         (admin_call){method, &piece->base, reply_type, false}, limits, pool,
                         reply);
}

static status *inspect(transfer *self, const char *file, Stele__V1__BackupFile **out) {
  Stele__V1__FilePiece piece = piece_of(file);
  return ask_server(self, BACKUP_FILES_METHOD("Inspect"), &piece,
                    &stele__v1__backup_file__descriptor, &self->pool, out);
}

// DATA_LOSS unless the directory has the file, whole.
static status *check_local_file(transfer *self, const Stele__V1__BackupFile *file) {
  Stele__V1__BackupFile found = STELE__V1__BACKUP_FILE__INIT;
  status *failure = backup_file_measure(self->directory, file->name, &found);
  if (status_is(failure, STATUS_NOT_FOUND)) return status_recode(failure, STATUS_DATA_LOSS);
  if (failure || backup_files_match(file, &found)) return failure;
  return status_new(STATUS_DATA_LOSS, "the directory's %s is damaged", file->name);
}

static void count_copied(transfer *self, const Stele__V1__BackupFile *file) {
  self->report->copied_files++;
  self->report->copied_bytes += file->size;
}

typedef status *file_step(transfer *self, size_t position, bool is_retry);

static bool is_passing(const status *failure) {
  return status_is(failure, STATUS_UNAVAILABLE) || status_is(failure, STATUS_ABORTED) ||
         status_is(failure, STATUS_DEADLINE_EXCEEDED);
}

static status *for_each_file(transfer *self, file_step *step) {
  self->report->file_count = self->image->n_files;
  for (size_t i = 0; i < self->image->n_files; i++) {
    status *failure = step(self, i, false);
    for (int retries = 0; is_passing(failure) && retries < MAX_RETRIES; retries++) {
      status_free(failure);
      sleep_us(FIRST_PAUSE_US << retries);
      self->server = NULL;
      failure = step(self, i, true);
    }
    TRY(failure);
  }
  return NULL;
}

// ---- Out of the cluster

static status *fetch_piece(transfer *self, Stele__V1__FilePiece *next, blob_writer *writer) {
  arena pool = {0};
  Stele__V1__FilePiece *reply;
  status *failure = ask_server(self, BACKUP_FILES_METHOD("Read"), next,
                               &stele__v1__file_piece__descriptor, &pool, &reply);
  if (!failure) failure = blob_writer_append(writer, bytes_from_wire(reply->data));
  next->offset += BACKUP_PIECE_BYTES;
  arena_free(&pool);
  return failure;
}

static status *fetch_file(transfer *self, const Stele__V1__BackupFile *file) {
  blob_writer *writer;
  TRY(store_delete_blob(self->directory, file->name));
  TRY(blob_writer_open(self->directory, file->name, &writer));
  status *failure = NULL;
  for (Stele__V1__FilePiece next = piece_of(file->name); !failure && next.offset < file->size;) {
    failure = fetch_piece(self, &next, writer);
  }
  if (!failure) return blob_writer_finish(writer);
  blob_writer_abandon(writer);
  return failure;
}

static status *download_file(transfer *self, size_t position, bool is_retry) {
  (void)is_retry;
  Stele__V1__BackupFile *file = self->image->files[position], *sound;
  TRY(inspect(self, file->name, &sound));
  file->size = sound->size;
  file->checksum = sound->checksum;
  status *failure = check_local_file(self, file);
  if (!status_is(failure, STATUS_DATA_LOSS)) return failure;
  status_free(failure);
  TRY(fetch_file(self, file));
  count_copied(self, file);
  return check_local_file(self, file);
}

static void list_files(arena *pool, Stele__V1__BackupImage *image) {
  map names = {0};
  IMAGE_FOREACH_REFERENCE (file, image) map_put(&names, bytes_of_string(file->name), file->name);
  image->files = message_new_array(pool, &stele__v1__backup_file__descriptor, names.count);
  image->n_files = 0;
  MAP_FOREACH (char, name, &names) image->files[image->n_files++]->name = name;
  map_free(&names);
}

static status *describe(transfer *self) {
  Stele__V1__BackupRequest request = backup_request(self->name, "", 0);
  TRY(ask_master(self, ADMIN_METHOD("DescribeBackup"), &request.base,
                 &stele__v1__backup_image__descriptor, &self->image));
  TRY(backup_image_validate(self->image));
  list_files(&self->pool, self->image);
  return NULL;
}

static status *download(transfer *self, const char *path) {
  TRY(describe(self));
  self->image->about->name = (char *)self->name;
  self->image->about->expire_us = 0;
  TRY(backup_directory_open(path, true, &self->directory));

  const char *short_name = table_short_name(self->name);
  Stele__V1__BackupImage *earlier;
  status *absent = backup_directory_read(self->directory, short_name, &self->pool, &earlier);
  if (absent && !status_is(absent, STATUS_NOT_FOUND) && !status_is(absent, STATUS_DATA_LOSS)) {
    return absent;
  }
  bool is_there = !absent;
  status_free(absent);
  if (is_there && earlier->about->id != self->image->about->id) {
    return status_new(STATUS_ALREADY_EXISTS, "%s holds another backup called '%s'", path,
                      short_name);
  }
  TRY(for_each_file(self, download_file));
  TRY(backup_directory_sync(path));
  return backup_directory_write(self->directory, self->image);
}

// ---- Into the cluster

static status *place_files(transfer *self) {
  TRY(ask_master(self, ADMIN_METHOD("BeginUpload"), &self->image->base,
                 &stele__v1__backup_image__descriptor, &self->placed));
  return backup_image_validate(self->placed);
}

static status *send_file(transfer *self, const char *local_name, const char *name) {
  blob *source;
  TRY(blob_open(self->directory, local_name, &source));
  Stele__V1__FilePiece piece = piece_of(name), *reply;
  buffer data = {0};
  status *failure;
  do {
    arena pool = {0};
    failure = backup_read_piece(source, piece.offset, &data);
    piece.data = bytes_to_wire(buffer_bytes(&data));
    if (!failure) {
      failure = ask_server(self, BACKUP_FILES_METHOD("Write"), &piece,
                           &stele__v1__file_piece__descriptor, &pool, &reply);
    }
    piece.offset += data.size;
    arena_free(&pool);
  } while (!failure && data.size > 0);
  buffer_free(&data);
  blob_close(source);
  return failure;
}

static status *check_remote_file(transfer *self, const Stele__V1__BackupFile *file) {
  Stele__V1__BackupFile *found;
  TRY(inspect(self, file->name, &found));
  if (backup_files_match(file, found)) return NULL;
  return status_new(STATUS_DATA_LOSS, "the cluster's %s is damaged", file->name);
}

static status *upload_file(transfer *self, size_t position, bool is_retry) {
  if (is_retry) TRY(place_files(self));
  // The backup is whole in the cluster where it was made, which keeps no list of files.
  if (position >= self->placed->n_files) return NULL;
  const Stele__V1__BackupFile *local = self->image->files[position];
  const Stele__V1__BackupFile *file = self->placed->files[position];
  if (file->arrived) {
    return status_wrap(check_remote_file(self, file),
                       "a file that came with an earlier copy; delete the backups that share it, "
                       "and copy them in again");
  }
  TRY(check_local_file(self, local));
  TRY(send_file(self, local->name, file->name));
  TRY(check_remote_file(self, file));
  count_copied(self, file);
  Stele__V1__FileArrival arrival = STELE__V1__FILE_ARRIVAL__INIT;
  arrival.backup = (char *)self->name;
  arrival.position = position;
  arrival.file = file->name;
  return admin_command(self->client->routes, ADMIN_METHOD("NoteArrival"), &arrival.base,
                       limits_of(self->client, self->call));
}

static status *upload(transfer *self, const char *path) {
  TRY(backup_directory_open(path, false, &self->directory));
  TRY(backup_directory_read(self->directory, table_short_name(self->name), &self->pool,
                            &self->image));
  self->image->about->name = (char *)self->name;
  TRY(place_files(self));
  TRY(for_each_file(self, upload_file));
  Stele__V1__BackupRequest request = backup_request(self->name, "", 0);
  return admin_command(self->client->routes, ADMIN_METHOD("FinishUpload"), &request.base,
                       limits_of(self->client, self->call));
}

static status *run_transfer(transfer self, status *direction(transfer *, const char *),
                            const char *path) {
  *self.report = (stele_copy_report){0};
  TRY(backup_name_validate(self.name));
  status *failure = direction(&self, path);
  if (self.directory) store_close(self.directory);
  arena_free(&self.pool);
  return failure;
}

status *backup_download(stele_client *client, const char *name, const char *path,
                        const stele_call *call, stele_copy_report *report) {
  return run_transfer((transfer){client, call, name, .report = report}, download, path);
}

status *backup_upload(stele_client *client, const char *name, const char *path,
                      const stele_call *call, stele_copy_report *report) {
  return run_transfer((transfer){client, call, name, .report = report}, upload, path);
}

// ---- Checking

static status *verify_file(transfer *self, size_t position, bool is_retry) {
  (void)is_retry;
  char *name = self->image->files[position]->name;
  if (map_get(&self->sound, bytes_of_string(name))) return NULL;
  Stele__V1__BackupFile *found;
  status *failure = inspect(self, name, &found);
  if (!failure) map_put(&self->sound, bytes_of_string(name), name);
  if (!status_is(failure, STATUS_DATA_LOSS)) return failure;
  // A backup that has just been deleted takes its files along.
  Stele__V1__Backup *still;
  status *gone = admin_get_backup(self->client->routes, self->name,
                                  limits_of(self->client, self->call), &self->pool, &still);
  if (!gone) ARRAY_PUSH(self->faults, string_format("%s: %s", self->name, status_message(failure)));
  status_free(failure);
  return gone;
}

status *backups_verify(stele_client *client, const stele_call *call, string_list *faults) {
  transfer self = {client, call, .report = &(stele_copy_report){0}, .faults = faults};
  Stele__V1__ListBackupsResponse *all;
  status *failure =
      admin_list_backups(client->routes, "", limits_of(client, call), &self.pool, &all);
  for (size_t i = 0; !failure && i < all->n_backups; i++) {
    if (all->backups[i]->incomplete) continue;
    self.name = all->backups[i]->name;
    failure = describe(&self);
    if (!failure) failure = for_each_file(&self, verify_file);
    failure = status_unless(failure, STATUS_NOT_FOUND); // The backup has just been deleted.
  }
  map_free(&self.sound);
  arena_free(&self.pool);
  return failure;
}
