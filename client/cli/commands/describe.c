// Showing tables, families and groups.
#include "client/cli/commands/describe.h"

#include "client/cli/commands/commands.h"
#include "client/cli/text/gc_words.h"
#include "common/base/units.h"

#include <inttypes.h>

static const char *const family_columns[] = {"family", "gc", "group", "aggregate", "text", NULL};
static const char *const group_columns[] = {"group", "compression", "block_size",
                                            "bloom", "in_memory",   NULL};

static void list_families(listing *list, const stele_schema *schema) {
  buffer rule = {0};
  for (size_t i = 0; i < schema->family_count; i++) {
    const stele_family *family = &schema->families[i];
    rule.size = 0;
    gc_words_format(&rule, &family->gc);
    listing_text(list, family->name);
    listing_quoted(list, buffer_bytes(&rule));
    listing_text(list, family->group);
    listing_quoted(list, option_choice(OPTION_AGGREGATE, family->aggregate));
    listing_flag(list, family->holds_text);
  }
  buffer_free(&rule);
}

static void list_groups(listing *list, const stele_schema *schema) {
  for (size_t i = 0; i < schema->group_count; i++) {
    const stele_group *group = &schema->groups[i];
    listing_text(list, group->name);
    listing_quoted(list, option_choice(OPTION_COMPRESSION, group->compression));
    listing_size(list, group->block_bytes);
    listing_quoted(list, option_choice(OPTION_BLOOM, group->bloom));
    listing_flag(list, group->in_memory);
  }
}

typedef void schema_lister(listing *list, const stele_schema *schema);

static status *print_part(invocation *request, const char *const *columns, schema_lister *fill) {
  stele_schema *schema;
  TRY(describe_table(request, &schema));
  listing list = listing_for(request, &(buffer){0}, columns);
  fill(&list, schema);
  stele_free(schema);
  return print_listing(&list);
}

status *run_family_list(invocation *request) {
  return print_part(request, family_columns, list_families);
}

status *run_group_list(invocation *request) {
  return print_part(request, group_columns, list_groups);
}

status *run_table_list(invocation *request) {
  stele_schema *tables;
  size_t count;
  TRY(status_of(stele_list_tables(request->session->client, &request->call, &tables, &count)));
  listing list = listing_for(request, &(buffer){0}, (const char *[]){"table", NULL});
  for (size_t i = 0; i < count; i++) listing_text(&list, tables[i].name);
  stele_free(tables);
  if (!count) tell_person("There are no tables yet; make one with 'stele table create NAME'.");
  return print_listing(&list);
}

static void append_json_array(buffer *out, const char *const *columns, schema_lister *fill,
                              const stele_schema *schema) {
  buffer_append_byte(out, '[');
  size_t start = out->size;
  fill(&(listing){.out = out, .style = LISTING_JSON, .columns = columns}, schema);
  for (size_t at = start; at < out->size; at++) {
    if (out->data[at] == '\n') out->data[at] = ',';
  }
  out->size -= out->size > start;
  buffer_append_byte(out, ']');
}

void describe_as_json(buffer *out, const stele_schema *schema) {
  buffer_printf(out, "{\"table\":");
  quote_json(out, bytes_of_string(schema->name));
  buffer_printf(out, ",\"split_size\":%" PRIu64 ",\"milliseconds\":%s,\"protected\":%s,\"groups\":",
                schema->split_bytes, schema->millisecond_timestamps ? "true" : "false",
                schema->deletion_protection ? "true" : "false");
  append_json_array(out, group_columns, list_groups, schema);
  buffer_printf(out, ",\"families\":");
  append_json_array(out, family_columns, list_families, schema);
  buffer_printf(out, "}\n");
}

static void append_choice(buffer *out, option_id id, size_t position) {
  buffer_printf(out, " --%s ", options[id].name);
  buffer_append(out, option_choice(id, position));
}

// Names hold only letters, digits and "-_.", so they need no quotes.
void describe_as_commands(buffer *out, const stele_schema *schema) {
  buffer_printf(out, "stele table create %s --split-size ", schema->name);
  format_size(out, schema->split_bytes);
  buffer_printf(out, "%s%s\n", schema->millisecond_timestamps ? " --milliseconds" : "",
                schema->deletion_protection ? " --protect" : "");
  for (size_t i = 0; i < schema->group_count; i++) {
    const stele_group *group = &schema->groups[i];
    buffer_printf(out, "stele group set %s %s --block-size ", schema->name, group->name);
    format_size(out, group->block_bytes);
    append_choice(out, OPTION_COMPRESSION, group->compression);
    append_choice(out, OPTION_BLOOM, group->bloom);
    buffer_printf(out, "%s\n", group->in_memory ? " --in-memory" : "");
  }
  for (size_t i = 0; i < schema->family_count; i++) {
    const stele_family *family = &schema->families[i];
    buffer_printf(out, "stele family create %s %s --gc '", schema->name, family->name);
    gc_words_format(out, &family->gc);
    buffer_printf(out, "' --group %s", family->group);
    if (family->aggregate) append_choice(out, OPTION_AGGREGATE, family->aggregate);
    buffer_printf(out, "%s\n", family->holds_text ? " --text" : "");
  }
}

status *run_table_describe(invocation *request) {
  stele_schema *schema;
  TRY(describe_table(request, &schema));
  buffer out = {0};
  (request->given[OPTION_JSON] ? describe_as_json : describe_as_commands)(&out, schema);
  stele_free(schema);
  return print_buffer(&out);
}
