#include "common/model/rights.h"

#include "common/base/escape.h"

#include <xxhash.h>

static unsigned rights_on(const table_rights *held, const family *subject) {
  unsigned rights = held->everywhere;
  for (size_t i = 0; subject && i < held->family_count; i++) {
    if (held->families[i].family_id == subject->id) rights |= held->families[i].rights;
  }
  return rights;
}

const schema *rights_narrow_schema(const table_rights *held, unsigned wanted, const schema *table,
                                   arena *pool) {
  if (!held || held->everywhere & wanted) return table;
  schema *narrow = ARENA_NEW(pool, schema, 1);
  memcpy(narrow, table, offsetof(schema, references));
  family *kept = ARENA_NEW(pool, family, held->family_count);
  narrow->families = kept;
  narrow->family_count = 0;
  for (const family *each = table->families; each < table->families + table->family_count; each++) {
    if (rights_on(held, each) & wanted) kept[narrow->family_count++] = *each;
  }
  return narrow;
}

static status *check_row_delete(const table_rights *held, const schema *table) {
  for (size_t i = 0; i < table->family_count; i++) {
    if (rights_on(held, &table->families[i]) & RIGHT_WRITE) continue;
    return status_new(STATUS_PERMISSION_DENIED,
                      "deleting a row needs write access to every family of table '%s'",
                      table_short_name(table->name));
  }
  return NULL;
}

static status *check_mutations(const table_rights *held, const schema *table, mutation_list list) {
  bool may_delete_row = false;
  for (const mutation *at = list.items; list.count-- > 0; at++) {
    if (at->kind == MUTATION_DELETE_ROW) {
      if (!may_delete_row) TRY(check_row_delete(held, table));
      may_delete_row = true;
      continue;
    }
    // An increment or an append gives back what it read.
    unsigned needed = RIGHT_WRITE | (mutation_is_rule(at) ? RIGHT_READ : 0);
    if ((rights_on(held, schema_family_named(table, at->family)) & needed) == needed) continue;
    return status_new(STATUS_PERMISSION_DENIED, "this needs %s access to family '%s' of table '%s'",
                      needed & RIGHT_READ ? "read and write" : "write", PRINTABLE(at->family),
                      table_short_name(table->name));
  }
  return NULL;
}

status *rights_check_write(const table_rights *held, const schema *table,
                           const write_request *request) {
  if (!held || (held->everywhere & RIGHT_READ && held->everywhere & RIGHT_WRITE)) return NULL;
  if (request->conditional && !(held->anywhere & RIGHT_READ)) {
    return status_new(STATUS_PERMISSION_DENIED, "a condition needs read access to table '%s'",
                      table_short_name(table->name));
  }
  TRY(check_mutations(held, table, request->mutations));
  return check_mutations(held, table, request->otherwise);
}

write_id rights_private_id(const table_rights *held, write_id id) {
  if (!held || id.client == 0) return id;
  id.client = XXH3_64bits_withSeed(&id.client, sizeof id.client, held->user_id) | 1;
  return id;
}
