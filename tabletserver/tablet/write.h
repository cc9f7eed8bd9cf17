// The write path. Under the tablet's write lock a write is resolved, added to the log's pending
// batch, and applied to the memtable, where only later writes can see it. Once the batch is synced
// it is published and answered. So the read-modify-writes of a hot row share syncs.
#pragma once

#include "tabletserver/tablet/tablet.h"

// On success `done` runs later. On failure nothing was written, and `done` does not run.
MUST_USE status *tablet_write(tablet *self, const write_request *request, bool must_not_block,
                              operation_done *done, void *context);

// Applies a write from an earlier owner's log, unless the tablet has it already.
MUST_USE status *tablet_replay(tablet *self, const log_record *record);
