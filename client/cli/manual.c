// The manual page, stele(1), in roff.
#include "client/cli/commands/commands.h"
#include "client/cli/help.h"

static void append_line(buffer *out, const char *before, const char *text, const char *after) {
  buffer_printf(out, "%s\\&", before);
  for (; *text; text++) {
    const char *escape = *text == '\\'   ? "\\e"
                         : *text == '-'  ? "\\-"
                         : *text == '\'' ? "\\(aq"
                                         : NULL;
    buffer_append(out, escape ? bytes_of_string(escape) : bytes_of(text, 1));
  }
  buffer_printf(out, "%s\n", after);
}

static void roff_heading(buffer *out, const char *title) {
  append_line(out, ".PP\n", title, ":");
}

static void roff_paragraph(buffer *out, const char *text) {
  append_line(out, ".PP\n", text, "");
}

static void roff_entry(buffer *out, const char *term, const char *meaning) {
  append_line(out, ".TP\n\\fB", term, "\\fR");
  append_line(out, "", meaning, "");
}

static void roff_example(buffer *out, const char *arguments) {
  append_line(out, ".RS 4\nstele ", arguments, "\n.RE");
}

static const page_style roff = {roff_heading, roff_paragraph, roff_entry, roff_example};

static void write_environment(buffer *out) {
  roff_entry(out, "STELE_SERVER, STELE_INSTANCE", "Stand in for --server and --instance.");
  roff_entry(out, "STELE_CREDENTIALS", "Stands in for --credentials.");
  roff_entry(out, "STELE_TOKEN", "A token to use in place of the one in STELE_CREDENTIALS.");
  roff_entry(out, "STELE_BIG_TABLE", "The size above which a filtered scan needs a key range.");
  roff_entry(out, "XDG_STATE_HOME",
             "Its folder stele holds the shell's history and the timestamps of recent imports. "
             "Default: ~/.local/state.");
  roff_entry(out, "TMPDIR", "Where the text of a very large row waits until it is complete.");
}

status *run_manual(invocation *request) {
  (void)request;
  buffer out = {0};
  buffer_printf(&out,
                ".TH STELE 1 \"\" \"Stele %s\" \"User Commands\"\n.nh\n.ad l\n"
                ".SH NAME\nstele \\- read, write and administer the tables of a Stele cluster\n"
                ".SH SYNOPSIS\n.B stele\n[OPTION...] COMMAND [ARGUMENT...]\n.SH DESCRIPTION\n",
                stele_version());
  roff_paragraph(&out, "A table is a sorted map from a row, a column and a timestamp to bytes. "
                       "Results are aligned for a terminal, separated by tabs for a pipe, and JSON "
                       "with --json. Options may stand anywhere before a lone --.");
  buffer_printf(&out, ".SH OPTIONS\n");
  write_global_options(&out, &roff);
  buffer_printf(&out, ".SH COMMANDS\n");
  COMMAND_FOREACH (each) {
    buffer_printf(&out, ".SS %s %s\n", each->name, each->operands);
    write_command_help(&out, &roff, each);
  }
  for (const help_topic *topic = help_topics; topic->name; topic++) {
    buffer_printf(&out, ".SH %s\n", topic->title);
    topic->write(&out, &roff);
  }
  buffer_printf(&out, ".SH ENVIRONMENT\n");
  write_environment(&out);
  return print_buffer(&out);
}
