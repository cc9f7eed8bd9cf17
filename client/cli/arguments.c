// Turns the words of a command line into an invocation.
#include "client/cli/command.h"

#include "client/cli/text/numbers.h"
#include "client/cli/text/quoting.h"
#include "common/base/units.h"

static bytes nth_word(const char *list, const char *separators, size_t position) {
  for (; position && *list; position--) {
    list += strcspn(list, separators);
    list += strspn(list, separators);
  }
  return bytes_of(list, strcspn(list, separators));
}

bytes option_choice(option_id id, size_t position) {
  return nth_word(options[id].placeholder, "|", position);
}

bytes command_operand_name(const command *chosen, size_t position) {
  const char *names = chosen->operands + strspn(chosen->operands, "[");
  bytes name = nth_word(names, " [].", position);
  while (!name.size && position && strstr(names, "...")) name = nth_word(names, " [].", --position);
  return name;
}

static size_t required_operands(const command *chosen) {
  size_t count = 0;
  bytes word;
  while ((word = nth_word(chosen->operands, " ", count)).size && word.data[0] != '[') count++;
  return count;
}

static bool command_takes(const command *chosen, option_id id) {
  for (size_t i = 0; chosen && i < MAX_COMMAND_OPTIONS; i++) {
    if (chosen->options[i] == id) return true;
  }
  return id <= LAST_GLOBAL_OPTION;
}

option_id command_option_named(const command *chosen, bytes name) {
  for (option_id id = NO_OPTION + 1; id < OPTION_COUNT; id++) {
    if (bytes_equal(name, bytes_of_string(options[id].name)) && command_takes(chosen, id))
      return id;
  }
  return NO_OPTION;
}

status *options_exclude(const invocation *request, option_id one, option_id other) {
  if (!request->given[one] || !request->given[other]) return NULL;
  return BAD_INPUT("--%s and --%s do not go together", options[one].name, options[other].name);
}

static status *parse_value(arena *pool, option_id id, option_value *value) {
  bytes typed = bytes_of_string(value->text), choice;
  switch (options[id].kind) {
    case VALUE_BYTES:
      return unquote(pool, typed, &value->raw);
    case VALUE_TIME:
      return parse_time(value->text, typed_now_us(), &value->number);
    case VALUE_CHOICE:
      for (; (choice = option_choice(id, (size_t)value->number)).size; value->number++) {
        if (equals_word(typed, arena_string_of(pool, choice))) return NULL;
      }
      return BAD_INPUT("'%s' is not one of %s", SHOWN(value->text), options[id].placeholder);
    case VALUE_COUNT:
      TRY(parse_integer(value->text, &value->number));
      break;
    case VALUE_SIZE:
      TRY(parse_size(value->text, (uint64_t *)&value->number));
      break;
    case VALUE_DURATION:
      TRY(parse_duration(value->text, &value->number));
      break;
    default:
      return NULL;
  }
  return value->number > 0 ? NULL : BAD_INPUT("'%s' is not above zero", SHOWN(value->text));
}

static status *unknown_option(invocation *request, bytes name) {
  suggestion guess = {.typed = arena_string_of(&request->pool, name)};
  for (option_id id = NO_OPTION + 1; id < OPTION_COUNT; id++) {
    if (command_takes(request->command, id)) suggestion_consider(&guess, options[id].name);
  }
  if (guess.best)
    return BAD_INPUT("no option --%s; did you mean --%s?", PRINTABLE(name), guess.best);
  if (!request->command) return BAD_INPUT("no option --%s before a command", PRINTABLE(name));
  return BAD_INPUT("'%s' has no option --%s; see 'stele help %s'", request->command->name,
                   PRINTABLE(name), request->command->name);
}

// `*at` is the option's word, and is left on the last word used.
static status *take_option(invocation *request, const char *const *words, size_t count,
                           size_t *at) {
  const char *word = words[*at][1] == '-' ? words[*at] + 2 : words[*at][1] == 'y' ? "yes" : "help";
  bytes name = bytes_of(word, strcspn(word, "="));
  option_id id = command_option_named(request->command, name);
  if (!id) return unknown_option(request, name);
  const option *known = &options[id];

  option_value *value = ARENA_NEW(&request->pool, option_value, 1);
  value->text = word[name.size] ? word + name.size + 1 : NULL;
  if (known->kind == VALUE_NONE) {
    if (value->text) return BAD_INPUT("--%s takes no value", known->name);
    request->given[id] = value;
    return NULL;
  }
  if (!value->text && *at + 1 == count) {
    return BAD_INPUT("--%s needs a value: %s", known->name, known->placeholder);
  }
  if (!value->text) value->text = words[++*at];
  TRY(status_wrap(parse_value(&request->pool, id, value), "--%s", known->name));

  option_value **last = &request->given[id];
  if (*last && !known->repeats && id > LAST_GLOBAL_OPTION) {
    return BAD_INPUT("--%s may be given only once", known->name);
  }
  while (*last && known->repeats) last = &(*last)->next;
  *last = value;
  return NULL;
}

static const char *operands_joined(invocation *request, size_t first, size_t second) {
  buffer joined = {0};
  buffer_printf(&joined, "%s %s", request->operands[first], request->operands[second]);
  const char *kept = arena_string_of(&request->pool, buffer_bytes(&joined));
  buffer_free(&joined);
  return kept;
}

// The first word or two that are no options name the command.
static void match_command(invocation *request) {
  if (request->operand_count > 2) return;
  const char *name =
      request->operand_count == 1 ? request->operands[0] : operands_joined(request, 0, 1);
  COMMAND_FOREACH (each) {
    if (strcmp(each->name, name) != 0) continue;
    request->command = each;
    request->operand_count = 0;
  }
}

static status *unknown_command(invocation *request) {
  const char *first = request->operands[0];
  bool has_second = request->operand_count > 1;
  suggestion one = {.typed = first};
  suggestion two = {.typed = has_second ? operands_joined(request, 0, 1) : first};
  suggestion swapped = {.typed = has_second ? operands_joined(request, 1, 0) : first};
  buffer verbs = {0};
  COMMAND_FOREACH (each) {
    const char *space = strchr(each->name, ' ');
    suggestion_consider(space ? &two : &one, each->name);
    if (space) suggestion_consider(&swapped, each->name);
    if (space && equals_word(nth_word(each->name, " ", 0), first)) {
      buffer_printf(&verbs, "%s%s", verbs.size ? "," : "", space);
    }
  }
  const suggestion *guess = two.best ? &two : swapped.best ? &swapped : &one;
  status *failure;
  if (verbs.size && !(has_second && two.best)) {
    failure = BAD_INPUT("'%s' is followed by one of:%s", first, buffer_string(&verbs));
  } else if (guess->best) {
    failure = BAD_INPUT("no command '%s'; did you mean '%s'?",
                        SHOWN(guess == &one ? first : two.typed), guess->best);
  } else {
    failure = BAD_INPUT("no command '%s'; 'stele help' lists them", SHOWN(first));
  }
  buffer_free(&verbs);
  return failure;
}

static status *check_operands(const invocation *request) {
  const command *chosen = request->command;
  size_t count = request->operand_count;
  if (count < required_operands(chosen)) {
    return BAD_INPUT("%s is missing; usage: stele %s %s",
                     PRINTABLE(command_operand_name(chosen, count)), chosen->name,
                     chosen->operands);
  }
  if (count && !command_operand_name(chosen, count - 1).size) {
    return BAD_INPUT("'%s' is one argument too many; usage: stele %s %s",
                     SHOWN(request->operands[count - 1]), chosen->name, chosen->operands);
  }
  return NULL;
}

// A word with a single dash, such as -5, is an operand, but for these two.
static bool is_option(const char *word) {
  return strncmp(word, "--", 2) == 0 || strcmp(word, "-h") == 0 || strcmp(word, "-y") == 0;
}

status *invocation_parse(invocation *request, const char *const *words, size_t count) {
  *request = (invocation){0};
  request->operands = ARENA_NEW(&request->pool, const char *, count + 1);
  bool takes_options = true;
  for (size_t at = 0; at < count; at++) {
    if (takes_options && strcmp(words[at], "--") == 0) {
      takes_options = false;
    } else if (takes_options && is_option(words[at])) {
      status *failure = take_option(request, words, count, &at);
      if (failure && !request->command && request->operand_count) {
        return status_first(unknown_command(request), failure);
      }
      TRY(failure);
    } else {
      request->operands[request->operand_count++] = words[at];
      if (!request->command) match_command(request);
    }
  }
  if (request->given[OPTION_HELP] || request->given[OPTION_VERSION]) return NULL;
  if (request->command) return check_operands(request);
  return request->operand_count ? unknown_command(request) : NULL;
}
