// What lasts from one command to the next, and the services that commands share.
#pragma once

#include "client/cli/command.h"
#include "client/cli/text/listing.h"

#include <stdatomic.h>

struct session {
  const invocation *defaults; // The shell's own command line, whose global options carry over.
  stele_client *client;       // Opened at first need.
  stele_cancel *cancel;       // The running command's, in the shell.
  atomic_bool interrupted;
};

// Runs one command line, reports any failure, and returns the exit code.
int session_run(session *current, const char *const *words, size_t count);
// Gives a parsed command line its client, table and time limit.
MUST_USE status *session_connect(session *current, invocation *request);
void session_close(session *current);

// Takes the failure, prints it, and returns its exit code.
int report_failure(status *failure);

// Succeeds if --yes was given, or if the user at a terminal agrees to "This would <consequence>".
MUST_USE status *confirm(const invocation *request, const char *consequence, ...) PRINTF_LIKE(2);
// A line on standard error.
void tell(const char *format, ...) PRINTF_LIKE(1);
// The same, only for someone at a terminal.
void tell_person(const char *format, ...) PRINTF_LIKE(1);

// The width of the terminal, or 0 if the file is none.
size_t terminal_columns(int descriptor);
listing listing_for(const invocation *request, buffer *out, const char *const *columns);
// Writes to standard output, and frees the text.
MUST_USE status *print_buffer(buffer *text);
MUST_USE status *print_listing(listing *list);
// Alone on a line, or with --json as the object {name: number}.
MUST_USE status *print_number(const invocation *request, const char *name, int64_t number);

// The schema of the command's table, for stele_free.
MUST_USE status *describe_table(const invocation *request, stele_schema **schema);
// NOT_FOUND, with the likeliest name or the command that makes the family. `family` may be NULL.
MUST_USE status *find_family(const stele_schema *schema, bytes name, const stele_family **family);
// The same, for a filter, to which a mistyped family would just be empty. Reads must go on while
// no master can give the schema, so then it succeeds.
MUST_USE status *check_family(invocation *request, const char *name);

typedef struct exit_code {
  int number;
  const char *meaning;
  status_code causes[4];
} exit_code;

// Ends with one that has no meaning.
extern const exit_code exit_codes[];
