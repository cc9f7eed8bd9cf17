// The calls on backups that both APIs make, as in admin.h. Replies are made in `pool`.
#pragma once

#include "client/core/admin.h"
#include "common/wire/backup_wire.h"

typedef struct backup_plan {
  const char *name;
  const char *source; // The table, or for a copy the backup.
  int64_t expire_us;  // 0 for never.
} backup_plan;

// Flushes the table first, so that the backup holds every write acknowledged before this call.
MUST_USE status *admin_create_backup(router *routes, backup_plan plan, call_limits limits,
                                     arena *pool, Stele__V1__Backup **out);
MUST_USE status *admin_copy_backup(router *routes, backup_plan plan, call_limits limits,
                                   arena *pool, Stele__V1__Backup **out);
MUST_USE status *admin_get_backup(router *routes, const char *name, call_limits limits, arena *pool,
                                  Stele__V1__Backup **out);
MUST_USE status *admin_set_backup_expiry(router *routes, const char *name, int64_t expire_us,
                                         call_limits limits, arena *pool, Stele__V1__Backup **out);
MUST_USE status *admin_list_backups(router *routes, const char *instance, call_limits limits,
                                    arena *pool, Stele__V1__ListBackupsResponse **out);
MUST_USE status *admin_delete_backup(router *routes, const char *name, call_limits limits);
MUST_USE status *admin_restore_backup(router *routes, const char *name, const char *table,
                                      call_limits limits);

// With a new request id. Borrows.
Stele__V1__BackupRequest backup_request(const char *name, const char *target, int64_t expire_us);
