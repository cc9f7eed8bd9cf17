#include "client/core/backups.h"

#include "client/core/tablet_walk.h"
#include "common/base/random.h"
#include "common/model/names.h"

Stele__V1__BackupRequest backup_request(const char *name, const char *target, int64_t expire_us) {
  Stele__V1__BackupRequest request = STELE__V1__BACKUP_REQUEST__INIT;
  request.name = (char *)name;
  request.target = (char *)target;
  request.expire_us = expire_us;
  request.request_id = random_id();
  return request;
}

static admin_call change_of_backup(const char *method, const ProtobufCMessage *request) {
  return (admin_call){method, request, &stele__v1__backup__descriptor, true};
}

status *admin_create_backup(router *routes, backup_plan plan, call_limits limits, arena *pool,
                            Stele__V1__Backup **out) {
  TRY(backup_name_validate(plan.name));
  TRY(table_name_validate(plan.source));
  Stele__V1__CreateBackupRequest request = STELE__V1__CREATE_BACKUP_REQUEST__INIT;
  request.table = (char *)plan.source;
  request.name = (char *)plan.name;
  request.start_us = wall_time_us();
  request.expire_us = plan.expire_us;
  request.request_id = random_id();
  TRY(tablet_walk(routes, plan.source, (row_set){&ALL_ROWS, 1},
                  &(operation){.kind = OPERATION_FLUSH}, limits, NULL, NULL));
  admin_call call = change_of_backup(ADMIN_METHOD("CreateBackup"), &request.base);
  return admin_invoke(routes, call, limits, pool, out);
}

status *admin_copy_backup(router *routes, backup_plan plan, call_limits limits, arena *pool,
                          Stele__V1__Backup **out) {
  Stele__V1__BackupRequest request = backup_request(plan.source, plan.name, plan.expire_us);
  admin_call call = change_of_backup(ADMIN_METHOD("CopyBackup"), &request.base);
  return admin_invoke(routes, call, limits, pool, out);
}

status *admin_get_backup(router *routes, const char *name, call_limits limits, arena *pool,
                         Stele__V1__Backup **out) {
  Stele__V1__BackupRequest request = backup_request(name, "", 0);
  admin_call call = {ADMIN_METHOD("GetBackup"), &request.base, &stele__v1__backup__descriptor,
                     false};
  return admin_invoke(routes, call, limits, pool, out);
}

status *admin_set_backup_expiry(router *routes, const char *name, int64_t expire_us,
                                call_limits limits, arena *pool, Stele__V1__Backup **out) {
  Stele__V1__BackupRequest request = backup_request(name, "", expire_us);
  admin_call call = change_of_backup(ADMIN_METHOD("UpdateBackup"), &request.base);
  return admin_invoke(routes, call, limits, pool, out);
}

status *admin_list_backups(router *routes, const char *instance, call_limits limits, arena *pool,
                           Stele__V1__ListBackupsResponse **out) {
  Stele__V1__ListBackupsRequest request = STELE__V1__LIST_BACKUPS_REQUEST__INIT;
  request.instance = (char *)instance;
  admin_call call = {ADMIN_METHOD("ListBackups"), &request.base,
                     &stele__v1__list_backups_response__descriptor, false};
  return admin_invoke(routes, call, limits, pool, out);
}

status *admin_delete_backup(router *routes, const char *name, call_limits limits) {
  Stele__V1__BackupRequest request = backup_request(name, "", 0);
  return admin_command(routes, ADMIN_METHOD("DeleteBackup"), &request.base, limits);
}

status *admin_restore_backup(router *routes, const char *name, const char *table,
                             call_limits limits) {
  Stele__V1__BackupRequest request = backup_request(name, table, 0);
  return admin_command(routes, ADMIN_METHOD("RestoreBackup"), &request.base, limits);
}
