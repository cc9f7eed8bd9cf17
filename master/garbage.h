// Finds what in the store nobody needs. These block, and take the leader's lock as they need it.
#pragma once

#include "common/rpc/client.h"
#include "master/leader.h"

// Removes from `blobs`, a listing of the store, every name but those of tablet servers' files that
// can never be needed again, by this master or a later one. `*held` counts the files that only a
// server holds. One call at a time.
MUST_USE status *garbage_narrow_blobs(leader *active, rpc_client *calls, string_list *blobs,
                                      size_t *held);
// Deletes the logs of dead servers that no manifest names, and the catalog's old generations.
MUST_USE status *garbage_delete_journals(leader *active);
