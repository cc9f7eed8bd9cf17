#include "common/model/schema.h"

#include "common/base/escape.h"
#include "common/model/limits.h"

static const family token_family = {
    .id = TOKEN_FAMILY_ID,
    .name = "",
    .gc = {.kind = GC_MAX_AGE, .max_age_us = RETRY_WINDOW_US},
    .group_id = DEFAULT_GROUP_ID,
};

schema *schema_new(const schema *draft) {
  schema *table = NEW(schema);
  arena *pool = &table->pool;
  family *families = ARENA_NEW(pool, family, draft->family_count);
  for (size_t i = 0; i < draft->family_count; i++) {
    families[i] = draft->families[i];
    families[i].name = arena_copy_string(pool, families[i].name);
    families[i].gc = gc_rule_copy(pool, &families[i].gc);
  }
  locality_group *groups = ARENA_NEW(pool, locality_group, draft->group_count);
  for (size_t i = 0; i < draft->group_count; i++) {
    groups[i] = draft->groups[i];
    groups[i].name = arena_copy_string(pool, groups[i].name);
  }
  // Stops short of the count, which other threads may be changing.
  memcpy(table, draft, offsetof(schema, references));
  table->name = arena_copy_string(pool, draft->name);
  table->families = families;
  table->groups = groups;
  atomic_init(&table->references, 1);
  return table;
}

schema *schema_hold(schema *table) {
  reference_add(&table->references);
  return table;
}

void schema_release(schema *table) {
  if (!table || !reference_drop(&table->references)) return;
  arena_free(&table->pool);
  free(table);
}

const family *schema_family_named(const schema *table, bytes name) {
  for (size_t i = 0; i < table->family_count; i++) {
    if (bytes_equal(bytes_of_string(table->families[i].name), name)) return &table->families[i];
  }
  return NULL;
}

static int compare_family_id(const void *id, const void *candidate) {
  uint32_t wanted = *(const uint32_t *)id, found = ((const family *)candidate)->id;
  return (wanted > found) - (wanted < found);
}

const family *schema_family(const schema *table, uint32_t id) {
  if (id == TOKEN_FAMILY_ID) return &token_family;
  return bsearch(&id, table->families, table->family_count, sizeof(family), compare_family_id);
}

const locality_group *schema_group_named(const schema *table, const char *name) {
  for (size_t i = 0; i < table->group_count; i++) {
    if (strcmp(table->groups[i].name, name) == 0) return &table->groups[i];
  }
  return NULL;
}

const locality_group *schema_group(const schema *table, uint32_t id) {
  for (size_t i = 0; i < table->group_count; i++) {
    if (table->groups[i].id == id) return &table->groups[i];
  }
  return NULL;
}

status *schema_require_family(const schema *table, bytes name, const family **out) {
  *out = schema_family_named(table, name);
  if (*out) return NULL;
  // Google's clients match the opening words.
  return status_new(STATUS_NOT_FOUND,
                    "Requested column family not found: table '%s' has no family '%s'; create it "
                    "first",
                    table_short_name(table->name), PRINTABLE(name));
}

const char *table_short_name(const char *name) {
  const char *slash = strrchr(name, '/');
  return slash ? slash + 1 : name;
}
