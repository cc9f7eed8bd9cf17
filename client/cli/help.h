// What the help and the manual page share.
#pragma once

#include "client/cli/command.h"
#include "common/base/buffer.h"

// Lays out the parts of a page, as plain text or as roff.
typedef struct page_style {
  void (*heading)(buffer *out, const char *title);
  void (*paragraph)(buffer *out, const char *text);
  void (*entry)(buffer *out, const char *term, const char *meaning);
  void (*example)(buffer *out, const char *arguments);
} page_style;

typedef struct help_topic {
  const char *name, *title;
  void (*write)(buffer *out, const page_style *style);
} help_topic;

// Ends with one that has no name.
extern const help_topic help_topics[];

void write_global_options(buffer *out, const page_style *style);
// All but the command's usage line.
void write_command_help(buffer *out, const page_style *style, const command *chosen);
