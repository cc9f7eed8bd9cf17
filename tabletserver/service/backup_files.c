#include "tabletserver/service/backup_files.h"

#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/base/worker_pool.h"
#include "common/model/names.h"
#include "common/wire/backup_wire.h"
#include "tabletserver/lsm/sstable.h"

// A file whose next piece has not come for so long is given up when another file begins.
#define UPLOAD_IDLE_US (10 * MINUTE_US)
enum { MAX_WORKERS = 4 };

typedef struct upload {
  char *name;
  blob_writer *writer;
  uint64_t size;
  int64_t idle_at_us;
} upload;

typedef status *file_method(backup_files *service, const Stele__V1__FilePiece *asked,
                            buffer *reply);

typedef struct binding {
  backup_files *service;
  file_method *serve;
} binding;

struct backup_files {
  store *storage;
  block_cache *cache; // Its own, so that a copy displaces nothing that readers use.
  worker_pool *workers;
  binding inspect, read, write;

  mutex lock;  // Guards the rest.
  map uploads; // By name. One that is being written to is not in it.
};

static status *serve_inspect(backup_files *service, const Stele__V1__FilePiece *asked,
                             buffer *reply) {
  sstable *file;
  TRY(sstable_open(service->storage, asked->file, service->cache, &file));
  atomic_bool cancelled = false;
  Stele__V1__BackupFile measured = STELE__V1__BACKUP_FILE__INIT;
  // In this order, damage that comes between the two cannot pass.
  status *failure = backup_file_measure(service->storage, asked->file, &measured);
  if (!failure) failure = sstable_verify(service->storage, file, &cancelled);
  sstable_close(file);
  message_pack(reply, &measured.base);
  return failure;
}

static status *serve_read(backup_files *service, const Stele__V1__FilePiece *asked, buffer *reply) {
  blob *source;
  TRY(blob_open(service->storage, asked->file, &source));
  buffer data = {0};
  status *failure = backup_read_piece(source, asked->offset, &data);
  blob_close(source);
  Stele__V1__FilePiece piece = STELE__V1__FILE_PIECE__INIT;
  piece.data = bytes_to_wire(buffer_bytes(&data));
  if (!failure) message_pack(reply, &piece.base);
  buffer_free(&data);
  return failure;
}

static void upload_free(upload *file) {
  if (file->writer) blob_writer_abandon(file->writer);
  free(file->name);
  free(file);
}

static void abandon_idle_uploads(backup_files *service, int64_t now_us) {
  ARRAY(upload *) idle = {0};
  mutex_lock(&service->lock);
  MAP_FOREACH (upload, file, &service->uploads) {
    if (file->idle_at_us <= now_us) ARRAY_PUSH(&idle, file);
  }
  for (size_t i = 0; i < idle.count; i++) {
    map_remove(&service->uploads, bytes_of_string(idle.items[i]->name));
  }
  mutex_unlock(&service->lock);
  for (size_t i = 0; i < idle.count; i++) upload_free(idle.items[i]);
  ARRAY_FREE(&idle);
}

static status *require_absent(store *storage, const char *name) {
  blob *existing;
  status *failure = blob_open(storage, name, &existing);
  if (!failure) {
    blob_close(existing);
    return status_new(STATUS_ALREADY_EXISTS, "the store already has %s", name);
  }
  return status_unless(failure, STATUS_NOT_FOUND);
}

static status *take_upload(backup_files *service, const Stele__V1__FilePiece *asked, upload **out) {
  mutex_lock(&service->lock);
  *out = map_remove(&service->uploads, bytes_of_string(asked->file));
  mutex_unlock(&service->lock);
  if (*out && (*out)->size == asked->offset) return NULL;
  if (*out || asked->offset > 0) {
    if (*out) upload_free(*out);
    *out = NULL;
    return status_new(STATUS_ABORTED, "the upload of %s was interrupted", asked->file);
  }
  abandon_idle_uploads(service, steady_time_us());
  TRY(require_absent(service->storage, asked->file));
  blob_writer *writer;
  TRY(blob_writer_open(service->storage, asked->file, &writer));
  *out = NEW(upload);
  **out = (upload){.name = string_copy(asked->file), .writer = writer};
  return NULL;
}

static status *serve_write(backup_files *service, const Stele__V1__FilePiece *asked,
                           buffer *reply) {
  (void)reply;
  upload *file;
  TRY(take_upload(service, asked, &file));
  INVARIANT(file);
  bool is_last = asked->data.len == 0;
  status *failure = is_last ? blob_writer_finish(file->writer)
                            : blob_writer_append(file->writer, bytes_from_wire(asked->data));
  if (is_last) file->writer = NULL;
  if (is_last || failure) {
    upload_free(file);
    return failure;
  }
  file->size += asked->data.len;
  file->idle_at_us = deadline_after(UPLOAD_IDLE_US);
  mutex_lock(&service->lock);
  upload *rival = map_put(&service->uploads, bytes_of_string(file->name), file);
  mutex_unlock(&service->lock);
  if (rival) upload_free(rival);
  return NULL;
}

static status *run_method(const binding *target, bytes encoded, arena *pool, buffer *reply) {
  Stele__V1__FilePiece *asked;
  TRY(message_unpack(pool, &stele__v1__file_piece__descriptor, encoded, &asked));
  TRY(sstable_name_validate(asked->file));
  return target->serve(target->service, asked, reply);
}

static void serve_call(void *target, rpc_call *call, bytes encoded) {
  arena pool = {0};
  buffer reply = {0};
  status *failure = rpc_is_cancelled(call) ? status_new(STATUS_CANCELLED, "the caller has gone")
                                           : run_method(target, encoded, &pool, &reply);
  arena_free(&pool);
  if (failure) {
    buffer_free(&reply);
    rpc_finish(call, failure);
  } else {
    rpc_reply_bytes(call, reply);
  }
}

backup_files *backup_files_new(rpc_server *server, store *storage) {
  backup_files *service = NEW(backup_files);
  *service = (backup_files){.storage = storage,
                            .cache = block_cache_new(MIB),
                            .workers = worker_pool_new("backup-files", MAX_WORKERS),
                            .inspect = {service, serve_inspect},
                            .read = {service, serve_read},
                            .write = {service, serve_write}};
  rpc_server_add_blocking(server, BACKUP_FILES_METHOD("Inspect"), serve_call, &service->inspect,
                          service->workers);
  rpc_server_add_blocking(server, BACKUP_FILES_METHOD("Read"), serve_call, &service->read,
                          service->workers);
  rpc_server_add_blocking(server, BACKUP_FILES_METHOD("Write"), serve_call, &service->write,
                          service->workers);
  return service;
}

void backup_files_free(backup_files *service) {
  if (!service) return;
  worker_pool_free(service->workers);
  abandon_idle_uploads(service, NO_DEADLINE);
  map_free(&service->uploads);
  block_cache_free(service->cache);
  free(service);
}
