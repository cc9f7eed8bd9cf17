#include "client/cli/session.h"

#include "client/cli/commands/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

// For a question to the master that the command can do without.
#define HINT_TIMEOUT_US (2 * STELE_SECOND)
enum { EXIT_OTHER = 9, USUAL_TERMINAL_COLUMNS = 80 };

const exit_code exit_codes[] = {
    {0, "Success.", {0}},
    {EXIT_NO, "The answer is no: a condition did not hold, or check or status found a fault.", {0}},
    {2,
     "The command line or an input file is wrong.",
     {STATUS_INVALID_ARGUMENT, STATUS_OUT_OF_RANGE}},
    {3, "A table, family, group, server or file does not exist.", {STATUS_NOT_FOUND}},
    {4,
     "Refused as things stand: it exists already, is protected, or was not confirmed.",
     {STATUS_ALREADY_EXISTS, STATUS_FAILED_PRECONDITION}},
    {5,
     "No server answered in time, or one has run out of room. Try again later.",
     {STATUS_UNAVAILABLE, STATUS_DEADLINE_EXCEEDED, STATUS_RESOURCE_EXHAUSTED, STATUS_ABORTED}},
    {6, "Access was denied.", {STATUS_PERMISSION_DENIED, STATUS_UNAUTHENTICATED}},
    {7, "A write may or may not have taken effect.", {STATUS_OUTCOME_UNKNOWN}},
    {8, "Stored data is damaged.", {STATUS_DATA_LOSS}},
    {EXIT_OTHER, "Any other failure.", {0}},
    {0},
};

static int exit_code_of(const status *failure) {
  for (const exit_code *each = exit_codes; each->meaning; each++) {
    for (size_t i = 0; i < COUNT_OF(each->causes); i++) {
      if (status_is(failure, each->causes[i])) return each->number;
    }
  }
  return EXIT_OTHER;
}

// Messages may quote stored bytes, a server's words or a file's.
static void write_message(const char *before, const char *format, va_list arguments,
                          const char *after) __attribute__((format(printf, 2, 0)));
static void write_message(const char *before, const char *format, va_list arguments,
                          const char *after) {
  char *message = string_format_list(format, arguments);
  buffer safe = {0};
  quote(&safe, bytes_of_string(message), QUOTE_MESSAGE);
  fprintf(stderr, "%s%s%s", before, buffer_string(&safe), after);
  buffer_free(&safe);
  free(message);
}

void tell(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_message("", format, arguments, "\n");
  va_end(arguments);
}

void tell_person(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (isatty(STDERR_FILENO)) write_message("", format, arguments, "\n");
  va_end(arguments);
}

status *confirm(const invocation *request, const char *consequence, ...) {
  if (request->given[OPTION_YES]) return NULL;
  va_list arguments;
  va_start(arguments, consequence);
  status *refusal = NULL;
  if (isatty(STDIN_FILENO)) {
    write_message("This would ", consequence, arguments, ". Go on? [y/N] ");
    char line[256];
    ssize_t size = read(STDIN_FILENO, line, sizeof line);
    bytes answer = trim_spaces(bytes_of(line, size > 0 ? (size_t)size : 0));
    if (!equals_word(answer, "y") && !equals_word(answer, "yes")) {
      refusal = status_new(STATUS_FAILED_PRECONDITION, "nothing was changed");
    }
  } else {
    char *text = string_format_list(consequence, arguments);
    refusal = status_new(STATUS_FAILED_PRECONDITION, "this would %s; add --yes to go on", text);
    free(text);
  }
  va_end(arguments);
  return refusal;
}

size_t terminal_columns(int descriptor) {
  struct winsize size;
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col ? size.ws_col : USUAL_TERMINAL_COLUMNS;
}

listing listing_for(const invocation *request, buffer *out, const char *const *columns) {
  listing_style plain = isatty(STDOUT_FILENO) ? LISTING_TABLE : LISTING_TABS;
  return (listing){
      .out = out, .style = request->given[OPTION_JSON] ? LISTING_JSON : plain, .columns = columns};
}

status *print_buffer(buffer *text) {
  bool written =
      fwrite(buffer_string(text), 1, text->size, stdout) == text->size && !fflush(stdout);
  status *failure = written ? NULL : FILE_FAILURE("write the output");
  buffer_free(text);
  return failure;
}

status *print_listing(listing *list) {
  listing_flush(list);
  return print_buffer(list->out);
}

status *print_number(const invocation *request, const char *name, int64_t number) {
  buffer out = {0};
  if (request->given[OPTION_JSON]) {
    buffer_printf(&out, "{\"%s\":%" PRId64 "}\n", name, number);
  } else {
    buffer_printf(&out, "%" PRId64 "\n", number);
  }
  return print_buffer(&out);
}

status *describe_table(const invocation *request, stele_schema **schema) {
  return status_of(stele_table_describe(request->table, &request->call, schema));
}

status *find_family(const stele_schema *schema, bytes name, const stele_family **family) {
  for (size_t i = 0; i < schema->family_count; i++) {
    if (bytes_equal(name, bytes_of_string(schema->families[i].name))) {
      if (family) *family = &schema->families[i];
      return NULL;
    }
  }
  suggestion guess = {.typed = PRINTABLE(name)};
  for (size_t i = 0; i < schema->family_count; i++) {
    suggestion_consider(&guess, schema->families[i].name);
  }
  if (guess.best) {
    return status_new(STATUS_NOT_FOUND,
                      "table '%s' has no family '%s'; did you mean '%s'? If not, make it with "
                      "'stele family create %s %s'",
                      schema->name, guess.typed, guess.best, schema->name, guess.typed);
  }
  return status_new(STATUS_NOT_FOUND,
                    "table '%s' has no family '%s'; make it with 'stele family create %s %s'",
                    schema->name, guess.typed, schema->name, guess.typed);
}

status *check_family(invocation *request, const char *name) {
  if (!request->asked_for_schema) {
    stele_call brief = {.timeout_us = HINT_TIMEOUT_US, .cancel = request->call.cancel};
    stele_error_free(stele_table_describe(request->table, &brief, &request->schema));
    request->asked_for_schema = true;
  }
  return request->schema ? find_family(request->schema, bytes_of_string(name), NULL) : NULL;
}

status *session_connect(session *current, invocation *request) {
  if (!current->client) {
    const char *instance = option_text(request, OPTION_INSTANCE);
    if (!instance) instance = getenv("STELE_INSTANCE");
    stele_client_options settings = {.servers = option_text(request, OPTION_SERVER),
                                     .credentials = option_text(request, OPTION_CREDENTIALS),
                                     .instance = instance && *instance ? instance : NULL};
    // An unset shell variable must not send a command to the default place.
    for (option_id id = OPTION_SERVER; id <= OPTION_INSTANCE; id++) {
      const char *text = option_text(request, id);
      if (text && !*text) return BAD_INPUT("--%s is empty", options[id].name);
    }
    TRY(status_of(stele_client_open(&settings, &current->client)));
  }
  const command *chosen = request->command;
  request->session = current;
  request->call.cancel = current->cancel;
  request->call.timeout_us =
      option_number(request, OPTION_TIMEOUT, chosen && chosen->is_slow ? STELE_FOREVER : 0);
  if (chosen && request->operand_count && equals_word(command_operand_name(chosen, 0), "TABLE")) {
    request->table = stele_client_table(current->client, request->operands[0]);
  }
  return NULL;
}

void session_close(session *current) {
  stele_client_close(current->client);
}

static status *inherit_options(const invocation *defaults, invocation *request) {
  if (request->given[OPTION_SERVER] || request->given[OPTION_INSTANCE] ||
      request->given[OPTION_CREDENTIALS]) {
    return BAD_INPUT("--server, --instance and --credentials go before 'shell'; start another "
                     "shell to change them");
  }
  for (option_id id = NO_OPTION + 1; id <= LAST_GLOBAL_OPTION; id++) {
    if (!request->given[id]) request->given[id] = defaults->given[id];
  }
  return NULL;
}

// Takes NOT_FOUND and, if it is the table that is missing, says what to do about it.
static status *explain_missing_table(invocation *request, status *failure) {
  stele_schema *tables = NULL;
  size_t count = 0;
  stele_call brief = {.timeout_us = HINT_TIMEOUT_US};
  stele_error *unlisted = stele_list_tables(request->session->client, &brief, &tables, &count);
  suggestion guess = {.typed = request->operands[0]};
  bool exists = unlisted != NULL;
  for (size_t i = 0; i < count; i++) {
    exists |= strcmp(tables[i].name, guess.typed) == 0;
    suggestion_consider(&guess, tables[i].name);
  }
  if (!exists) {
    status_free(failure);
    failure = guess.best ? status_new(STATUS_NOT_FOUND, "no table '%s'; did you mean '%s'?",
                                      guess.typed, guess.best)
                         : status_new(STATUS_NOT_FOUND,
                                      "no table '%s'; make it with 'stele table create %s'",
                                      guess.typed, guess.typed);
  }
  stele_error_free(unlisted);
  stele_free(tables);
  return failure;
}

static status *dispatch(session *current, invocation *request) {
  request->session = current;
  if (current->defaults) TRY(inherit_options(current->defaults, request));
  if (request->given[OPTION_VERSION]) return run_version(request);
  if (request->given[OPTION_HELP] || !request->command) return print_help_for(request);
  if (!request->command->is_local) TRY(session_connect(current, request));
  status *failure = request->command->run(request);
  bool names_missing = request->table && status_is(failure, STATUS_NOT_FOUND);
  return names_missing ? explain_missing_table(request, failure) : failure;
}

int report_failure(status *failure) {
  tell("stele: %s", status_message(failure));
  int code = exit_code_of(failure);
  status_free(failure);
  return code;
}

int session_run(session *current, const char *const *words, size_t count) {
  invocation request;
  status *failure = invocation_parse(&request, words, count);
  if (!failure) failure = dispatch(current, &request);
  stele_free(request.schema);
  arena_free(&request.pool);
  return failure ? report_failure(failure) : request.exit_status;
}
