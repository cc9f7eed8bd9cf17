#include "common/wire/catalog_wire.h"

#include "common/base/escape.h"

// A Locate answer ends at whichever comes first.
enum { MAX_LOCATED_TABLETS = 256 };
#define MAX_LOCATED_KEY_BYTES (256 * KIB)

static char *text_to_wire(const char *text) {
  return (char *)(text ? text : "");
}

static void gc_rule_fill(arena *pool, const gc_rule *rule, Stele__V1__GcRule *wire) {
  wire->kind = (Stele__V1__GcRule__Kind)rule->kind;
  wire->max_versions = rule->max_versions;
  wire->max_age_us = rule->max_age_us;
  wire->n_children = rule->child_count;
  wire->children = message_new_array(pool, &stele__v1__gc_rule__descriptor, rule->child_count);
  for (size_t i = 0; i < rule->child_count; i++) {
    gc_rule_fill(pool, &rule->children[i], wire->children[i]);
  }
}

static Stele__V1__GcRule *gc_rule_to_wire(arena *pool, const gc_rule *rule) {
  Stele__V1__GcRule *wire = message_new(pool, &stele__v1__gc_rule__descriptor);
  gc_rule_fill(pool, rule, wire);
  return wire;
}

static status *gc_rule_from_wire(arena *pool, const Stele__V1__GcRule *wire, gc_rule *out) {
  *out = (gc_rule){0};
  if (!wire) return NULL;
  if ((unsigned)wire->kind > GC_INTERSECTION) {
    return status_new(STATUS_INVALID_ARGUMENT, "unknown kind of GC rule %d", (int)wire->kind);
  }
  *out = (gc_rule){(gc_kind)wire->kind, wire->max_versions, wire->max_age_us, NULL, 0};
  if (out->kind != GC_UNION && out->kind != GC_INTERSECTION) return NULL;
  gc_rule *children = ARENA_NEW(pool, gc_rule, wire->n_children);
  for (size_t i = 0; i < wire->n_children; i++) {
    TRY(gc_rule_from_wire(pool, wire->children[i], &children[i]));
  }
  out->children = children;
  out->child_count = wire->n_children;
  return NULL;
}

Stele__V1__Schema *schema_to_wire(arena *pool, const schema *table) {
  Stele__V1__Schema *wire = message_new(pool, &stele__v1__schema__descriptor);
  wire->table_id = table->table_id;
  wire->name = text_to_wire(table->name);
  wire->version = table->version;
  wire->granularity = (Stele__V1__Granularity)table->granularity;
  wire->deletion_protection = table->deletion_protection;
  wire->split_bytes = table->split_bytes;
  wire->last_family_id = table->last_family_id;
  wire->last_group_id = table->last_group_id;

  wire->n_families = table->family_count;
  wire->families = message_new_array(pool, &stele__v1__family__descriptor, table->family_count);
  for (size_t i = 0; i < table->family_count; i++) {
    const family *source = &table->families[i];
    wire->families[i]->id = source->id;
    wire->families[i]->name = text_to_wire(source->name);
    wire->families[i]->gc = gc_rule_to_wire(pool, &source->gc);
    wire->families[i]->holds_text = source->holds_text;
    wire->families[i]->group_id = source->group_id;
    wire->families[i]->aggregate = (Stele__V1__Aggregate)source->aggregate;
  }
  wire->n_groups = table->group_count;
  wire->groups = message_new_array(pool, &stele__v1__locality_group__descriptor, wire->n_groups);
  for (size_t i = 0; i < table->group_count; i++) {
    const locality_group *source = &table->groups[i];
    wire->groups[i]->id = source->id;
    wire->groups[i]->name = text_to_wire(source->name);
    wire->groups[i]->compression = (Stele__V1__Compression)source->compression;
    wire->groups[i]->block_bytes = source->block_bytes;
    wire->groups[i]->bloom = (Stele__V1__Bloom)source->bloom;
    wire->groups[i]->in_memory = source->in_memory;
  }
  return wire;
}

static status *unsound_schema(const char *part) {
  return status_new(STATUS_INVALID_ARGUMENT,
                    "a schema has %s that this version of Stele cannot use", part);
}

static status *groups_from_wire(arena *pool, const Stele__V1__Schema *wire, schema *draft) {
  locality_group *groups = ARENA_NEW(pool, locality_group, wire->n_groups);
  for (size_t i = 0; i < wire->n_groups; i++) {
    const Stele__V1__LocalityGroup *source = wire->groups[i];
    if ((i > 0 && source->id <= groups[i - 1].id) || source->block_bytes == 0 ||
        (unsigned)source->compression > COMPRESSION_ZSTD || (unsigned)source->bloom > BLOOM_NONE) {
      return unsound_schema("a locality group");
    }
    groups[i] = (locality_group){.id = source->id,
                                 .name = source->name,
                                 .compression = (compression)source->compression,
                                 .block_bytes = source->block_bytes,
                                 .bloom = (bloom_kind)source->bloom,
                                 .in_memory = source->in_memory};
  }
  draft->groups = groups;
  draft->group_count = wire->n_groups;
  return schema_group(draft, DEFAULT_GROUP_ID) ? NULL : unsound_schema("a list of groups");
}

static status *families_from_wire(arena *pool, const Stele__V1__Schema *wire, schema *draft) {
  family *families = ARENA_NEW(pool, family, wire->n_families);
  for (size_t i = 0; i < wire->n_families; i++) {
    const Stele__V1__Family *source = wire->families[i];
    if (source->id <= (i > 0 ? families[i - 1].id : TOKEN_FAMILY_ID) ||
        !schema_group(draft, source->group_id) || (unsigned)source->aggregate > AGGREGATE_MAX) {
      return unsound_schema("a family");
    }
    families[i] = (family){.id = source->id,
                           .name = source->name,
                           .group_id = source->group_id,
                           .holds_text = source->holds_text,
                           .aggregate = (aggregate)source->aggregate};
    TRY(gc_rule_from_wire(pool, source->gc, &families[i].gc));
    TRY(gc_rule_validate(&families[i].gc));
  }
  draft->families = families;
  draft->family_count = wire->n_families;
  return NULL;
}

status *schema_from_wire(const Stele__V1__Schema *wire, schema **out) {
  if ((unsigned)wire->granularity > GRANULARITY_MILLIS) return unsound_schema("a granularity");
  schema draft = {.table_id = wire->table_id,
                  .name = wire->name,
                  .version = wire->version,
                  .granularity = (granularity)wire->granularity,
                  .deletion_protection = wire->deletion_protection,
                  .split_bytes = wire->split_bytes,
                  .last_family_id = wire->last_family_id,
                  .last_group_id = wire->last_group_id};
  arena pool = {0};
  status *failure = groups_from_wire(&pool, wire, &draft);
  if (!failure) failure = families_from_wire(&pool, wire, &draft);
  if (!failure) *out = schema_new(&draft);
  arena_free(&pool);
  return failure;
}

Stele__V1__SchemaChange **schema_changes_to_wire(arena *pool, const schema_change *changes,
                                                 size_t count) {
  Stele__V1__SchemaChange **wire =
      message_new_array(pool, &stele__v1__schema_change__descriptor, count);
  for (size_t i = 0; i < count; i++) {
    const schema_change *source = &changes[i];
    wire[i]->kind = (Stele__V1__SchemaChange__Kind)source->kind;
    wire[i]->name = text_to_wire(source->name);
    wire[i]->sets = source->sets;
    if (source->sets & SETS_GC) wire[i]->gc = gc_rule_to_wire(pool, &source->gc);
    wire[i]->group = text_to_wire(source->group);
    wire[i]->aggregate = (Stele__V1__Aggregate)source->aggregate;
    wire[i]->holds_text = source->holds_text;
    wire[i]->compression = (Stele__V1__Compression)source->compression;
    wire[i]->block_bytes = source->block_bytes;
    wire[i]->bloom = (Stele__V1__Bloom)source->bloom;
    wire[i]->in_memory = source->in_memory;
    wire[i]->deletion_protection = source->deletion_protection;
    wire[i]->split_bytes = source->split_bytes;
  }
  return wire;
}

status *schema_changes_from_wire(arena *pool, Stele__V1__SchemaChange *const *wire, size_t count,
                                 schema_change **out) {
  schema_change *changes = ARENA_NEW(pool, schema_change, count);
  for (size_t i = 0; i < count; i++) {
    changes[i] = (schema_change){.kind = (schema_change_kind)wire[i]->kind,
                                 .name = wire[i]->name,
                                 .sets = wire[i]->sets,
                                 .group = wire[i]->group,
                                 .holds_text = wire[i]->holds_text,
                                 .aggregate = (aggregate)wire[i]->aggregate,
                                 .compression = (compression)wire[i]->compression,
                                 .block_bytes = wire[i]->block_bytes,
                                 .bloom = (bloom_kind)wire[i]->bloom,
                                 .in_memory = wire[i]->in_memory,
                                 .deletion_protection = wire[i]->deletion_protection,
                                 .split_bytes = wire[i]->split_bytes};
    TRY(gc_rule_from_wire(pool, wire[i]->gc, &changes[i].gc));
  }
  *out = changes;
  return NULL;
}

Stele__V1__Manifest *manifest_to_wire(arena *pool, const manifest *contents) {
  Stele__V1__Manifest *wire = message_new(pool, &stele__v1__manifest__descriptor);
  wire->last_sequence = contents->last_sequence;
  wire->last_timestamp_us = contents->last_timestamp_us;
  wire->n_result_files = contents->result_file_count;
  wire->result_files = (char **)contents->result_files;

  wire->n_files = contents->file_count;
  wire->files = message_new_array(pool, &stele__v1__manifest__file__descriptor, wire->n_files);
  for (size_t i = 0; i < contents->file_count; i++) {
    const file_ref *source = &contents->files[i];
    wire->files[i]->name = text_to_wire(source->name);
    wire->files[i]->start = bytes_to_wire(source->range.start);
    wire->files[i]->end = bytes_to_wire(source->range.end);
    wire->files[i]->bytes = source->bytes;
    wire->files[i]->sequence = source->sequence;
  }
  wire->n_logs = contents->log_count;
  wire->logs = message_new_array(pool, &stele__v1__manifest__log__descriptor, wire->n_logs);
  for (size_t i = 0; i < contents->log_count; i++) {
    wire->logs[i]->name = text_to_wire(contents->logs[i].name);
    wire->logs[i]->epoch = contents->logs[i].epoch;
    wire->logs[i]->floor = contents->logs[i].floor;
  }
  return wire;
}

manifest manifest_from_wire(arena *pool, const Stele__V1__Manifest *wire) {
  if (!wire) return (manifest){0};
  file_ref *files = ARENA_NEW(pool, file_ref, wire->n_files);
  for (size_t i = 0; i < wire->n_files; i++) {
    const Stele__V1__Manifest__File *source = wire->files[i];
    files[i] = (file_ref){.name = source->name,
                          .range = {bytes_from_wire(source->start), bytes_from_wire(source->end)},
                          .bytes = source->bytes,
                          .sequence = source->sequence};
  }
  log_ref *logs = ARENA_NEW(pool, log_ref, wire->n_logs);
  for (size_t i = 0; i < wire->n_logs; i++) {
    logs[i] = (log_ref){wire->logs[i]->name, wire->logs[i]->epoch, wire->logs[i]->floor};
  }
  return (manifest){.files = files,
                    .file_count = wire->n_files,
                    .last_sequence = wire->last_sequence,
                    .last_timestamp_us = wire->last_timestamp_us,
                    .logs = logs,
                    .log_count = wire->n_logs,
                    .result_files = (const char *const *)wire->result_files,
                    .result_file_count = wire->n_result_files};
}

// How many tablets fit in one answer, going up from `edge`, or down from just below it.
static size_t count_located(const tablet_index *tablets, size_t edge, bool backwards) {
  size_t available = backwards ? edge : tablets->count - edge;
  size_t count = 0, key_bytes = 0;
  while (count < MIN_OF(available, MAX_LOCATED_TABLETS) && key_bytes < MAX_LOCATED_KEY_BYTES) {
    row_range range = tablets->items[backwards ? edge - 1 - count : edge + count]->range;
    key_bytes += range.start.size + range.end.size;
    count++;
  }
  return count;
}

void locate_answer(arena *pool, const tablet_index *tablets,
                   const Stele__V1__LocateRequest *request, Stele__V1__LocateResponse *response) {
  bytes row = bytes_from_wire(request->row);
  size_t edge =
      request->backwards && !row.size ? tablets->count : tablet_index_search(tablets, row);
  if (request->backwards && edge < tablets->count &&
      bytes_compare(tablets->items[edge]->range.start, row) < 0) {
    edge++;
  }
  size_t count = count_located(tablets, edge, request->backwards);
  size_t first = request->backwards ? edge - count : edge;

  response->n_tablets = count;
  response->tablets =
      message_new_array(pool, &stele__v1__locate_response__tablet__descriptor, count);
  for (size_t i = 0; i < count; i++) {
    const tablet_location *source = tablets->items[first + i];
    response->tablets[i]->id = source->id;
    response->tablets[i]->start = bytes_to_wire(source->range.start);
    response->tablets[i]->end = bytes_to_wire(source->range.end);
    response->tablets[i]->address = text_to_wire(source->address);
  }
}

status *table_not_found(const char *name) {
  return status_new(
      STATUS_NOT_FOUND, "table '%s' not found (%s); check the name and the instance, or create it",
      PRINTABLE(bytes_of_string(table_short_name(name))), PRINTABLE(bytes_of_string(name)));
}
