#include "common/access/guard.h"

#include "common/access/methods.h"
#include "common/base/map.h"

struct access_guard {
  map delegated; // Fixed once the server has started.
  mutex lock;    // Guards `policy`.
  access_policy *policy;
};

static status *hold_policy(access_guard *guard, access_policy **out) {
  mutex_lock(&guard->lock);
  *out = policy_hold(guard->policy);
  mutex_unlock(&guard->lock);
  if (*out) return NULL;
  return status_new(STATUS_UNAVAILABLE, "the server has yet to learn its users from a master");
}

static status *authorize(access_guard *guard, const char *method, const rpc_identity *caller,
                         const bytes *request) {
  access_policy *policy;
  TRY(hold_policy(guard, &policy));
  const access_user *user;
  status *refusal = method_authorize(policy, method, caller, request, &user);
  policy_release(policy);
  return refusal;
}

static status *admit_call(void *context, const rpc_call *call, const bytes *request) {
  access_guard *guard = context;
  const rpc_identity *caller = rpc_identity_of(call);
  if (caller->is_trusted) return NULL;
  if (caller->size == 0) {
    return status_new(STATUS_UNAUTHENTICATED, "this server needs a token or a client certificate");
  }
  const char *method = rpc_method(call) ? rpc_method(call) : "";
  // A false token is still best refused here, before its request is read, if there is a policy.
  bool is_delegated = map_get(&guard->delegated, bytes_of_string(method)) != NULL;
  if (is_delegated && (request || guard_policy_version(guard) == 0)) return NULL;
  return authorize(guard, method, caller, request);
}

access_guard *guard_new(rpc_server *server) {
  access_guard *guard = NEW(access_guard);
  rpc_server_set_gate(server, admit_call, guard);
  return guard;
}

void guard_free(access_guard *guard) {
  if (!guard) return;
  policy_release(guard->policy);
  map_free(&guard->delegated);
  free(guard);
}

void guard_delegate(access_guard *guard, const char *method) {
  if (guard) map_put(&guard->delegated, bytes_of_string(method), guard);
}

void guard_set_policy(access_guard *guard, access_policy *policy) {
  if (!guard) return;
  mutex_lock(&guard->lock);
  access_policy *before = guard->policy;
  guard->policy = policy_hold(policy);
  mutex_unlock(&guard->lock);
  policy_release(before);
}

status *guard_admit_token(access_guard *guard, bytes token) {
  rpc_identity caller = {.size = DIGEST_BYTES};
  digest_token(token, caller.digest);
  return authorize(guard, "", &caller, NULL);
}

static status *copy_rights(const access_policy *policy, uint64_t caller, uint64_t table_id,
                           unsigned wanted, arena *pool, const table_rights **out) {
  const access_user *user = policy_user_of(policy, caller);
  if (!user) return unknown_credential();
  const table_rights *held = user_rights(user, table_id);
  if (!(held->anywhere & wanted)) return table_access_denied(user, wanted, LITERAL("this table"));

  bytes families = bytes_of(held->families, held->family_count * sizeof *held->families);
  table_rights *copy = arena_allocate(pool, sizeof *copy);
  *copy = *held;
  copy->families = (const family_rights *)arena_copy(pool, families).data;
  copy->user_id = user_wire(user)->id;
  copy->caller = caller;
  copy->policy_version = policy_wire(policy)->version;
  *out = copy;
  return NULL;
}

status *guard_table_rights(access_guard *guard, uint64_t caller, uint64_t table_id, unsigned wanted,
                           arena *pool, const table_rights **out) {
  access_policy *policy;
  TRY(hold_policy(guard, &policy));
  status *refusal = copy_rights(policy, caller, table_id, wanted, pool, out);
  policy_release(policy);
  return refusal;
}

uint64_t guard_policy_version(access_guard *guard) {
  mutex_lock(&guard->lock);
  uint64_t version = guard->policy ? policy_wire(guard->policy)->version : 0;
  mutex_unlock(&guard->lock);
  return version;
}
