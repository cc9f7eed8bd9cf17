#include "tabletserver/google/service.h"

#include "common/base/worker_pool.h"
#include "tabletserver/google/data_wire.h"
#include "tabletserver/google/methods.h"
#include "tabletserver/google/table_wire.h"

enum { MAX_WORKERS = 16 };

typedef struct method {
  const char *name;
  const ProtobufCMessageDescriptor *request_type;
  blocking_method *serve;
} method;

static const method SAMPLE_METHOD = {
    DATA_METHOD("SampleRowKeys"), DATA_DESCRIPTOR(sample_row_keys_request), serve_sample_row_keys};

static const method ADMIN_METHODS[] = {
    {TABLE_METHOD("CreateTable"), ADMIN_DESCRIPTOR(create_table_request), serve_create_table},
    {TABLE_METHOD("GetTable"), ADMIN_DESCRIPTOR(get_table_request), serve_get_table},
    {TABLE_METHOD("ListTables"), ADMIN_DESCRIPTOR(list_tables_request), serve_list_tables},
    {TABLE_METHOD("UpdateTable"), ADMIN_DESCRIPTOR(update_table_request), serve_update_table},
    {TABLE_METHOD("DeleteTable"), ADMIN_DESCRIPTOR(delete_table_request), serve_delete_table},
    {TABLE_METHOD("ModifyColumnFamilies"), ADMIN_DESCRIPTOR(modify_column_families_request),
     serve_modify_column_families},
    {TABLE_METHOD("DropRowRange"), ADMIN_DESCRIPTOR(drop_row_range_request), serve_drop_row_range},
    {TABLE_METHOD("GenerateConsistencyToken"), ADMIN_DESCRIPTOR(generate_consistency_token_request),
     serve_generate_consistency_token},
    {TABLE_METHOD("CheckConsistency"), ADMIN_DESCRIPTOR(check_consistency_request),
     serve_check_consistency},
    {TABLE_METHOD("CreateBackup"), ADMIN_DESCRIPTOR(create_backup_request), serve_create_backup},
    {TABLE_METHOD("GetBackup"), ADMIN_DESCRIPTOR(get_backup_request), serve_get_backup},
    {TABLE_METHOD("UpdateBackup"), ADMIN_DESCRIPTOR(update_backup_request), serve_update_backup},
    {TABLE_METHOD("DeleteBackup"), ADMIN_DESCRIPTOR(delete_backup_request), serve_delete_backup},
    {TABLE_METHOD("ListBackups"), ADMIN_DESCRIPTOR(list_backups_request), serve_list_backups},
    {TABLE_METHOD("CopyBackup"), ADMIN_DESCRIPTOR(copy_backup_request), serve_copy_backup},
    {TABLE_METHOD("RestoreTable"), ADMIN_DESCRIPTOR(restore_table_request), serve_restore_table},
    {"/google.longrunning.Operations/GetOperation",
     &google__longrunning__get_operation_request__descriptor, serve_get_operation},
};

typedef struct binding {
  const method *bound;
  router *routes;
} binding;

struct google_service {
  // Apart, so that calls waiting for a master hold up no call that needs none.
  worker_pool *admin_workers, *sample_workers;
  binding admin[COUNT_OF(ADMIN_METHODS)], sample;
};

static status *run_method(const method *called, bytes encoded, blocking_call *job) {
  if (rpc_is_cancelled(job->call)) return status_new(STATUS_CANCELLED, "the call was cancelled");
  TRY(request_unpack(&job->pool, called->request_type, encoded, &job->request));
  return called->serve(job);
}

static void serve_blocking(void *context, rpc_call *call, bytes encoded) {
  const binding *target = context;
  blocking_call job = {.routes = target->routes, .call = call};
  status *failure = run_method(target->bound, encoded, &job);
  if (failure) {
    call_finish(job.call, failure);
    buffer_free(&job.reply);
  } else {
    rpc_reply_bytes(job.call, job.reply);
  }
  arena_free(&job.pool);
}

// Clients call this to open their connections, and some will not start unless it succeeds.
static void serve_ping_and_warm(void *context, rpc_call *call, bytes encoded) {
  (void)context, (void)encoded;
  rpc_reply_bytes(call, (buffer){0});
}

google_service *google_service_new(rpc_server *server, router *routes) {
  rpc_server_add(server, DATA_METHOD("ReadRows"), serve_read_rows, routes);
  rpc_server_add(server, DATA_METHOD("MutateRow"), serve_mutate_row, routes);
  rpc_server_add(server, DATA_METHOD("MutateRows"), serve_mutate_rows, routes);
  rpc_server_add(server, DATA_METHOD("CheckAndMutateRow"), serve_check_and_mutate_row, routes);
  rpc_server_add(server, DATA_METHOD("ReadModifyWriteRow"), serve_read_modify_write_row, routes);
  rpc_server_add(server, DATA_METHOD("PingAndWarm"), serve_ping_and_warm, NULL);

  google_service *service = NEW(google_service);
  service->sample_workers = worker_pool_new("google-sample", MAX_WORKERS);
  service->sample = (binding){&SAMPLE_METHOD, routes};
  rpc_server_add_blocking(server, SAMPLE_METHOD.name, serve_blocking, &service->sample,
                          service->sample_workers);

  service->admin_workers = worker_pool_new("google-admin", MAX_WORKERS);
  for (size_t i = 0; i < COUNT_OF(ADMIN_METHODS); i++) {
    service->admin[i] = (binding){&ADMIN_METHODS[i], routes};
    rpc_server_add_blocking(server, ADMIN_METHODS[i].name, serve_blocking, &service->admin[i],
                            service->admin_workers);
  }
  return service;
}

void google_service_free(google_service *service) {
  if (!service) return;
  worker_pool_free(service->admin_workers);
  worker_pool_free(service->sample_workers);
  free(service);
}
