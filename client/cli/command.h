// The commands and their options. Parsing, help, the manual page and completion all read the two
// tables declared here.
#pragma once

#include "client/cli/library.h"
#include "common/base/arena.h"

typedef enum option_id {
  NO_OPTION,
  // Every command takes these.
  OPTION_SERVER,
  OPTION_INSTANCE,
  OPTION_CREDENTIALS,
  OPTION_TIMEOUT,
  OPTION_JSON,
  OPTION_YES,
  OPTION_HELP,
  OPTION_VERSION,
  LAST_GLOBAL_OPTION = OPTION_VERSION,

  OPTION_SPLIT,
  OPTION_SPLIT_SIZE,
  OPTION_NEW_FAMILY,
  OPTION_MILLISECONDS,
  OPTION_PROTECT,
  OPTION_NO_PROTECT,
  OPTION_MAX_VERSIONS,
  OPTION_MAX_AGE,
  OPTION_GC,
  OPTION_GROUP,
  OPTION_AGGREGATE,
  OPTION_HOLDS_TEXT,
  OPTION_NO_HOLDS_TEXT,
  OPTION_COMPRESSION,
  OPTION_BLOCK_SIZE,
  OPTION_BLOOM,
  OPTION_IN_MEMORY,
  OPTION_NO_IN_MEMORY,

  OPTION_KEEP_FOR,
  OPTION_TO,
  OPTION_FROM,

  OPTION_HOST,
  OPTION_OUT,
  OPTION_NO_TOKEN,
  OPTION_CLUSTER,

  OPTION_TIMESTAMP,
  OPTION_FROM_FILE,
  OPTION_IF_EQUALS,
  OPTION_IF_PRESENT,
  OPTION_IF_ABSENT,
  OPTION_IF_MATCHES,
  OPTION_UNSYNCED,
  OPTION_URL,

  OPTION_PREFIX,
  OPTION_START,
  OPTION_END,
  OPTION_DOMAIN,
  OPTION_AFTER,
  OPTION_LIMIT,
  OPTION_REVERSE,
  OPTION_ALLOW_FULL_SCAN,
  OPTION_FAMILY,
  OPTION_COLUMN,
  OPTION_COLUMN_PREFIX,
  OPTION_SINCE,
  OPTION_UNTIL,
  OPTION_VERSIONS,
  OPTION_ROW_REGEX,
  OPTION_QUALIFIER_REGEX,
  OPTION_VALUE_REGEX,
  OPTION_FILTER,
  OPTION_CELLS,
  OPTION_REVERSE_COLUMNS,
  OPTION_KEYS_ONLY,
  OPTION_INTEGERS,
  OPTION_FULL,
  OPTION_RAW,
  OPTION_EVERY,
  OPTION_ROUNDS,

  OPTION_IMPORT_FORMAT,
  OPTION_SITE,
  OPTION_ALL_FILES,
  OPTION_KEY,
  OPTION_KEY_SEPARATOR,
  OPTION_TARGET_FAMILY,
  OPTION_TIME_COLUMN,
  OPTION_KEEP_EMPTY,
  OPTION_DELIMITER,
  OPTION_ENCODING,
  OPTION_DRY_RUN,
  OPTION_BULK,
  OPTION_EXPORT_FORMAT,
  OPTION_WIDE,
  OPTION_JOBS,
  OPTION_COUNT,
} option_id;

typedef enum value_kind {
  VALUE_NONE,
  VALUE_TEXT,
  VALUE_BYTES, // With escapes.
  VALUE_COUNT, // From 1 up.
  VALUE_SIZE,
  VALUE_DURATION,
  VALUE_TIME,
  VALUE_CHOICE, // One of the words in the placeholder, which | separates.
} value_kind;

typedef struct option {
  const char *name;
  value_kind kind;
  const char *placeholder, *help;
  bool repeats;
} option;

extern const option options[OPTION_COUNT];

// One use of an option.
typedef struct option_value {
  const char *text;
  bytes raw;      // For VALUE_BYTES.
  int64_t number; // For the other kinds; a choice's position.
  struct option_value *next;
} option_value;

typedef struct command command;
typedef struct session session;

// A parsed command line, and what running it needs.
typedef struct invocation {
  const command *command; // NULL if the line names none.
  option_value *given[OPTION_COUNT];
  const char **operands;
  size_t operand_count;
  arena pool; // Lasts until the command ends.

  session *session;
  stele_table *table; // If the first operand is TABLE.
  stele_call call;
  stele_schema *schema; // check_family's.
  bool asked_for_schema;
  int exit_status; // Of a command that returns no failure.
} invocation;

// The command worked, and the answer is no.
enum { EXIT_NO = 1 };

enum { MAX_COMMAND_OPTIONS = 28, MAX_EXAMPLES = 6 };

struct command {
  const char *name;     // One word or two.
  const char *operands; // Such as "TABLE ROW [COLUMN...]". The names steer completion.
  status *(*run)(invocation *request);
  const char *summary, *details;
  option_id options[MAX_COMMAND_OPTIONS];
  const char *examples[MAX_EXAMPLES];
  bool is_local; // Needs no server.
  bool is_slow;  // Has no time limit unless one is given.
};

typedef struct command_section {
  const char *title;
  const command *commands; // Ends with one that has no name.
} command_section;

// Ends with one that has no title.
extern const command_section command_sections[];

#define COMMAND_FOREACH(each)                                                                      \
  for (const command_section *section_ = command_sections; section_->title; section_++)            \
    for (const command *each = section_->commands; each->name; each++)

#define VALUE_FOREACH(each, request, id)                                                           \
  for (const option_value *each = (request)->given[id]; each; each = each->next)

// `words` leaves out the program's name, and must outlive `request`. Free `request->pool`
// afterwards, whatever the outcome. After a failure, `request` holds what came before the fault.
MUST_USE status *invocation_parse(invocation *request, const char *const *words, size_t count);

// The option called `name` (with no dashes) that the command takes; `chosen` may be NULL.
option_id command_option_named(const command *chosen, bytes name);
// The name of the operand at `position`, such as TABLE; empty if the command takes no more.
bytes command_operand_name(const command *chosen, size_t position);
// The word at `position` of a choice's placeholder; empty past the last.
bytes option_choice(option_id id, size_t position);

static inline const char *option_text(const invocation *request, option_id id) {
  return request->given[id] ? request->given[id]->text : NULL;
}

static inline bytes option_bytes(const invocation *request, option_id id) {
  return request->given[id] ? request->given[id]->raw : NO_BYTES;
}

static inline int64_t option_number(const invocation *request, option_id id, int64_t otherwise) {
  return request->given[id] ? request->given[id]->number : otherwise;
}

// Fails if both were given.
MUST_USE status *options_exclude(const invocation *request, option_id one, option_id other);
