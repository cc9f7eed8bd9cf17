// Copies a backup between a cluster and a directory of this machine, through a tablet server.
#pragma once

#include "client/library/library.h"

// `name` is in full. The call's time limit applies to each step.
MUST_USE status *backup_download(stele_client *client, const char *name, const char *path,
                                 const stele_call *call, stele_copy_report *report);
MUST_USE status *backup_upload(stele_client *client, const char *name, const char *path,
                               const stele_call *call, stele_copy_report *report);

// Has a server verify the files of every complete backup, and adds a line for each damaged one.
MUST_USE status *backups_verify(stele_client *client, const stele_call *call, string_list *faults);
