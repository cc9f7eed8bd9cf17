// The methods of Google's API, which service.c registers.
#pragma once

#include "tabletserver/google/call.h"

// These are rpc_handlers, whose context is the router. They never block.
void serve_read_rows(void *routes, rpc_call *call, bytes encoded);
void serve_mutate_row(void *routes, rpc_call *call, bytes encoded);
void serve_mutate_rows(void *routes, rpc_call *call, bytes encoded);
void serve_check_and_mutate_row(void *routes, rpc_call *call, bytes encoded);
void serve_read_modify_write_row(void *routes, rpc_call *call, bytes encoded);

// A call that runs on a worker thread, and may block.
typedef struct blocking_call {
  router *routes;
  rpc_call *call;
  const void *request; // Unpacked.
  arena pool;
  buffer reply; // The last message, if the method succeeds. Left empty, it has no fields set.
} blocking_call;

typedef status *blocking_method(blocking_call *job);

blocking_method serve_sample_row_keys;

blocking_method serve_create_table, serve_get_table, serve_list_tables, serve_update_table,
    serve_delete_table, serve_modify_column_families, serve_drop_row_range,
    serve_generate_consistency_token, serve_check_consistency, serve_get_operation;

blocking_method serve_create_backup, serve_get_backup, serve_update_backup, serve_delete_backup,
    serve_list_backups, serve_copy_backup, serve_restore_table, serve_get_backup_operation;

// Replies with a long-running operation that has succeeded.
void reply_with_finished(blocking_call *job, const char *name, const ProtobufCMessage *about,
                         const ProtobufCMessage *result);
