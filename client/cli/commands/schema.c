// Creating, changing and deleting tables, families and groups.
#include "client/cli/commands/commands.h"
#include "client/cli/text/gc_words.h"

static status *apply_change(invocation *request, const stele_change *change) {
  return status_of(stele_table_change(request->table, change, 1, &request->call));
}

static status *nothing_to_change(const invocation *request) {
  return BAD_INPUT("nothing to change; 'stele help %s' lists the options", request->command->name);
}

static status *read_table_settings(const invocation *request, stele_change *change) {
  *change = (stele_change){.kind = STELE_SET_TABLE,
                           .deletion_protection = request->given[OPTION_PROTECT],
                           .split_bytes = (uint64_t)option_number(request, OPTION_SPLIT_SIZE, 0)};
  if (change->split_bytes) change->sets |= STELE_SETS_SPLIT_BYTES;
  if (change->deletion_protection || request->given[OPTION_NO_PROTECT]) {
    change->sets |= STELE_SETS_DELETION_PROTECTION;
  }
  return options_exclude(request, OPTION_PROTECT, OPTION_NO_PROTECT);
}

status *run_table_create(invocation *request) {
  stele_change settings;
  TRY(read_table_settings(request, &settings));
  ARRAY(stele_change) changes = {0};
  ARRAY(stele_bytes) splits = {0};
  if (settings.sets) ARRAY_PUSH(&changes, settings);
  VALUE_FOREACH (family, request, OPTION_NEW_FAMILY) {
    ARRAY_PUSH(&changes, (stele_change){.kind = STELE_CREATE_FAMILY, .name = family->text});
  }
  VALUE_FOREACH (split, request, OPTION_SPLIT) ARRAY_PUSH(&splits, to_library(split->raw));
  stele_table_options plan = {.changes = changes.items,
                              .change_count = changes.count,
                              .splits = splits.items,
                              .split_count = splits.count,
                              .millisecond_timestamps = request->given[OPTION_MILLISECONDS]};
  status *failure = status_of(stele_table_create(request->table, &plan, &request->call));
  ARRAY_FREE(&changes);
  ARRAY_FREE(&splits);
  return failure;
}

status *run_table_set(invocation *request) {
  stele_change settings;
  TRY(read_table_settings(request, &settings));
  return settings.sets ? apply_change(request, &settings) : nothing_to_change(request);
}

// So that nobody is asked to confirm what cannot be done. `family` may be NULL.
static status *check_deletable(const invocation *request, const char *family) {
  stele_schema *schema;
  TRY(describe_table(request, &schema));
  status *failure = family ? find_family(schema, bytes_of_string(family), NULL) : NULL;
  if (!failure && schema->deletion_protection) {
    failure = status_new(STATUS_FAILED_PRECONDITION,
                         "table '%s' is protected; first run 'stele table set %s --no-protect'",
                         schema->name, schema->name);
  }
  stele_free(schema);
  return failure;
}

status *run_table_delete(invocation *request) {
  TRY(check_deletable(request, NULL));
  TRY(confirm(request, "delete table '%s' and all its data", request->operands[0]));
  return status_of(stele_table_delete(request->table, &request->call));
}

static status *read_rule(invocation *request, stele_change *change) {
  TRY(options_exclude(request, OPTION_GC, OPTION_MAX_VERSIONS));
  TRY(options_exclude(request, OPTION_GC, OPTION_MAX_AGE));
  int64_t versions = option_number(request, OPTION_MAX_VERSIONS, 0);
  int64_t age_us = option_number(request, OPTION_MAX_AGE, 0);
  const char *words = option_text(request, OPTION_GC);
  if (!versions && !age_us && !words) return NULL;
  change->sets |= STELE_SETS_GC;
  if (words) return status_wrap(gc_words_parse(&request->pool, words, &change->gc), "--gc");
  if (versions > INT32_MAX) return BAD_INPUT("--max-versions is at most %d", INT32_MAX);
  stele_gc_rule *limits = ARENA_NEW(&request->pool, stele_gc_rule, 2);
  limits[0] = (stele_gc_rule){.kind = STELE_GC_MAX_VERSIONS, .max_versions = (uint32_t)versions};
  limits[1] = (stele_gc_rule){.kind = STELE_GC_MAX_AGE, .max_age_us = age_us};
  stele_gc_rule both = {.kind = STELE_GC_UNION, .children = limits, .child_count = 2};
  change->gc = versions && age_us ? both : limits[versions ? 0 : 1];
  return NULL;
}

static status *read_family(invocation *request, stele_change_kind kind, stele_change *change) {
  TRY(options_exclude(request, OPTION_HOLDS_TEXT, OPTION_NO_HOLDS_TEXT));
  *change =
      (stele_change){.kind = kind,
                     .name = request->operands[1],
                     .group = option_text(request, OPTION_GROUP),
                     .aggregate = (stele_aggregate)option_number(request, OPTION_AGGREGATE, 0),
                     .holds_text = request->given[OPTION_HOLDS_TEXT]};
  if (change->group) change->sets |= STELE_SETS_GROUP;
  if (change->holds_text || request->given[OPTION_NO_HOLDS_TEXT]) {
    change->sets |= STELE_SETS_HOLDS_TEXT;
  }
  return read_rule(request, change);
}

status *run_family_create(invocation *request) {
  stele_change change;
  TRY(read_family(request, STELE_CREATE_FAMILY, &change));
  return apply_change(request, &change);
}

static status *confirm_rule(const invocation *request, const stele_family *family,
                            const stele_gc_rule *rule) {
  if (!gc_tightens(&family->gc, rule)) return NULL;
  buffer before = {0}, after = {0};
  gc_words_format(&before, &family->gc);
  gc_words_format(&after, rule);
  status *refusal = confirm(
      request, "change the rule of family '%s' from '%s' to '%s', which drops more versions",
      family->name, buffer_string(&before), buffer_string(&after));
  buffer_free(&before);
  buffer_free(&after);
  return refusal;
}

status *run_family_set(invocation *request) {
  stele_change change;
  TRY(read_family(request, STELE_UPDATE_FAMILY, &change));
  if (!change.sets) return nothing_to_change(request);
  stele_schema *schema;
  TRY(describe_table(request, &schema));
  const stele_family *family = NULL;
  status *failure = find_family(schema, bytes_of_string(change.name), &family);
  if (!failure) failure = confirm_rule(request, family, &change.gc);
  stele_free(schema);
  return failure ? failure : apply_change(request, &change);
}

status *run_family_delete(invocation *request) {
  const char *name = request->operands[1];
  TRY(check_deletable(request, name));
  TRY(confirm(request, "delete family '%s' of table '%s' and all its cells", name,
              request->operands[0]));
  return apply_change(request, &(stele_change){.kind = STELE_DROP_FAMILY, .name = name});
}

status *run_group_set(invocation *request) {
  TRY(options_exclude(request, OPTION_IN_MEMORY, OPTION_NO_IN_MEMORY));
  int64_t block_bytes = option_number(request, OPTION_BLOCK_SIZE, 0);
  if (block_bytes > UINT32_MAX) return BAD_INPUT("--block-size is too large");
  stele_change change = {.kind = STELE_SET_GROUP,
                         .name = request->operands[1],
                         .compression =
                             (stele_compression)option_number(request, OPTION_COMPRESSION, 0),
                         .block_bytes = (uint32_t)block_bytes,
                         .bloom = (stele_bloom)option_number(request, OPTION_BLOOM, 0),
                         .in_memory = request->given[OPTION_IN_MEMORY]};
  if (request->given[OPTION_COMPRESSION]) change.sets |= STELE_SETS_COMPRESSION;
  if (request->given[OPTION_BLOOM]) change.sets |= STELE_SETS_BLOOM;
  if (request->given[OPTION_NO_IN_MEMORY]) change.sets |= STELE_SETS_IN_MEMORY;
  return apply_change(request, &change);
}

status *run_group_delete(invocation *request) {
  return apply_change(request,
                      &(stele_change){.kind = STELE_DROP_GROUP, .name = request->operands[1]});
}
