// The next version of the access policy, while it is being edited. It lives in an arena.
#pragma once

#include "common/access/policy.h"

Stele__V1__AccessPolicy *draft_of(arena *pool, const access_policy *current);

// NULL if there is none.
Stele__V1__User *draft_user(const Stele__V1__AccessPolicy *draft, const char *name);
// These two borrow `name` and `digest`.
Stele__V1__User *draft_add_user(arena *pool, Stele__V1__AccessPolicy *draft, const char *name);
void draft_add_credential(arena *pool, Stele__V1__User *user, bytes digest, bool is_certificate);
void draft_remove_user(Stele__V1__AccessPolicy *draft, const Stele__V1__User *user);

// `current` less its grants on what the table no longer has; `table` is NULL once it is dropped.
// NULL if there are no such grants.
access_policy *policy_without_stale_grants(const access_policy *current, uint64_t table_id,
                                           const schema *table);

// For a message's repeated field. Its items are pointers or 64-bit numbers.
#define DRAFT_APPEND(pool, message, field, item)                                                   \
  ((message)->field = draft_grow((pool), (message)->field, (message)->n_##field),                  \
   (message)->field[(message)->n_##field++] = (item))
#define DRAFT_REMOVE(message, field, position)                                                     \
  do {                                                                                             \
    for (size_t next_ = (position) + 1; next_ < (message)->n_##field; next_++) {                   \
      (message)->field[next_ - 1] = (message)->field[next_];                                       \
    }                                                                                              \
    (message)->n_##field--;                                                                        \
  } while (0)
NEVER_NULL void *draft_grow(arena *pool, const void *items, size_t count);
