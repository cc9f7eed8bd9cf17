// A column family's rule and type, between Google's messages and the model.
#pragma once

#include "tabletserver/google/table_wire.h"

typedef ADMIN_TYPE(ColumnFamily) ColumnFamily;

enum { SETS_VALUE_TYPE = SETS_AGGREGATE | SETS_HOLDS_TEXT };

// Fills in those fields of `change` that `sets` names: SETS_GC, SETS_VALUE_TYPE or both. `wire` may
// be NULL.
MUST_USE status *family_from_wire(arena *pool, const ColumnFamily *wire, uint32_t sets,
                                  schema_change *change);
ColumnFamily *family_to_wire(arena *pool, const family *described);
