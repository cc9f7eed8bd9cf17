// Which server to ask, when any will do: the seeds, and those learned since. It keeps to one server
// until that one fails. Thread-safe.
#pragma once

#include "common/base/status.h"

typedef struct server_list server_list;

// `seeds` is ADDR[,...].
MUST_USE status *server_list_new(const char *seeds, server_list **out);
void server_list_free(server_list *servers);

// A copy of the address, for free().
NEVER_NULL char *server_list_pick(server_list *servers);
// Replaces the learned servers.
void server_list_learn(server_list *servers, char *const *addresses, size_t count);
// Turns to the next server, for a second opinion.
void server_list_rotate(server_list *servers);

// Records how a call to `address` ended; takes and returns `failure`. If `*retry`, the call is
// worth repeating, with another pick. It is not once every seed has refused to connect and none has
// ever answered.
MUST_USE status *server_list_report(server_list *servers, const char *address, status *failure,
                                    bool *retry);
