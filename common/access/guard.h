// Stands before every method of a secure server, with the latest policy that the process has. It
// refuses all users, as UNAVAILABLE, while it has none. Thread-safe.
#pragma once

#include "common/access/policy.h"
#include "common/rpc/server.h"

typedef struct access_guard access_guard;

// Before the server starts. Free it once the server is closed.
access_guard *guard_new(rpc_server *server);
void guard_free(access_guard *guard);

// These two do nothing for a NULL guard.
// Before the server starts: the method's handler calls method_authorize itself. Borrows `method`.
void guard_delegate(access_guard *guard, const char *method);
// Holds `policy`, which may be NULL.
void guard_set_policy(access_guard *guard, access_policy *policy);

// Succeeds for the token of a cluster admin.
MUST_USE status *guard_admit_token(access_guard *guard, bytes token);
// What the caller may do with the table now, in `pool`. Fails unless it includes any of `wanted`.
MUST_USE status *guard_table_rights(access_guard *guard, uint64_t caller, uint64_t table_id,
                                    unsigned wanted, arena *pool, const table_rights **out);
// Rises with every change of the policy; 0 while there is none.
uint64_t guard_policy_version(access_guard *guard);
