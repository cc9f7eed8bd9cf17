#include "master/request.h"

#include "common/wire/catalog_wire.h"
#include "common/wire/load_wire.h"
#include "master/backups.h"
#include "master/methods.h"
#include "stele/v1/admin.pb-c.h"

#define ADMIN(name, type, begin)                                                                   \
  {ADMIN_METHOD(name), &stele__v1__##type##__descriptor, FROM_USER, begin}

const master_method master_methods[] = {
    {HEARTBEAT_METHOD, &stele__v1__heartbeat_request__descriptor, FROM_HEARTBEAT, begin_heartbeat},
    {COMMIT_METHOD, &stele__v1__commit_request__descriptor, FROM_COMMIT, acknowledge_commit},
    {ADD_FILES_METHOD, &stele__v1__add_files_request__descriptor, FROM_USER, begin_add_files},
    {LOCATE_METHOD, &stele__v1__locate_request__descriptor, FROM_USER, answer_locate},
    ADMIN("CreateTable", create_table_request, begin_create_table),
    ADMIN("GetTable", table_request, answer_get_table),
    ADMIN("ListTables", list_tables_request, answer_list_tables),
    ADMIN("ChangeTable", change_table_request, begin_change_table),
    ADMIN("DeleteTable", table_request, begin_delete_table),
    ADMIN("DropRows", drop_rows_request, begin_drop_rows),
    ADMIN("ListTablets", list_tablets_request, answer_list_tablets),
    ADMIN("ListServers", list_servers_request, answer_list_servers),
    ADMIN("GetOverview", overview_request, answer_overview),
    ADMIN("Split", tablet_request, begin_split),
    ADMIN("Merge", tablet_request, begin_merge),
    ADMIN("Move", tablet_request, begin_move),
    ADMIN("Drain", drain_request, begin_drain),
    ADMIN("ChangeUser", change_user_request, begin_change_user),
    ADMIN("ChangeGrant", change_grant_request, begin_change_grant),
    ADMIN("ListUsers", list_users_request, answer_list_users),
    ADMIN("Check", check_request, begin_check),
    ADMIN("CreateBackup", create_backup_request, begin_create_backup),
    ADMIN("GetBackup", backup_request, answer_get_backup),
    ADMIN("ListBackups", list_backups_request, answer_list_backups),
    ADMIN("UpdateBackup", backup_request, begin_update_backup),
    ADMIN("CopyBackup", backup_request, begin_copy_backup),
    ADMIN("DeleteBackup", backup_request, begin_delete_backup),
    ADMIN("RestoreBackup", backup_request, begin_restore_backup),
    ADMIN("DescribeBackup", backup_request, answer_describe_backup),
    ADMIN("BeginUpload", backup_image, begin_upload),
    ADMIN("NoteArrival", file_arrival, note_arrival),
    ADMIN("FinishUpload", backup_request, finish_upload),
    {0},
};

request *request_new(const master_method *method, rpc_call *call, bytes encoded) {
  request *self = NEW(request);
  *self = (request){.method = method, .call = call, .encoded = encoded};
  self->resume_at_us = NO_DEADLINE;
  return self;
}

void request_finish(request *self, status *failure) {
  if (failure) {
    rpc_finish(self->call, failure);
  } else {
    rpc_reply(self->call, self->reply);
  }
  status_free(self->failure);
  policy_release(self->policy);
  arena_free(&self->pool);
  free(self);
}

request *request_take(request_queue *queue) {
  request *first = TAILQ_FIRST(queue);
  if (first) TAILQ_REMOVE(queue, first, link);
  return first;
}

void request_finish_all(request_queue *queue, const status *failure) {
  request *each = TAILQ_FIRST(queue);
  TAILQ_INIT(queue);
  for (request *next; each; each = next) {
    next = TAILQ_NEXT(each, link);
    request_finish(each, status_copy(failure));
  }
}
