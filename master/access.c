// The methods that change and list users and grants. A change stores the whole policy anew.
#include "common/access/methods.h"
#include "common/base/escape.h"
#include "common/base/log.h"
#include "common/wire/catalog_wire.h"
#include "master/catalog_record.h"
#include "master/methods.h"
#include "master/policy_draft.h"

#include <inttypes.h>

#define MAX_POLICY_BYTES (2 * MIB)
#define FIRST_USER "admin"

typedef Stele__V1__AccessPolicy draft;

static bool has_usable_admin(const draft *policy) {
  for (size_t i = 0; i < policy->n_users; i++) {
    if (policy->users[i]->is_admin && policy->users[i]->n_credentials > 0) return true;
  }
  return false;
}

static status *store_policy(leader *self, const draft *policy, uint64_t request_id) {
  if (!has_usable_admin(policy)) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "that would leave the cluster with no admin who can sign in");
  }
  if (protobuf_c_message_get_packed_size(&policy->base) > MAX_POLICY_BYTES) {
    return status_new(STATUS_FAILED_PRECONDITION, "users and grants may come to at most %zu MiB",
                      MAX_POLICY_BYTES / MIB);
  }
  // A record that the catalog refuses would end the term.
  access_policy *trial;
  TRY(policy_new(policy, &trial));
  policy_release(trial);
  buffer record = {0};
  record_access(&record, policy);
  record_request(&record, request_id);
  return leader_write(self, &record);
}

status *admit_first_token(leader *self) {
  const master_security *security = &self->options->security;
  const draft *current = policy_wire(self->state->access);
  if (!security->guard) {
    if (current->n_users == 0 || security->may_ignore_users) return NULL;
    return status_new(STATUS_FAILED_PRECONDITION,
                      "this store has users, and would be open to anyone; give --security DIR, or "
                      "--insecure if that is what you want");
  }
  uint64_t id = credential_id(security->first_token);
  for (size_t i = 0; i < current->n_first_tokens; i++) {
    if (current->first_tokens[i] == id) return NULL;
  }
  arena pool = {0};
  draft *policy = draft_of(&pool, self->state->access);
  DRAFT_APPEND(&pool, policy, first_tokens, id);
  Stele__V1__User *admin = draft_user(policy, FIRST_USER);
  if (!admin) admin = draft_add_user(&pool, policy, FIRST_USER);
  admin->is_admin = true;
  draft_add_credential(&pool, admin, bytes_of(security->first_token, DIGEST_BYTES), false);
  status *failure = store_policy(self, policy, 0);
  if (!failure) log_info("user '" FIRST_USER "' has the first token of this --security directory");
  arena_free(&pool);
  return failure;
}

static status *require_security(const leader *self) {
  if (self->options->security.guard) return NULL;
  return status_new(STATUS_FAILED_PRECONDITION,
                    "this cluster is open, and has no users; run 'stele security init DIR', and "
                    "start the servers with --security DIR/server");
}

static status *find_user(draft *policy, const char *name, Stele__V1__User **out) {
  *out = draft_user(policy, name);
  if (*out) return NULL;
  return status_new(STATUS_NOT_FOUND, "there is no user '%s'", PRINTABLE(bytes_of_string(name)));
}

static const char *author_of(const request *call) {
  return call->user ? user_wire(call->user)->name : SERVER_COMMON_NAME;
}

// ---- Users

static status *drop_credential(Stele__V1__User *user, uint64_t id) {
  for (size_t i = 0; i < user->n_credentials; i++) {
    if (credential_id(user->credentials[i]->digest.data) != id) continue;
    DRAFT_REMOVE(user, credentials, i);
    return NULL;
  }
  return status_new(STATUS_NOT_FOUND, "user '%s' has no credential %016" PRIx64, user->name, id);
}

static status *edit_user(arena *pool, draft *policy, const Stele__V1__ChangeUserRequest *asked) {
  Stele__V1__User *user = draft_user(policy, asked->user);
  if (asked->kind == STELE__V1__CHANGE_USER_REQUEST__KIND__CREATE) {
    if (user) return status_new(STATUS_ALREADY_EXISTS, "user '%s' already exists", user->name);
    TRY(user_name_validate(asked->user));
    draft_add_user(pool, policy, asked->user);
    if (!asked->credential) return NULL;
  }
  TRY(find_user(policy, asked->user, &user));
  switch (asked->kind) {
    case STELE__V1__CHANGE_USER_REQUEST__KIND__CREATE:
    case STELE__V1__CHANGE_USER_REQUEST__KIND__ADD_CREDENTIAL:
      if (!asked->credential) return status_new(STATUS_INVALID_ARGUMENT, "give a credential");
      draft_add_credential(pool, user, bytes_from_wire(asked->credential->digest),
                           asked->credential->is_certificate);
      return NULL;
    case STELE__V1__CHANGE_USER_REQUEST__KIND__DROP_CREDENTIAL:
      return drop_credential(user, asked->credential_id);
    case STELE__V1__CHANGE_USER_REQUEST__KIND__DELETE:
      draft_remove_user(policy, user);
      return NULL;
    default:
      return status_new(STATUS_UNIMPLEMENTED, "unknown kind of change to a user");
  }
}

status *begin_change_user(leader *self, request *call) {
  static const char *const verbs[] = {"created", "deleted", "added a credential of",
                                      "revoked a credential of"};
  const Stele__V1__ChangeUserRequest *asked = call->message;
  TRY(require_security(self));
  if (catalog_remembers_request(self->state, asked->request_id)) return await_servers(call);
  draft *policy = draft_of(&call->pool, self->state->access);
  TRY(edit_user(&call->pool, policy, asked));
  TRY(store_policy(self, policy, asked->request_id));
  log_info("'%s' %s user '%s'", author_of(call), verbs[asked->kind], asked->user);
  return await_servers(call);
}

// ---- Grants

static Stele__V1__Grant *find_grant(const Stele__V1__User *user, uint64_t table_id,
                                    uint32_t family_id) {
  for (size_t i = 0; i < user->n_grants; i++) {
    Stele__V1__Grant *each = user->grants[i];
    if (each->table_id == table_id && each->family_id == family_id) return each;
  }
  return NULL;
}

// From the whole table, it takes the rights on each family too. It never succeeds and leaves the
// user with the right.
static status *revoke_rights(Stele__V1__User *user, uint64_t table_id, uint32_t family_id,
                             unsigned rights) {
  const Stele__V1__Grant *whole = find_grant(user, table_id, 0);
  unsigned kept = !whole ? 0 : family_id ? whole->rights : whole->rights & ~rights;
  const char *cause = user->is_admin       ? "as an admin of the cluster"
                      : kept & RIGHT_ADMIN ? "as an admin of the table"
                      : kept & rights      ? "through a grant on the whole table"
                                           : NULL;
  if (cause) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "user '%s' would still have that right, %s; revoke that first", user->name,
                      cause);
  }
  for (size_t i = user->n_grants; i-- > 0;) {
    Stele__V1__Grant *each = user->grants[i];
    if (each->table_id != table_id || (family_id && each->family_id != family_id)) continue;
    each->rights &= ~rights;
    if (each->rights == 0) DRAFT_REMOVE(user, grants, i);
  }
  return NULL;
}

static status *edit_grant(const leader *self, arena *pool, Stele__V1__User *user,
                          const Stele__V1__ChangeGrantRequest *asked) {
  bool of_table = *asked->table, of_family = *asked->family;
  unsigned possible = !of_table ? RIGHT_ADMIN : of_family ? RIGHT_READ | RIGHT_WRITE : ALL_RIGHTS;
  if (!asked->rights || asked->rights & ~possible || (of_family && !of_table)) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "read and write are for a table or a family, and admin is for a table or the "
                      "cluster");
  }
  if (!of_table) {
    user->is_admin = !asked->revoke;
    return NULL;
  }
  catalog_table *table;
  const family *named = NULL;
  TRY(find_table(self, asked->table, &table));
  if (of_family) {
    TRY(schema_require_family(table->definition, bytes_of_string(asked->family), &named));
  }
  uint32_t family_id = named ? named->id : 0;
  if (asked->revoke) return revoke_rights(user, table->id, family_id, asked->rights);

  Stele__V1__Grant *grant = find_grant(user, table->id, family_id);
  if (!grant) {
    grant = message_new(pool, &stele__v1__grant__descriptor);
    grant->table_id = table->id;
    grant->table = asked->table;
    grant->family_id = family_id;
    grant->family = asked->family;
    DRAFT_APPEND(pool, user, grants, grant);
  }
  grant->rights |= asked->rights;
  return NULL;
}

status *begin_change_grant(leader *self, request *call) {
  const Stele__V1__ChangeGrantRequest *asked = call->message;
  TRY(require_security(self));
  if (catalog_remembers_request(self->state, asked->request_id)) return await_servers(call);
  draft *policy = draft_of(&call->pool, self->state->access);
  Stele__V1__User *user;
  TRY(find_user(policy, asked->user, &user));
  TRY(edit_grant(self, &call->pool, user, asked));
  TRY(store_policy(self, policy, asked->request_id));
  log_info("'%s' %s%s%s%s for user '%s' on %s%s%s", author_of(call),
           asked->revoke ? "revoked" : "granted", asked->rights & RIGHT_READ ? " read" : "",
           asked->rights & RIGHT_WRITE ? " write" : "", asked->rights & RIGHT_ADMIN ? " admin" : "",
           asked->user, *asked->table ? asked->table : "the cluster", *asked->family ? " " : "",
           asked->family);
  return await_servers(call);
}

// ---- Listing

static int compare_users(const void *a, const void *b) {
  return strcmp((*(Stele__V1__User *const *)a)->name, (*(Stele__V1__User *const *)b)->name);
}

// Another user, as the admin of some tables may see it. False if nothing is left.
static bool narrow_user(const access_user *viewer, Stele__V1__User *user) {
  user->n_credentials = 0;
  for (size_t i = user->n_grants; i-- > 0;) {
    if (user_rights(viewer, user->grants[i]->table_id)->everywhere & RIGHT_ADMIN) continue;
    DRAFT_REMOVE(user, grants, i);
  }
  return user->n_grants > 0;
}

status *answer_list_users(leader *self, request *call) {
  TRY(require_security(self));
  draft *policy = draft_of(&call->pool, self->state->access);
  const Stele__V1__User *viewer = call->user ? user_wire(call->user) : NULL;
  Stele__V1__ListUsersResponse *reply =
      message_new(&call->pool, &stele__v1__list_users_response__descriptor);
  reply->users = ARENA_NEW(&call->pool, Stele__V1__User *, policy->n_users);
  for (size_t i = 0; i < policy->n_users; i++) {
    Stele__V1__User *user = policy->users[i];
    bool in_full = !viewer || viewer->is_admin || viewer->id == user->id;
    if (!in_full && !narrow_user(call->user, user)) continue;
    user->id = 0;
    for (size_t j = 0; j < user->n_credentials; j++) {
      user->credentials[j]->digest.len = sizeof(uint64_t);
    }
    reply->users[reply->n_users++] = user;
  }
  qsort(reply->users, reply->n_users, sizeof(Stele__V1__User *), compare_users);
  call->reply = &reply->base;
  return NULL;
}

// ---- Every call

status *authorize_request(const leader *self, request *call) {
  call->policy = policy_hold(self->state->access);
  return method_authorize(call->policy, call->method->path, rpc_identity_of(call->call),
                          &call->encoded, &call->user);
}

const schema *schema_for_caller(request *call, const schema *table) {
  const table_rights *held = call->user ? user_rights(call->user, table->table_id) : NULL;
  if (held && !held->anywhere) return NULL;
  return rights_narrow_schema(held, ALL_RIGHTS, table, &call->pool);
}
