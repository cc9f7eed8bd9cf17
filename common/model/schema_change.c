#include "common/model/schema_change.h"

#include "common/base/escape.h"
#include "common/model/limits.h"
#include "common/model/names.h"

#include <inttypes.h>

#define DEFAULT_BLOCK_BYTES (8 * KIB)
#define MIN_BLOCK_BYTES KIB
#define MAX_BLOCK_BYTES (16 * MIB)
#define DEFAULT_SPLIT_BYTES (512 * MIB)
#define MIN_SPLIT_BYTES (64 * KIB)
#define MAX_SPLIT_BYTES (1024 * GIB)

enum {
  FAMILY_SETTINGS = SETS_GC | SETS_GROUP | SETS_AGGREGATE | SETS_HOLDS_TEXT,
  GROUP_SETTINGS = SETS_COMPRESSION | SETS_BLOCK_BYTES | SETS_BLOOM | SETS_IN_MEMORY,
  TABLE_SETTINGS = SETS_DELETION_PROTECTION | SETS_SPLIT_BYTES,
};

// A schema being edited. Its strings and rules are borrowed.
typedef struct draft {
  schema table; // Its families and groups are the two arrays' items.
  ARRAY(family) families;
  ARRAY(locality_group) groups;
} draft;

static locality_group default_group(uint32_t id, const char *name) {
  return (locality_group){.id = id,
                          .name = name,
                          .compression = COMPRESSION_SNAPPY,
                          .block_bytes = DEFAULT_BLOCK_BYTES,
                          .bloom = BLOOM_ROW};
}

status *schema_create(const char *name, uint64_t table_id, granularity unit, schema **out) {
  TRY(table_name_validate(name));
  if (unit != GRANULARITY_MICROS && unit != GRANULARITY_MILLIS) {
    return status_new(STATUS_INVALID_ARGUMENT, "unknown timestamp granularity %d", (int)unit);
  }
  locality_group group = default_group(DEFAULT_GROUP_ID, "default");
  *out = schema_new(&(schema){.table_id = table_id,
                              .name = name,
                              .version = 1,
                              .granularity = unit,
                              .split_bytes = DEFAULT_SPLIT_BYTES,
                              .groups = &group,
                              .group_count = 1});
  return NULL;
}

static void draft_refresh(draft *edited) {
  edited->table.families = edited->families.items;
  edited->table.family_count = edited->families.count;
  edited->table.groups = edited->groups.items;
  edited->table.group_count = edited->groups.count;
}

static const char *draft_name(const draft *edited) {
  return table_short_name(edited->table.name);
}

// An id is never given out again, since SSTables may still hold cells under it.
static status *require_spare_id(const draft *edited, uint32_t last_id, const char *what) {
  if (last_id < UINT32_MAX) return NULL;
  return status_new(STATUS_FAILED_PRECONDITION,
                    "table '%s' has used up its %s ids; export it, and import it into a new table",
                    draft_name(edited), what);
}

static status *find_or_add_group(draft *edited, const char *name, locality_group **out) {
  *out = (locality_group *)schema_group_named(&edited->table, name);
  if (*out) return NULL;
  *out = edited->groups.items;
  TRY(identifier_validate("locality group", name, MAX_FAMILY_NAME_LENGTH));
  if (edited->groups.count >= MAX_GROUPS) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "table '%s' may have at most %d locality groups; let families share one",
                      draft_name(edited), MAX_GROUPS);
  }
  TRY(require_spare_id(edited, edited->table.last_group_id, "locality group"));
  ARRAY_PUSH(&edited->groups, default_group(++edited->table.last_group_id, name));
  draft_refresh(edited);
  *out = &edited->groups.items[edited->groups.count - 1];
  return NULL;
}

static status *configure_family(draft *edited, family *target, const schema_change *change) {
  if (change->sets & SETS_GC) {
    TRY(status_wrap(gc_rule_validate(&change->gc), "family '%s'", target->name));
    target->gc = change->gc;
  }
  if (change->sets & SETS_HOLDS_TEXT) target->holds_text = change->holds_text;
  if (target->holds_text && target->aggregate != AGGREGATE_NONE) {
    return status_new(STATUS_INVALID_ARGUMENT, "family '%s' is an aggregate, and cannot hold text",
                      target->name);
  }
  if (change->sets & SETS_GROUP) {
    locality_group *group;
    TRY(find_or_add_group(edited, change->group ? change->group : "", &group));
    target->group_id = group->id;
  }
  return NULL;
}

static status *create_family(draft *edited, const schema_change *change) {
  TRY(identifier_validate("family", change->name, MAX_FAMILY_NAME_LENGTH));
  if (schema_family_named(&edited->table, bytes_of_string(change->name))) {
    return status_new(STATUS_ALREADY_EXISTS, "table '%s' already has a family '%s'",
                      draft_name(edited), change->name);
  }
  if (edited->families.count >= MAX_FAMILIES) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "table '%s' may have at most %d families; use qualifiers instead",
                      draft_name(edited), MAX_FAMILIES);
  }
  TRY(require_spare_id(edited, edited->table.last_family_id, "family"));
  family added = {.id = ++edited->table.last_family_id, .name = change->name};
  if (change->sets & SETS_AGGREGATE) {
    if ((unsigned)change->aggregate > AGGREGATE_MAX) {
      return status_new(STATUS_INVALID_ARGUMENT, "unknown aggregate %d", (int)change->aggregate);
    }
    added.aggregate = change->aggregate;
  }
  TRY(configure_family(edited, &added, change));
  ARRAY_PUSH(&edited->families, added);
  return NULL;
}

static status *update_family(draft *edited, const schema_change *change) {
  const family *found;
  TRY(schema_require_family(&edited->table, bytes_of_string(change->name), &found));
  if ((change->sets & SETS_AGGREGATE) && change->aggregate != found->aggregate) {
    // Google's clients match the opening words.
    return status_new(STATUS_INVALID_ARGUMENT,
                      "Immutable fields 'value_type.aggregate_type' cannot be updated: family '%s' "
                      "keeps its aggregate; create another family instead",
                      found->name);
  }
  return configure_family(edited, (family *)found, change);
}

static status *drop_family(draft *edited, const schema_change *change) {
  const family *found = schema_family_named(&edited->table, bytes_of_string(change->name));
  if (!found) {
    return status_new(STATUS_NOT_FOUND, "table '%s' has no family '%s' to delete",
                      draft_name(edited), PRINTABLE(bytes_of_string(change->name)));
  }
  if (edited->table.deletion_protection) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "table '%s' has deletion protection; turn it off to delete family '%s'",
                      draft_name(edited), found->name);
  }
  size_t following = --edited->families.count - (size_t)(found - edited->families.items);
  memmove((family *)found, found + 1, following * sizeof *found);
  return NULL;
}

static status *group_settings_validate(const schema_change *change) {
  if ((change->sets & SETS_COMPRESSION) && (unsigned)change->compression > COMPRESSION_ZSTD) {
    return status_new(STATUS_INVALID_ARGUMENT, "unknown compression %d", (int)change->compression);
  }
  if ((change->sets & SETS_BLOOM) && (unsigned)change->bloom > BLOOM_NONE) {
    return status_new(STATUS_INVALID_ARGUMENT, "unknown Bloom filter kind %d", (int)change->bloom);
  }
  if ((change->sets & SETS_BLOCK_BYTES) &&
      (change->block_bytes < MIN_BLOCK_BYTES || change->block_bytes > MAX_BLOCK_BYTES)) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "the block size must be from 1KiB to 16MiB, not %" PRIu32 " bytes",
                      change->block_bytes);
  }
  return NULL;
}

static status *set_group(draft *edited, const schema_change *change) {
  TRY(group_settings_validate(change));
  locality_group *group;
  TRY(find_or_add_group(edited, change->name, &group));
  if (change->sets & SETS_COMPRESSION) group->compression = change->compression;
  if (change->sets & SETS_BLOCK_BYTES) group->block_bytes = change->block_bytes;
  if (change->sets & SETS_BLOOM) group->bloom = change->bloom;
  if (change->sets & SETS_IN_MEMORY) group->in_memory = change->in_memory;
  return NULL;
}

static status *drop_group(draft *edited, const schema_change *change) {
  const locality_group *found = schema_group_named(&edited->table, change->name);
  if (!found) {
    return status_new(STATUS_NOT_FOUND, "table '%s' has no locality group '%s'", draft_name(edited),
                      PRINTABLE(bytes_of_string(change->name)));
  }
  if (found->id == DEFAULT_GROUP_ID) {
    return status_new(STATUS_FAILED_PRECONDITION, "the default locality group cannot be deleted");
  }
  for (size_t i = 0; i < edited->families.count; i++) {
    if (edited->families.items[i].group_id != found->id) continue;
    return status_new(STATUS_FAILED_PRECONDITION,
                      "locality group '%s' holds family '%s'; move or delete the family first",
                      found->name, edited->families.items[i].name);
  }
  size_t following = --edited->groups.count - (size_t)(found - edited->groups.items);
  memmove((locality_group *)found, found + 1, following * sizeof *found);
  return NULL;
}

static status *set_table(draft *edited, const schema_change *change) {
  if (change->sets & SETS_SPLIT_BYTES) {
    if (change->split_bytes < MIN_SPLIT_BYTES || change->split_bytes > MAX_SPLIT_BYTES) {
      return status_new(STATUS_INVALID_ARGUMENT,
                        "the split size must be from %zuKiB to %zuGiB, not %" PRIu64 " bytes",
                        MIN_SPLIT_BYTES / KIB, MAX_SPLIT_BYTES / GIB, change->split_bytes);
    }
    edited->table.split_bytes = change->split_bytes;
  }
  if (change->sets & SETS_DELETION_PROTECTION) {
    edited->table.deletion_protection = change->deletion_protection;
  }
  return NULL;
}

static status *apply_one(draft *edited, schema_change change) {
  static const struct {
    status *(*apply)(draft *edited, const schema_change *change);
    uint32_t settings;
  } kinds[] = {
      [CHANGE_CREATE_FAMILY] = {create_family, FAMILY_SETTINGS},
      [CHANGE_UPDATE_FAMILY] = {update_family, FAMILY_SETTINGS},
      [CHANGE_DROP_FAMILY] = {drop_family, 0},
      [CHANGE_SET_GROUP] = {set_group, GROUP_SETTINGS},
      [CHANGE_DROP_GROUP] = {drop_group, 0},
      [CHANGE_SET_TABLE] = {set_table, TABLE_SETTINGS},
  };
  if ((unsigned)change.kind >= COUNT_OF(kinds)) {
    return status_new(STATUS_INVALID_ARGUMENT, "unknown kind of schema change %d",
                      (int)change.kind);
  }
  if (change.sets & ~kinds[change.kind].settings) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "a schema change has a setting that does not belong to what it changes");
  }
  if (!change.name) change.name = "";
  status *failure = kinds[change.kind].apply(edited, &change);
  draft_refresh(edited);
  return failure;
}

status *schema_apply(const schema *before, const schema_change *changes, size_t count,
                     schema **after) {
  draft edited = {0};
  memcpy(&edited.table, before, offsetof(schema, references));
  edited.table.version++;
  ARRAY_RESERVE(&edited.families, before->family_count);
  for (size_t i = 0; i < before->family_count; i++) {
    ARRAY_PUSH(&edited.families, before->families[i]);
  }
  for (size_t i = 0; i < before->group_count; i++) ARRAY_PUSH(&edited.groups, before->groups[i]);
  draft_refresh(&edited);

  status *failure = NULL;
  for (size_t i = 0; i < count && !failure; i++) failure = apply_one(&edited, changes[i]);
  if (!failure) *after = schema_new(&edited.table);
  ARRAY_FREE(&edited.families);
  ARRAY_FREE(&edited.groups);
  return failure;
}
