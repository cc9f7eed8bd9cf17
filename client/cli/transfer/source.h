// A file read as a stream, with gzip undone. The path "-" is standard input.
#pragma once

#include "common/base/buffer.h"
#include "common/base/status.h"

typedef struct source source;

MUST_USE status *source_open(const char *path, source **out);
void source_close(source *in);

// Turns the rest into UTF-8 with no byte-order mark. A mark overrides `encoding`, which may be
// NULL. Text that is taken to be UTF-8 already passes unchecked.
MUST_USE status *source_decode(source *in, const char *encoding);

// What has been read and not skipped: at least `wanted` bytes, unless the file ends first. Valid
// until the next peek.
MUST_USE status *source_peek(source *in, size_t wanted, bytes *ahead);
void source_skip(source *in, size_t size);
// How much of the file itself has been read since the last call.
uint64_t source_progress(source *in);

// Appends a file as it is, gzipped or not.
MUST_USE status *read_whole_file(const char *path, size_t max_bytes, buffer *out);

// Appends `text` as UTF-8, with U+FFFD for what is malformed. False if the encoding is unknown.
bool convert_to_utf8(buffer *out, bytes text, const char *encoding);
// The encoding that a byte-order mark at the start of `*text` names, or NULL. Removes the mark.
const char *take_byte_order_mark(bytes *text);
