// The commands that change rows.
#include "client/cli/commands/commands.h"
#include "client/cli/commands/selection.h"
#include "client/cli/text/filter_words.h"
#include "client/cli/text/numbers.h"
#include "client/cli/transfer/source.h"
#include "common/model/limits.h"

enum { FIRST_COLUMN_OPERAND = 2 };

// Which of the condition options was given, if any.
static status *find_condition(const invocation *request, option_id *condition) {
  *condition = NO_OPTION;
  for (option_id id = OPTION_IF_EQUALS; id <= OPTION_IF_MATCHES; id++) {
    TRY(options_exclude(request, *condition, id));
    if (request->given[id]) *condition = id;
  }
  return NULL;
}

static status *add_condition(invocation *request, option_id condition, stele_mutation *changes) {
  const char *text = option_text(request, condition);
  stele_filter *predicate;
  if (condition == OPTION_IF_MATCHES) {
    TRY(filter_words_parse(&request->pool, text, &predicate));
  } else {
    bool has_value = condition == OPTION_IF_EQUALS;
    column_words column;
    TRY(parse_column(&request->pool, text, has_value ? COLUMN_AND_VALUE : JUST_COLUMN, &column));
    TRY(check_family(request, column.family));
    predicate =
        STELE_CHAIN(stele_filter_column(column.family, column.qualifier), stele_filter_latest(1),
                    has_value ? stele_filter_value(column.value) : stele_filter_pass_all());
  }
  stele_mutation_if(changes, predicate);
  if (condition == OPTION_IF_ABSENT) stele_mutation_else(changes);
  return NULL;
}

// The server names the missing family, but cannot suggest another.
static status *explain_missing_family(invocation *request, status *failure) {
  for (size_t i = FIRST_COLUMN_OPERAND; i < request->operand_count; i++) {
    const char *column = request->operands[i];
    const char *family = arena_string_of(&request->pool, bytes_of(column, strcspn(column, ":")));
    status *missing = check_family(request, family);
    if (missing) return status_first(missing, failure);
  }
  return failure;
}

typedef status *change_builder(invocation *request, stele_mutation *changes);

// `*result` is for stele_free.
static status *write_row(invocation *request, change_builder *build, stele_write_result **result) {
  stele_bytes row;
  option_id condition;
  TRY(parse_row(request, &row));
  TRY(find_condition(request, &condition));
  stele_mutation *changes = stele_mutation_new(row);
  if (request->given[OPTION_UNSYNCED]) stele_mutation_durability(changes, STELE_UNSYNCED);
  status *failure = condition ? add_condition(request, condition, changes) : NULL;
  if (!failure) failure = build(request, changes);
  if (!failure) {
    failure = status_of(stele_write(request->table, changes, &request->call, result));
    if (status_is(failure, STATUS_NOT_FOUND)) failure = explain_missing_family(request, failure);
  }
  stele_mutation_free(changes);
  if (!failure && condition && (*result)->matched == (condition == OPTION_IF_ABSENT)) {
    tell("The condition does not hold, so nothing was changed.");
    request->exit_status = EXIT_NO;
  }
  return failure;
}

static status *write_quietly(invocation *request, change_builder *build) {
  stele_write_result *result = NULL;
  status *failure = write_row(request, build, &result);
  stele_free(result);
  return failure;
}

static status *parse_assignment(invocation *request, size_t operand, column_words *column) {
  TRY(parse_column(&request->pool, request->operands[operand], COLUMN_AND_VALUE, column));
  if (!request->given[OPTION_FROM_FILE]) return NULL;
  buffer contents = {0};
  const char *path = arena_string_of(&request->pool, from_library(column->value));
  status *failure = read_whole_file(path, MAX_VALUE_BYTES, &contents);
  column->value = to_library(arena_copy(&request->pool, buffer_bytes(&contents)));
  buffer_free(&contents);
  return failure;
}

static status *build_set(invocation *request, stele_mutation *changes) {
  for (size_t i = FIRST_COLUMN_OPERAND; i < request->operand_count; i++) {
    column_words column;
    TRY(parse_assignment(request, i, &column));
    if (request->given[OPTION_TIMESTAMP]) {
      stele_mutation_set_at(changes, column.family, column.qualifier,
                            option_number(request, OPTION_TIMESTAMP, 0), column.value);
    } else {
      stele_mutation_set(changes, column.family, column.qualifier, column.value);
    }
  }
  return NULL;
}

static status *build_append(invocation *request, stele_mutation *changes) {
  for (size_t i = FIRST_COLUMN_OPERAND; i < request->operand_count; i++) {
    column_words column;
    TRY(parse_assignment(request, i, &column));
    stele_mutation_append(changes, column.family, column.qualifier, column.value);
  }
  return NULL;
}

static status *build_delete(invocation *request, stele_mutation *changes) {
  int64_t start_us, end_us;
  TRY(parse_times(request, &start_us, &end_us));
  bool picks_versions = request->given[OPTION_SINCE] || request->given[OPTION_UNTIL];
  if (request->operand_count == FIRST_COLUMN_OPERAND) {
    if (picks_versions) return BAD_INPUT("--since and --until need a FAMILY:QUALIFIER");
    stele_mutation_delete_row(changes);
  }
  for (size_t i = FIRST_COLUMN_OPERAND; i < request->operand_count; i++) {
    column_words column;
    TRY(parse_column(&request->pool, request->operands[i],
                     picks_versions ? JUST_COLUMN : FAMILY_OR_COLUMN, &column));
    if (column.is_whole_family) {
      stele_mutation_delete_family(changes, column.family);
    } else {
      stele_mutation_delete_versions(changes, column.family, column.qualifier, start_us, end_us);
    }
  }
  return NULL;
}

static status *build_addition(invocation *request, stele_mutation *changes) {
  column_words column;
  int64_t amount = 1;
  TRY(parse_column(&request->pool, request->operands[FIRST_COLUMN_OPERAND], JUST_COLUMN, &column));
  const char *typed_amount = request->operands[FIRST_COLUMN_OPERAND + 1];
  if (typed_amount) TRY(parse_integer(typed_amount, &amount));
  if (request->command->run == run_increment) {
    stele_mutation_increment(changes, column.family, column.qualifier, amount);
  } else {
    stele_mutation_aggregate(changes, column.family, column.qualifier,
                             option_number(request, OPTION_TIMESTAMP, 0), amount);
  }
  return NULL;
}

status *run_aggregate(invocation *request) {
  return write_quietly(request, build_addition);
}

status *run_set(invocation *request) {
  return write_quietly(request, build_set);
}

status *run_append(invocation *request) {
  return write_quietly(request, build_append);
}

status *run_delete(invocation *request) {
  return write_quietly(request, build_delete);
}

status *run_increment(invocation *request) {
  stele_write_result *result = NULL;
  TRY(write_row(request, build_addition, &result));
  int64_t total = 0;
  bool is_counter = result && stele_cell_int64(result->row.cells, &total);
  stele_free(result);
  if (!is_counter) return status_new(STATUS_INTERNAL, "the server sent no counter back");
  return print_number(request, "value", total);
}

status *run_drop(invocation *request) {
  stele_scan_options rows = {0};
  TRY(select_ranges(request, &rows));
  buffer which = {0};
  for (option_id id = OPTION_PREFIX; id <= OPTION_DOMAIN; id++) {
    const char *text = option_text(request, id);
    if (text) buffer_printf(&which, " --%s '%s'", options[id].name, text);
  }
  const char *described = arena_string_of(&request->pool, buffer_bytes(&which));
  buffer_free(&which);
  if (!*described) return BAD_INPUT("say which rows, with --prefix, --start, --end or --domain");
  stele_schema *schema;
  TRY(describe_table(request, &schema));
  stele_free(schema);
  if (rows.range_count && !rows.ranges->start.size && !rows.ranges->end.size) {
    TRY(confirm(request, "delete every row of table '%s'", request->operands[0]));
  } else {
    TRY(confirm(request, "delete the rows of table '%s' within%s", request->operands[0],
                described));
  }
  for (size_t i = 0; i < rows.range_count; i++) {
    TRY(status_of(stele_table_drop_rows(request->table, rows.ranges[i], &request->call)));
  }
  return NULL;
}
