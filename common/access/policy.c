#include "common/access/policy.h"

#include "common/base/escape.h"
#include "common/base/map.h"
#include "common/wire/message.h"

#include <openssl/crypto.h>

#define NAME_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._@-"
// The longest common name that a certificate can have.
enum { MAX_NAME_BYTES = 64 };

struct access_user {
  const Stele__V1__User *wire;
  map by_table_id, by_table_name; // To granted_table.
};

typedef struct granted_table {
  table_rights rights;
  ARRAY(family_rights) families;
} granted_table;

typedef struct known_credential {
  const uint8_t *digest;
  const access_user *owner;
} known_credential;

struct access_policy {
  reference_count references;
  Stele__V1__AccessPolicy *wire;
  access_user *users;
  map credentials; // By id.
  arena pool;
};

static void index_grant(arena *pool, access_user *user, const Stele__V1__Grant *grant) {
  granted_table *table = map_get(&user->by_table_id, KEY_OF(grant->table_id));
  if (!table) {
    table = ARENA_NEW(pool, granted_table, 1);
    map_put(&user->by_table_id, KEY_OF(grant->table_id), table);
    map_put(&user->by_table_name, bytes_of_string(grant->table), table);
  }
  unsigned rights = grant->rights & RIGHT_ADMIN ? ALL_RIGHTS : grant->rights;
  table->rights.anywhere |= rights;
  if (grant->family_id == 0) {
    table->rights.everywhere |= rights;
    return;
  }
  ARRAY_PUSH(&table->families, (family_rights){grant->family_id, rights});
  table->rights.families = table->families.items;
  table->rights.family_count = table->families.count;
}

static status *index_user(access_policy *policy, access_user *user) {
  const Stele__V1__User *wire = user->wire;
  for (size_t i = 0; i < wire->n_grants; i++) index_grant(&policy->pool, user, wire->grants[i]);
  for (size_t i = 0; i < wire->n_credentials; i++) {
    bytes digest = bytes_from_wire(wire->credentials[i]->digest);
    if (digest.size != DIGEST_BYTES || credential_id(digest.data) == 0) {
      return status_new(STATUS_INVALID_ARGUMENT, "a credential's digest is not a SHA-256");
    }
    known_credential *known = ARENA_NEW(&policy->pool, known_credential, 1);
    *known = (known_credential){digest.data, user};
    if (map_put(&policy->credentials, bytes_of(digest.data, sizeof(uint64_t)), known)) {
      return status_new(STATUS_ALREADY_EXISTS, "that credential is in use already");
    }
  }
  return NULL;
}

status *policy_new(const Stele__V1__AccessPolicy *wire, access_policy **out) {
  access_policy *policy = NEW(access_policy);
  atomic_init(&policy->references, 1);
  static const Stele__V1__AccessPolicy empty = STELE__V1__ACCESS_POLICY__INIT;
  status *failure = message_copy(&policy->pool, wire ? &wire->base : &empty.base, &policy->wire);
  if (!failure) policy->users = ARENA_NEW(&policy->pool, access_user, policy->wire->n_users);
  for (size_t i = 0; !failure && i < policy->wire->n_users; i++) {
    policy->users[i].wire = policy->wire->users[i];
    failure = index_user(policy, &policy->users[i]);
  }
  if (failure) policy_release(policy);
  *out = failure ? NULL : policy;
  return failure;
}

access_policy *policy_hold(access_policy *policy) {
  if (policy) reference_add(&policy->references);
  return policy;
}

void policy_release(access_policy *policy) {
  if (!policy || !reference_drop(&policy->references)) return;
  for (size_t i = 0; policy->users && i < policy->wire->n_users; i++) {
    access_user *user = &policy->users[i];
    MAP_FOREACH (granted_table, table, &user->by_table_id) ARRAY_FREE(&table->families);
    map_free(&user->by_table_id);
    map_free(&user->by_table_name);
  }
  map_free(&policy->credentials);
  arena_free(&policy->pool);
  free(policy);
}

const Stele__V1__AccessPolicy *policy_wire(const access_policy *policy) {
  return policy->wire;
}

status *unknown_credential(void) {
  return status_new(STATUS_UNAUTHENTICATED,
                    "the token or certificate is not known here, or has been revoked");
}

status *policy_authenticate(const access_policy *policy, const rpc_identity *claimed,
                            const access_user **out) {
  *out = NULL;
  if (claimed->is_trusted) return NULL;
  // The look-up's timing tells only of a digest, from which no token follows.
  const known_credential *known =
      map_get(&policy->credentials, bytes_of(claimed->digest, sizeof(uint64_t)));
  if (!known || claimed->size < sizeof(uint64_t) ||
      CRYPTO_memcmp(known->digest, claimed->digest, claimed->size) != 0) {
    return unknown_credential();
  }
  *out = known->owner;
  return NULL;
}

const access_user *policy_user_of(const access_policy *policy, uint64_t caller) {
  const known_credential *known = map_get(&policy->credentials, KEY_OF(caller));
  return known ? known->owner : NULL;
}

status *user_name_validate(const char *name) {
  size_t size = strspn(name, NAME_CHARACTERS);
  if (size > 0 && size <= MAX_NAME_BYTES && !name[size] && name[0] != '-') return NULL;
  return status_new(STATUS_INVALID_ARGUMENT,
                    "'%s' cannot name a user: use up to %d letters, digits and . _ @ -",
                    PRINTABLE(bytes_of_string(name)), MAX_NAME_BYTES);
}

const Stele__V1__User *user_wire(const access_user *user) {
  return user->wire;
}

static const table_rights *find_rights(const access_user *user, const map *tables, bytes key) {
  static const table_rights all = {.everywhere = ALL_RIGHTS, .anywhere = ALL_RIGHTS}, none;
  if (user->wire->is_admin) return &all;
  const granted_table *table = map_get(tables, key);
  return table ? &table->rights : &none;
}

const table_rights *user_rights(const access_user *user, uint64_t table_id) {
  return find_rights(user, &user->by_table_id, KEY_OF(table_id));
}

const table_rights *user_rights_by_name(const access_user *user, bytes table) {
  return find_rights(user, &user->by_table_name, table);
}
