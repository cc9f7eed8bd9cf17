// The functions that the command table names.
#pragma once

#include "client/cli/session.h"

typedef status *command_function(invocation *request);

command_function run_table_create, run_table_list, run_table_describe, run_table_set,
    run_table_delete;
command_function run_family_create, run_family_list, run_family_set, run_family_delete;
command_function run_group_list, run_group_set, run_group_delete;
command_function run_get, run_scan, run_count;
command_function run_set, run_delete, run_increment, run_aggregate, run_append, run_drop;
command_function run_import, run_export;
command_function run_tablets, run_split, run_merge, run_move, run_flush, run_compact, run_servers,
    run_drain, run_check;
command_function run_backup_create, run_backup_list, run_backup_restore, run_backup_delete,
    run_backup_copy;
command_function run_security_init, run_user_create, run_user_list, run_user_delete, run_user_token,
    run_user_certificate, run_user_credentials, run_user_revoke, run_grant, run_revoke;
command_function run_status, run_top;
command_function run_help, run_version, run_manual, run_completion, run_complete, run_shell;

// For --help, and for a line with no command.
command_function print_help_for;
