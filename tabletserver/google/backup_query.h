// The `filter` and `order_by` of ListBackups. What is not understood is UNIMPLEMENTED.
#pragma once

#include "tabletserver/google/table_wire.h"

typedef ADMIN_TYPE(Backup) Backup;

// Keeps, in order, those that match terms such as name:TEXT and source_table=NAME, joined by AND.
MUST_USE status *backups_filter(arena *pool, const char *filter, Backup **backups, size_t *count);
// `backups` comes oldest first. The order is by name or start_time; by default, newest first.
MUST_USE status *backups_sort(const char *order, Backup **backups, size_t count);
