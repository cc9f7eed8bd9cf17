// Users, credentials and grants. Secrets are made here, and only their digests are sent.
#include "client/core/admin.h"
#include "client/library/library.h"
#include "common/access/issuer.h"
#include "common/base/random.h"
#include "common/wire/catalog_wire.h"
#include "stele/v1/access.pb-c.h"

#define CHANGE(kind) STELE__V1__CHANGE_USER_REQUEST__KIND__##kind

typedef struct user_change {
  Stele__V1__ChangeUserRequest__Kind kind;
  const uint8_t *digest;
  bool is_certificate;
  uint64_t credential_id;
} user_change;

static status *change_user(stele_client *client, const char *user, user_change change,
                           const stele_call *call) {
  Stele__V1__Credential credential = STELE__V1__CREDENTIAL__INIT;
  credential.digest = bytes_to_wire(bytes_of(change.digest, DIGEST_BYTES));
  credential.is_certificate = change.is_certificate;
  Stele__V1__ChangeUserRequest request = STELE__V1__CHANGE_USER_REQUEST__INIT;
  request.user = (char *)user;
  request.kind = change.kind;
  request.credential = change.digest ? &credential : NULL;
  request.credential_id = change.credential_id;
  request.request_id = random_id();
  return admin_command(client->routes, ADMIN_METHOD("ChangeUser"), &request.base,
                       limits_of(client, call));
}

static status *change_with_token(stele_client *client, const char *user, user_change change,
                                 const char *directory, const stele_call *call, char **token) {
  if (token) *token = NULL;
  if (!token && !directory) return change_user(client, user, change, call);
  char *secret = token_new();
  uint8_t digest[DIGEST_BYTES];
  digest_token(bytes_of_string(secret), digest);
  change.digest = digest;
  // With no credentials the cluster is open, and refuses the change.
  if (!client->credentials) directory = NULL;
  status *failure =
      directory ? issue_token_directory(client->credentials->authority, secret, directory) : NULL;
  if (!failure) {
    failure = change_user(client, user, change, call);
    if (failure && directory) issued_directory_remove(directory);
  }
  if (!failure && token) *token = memcpy(result_new(strlen(secret) + 1, 0), secret, strlen(secret));
  free(secret);
  return failure;
}

stele_error *stele_user_create(stele_client *client, const char *user, const char *directory,
                               const stele_call *call, char **token) {
  user_change change = {.kind = CHANGE(CREATE)};
  return to_error(change_with_token(client, user, change, directory, call, token));
}

stele_error *stele_user_add_token(stele_client *client, const char *user, const char *directory,
                                  const stele_call *call, char **token) {
  user_change change = {.kind = CHANGE(ADD_CREDENTIAL)};
  return to_error(change_with_token(client, user, change, directory, call, token));
}

stele_error *stele_user_add_certificate(stele_client *client, const char *user,
                                        const char *security_directory, const char *directory,
                                        const stele_call *call) {
  uint8_t digest[DIGEST_BYTES];
  status *failure = issue_user_certificate(security_directory, user, directory, digest);
  if (failure) return to_error(failure);
  user_change change = {.kind = CHANGE(ADD_CREDENTIAL), .digest = digest, .is_certificate = true};
  failure = change_user(client, user, change, call);
  if (failure) issued_directory_remove(directory);
  return to_error(failure);
}

stele_error *stele_user_revoke_credential(stele_client *client, const char *user, uint64_t id,
                                          const stele_call *call) {
  user_change change = {.kind = CHANGE(DROP_CREDENTIAL), .credential_id = id};
  return to_error(change_user(client, user, change, call));
}

stele_error *stele_user_delete(stele_client *client, const char *user, const stele_call *call) {
  return to_error(change_user(client, user, (user_change){.kind = CHANGE(DELETE)}, call));
}

static stele_error *change_grant(stele_client *client, const char *user, stele_grant grant,
                                 bool revoke, const stele_call *call) {
  // An empty name must not widen a grant to the whole table.
  if (grant.family && !*grant.family) {
    return to_error(status_new(STATUS_INVALID_ARGUMENT, "the family's name is empty"));
  }
  Stele__V1__ChangeGrantRequest request = STELE__V1__CHANGE_GRANT_REQUEST__INIT;
  if (grant.table) request.table = stele_client_table(client, grant.table)->name;
  if (grant.family) request.family = (char *)grant.family;
  request.user = (char *)user;
  request.rights = grant.rights;
  request.revoke = revoke;
  request.request_id = random_id();
  return to_error(admin_command(client->routes, ADMIN_METHOD("ChangeGrant"), &request.base,
                                limits_of(client, call)));
}

stele_error *stele_user_grant(stele_client *client, const char *user, stele_grant grant,
                              const stele_call *call) {
  return change_grant(client, user, grant, false, call);
}

stele_error *stele_user_revoke(stele_client *client, const char *user, stele_grant grant,
                               const stele_call *call) {
  return change_grant(client, user, grant, true, call);
}

static const char *name_within(const stele_client *client, const char *table) {
  size_t length = strlen(client->instance);
  bool is_here = strncmp(table, client->instance, length) == 0 && table[length] == '/';
  return is_here ? table_short_name(table) : table;
}

static stele_user user_from_wire(const stele_client *client, arena *pool,
                                 const Stele__V1__User *wire) {
  stele_credential *credentials = ARENA_NEW(pool, stele_credential, wire->n_credentials);
  for (size_t i = 0; i < wire->n_credentials; i++) {
    const Stele__V1__Credential *one = wire->credentials[i];
    uint64_t id = one->digest.len < sizeof id ? 0 : credential_id(one->digest.data);
    credentials[i] = (stele_credential){id, one->is_certificate, one->created_us};
  }
  stele_grant *grants = ARENA_NEW(pool, stele_grant, wire->n_grants + 1);
  size_t count = 0;
  if (wire->is_admin) grants[count++] = (stele_grant){.rights = STELE_RIGHT_ADMIN};
  for (size_t i = 0; i < wire->n_grants; i++) {
    const Stele__V1__Grant *one = wire->grants[i];
    grants[count++] = (stele_grant){one->rights, name_within(client, one->table),
                                    *one->family ? one->family : NULL};
  }
  return (stele_user){wire->name, credentials, wire->n_credentials, grants, count};
}

stele_error *stele_list_users(stele_client *client, const stele_call *call, stele_user **users,
                              size_t *count) {
  *users = NULL;
  *count = 0;
  Stele__V1__ListUsersRequest request = STELE__V1__LIST_USERS_REQUEST__INIT;
  Stele__V1__ListUsersResponse *reply;
  arena pool = {0};
  admin_call listing = {ADMIN_METHOD("ListUsers"), &request.base,
                        &stele__v1__list_users_response__descriptor, false};
  status *failure = admin_invoke(client->routes, listing, limits_of(client, call), &pool, &reply);
  if (failure) {
    arena_free(&pool);
    return to_error(failure);
  }
  *count = reply->n_users;
  *users = result_with(pool, *count * sizeof **users);
  for (size_t i = 0; i < *count; i++)
    (*users)[i] = user_from_wire(client, result_pool(*users), reply->users[i]);
  return NULL;
}
