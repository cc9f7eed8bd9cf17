#include "master/policy_draft.h"

#include "common/base/random.h"
#include "common/wire/message.h"

static_assert(sizeof(void *) == sizeof(uint64_t), "draft_grow takes both alike");

void *draft_grow(arena *pool, const void *items, size_t count) {
  uint64_t *grown = ARENA_NEW(pool, uint64_t, count + 1);
  bytes_put(grown, bytes_of(items, count * sizeof *grown));
  return grown;
}

Stele__V1__AccessPolicy *draft_of(arena *pool, const access_policy *current) {
  Stele__V1__AccessPolicy *draft;
  // The policy is itself such a copy.
  INVARIANT(!message_copy(pool, &policy_wire(current)->base, &draft));
  draft->version++;
  return draft;
}

Stele__V1__User *draft_user(const Stele__V1__AccessPolicy *draft, const char *name) {
  for (size_t i = 0; i < draft->n_users; i++) {
    if (strcmp(draft->users[i]->name, name) == 0) return draft->users[i];
  }
  return NULL;
}

Stele__V1__User *draft_add_user(arena *pool, Stele__V1__AccessPolicy *draft, const char *name) {
  Stele__V1__User *user = message_new(pool, &stele__v1__user__descriptor);
  user->name = (char *)name;
  user->id = random_id();
  DRAFT_APPEND(pool, draft, users, user);
  return user;
}

void draft_add_credential(arena *pool, Stele__V1__User *user, bytes digest, bool is_certificate) {
  Stele__V1__Credential *added = message_new(pool, &stele__v1__credential__descriptor);
  added->digest = bytes_to_wire(digest);
  added->is_certificate = is_certificate;
  added->created_us = wall_time_us();
  DRAFT_APPEND(pool, user, credentials, added);
}

void draft_remove_user(Stele__V1__AccessPolicy *draft, const Stele__V1__User *user) {
  for (size_t i = draft->n_users; i-- > 0;) {
    if (draft->users[i] == user) DRAFT_REMOVE(draft, users, i);
  }
}

access_policy *policy_without_stale_grants(const access_policy *current, uint64_t table_id,
                                           const schema *table) {
  arena pool = {0};
  Stele__V1__AccessPolicy *draft = draft_of(&pool, current);
  bool changed = false;
  for (size_t i = 0; i < draft->n_users; i++) {
    Stele__V1__User *user = draft->users[i];
    for (size_t j = user->n_grants; j-- > 0;) {
      const Stele__V1__Grant *grant = user->grants[j];
      if (grant->table_id != table_id) continue;
      if (table && (grant->family_id == 0 || schema_family(table, grant->family_id))) continue;
      DRAFT_REMOVE(user, grants, j);
      changed = true;
    }
  }
  access_policy *pruned = NULL;
  if (changed) INVARIANT(!policy_new(draft, &pruned));
  arena_free(&pool);
  return pruned;
}
