// Who may call which RPC.
#pragma once

#include "common/access/policy.h"

// Authenticates the caller, and checks the method's rule. With no `request` yet, a rule about a
// table is left for a second call. `*user` is NULL for a trusted caller.
MUST_USE status *method_authorize(const access_policy *policy, const char *method,
                                  const rpc_identity *caller, const bytes *request,
                                  const access_user **user);
// The refusal for a user who lacks `wanted` on a table. It is the same if there is no such table.
NEVER_NULL status *table_access_denied(const access_user *user, unsigned wanted, bytes table);
