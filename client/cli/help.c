#include "client/cli/help.h"

#include "client/cli/commands/commands.h"
#include "client/cli/text/filter_words.h"

#include <stdio.h>

enum { LINE_COLUMNS = 80, MEANING_COLUMN = 26 };

static void write_option(buffer *out, const page_style *style, option_id id) {
  const option *each = &options[id];
  char *term = string_format("--%s%s%s", each->name, each->kind ? " " : "", each->placeholder);
  char *meaning = string_format("%s%s", each->help, each->repeats ? " May be repeated." : "");
  style->entry(out, term, meaning);
  free(term);
  free(meaning);
}

void write_global_options(buffer *out, const page_style *style) {
  for (option_id id = NO_OPTION + 1; id <= LAST_GLOBAL_OPTION; id++) write_option(out, style, id);
}

void write_command_help(buffer *out, const page_style *style, const command *chosen) {
  char *text = string_format("%s. %s", chosen->summary, chosen->details ? chosen->details : "");
  style->paragraph(out, text);
  free(text);
  if (chosen->options[0]) style->heading(out, "Options");
  for (size_t i = 0; i < MAX_COMMAND_OPTIONS && chosen->options[i]; i++) {
    write_option(out, style, chosen->options[i]);
  }
  style->heading(out, "Examples");
  for (size_t i = 0; i < MAX_EXAMPLES && chosen->examples[i]; i++) {
    style->example(out, chosen->examples[i]);
  }
}

static void write_values(buffer *out, const page_style *style) {
  style->entry(out, "Keys, qualifiers, values",
               "Any bytes. \\xNN is a byte in hexadecimal, and \\\\, \\n, \\r and \\t are as in C. "
               "Output has the same form, so it can be typed back in, between single quotes.");
  style->entry(out, "COLUMN",
               "FAMILY:QUALIFIER. The qualifier may be empty; before =VALUE, an = in it is \\x3d.");
  style->entry(out, "SIZE", "65536, 64KiB, 64k, 1.5GiB or 2GB.");
  style->entry(out, "DURATION", "250ms, 4s, 1h30m, 7d or '2 weeks'.");
  style->entry(out, "TIME",
               "2026-03-01, 2026-03-01T12:30:00+01:00, '2h ago', now, or microseconds since 1970. "
               "In UTC unless it says otherwise.");
}

static void write_filters(buffer *out, const page_style *style) {
  style->paragraph(out, "A FILTER is one or more of these steps, joined by |. Each works on what "
                        "the one before it passes. Put an argument in quotes if it holds a comma, "
                        "a parenthesis or a |.");
  style->heading(out, "Steps");
  const char *usage, *meaning;
  for (size_t i = 0; filter_words_describe(i, &usage, &meaning); i++) {
    style->entry(out, usage, meaning);
  }
  style->heading(out, "Examples");
  style->example(out,
                 "get users ada --filter 'interleave(family(profile) | latest(1), family(log))'");
  style->example(out, "scan users --filter 'if(column(profile, city) | value(London), all)'");
}

static void write_exit_codes(buffer *out, const page_style *style) {
  for (const exit_code *each = exit_codes; each->meaning; each++) {
    char number[12];
    snprintf(number, sizeof number, "%d", each->number);
    style->entry(out, number, each->meaning);
  }
}

const help_topic help_topics[] = {
    {"values", "VALUES", write_values},
    {"filters", "FILTERS", write_filters},
    {"exit-codes", "EXIT STATUS", write_exit_codes},
    {0},
};

// Goes on from column `used` of the current line, and indents every line's text to `indent`.
static void wrap(buffer *out, const char *text, size_t used, size_t indent) {
  bool starts_line = true;
  while (*(text += strspn(text, " "))) {
    size_t length = strcspn(text, " ");
    if (starts_line ? used && used + 2 > indent : used + 1 + length > LINE_COLUMNS) {
      buffer_append_byte(out, '\n');
      used = 0;
      starts_line = true;
    }
    size_t gap = starts_line ? indent - used : 1;
    buffer_printf(out, "%*s%.*s", (int)gap, "", (int)length, text);
    used += gap + length;
    text += length;
    starts_line = false;
  }
  buffer_append_byte(out, '\n');
}

static void plain_heading(buffer *out, const char *title) {
  buffer_printf(out, "\n%s:\n", title);
}

static void plain_paragraph(buffer *out, const char *text) {
  if (out->size) buffer_append_byte(out, '\n');
  wrap(out, text, 0, 0);
}

static void plain_entry(buffer *out, const char *term, const char *meaning) {
  buffer_printf(out, "  %s", term);
  wrap(out, meaning, 2 + strlen(term), MEANING_COLUMN);
}

static void plain_example(buffer *out, const char *arguments) {
  buffer_printf(out, "  stele %s\n", arguments);
}

static const page_style plain = {plain_heading, plain_paragraph, plain_entry, plain_example};

static void write_overview(buffer *out) {
  buffer_printf(out, "Usage: stele [OPTION...] COMMAND [ARGUMENT...]\n");
  for (const command_section *section = command_sections; section->title; section++) {
    plain_heading(out, section->title);
    for (const command *each = section->commands; each->name; each++) {
      plain_entry(out, each->name, each->summary);
    }
  }
  plain_heading(out, "Options of every command");
  write_global_options(out, &plain);
  plain_paragraph(out, "'stele help COMMAND' gives a command's options and examples.");
}

static void write_usage_and_help(buffer *out, const command *chosen) {
  buffer_printf(out, "%sUsage: stele %s%s%s%s\n", out->size ? "\n" : "", chosen->name,
                *chosen->operands ? " " : "", chosen->operands,
                chosen->options[0] ? " [OPTION...]" : "");
  write_command_help(out, &plain, chosen);
}

// A topic, a command, or the first word of several commands.
static status *write_subject(buffer *out, const char *subject) {
  suggestion guess = {.typed = subject};
  for (const help_topic *topic = help_topics; topic->name; topic++) {
    if (strcmp(topic->name, subject) == 0) topic->write(out, &plain);
    suggestion_consider(&guess, topic->name);
  }
  size_t length = strlen(subject);
  COMMAND_FOREACH (each) {
    if (strncmp(each->name, subject, length) == 0 && strchr(" ", each->name[length])) {
      write_usage_and_help(out, each);
    }
    suggestion_consider(&guess, each->name);
  }
  if (out->size) return NULL;
  return guess.best ? BAD_INPUT("no help on '%s'; did you mean '%s'?", SHOWN(subject), guess.best)
                    : BAD_INPUT("no help on '%s'; 'stele help' lists the commands", SHOWN(subject));
}

status *run_help(invocation *request) {
  buffer out = {0}, subject = {0};
  for (size_t i = 0; i < request->operand_count; i++) {
    buffer_printf(&subject, "%s%s", i ? " " : "", request->operands[i]);
  }
  status *failure = subject.size ? write_subject(&out, buffer_string(&subject)) : NULL;
  if (!subject.size) write_overview(&out);
  buffer_free(&subject);
  return status_first(failure, print_buffer(&out));
}

status *print_help_for(invocation *request) {
  if (!request->command) return run_help(request);
  buffer out = {0};
  write_usage_and_help(&out, request->command);
  return print_buffer(&out);
}

status *run_version(invocation *request) {
  (void)request;
  buffer out = {0};
  buffer_printf(&out, "stele %s\n", stele_version());
  return print_buffer(&out);
}
