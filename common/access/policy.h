// The cluster's users, their credentials and their grants. Immutable, and counted.
#pragma once

#include "common/model/rights.h"
#include "common/rpc/credentials.h"
#include "stele/v1/access.pb-c.h"

typedef struct access_policy access_policy;
typedef struct access_user access_user;

// Copies `wire`; NULL gives a policy with no users.
MUST_USE status *policy_new(const Stele__V1__AccessPolicy *wire, access_policy **out);
access_policy *policy_hold(access_policy *policy);
void policy_release(access_policy *policy);
// Borrowed, like every user below, for as long as the policy lives.
const Stele__V1__AccessPolicy *policy_wire(const access_policy *policy);

// UNAUTHENTICATED unless the identity is a user's. `*out` is NULL for a trusted one.
MUST_USE status *policy_authenticate(const access_policy *policy, const rpc_identity *claimed,
                                     const access_user **out);
// The owner of the credential with that id, or NULL.
const access_user *policy_user_of(const access_policy *policy, uint64_t caller);
NEVER_NULL status *unknown_credential(void);

MUST_USE status *user_name_validate(const char *name);
const Stele__V1__User *user_wire(const access_user *user);
// Borrows from the policy. Never NULL.
const table_rights *user_rights(const access_user *user, uint64_t table_id);
const table_rights *user_rights_by_name(const access_user *user, bytes table);
