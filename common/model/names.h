// What tables, backups, families and groups may be called.
#pragma once

#include "common/base/status.h"

// `what` is for the message.
MUST_USE status *identifier_validate(const char *what, const char *name, size_t max_length);
// Checks a full table name: projects/P/instances/I/tables/T.
MUST_USE status *table_name_validate(const char *name);
// The same for projects/P/instances/I/backups/B.
MUST_USE status *backup_name_validate(const char *name);
