// Creating, changing and describing tables.
#include "client/library/schema.h"

#include "client/core/admin.h"
#include "client/library/library.h"
#include "common/model/limits.h"

// The public enums are cast to the model's.
#define SAME(name) (STELE_##name == (int)name)
static_assert(SAME(GC_INTERSECTION) && SAME(AGGREGATE_MAX) && SAME(COMPRESSION_ZSTD) &&
                  SAME(BLOOM_NONE) && SAME(SETS_HOLDS_TEXT) &&
                  STELE_SET_TABLE == (int)CHANGE_SET_TABLE,
              "stele.h follows common/model");

gc_rule gc_rule_from_public(arena *pool, const stele_gc_rule *rule, size_t *nodes_left) {
  size_t count = MIN_OF(rule->child_count, *nodes_left);
  *nodes_left -= count;
  gc_rule *children = ARENA_NEW(pool, gc_rule, count);
  for (size_t i = 0; i < count; i++) {
    children[i] = gc_rule_from_public(pool, &rule->children[i], nodes_left);
  }
  return (gc_rule){(gc_kind)rule->kind, rule->max_versions, rule->max_age_us, children, count};
}

static stele_gc_rule gc_rule_to_public(arena *pool, const gc_rule *rule) {
  stele_gc_rule *children = ARENA_NEW(pool, stele_gc_rule, rule->child_count);
  for (size_t i = 0; i < rule->child_count; i++) {
    children[i] = gc_rule_to_public(pool, &rule->children[i]);
  }
  return (stele_gc_rule){(stele_gc_kind)rule->kind, rule->max_versions, rule->max_age_us, children,
                         rule->child_count};
}

static uint32_t fields_set_by(const stele_change *change) {
  return change->sets | (change->gc.kind ? SETS_GC : 0) | (change->group ? SETS_GROUP : 0) |
         (change->aggregate ? SETS_AGGREGATE : 0) | (change->compression ? SETS_COMPRESSION : 0) |
         (change->block_bytes ? SETS_BLOCK_BYTES : 0) | (change->bloom ? SETS_BLOOM : 0) |
         (change->in_memory ? SETS_IN_MEMORY : 0) |
         (change->deletion_protection ? SETS_DELETION_PROTECTION : 0) |
         (change->split_bytes ? SETS_SPLIT_BYTES : 0) | (change->holds_text ? SETS_HOLDS_TEXT : 0);
}

static status *changes_from_public(arena *pool, const stele_change *changes, size_t count,
                                   const schema_change **out) {
  schema_change *made = ARENA_NEW(pool, schema_change, count);
  *out = made;
  for (size_t i = 0; i < count; i++) {
    const stele_change *change = &changes[i];
    if (!change->gc.kind && (change->gc.max_versions || change->gc.max_age_us)) {
      return status_new(STATUS_INVALID_ARGUMENT, "a GC rule has a limit but no kind");
    }
    // With its root, a rule that is cut short has one node too many, and is refused.
    size_t nodes_left = MAX_GC_RULE_NODES;
    made[i] = (schema_change){.kind = (schema_change_kind)change->kind,
                              .name = change->name ? change->name : "",
                              .sets = fields_set_by(change),
                              .gc = gc_rule_from_public(pool, &change->gc, &nodes_left),
                              .group = change->group ? change->group : "",
                              .aggregate = (aggregate)change->aggregate,
                              .holds_text = change->holds_text,
                              .compression = (compression)change->compression,
                              .block_bytes = change->block_bytes,
                              .bloom = (bloom_kind)change->bloom,
                              .in_memory = change->in_memory,
                              .deletion_protection = change->deletion_protection,
                              .split_bytes = change->split_bytes};
    TRY(gc_rule_validate(&made[i].gc));
  }
  return NULL;
}

static stele_schema schema_to_public(arena *pool, const schema *table) {
  stele_family *families = ARENA_NEW(pool, stele_family, table->family_count);
  for (size_t i = 0; i < table->family_count; i++) {
    const family *one = &table->families[i];
    families[i] =
        (stele_family){arena_copy_string(pool, one->name), gc_rule_to_public(pool, &one->gc),
                       arena_copy_string(pool, schema_group(table, one->group_id)->name),
                       (stele_aggregate)one->aggregate, one->holds_text};
  }
  stele_group *groups = ARENA_NEW(pool, stele_group, table->group_count);
  for (size_t i = 0; i < table->group_count; i++) {
    const locality_group *one = &table->groups[i];
    groups[i] =
        (stele_group){arena_copy_string(pool, one->name), (stele_compression)one->compression,
                      one->block_bytes, (stele_bloom)one->bloom, one->in_memory};
  }
  return (stele_schema){.name = arena_copy_string(pool, table_short_name(table->name)),
                        .id = table->table_id,
                        .millisecond_timestamps = table->granularity == GRANULARITY_MILLIS,
                        .deletion_protection = table->deletion_protection,
                        .split_bytes = table->split_bytes,
                        .families = families,
                        .family_count = table->family_count,
                        .groups = groups,
                        .group_count = table->group_count};
}

// For stele_free.
static stele_schema *describe_all(schema *const *tables, size_t count) {
  stele_schema *described = result_new(count * sizeof *described, 0);
  for (size_t i = 0; i < count; i++) {
    described[i] = schema_to_public(result_pool(described), tables[i]);
  }
  return described;
}

stele_error *stele_table_create(stele_table *table, const stele_table_options *options,
                                const stele_call *call) {
  stele_table_options given = options ? *options : (stele_table_options){0};
  arena pool = {0};
  bytes *splits = ARENA_NEW(&pool, bytes, given.split_count);
  for (size_t i = 0; i < given.split_count; i++) splits[i] = from_public(given.splits[i]);
  table_plan plan = {.name = table->name,
                     .granularity =
                         given.millisecond_timestamps ? GRANULARITY_MILLIS : GRANULARITY_MICROS,
                     .splits = splits,
                     .split_count = given.split_count,
                     .change_count = given.change_count};
  status *failure = changes_from_public(&pool, given.changes, given.change_count, &plan.changes);
  if (!failure) {
    failure =
        admin_create_table(table->client->routes, &plan, limits_of(table->client, call), NULL);
  }
  arena_free(&pool);
  return to_error(failure);
}

stele_error *stele_table_change(stele_table *table, const stele_change *changes, size_t count,
                                const stele_call *call) {
  arena pool = {0};
  const schema_change *converted;
  status *failure = changes_from_public(&pool, changes, count, &converted);
  if (!failure) {
    failure = admin_change_table(table->client->routes, table->name, converted, count,
                                 limits_of(table->client, call), NULL);
  }
  arena_free(&pool);
  return to_error(failure);
}

stele_error *stele_table_delete(stele_table *table, const stele_call *call) {
  return to_error(
      admin_delete_table(table->client->routes, table->name, limits_of(table->client, call)));
}

stele_error *stele_table_describe(stele_table *table, const stele_call *call,
                                  stele_schema **description) {
  schema *found;
  status *failure =
      admin_get_table(table->client->routes, table->name, limits_of(table->client, call), &found);
  *description = failure ? NULL : describe_all(&found, 1);
  if (!failure) schema_release(found);
  return to_error(failure);
}

stele_error *stele_list_tables(stele_client *client, const stele_call *call, stele_schema **tables,
                               size_t *count) {
  schema_list found;
  status *failure =
      admin_list_tables(client->routes, client->instance, limits_of(client, call), &found);
  *tables = failure ? NULL : describe_all(found.items, found.count);
  *count = found.count;
  schema_list_free(&found);
  return to_error(failure);
}
