#include "client/cli/completion.h"

#include "client/cli/commands/commands.h"
#include "client/cli/help.h"

#include <ctype.h>

#define LOOKUP_TIMEOUT_US (2 * STELE_SECOND)

static bool names_this_program(const char *word) {
  const char *slash = strrchr(word, '/');
  return strcmp(slash ? slash + 1 : word, "stele") == 0;
}

// Returns where the word ends.
static const char *read_word(const char *at, buffer *word, bool *has_open_quote) {
  char open = '\0';
  for (; *at && (open || !isspace((uint8_t)*at)); at++) {
    if (*at == '\\' && at[1] && open != '\'' && strchr(open ? "\"\\" : " \"'\\", at[1])) {
      if (*++at == '\\') buffer_append_byte(word, '\\');
      buffer_append_byte(word, (uint8_t)*at);
    } else if (*at == open) {
      open = '\0';
    } else if (!open && (*at == '\'' || *at == '"')) {
      open = *at;
    } else {
      buffer_append_byte(word, (uint8_t)*at);
    }
  }
  *has_open_quote = open;
  return at;
}

typed_line split_line(const char *text) {
  typed_line line = {0};
  buffer word = {0};
  for (bool is_first = true;; is_first = false) {
    while (isspace((uint8_t)*text)) text++;
    if (!*text || *text == '#') break;
    word.size = 0;
    text = read_word(text, &word, &line.has_open_quote);
    if (is_first && *text && names_this_program(buffer_string(&word))) continue;
    ARRAY_PUSH(&line.words, string_copy(buffer_string(&word)));
    line.ends_in_word = !*text;
  }
  buffer_free(&word);
  return line;
}

typedef struct completer {
  session *session;
  invocation request; // The words before the last.
  const char *typed;  // The last.
  bytes kept;         // The start of `typed` that every answer keeps, such as "--family=".
  completions result;
} completer;

static void offer(completer *state, bytes name, const char *suffix) {
  char *word = string_format("%.*s%.*s%s", (int)state->kept.size, (const char *)state->kept.data,
                             (int)name.size, (const char *)name.data, suffix);
  // A server's names end up on a command line, so only harmless characters pass.
  bool is_wanted = strncmp(word, state->typed, strlen(state->typed)) == 0;
  for (size_t i = 0; i < name.size; i++) {
    is_wanted &= isalnum(name.data[i]) || strchr("-_.:[]", name.data[i]);
  }
  string_list *words = &state->result.words;
  if (is_wanted && !(words->count && strcmp(words->items[words->count - 1], word) == 0)) {
    ARRAY_PUSH(words, word);
  } else {
    free(word);
  }
}

static void offer_text(completer *state, const char *name) {
  offer(state, bytes_of_string(name), "");
}

static bool connect_briefly(completer *state) {
  status *failure = session_connect(state->session, &state->request);
  bool is_connected = !failure;
  status_free(failure);
  state->request.call = (stele_call){.timeout_us = LOOKUP_TIMEOUT_US};
  return is_connected;
}

static void offer_tables(completer *state) {
  stele_schema *tables;
  size_t count;
  if (!connect_briefly(state)) return;
  stele_error_free(
      stele_list_tables(state->session->client, &state->request.call, &tables, &count));
  for (size_t i = 0; i < count; i++) offer_text(state, tables[i].name);
  stele_free(tables);
}

static void offer_servers(completer *state) {
  stele_cluster *cluster;
  if (!connect_briefly(state)) return;
  stele_error_free(stele_list_servers(state->session->client, &state->request.call, &cluster));
  for (size_t i = 0; cluster && i < cluster->server_count; i++) {
    offer_text(state, cluster->servers[i].address);
  }
  stele_free(cluster);
}

static void offer_from_schema(completer *state, bytes kind) {
  stele_schema *schema;
  if (!connect_briefly(state) || !state->request.table) return;
  stele_error_free(stele_table_describe(state->request.table, &state->request.call, &schema));
  bool wants_groups = equals_word(kind, "GROUP");
  for (size_t i = 0; schema && i < (wants_groups ? schema->group_count : schema->family_count);
       i++) {
    const char *name = wants_groups ? schema->groups[i].name : schema->families[i].name;
    offer(state, bytes_of_string(name), starts_with_word(kind, "COLUMN") ? ":" : "");
  }
  stele_free(schema);
}

// `first` is the command's first word, or NULL if that is the one being typed.
static void offer_commands(completer *state, const char *first) {
  COMMAND_FOREACH (each) {
    bytes word = bytes_of(each->name, strcspn(each->name, " "));
    if (!first) offer(state, word, "");
    if (first && each->name[word.size] && equals_word(word, first)) {
      offer_text(state, each->name + word.size + 1);
    }
  }
}

// `kind` is an operand's name, or an option's placeholder.
static void offer_values(completer *state, bytes kind) {
  if (equals_word(kind, "TABLE")) offer_tables(state);
  if (equals_word(kind, "ADDR")) offer_servers(state);
  if (equals_word(kind, "FAMILY") || equals_word(kind, "GROUP") ||
      starts_with_word(kind, "COLUMN")) {
    offer_from_schema(state, kind);
  }
  if (equals_word(kind, "SHELL")) {
    offer_text(state, "bash");
    offer_text(state, "zsh");
  }
  if (equals_word(kind, "TOPIC")) {
    offer_commands(state, state->request.operands[0]);
    for (const help_topic *topic = help_topics; topic->name; topic++) {
      if (!state->request.operand_count) offer_text(state, topic->name);
    }
  }
  state->result.wants_files = equals_word(kind, "PATH");
}

static void offer_option_values(completer *state, option_id id) {
  if (options[id].kind != VALUE_CHOICE) {
    offer_values(state, bytes_of_string(options[id].placeholder));
    return;
  }
  for (size_t i = 0; option_choice(id, i).size; i++) offer(state, option_choice(id, i), "");
}

static void offer_options(completer *state) {
  state->kept = LITERAL("--");
  for (option_id id = NO_OPTION + 1; id < OPTION_COUNT; id++) {
    bytes name = bytes_of_string(options[id].name);
    if (command_option_named(state->request.command, name) == id) offer(state, name, "");
  }
}

// The option that `word` is, as far as any '=', if it takes a value.
static option_id option_with_value(const command *chosen, const char *word) {
  if (strncmp(word, "--", 2) != 0) return NO_OPTION;
  option_id id = command_option_named(chosen, bytes_of(word + 2, strcspn(word + 2, "=")));
  return options[id].kind == VALUE_NONE ? NO_OPTION : id;
}

completions complete_line(session *current, const typed_line *line) {
  size_t count = line->words.count - line->ends_in_word;
  const char *const *words = (const char *const *)line->words.items;
  completer state = {current, .typed = line->ends_in_word ? words[count] : "", .kept = LITERAL("")};
  status_free(invocation_parse(&state.request, words, count)); // It is unfinished, of course.
  const invocation *request = &state.request;

  const char *previous = count ? words[count - 1] : "", *equals = strchr(state.typed, '=');
  option_id awaiting = option_with_value(request->command, previous);
  option_id attached = option_with_value(request->command, state.typed);
  if (awaiting && !strchr(previous, '=')) {
    offer_option_values(&state, awaiting);
  } else if (attached && equals) {
    state.kept = bytes_of(state.typed, (size_t)(equals + 1 - state.typed));
    offer_option_values(&state, attached);
  } else if (*state.typed == '-') {
    offer_options(&state);
  } else if (request->command) {
    offer_values(&state, command_operand_name(request->command, request->operand_count));
  } else if (request->operand_count < 2) {
    offer_commands(&state, request->operands[0]);
  }
  arena_free(&state.request.pool);
  return state.result;
}

status *run_complete(invocation *request) {
  typed_line line = split_line(request->operands[0]);
  completions found = complete_line(request->session, &line);
  buffer out = {0};
  for (size_t i = 0; i < found.words.count; i++) buffer_printf(&out, "%s\n", found.words.items[i]);
  if (found.wants_files) request->exit_status = EXIT_NO;
  string_list_free(&found.words);
  string_list_free(&line.words);
  return print_buffer(&out);
}

// Bash replaces only the part of a word after its last ':' or '=', which it passes as $2.
static const char bash_script[] =
    "_stele() {\n"
    "  local line=${COMP_LINE:0:COMP_POINT} words\n"
    "  local last=${line##*[[:space:]]}\n"
    "  COMPREPLY=()\n"
    "  if ! words=$(\"${1/#\\~/$HOME}\" complete -- \"$line\" 2>/dev/null); then\n"
    "    compopt -o default 2>/dev/null\n"
    "  elif [[ $words ]]; then\n"
    "    mapfile -t COMPREPLY <<<\"$words\"\n"
    "    [[ $words == *: ]] && compopt -o nospace 2>/dev/null\n"
    "    COMPREPLY=(\"${COMPREPLY[@]#\"${last%\"$2\"}\"}\")\n"
    "  fi\n"
    "}\n"
    "complete -F _stele stele\n";

static const char zsh_script[] =
    "#compdef stele\n"
    "_stele() {\n"
    "  local -a found\n"
    "  local line=\"${words[1,CURRENT-1]} $PREFIX\"\n"
    "  found=(${(f)\"$(${~words[1]} complete -- \"$line\" 2>/dev/null)\"}) || { _files; return }\n"
    "  compadd -S '' -- ${(M)found:#*:}\n"
    "  compadd -- ${found:#*:}\n"
    "}\n"
    "if [[ $funcstack[1] == _stele ]]; then _stele \"$@\"; else compdef _stele stele; fi\n";

status *run_completion(invocation *request) {
  const char *shell = request->operands[0];
  bool is_bash = strcmp(shell, "bash") == 0;
  if (!is_bash && strcmp(shell, "zsh") != 0) return BAD_INPUT("the shell must be bash or zsh");
  buffer out = {0};
  buffer_printf(&out, "%s", is_bash ? bash_script : zsh_script);
  return print_buffer(&out);
}
