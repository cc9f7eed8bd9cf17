// Lets a client copy SSTables out of the store and into it. It touches nothing but SSTables of the
// store, and overwrites none.
#pragma once

#include "common/rpc/server.h"
#include "common/store/store.h"

typedef struct backup_files backup_files;

// Before the server starts. Free it once the server is closed.
backup_files *backup_files_new(rpc_server *server, store *storage);
void backup_files_free(backup_files *service);
