// Cuts delimited text into records, with libcsv, and keeps count of its lines. Spaces around a
// field that has no quotes are dropped, and so are records with nothing in them.
#pragma once

#include "common/base/buffer.h"
#include "common/base/status.h"

typedef struct csv_lines csv_lines;

// Borrows the fields until it returns. `line` is where the record starts, from 1.
typedef status *csv_visitor(void *context, const bytes *fields, size_t count, uint64_t line);

csv_lines *csv_lines_open(char delimiter, csv_visitor *visit, void *context);
// Empty text ends the input. A failure, the visitor's too, names the line, and is final.
MUST_USE status *csv_lines_feed(csv_lines *reader, bytes text);
void csv_lines_close(csv_lines *reader);
