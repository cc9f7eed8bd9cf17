// Users' bytes as text that is safe in a terminal or a log line.
#pragma once

#include "common/base/buffer.h"

// Appends `raw`, with a backslash as \\ and every byte outside printable ASCII as \xNN.
void escape_append(buffer *out, bytes raw);

enum { PRINTABLE_BYTES = 200 };

// `raw`, escaped and cut short, for a message. Valid until the end of the enclosing block.
#define PRINTABLE(raw) printable_into((char[PRINTABLE_BYTES]){0}, (raw))
const char *printable_into(char text[PRINTABLE_BYTES], bytes raw);
