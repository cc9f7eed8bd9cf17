// What one caller may do with one table.
#pragma once

#include "common/model/operation.h"
#include "common/model/schema.h"

// Whoever has the last has the other two as well.
enum { RIGHT_READ = 1 << 0, RIGHT_WRITE = 1 << 1, RIGHT_ADMIN = 1 << 2 };
enum { ALL_RIGHTS = RIGHT_READ | RIGHT_WRITE | RIGHT_ADMIN };

typedef struct family_rights {
  uint32_t family_id;
  unsigned rights;
} family_rights;

struct table_rights {
  unsigned everywhere; // On every family, present or future.
  unsigned anywhere;   // On at least one.
  const family_rights *families;
  size_t family_count;
  uint64_t user_id, caller, policy_version;
};

// In all of these, NULL `held` is every right.

// `table`, or a stand-in for it in `pool` with only the families on which any of `wanted` is held.
// The stand-in borrows from `table`, and is not counted.
const schema *rights_narrow_schema(const table_rights *held, unsigned wanted, const schema *table,
                                   arena *pool);
// PERMISSION_DENIED unless both branches of the write are allowed.
MUST_USE status *rights_check_write(const table_rights *held, const schema *table,
                                    const write_request *request);
// The id under which a write's result is kept, so that no other user can ask for it.
write_id rights_private_id(const table_rights *held, write_id id);
