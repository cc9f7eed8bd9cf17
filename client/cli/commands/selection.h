// Which rows and cells a command line asks for.
#pragma once

#include "client/cli/session.h"

// FAMILY, FAMILY:QUALIFIER or FAMILY:QUALIFIER=VALUE.
typedef struct column_words {
  const char *family;
  stele_bytes qualifier, value;
  bool is_whole_family;
} column_words;

typedef enum column_form {
  FAMILY_OR_COLUMN,
  JUST_COLUMN,
  COLUMN_AND_VALUE,
} column_form;

MUST_USE status *parse_column(arena *pool, const char *text, column_form form, column_words *out);
// The ROW operand.
MUST_USE status *parse_row(invocation *request, stele_bytes *row);
// --since and --until. An end of 0 is no bound.
MUST_USE status *parse_times(const invocation *request, int64_t *start_us, int64_t *end_us);

// Sets the ranges, in the request's pool, that --prefix, --start, --end and --domain leave. They
// are in key order, none is empty, and there may be none.
MUST_USE status *select_ranges(invocation *request, stele_scan_options *scan);
// The filter for the options and for `columns`: NULL, or the caller's to free. `last` is taken,
// may be NULL, and applies after the others.
MUST_USE status *select_cells(invocation *request, const char *const *columns, size_t column_count,
                              stele_filter *last, stele_filter **filter);
// Refuses to filter the whole of a big table.
MUST_USE status *check_full_scan(const invocation *request, const stele_scan_options *scan);

// Each row's key, with as little else as can be.
stele_filter *keys_only_filter(void);
// The threads that a command should use.
size_t job_count(const invocation *request);
