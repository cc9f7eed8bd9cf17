// Google's calls on backups. Its names have a cluster in them and ours do not: any cluster's name
// will do, and a reply repeats the one that was asked for.
#include "client/core/backups.h"
#include "common/base/escape.h"
#include "common/model/names.h"
#include "tabletserver/google/backup_query.h"
#include "tabletserver/google/methods.h"
#include "tabletserver/google/table_wire.h"

#include <stdckdint.h>

#define CREATE_SUFFIX "/operations/create"
#define COPY_SUFFIX "/operations/copy"
#define RESTORE_SUFFIX "/operations/restore"
enum { MAX_PAGE_BACKUPS = 1000 };

typedef struct backup_path {
  const char *instance; // projects/P/instances/I
  const char *cluster;
  const char *name; // Ours. NULL in the path of a cluster.
} backup_path;

static const backup_path NO_PATH = {"", "", NULL};

static status *parse_cluster(arena *pool, const char *parent, backup_path *out) {
  *out = NO_PATH;
  const char *cluster = strrchr(parent, '/');
  bytes label = LITERAL("/clusters");
  size_t before = cluster ? (size_t)(cluster - parent) : 0;
  if (!cluster || !cluster[1] || !bytes_has_suffix(bytes_of(parent, before), label)) {
    return status_new(
        STATUS_INVALID_ARGUMENT,
        "'%s' is not of the form projects/PROJECT/instances/INSTANCE/clusters/CLUSTER",
        PRINTABLE(bytes_of_string(parent)));
  }
  *out = (backup_path){.instance = arena_string_of(pool, bytes_of(parent, before - label.size)),
                       .cluster = strcmp(cluster, "/-") == 0 ? CLUSTER_ID : cluster + 1};
  const char *any_table;
  return table_name_from_wire(pool, out->instance, "T", &any_table);
}

static status *parse_new_backup(arena *pool, const char *parent, const char *id, backup_path *out) {
  TRY(parse_cluster(pool, parent, out));
  out->name = arena_format(pool, "%s/backups/%s", out->instance, id);
  return backup_name_validate(out->name);
}

// What comes before `suffix`, or NULL if the text ends otherwise.
static const char *without_suffix(arena *pool, bytes text, const char *suffix) {
  bytes end = bytes_of_string(suffix);
  if (!bytes_has_suffix(text, end)) return NULL;
  return arena_string_of(pool, bytes_of(text.data, text.size - end.size));
}

static status *parse_backup(arena *pool, const char *name, backup_path *out) {
  *out = NO_PATH;
  const char *id = strrchr(name, '/');
  const char *parent =
      id ? without_suffix(pool, bytes_of(name, (size_t)(id - name)), "/backups") : NULL;
  if (parent) return parse_new_backup(pool, parent, id + 1, out);
  return status_new(STATUS_INVALID_ARGUMENT, "'%s' is not of the form CLUSTER/backups/BACKUP",
                    PRINTABLE(bytes_of_string(name)));
}

static char *name_to_wire(arena *pool, const char *name, const char *cluster) {
  if (!*name) return (char *)name;
  const char *id = table_short_name(name);
  const char *instance = without_suffix(pool, bytes_of(name, (size_t)(id - name)), "/backups/");
  return arena_format(pool, "%s/clusters/%s/backups/%s", instance ? instance : "", cluster, id);
}

static Google__Protobuf__Timestamp *time_to_wire(arena *pool, int64_t time_us) {
  if (time_us <= 0) return NULL;
  Google__Protobuf__Timestamp *wire = message_new(pool, &google__protobuf__timestamp__descriptor);
  wire->seconds = time_us / SECOND_US;
  wire->nanos = (int32_t)(time_us % SECOND_US * 1000);
  return wire;
}

static status *expiry_from_wire(const Google__Protobuf__Timestamp *wire, int64_t *expire_us) {
  *expire_us = 0;
  if (!wire || (!ckd_mul(expire_us, wire->seconds, SECOND_US) &&
                !ckd_add(expire_us, *expire_us, wire->nanos / 1000) && *expire_us > 0)) {
    return NULL;
  }
  return status_new(STATUS_INVALID_ARGUMENT, "expire_time is out of range");
}

static Backup *backup_to_wire(arena *pool, const Stele__V1__Backup *ours, const char *cluster) {
  Backup *wire = message_new(pool, ADMIN_DESCRIPTOR(backup));
  wire->name = name_to_wire(pool, ours->name, cluster);
  wire->source_table = ours->source_table;
  wire->source_backup = name_to_wire(pool, ours->source_backup, cluster);
  wire->start_time = time_to_wire(pool, ours->start_us);
  wire->end_time = time_to_wire(pool, ours->end_us);
  wire->expire_time = time_to_wire(pool, ours->expire_us);
  wire->size_bytes = (int64_t)ours->stored_bytes;
  wire->state = ours->incomplete ? ADMIN_CONSTANT(BACKUP__STATE__CREATING)
                                 : ADMIN_CONSTANT(BACKUP__STATE__READY);
  // The Go client panics without it.
  wire->encryption_info = message_new(pool, ADMIN_DESCRIPTOR(encryption_info));
  wire->backup_type = ADMIN_CONSTANT(BACKUP__BACKUP_TYPE__STANDARD);
  return wire;
}

static void reply_with_new_backup(blocking_call *job, const Backup *made) {
  ADMIN_TYPE(CopyBackupMetadata) copied = ADMIN_CONSTANT(COPY_BACKUP_METADATA__INIT);
  ADMIN_TYPE(CreateBackupMetadata) created = ADMIN_CONSTANT(CREATE_BACKUP_METADATA__INIT);
  copied.name = created.name = made->name;
  created.source_table = made->source_table;
  created.start_time = made->start_time;
  created.end_time = made->end_time;
  bool is_copy = *made->source_backup;
  reply_with_finished(
      job, arena_format(&job->pool, "%s%s", made->name, is_copy ? COPY_SUFFIX : CREATE_SUFFIX),
      is_copy ? &copied.base : &created.base, &made->base);
}

status *serve_create_backup(blocking_call *job) {
  const ADMIN_TYPE(CreateBackupRequest) *request = job->request;
  if (!request->backup) return status_new(STATUS_INVALID_ARGUMENT, "give a backup.source_table");
  backup_path path;
  TRY(parse_new_backup(&job->pool, request->parent, request->backup_id, &path));
  backup_plan plan = {.name = path.name, .source = request->backup->source_table};
  TRY(expiry_from_wire(request->backup->expire_time, &plan.expire_us));
  Stele__V1__Backup *made;
  TRY(admin_create_backup(job->routes, plan, write_limits_of(job->call), &job->pool, &made));
  reply_with_new_backup(job, backup_to_wire(&job->pool, made, path.cluster));
  return NULL;
}

status *serve_copy_backup(blocking_call *job) {
  const ADMIN_TYPE(CopyBackupRequest) *request = job->request;
  backup_path source, path;
  TRY(parse_backup(&job->pool, request->source_backup, &source));
  TRY(parse_new_backup(&job->pool, request->parent, request->backup_id, &path));
  backup_plan plan = {.name = path.name, .source = source.name};
  TRY(expiry_from_wire(request->expire_time, &plan.expire_us));
  Stele__V1__Backup *made;
  TRY(admin_copy_backup(job->routes, plan, write_limits_of(job->call), &job->pool, &made));
  reply_with_new_backup(job, backup_to_wire(&job->pool, made, path.cluster));
  return NULL;
}

static status *get_backup(blocking_call *job, const char *name, Backup **out) {
  backup_path path;
  Stele__V1__Backup *found;
  TRY(parse_backup(&job->pool, name, &path));
  TRY(admin_get_backup(job->routes, path.name, limits_of_rpc(job->call), &job->pool, &found));
  *out = backup_to_wire(&job->pool, found, path.cluster);
  return NULL;
}

status *serve_get_backup(blocking_call *job) {
  const ADMIN_TYPE(GetBackupRequest) *request = job->request;
  Backup *found;
  TRY(get_backup(job, request->name, &found));
  message_pack(&job->reply, &found->base);
  return NULL;
}

status *serve_update_backup(blocking_call *job) {
  const ADMIN_TYPE(UpdateBackupRequest) *request = job->request;
  const Google__Protobuf__FieldMask *mask = request->update_mask;
  if (!request->backup || !mask || mask->n_paths != 1 ||
      strcmp(mask->paths[0], "expire_time") != 0) {
    return status_new(STATUS_INVALID_ARGUMENT, "give a backup, and an update_mask of expire_time");
  }
  backup_path path;
  int64_t expire_us;
  Stele__V1__Backup *changed;
  TRY(parse_backup(&job->pool, request->backup->name, &path));
  TRY(expiry_from_wire(request->backup->expire_time, &expire_us));
  TRY(admin_set_backup_expiry(job->routes, path.name, expire_us, write_limits_of(job->call),
                              &job->pool, &changed));
  message_pack(&job->reply, &backup_to_wire(&job->pool, changed, path.cluster)->base);
  return NULL;
}

status *serve_delete_backup(blocking_call *job) {
  const ADMIN_TYPE(DeleteBackupRequest) *request = job->request;
  backup_path path;
  TRY(parse_backup(&job->pool, request->name, &path));
  return admin_delete_backup(job->routes, path.name, write_limits_of(job->call));
}

// A page token is the name of the first backup of that page.
status *serve_list_backups(blocking_call *job) {
  const ADMIN_TYPE(ListBackupsRequest) *request = job->request;
  if (request->page_size < 0) {
    return status_new(STATUS_INVALID_ARGUMENT, "page_size must not be negative");
  }
  backup_path path;
  Stele__V1__ListBackupsResponse *all;
  TRY(parse_cluster(&job->pool, request->parent, &path));
  TRY(admin_list_backups(job->routes, path.instance, limits_of_rpc(job->call), &job->pool, &all));
  size_t count = all->n_backups, first = 0;
  Backup **backups = ARENA_NEW(&job->pool, Backup *, count + 1);
  for (size_t i = 0; i < count; i++) {
    backups[i] = backup_to_wire(&job->pool, all->backups[i], path.cluster);
  }
  TRY(backups_filter(&job->pool, request->filter, backups, &count));
  TRY(backups_sort(request->order_by, backups, count));
  if (*request->page_token) {
    while (first < count && strcmp(backups[first]->name, request->page_token) != 0) first++;
    if (first == count) return status_new(STATUS_ABORTED, "the backups have changed; list again");
  }
  size_t most =
      request->page_size ? MIN_OF(request->page_size, MAX_PAGE_BACKUPS) : MAX_PAGE_BACKUPS;
  ADMIN_TYPE(ListBackupsResponse) page = ADMIN_CONSTANT(LIST_BACKUPS_RESPONSE__INIT);
  page.backups = backups + first;
  page.n_backups = MIN_OF(count - first, most);
  if (first + most < count) page.next_page_token = backups[first + most]->name;
  message_pack(&job->reply, &page.base);
  return NULL;
}

static status *reply_with_restored(blocking_call *job, const char *name) {
  schema *table;
  TRY(table_name_validate(name));
  TRY(admin_get_table(job->routes, name, limits_of_rpc(job->call), &table));
  ADMIN_TYPE(RestoreTableMetadata) about = ADMIN_CONSTANT(RESTORE_TABLE_METADATA__INIT);
  about.name = (char *)name;
  Table *result = table_to_wire(&job->pool, table, ADMIN_CONSTANT(TABLE__VIEW__SCHEMA_VIEW));
  reply_with_finished(job, arena_format(&job->pool, "%s" RESTORE_SUFFIX, name), &about.base,
                      &result->base);
  schema_release(table);
  return NULL;
}

status *serve_restore_table(blocking_call *job) {
  const ADMIN_TYPE(RestoreTableRequest) *request = job->request;
  backup_path path;
  const char *table;
  TRY(parse_backup(&job->pool, request->backup ? request->backup : "", &path));
  TRY(table_name_from_wire(&job->pool, request->parent, request->table_id, &table));
  TRY(admin_restore_backup(job->routes, path.name, table, write_limits_of(job->call)));
  return reply_with_restored(job, table);
}

status *serve_get_backup_operation(blocking_call *job) {
  const Google__Longrunning__GetOperationRequest *request = job->request;
  bytes name = bytes_of_string(request->name);
  const char *subject = without_suffix(&job->pool, name, RESTORE_SUFFIX);
  if (subject) return reply_with_restored(job, subject);
  subject = without_suffix(&job->pool, name, CREATE_SUFFIX);
  if (!subject) subject = without_suffix(&job->pool, name, COPY_SUFFIX);
  if (!subject) return status_new(STATUS_NOT_FOUND, "there is no operation %s", PRINTABLE(name));
  Backup *found;
  TRY(get_backup(job, subject, &found));
  reply_with_new_backup(job, found);
  return NULL;
}
