// get, scan and count.
#include "client/cli/commands/commands.h"
#include "client/cli/commands/selection.h"
#include "client/cli/transfer/spool.h"

#include <unistd.h>

static status *print_rows(invocation *request, stele_scan_options *scan) {
  bool keys_only = request->given[OPTION_KEYS_ONLY];
  cell_printer printer = {.format = keys_only                     ? format_key
                                    : request->given[OPTION_JSON] ? format_cells_as_json
                                                                  : format_cells,
                          .list =
                              listing_for(request, NULL, keys_only ? key_columns : cell_columns),
                          .shows_integers = request->given[OPTION_INTEGERS]};
  if (!keys_only && !request->given[OPTION_FULL]) {
    printer.list.line_columns = terminal_columns(STDOUT_FILENO);
  }
  scan->in_parts = true;
  scan->reversed_columns = request->given[OPTION_REVERSE_COLUMNS];
  spool held = {0};
  status *failure =
      spool_scan(&held, stele_scan_open(request->table, scan, &request->call), &printer, stdout);
  if (!failure && !held.row_count) tell_person("Nothing found.");
  spool_free(&held);
  cell_printer_free(&printer);
  return failure;
}

static status *print_raw_value(invocation *request, stele_scan_options *scan) {
  scan->reversed_columns = request->given[OPTION_REVERSE_COLUMNS];
  stele_scan *rows = stele_scan_open(request->table, scan, &request->call);
  const stele_row *row = stele_scan_next(rows);
  buffer out = {0};
  if (!row) {
    request->exit_status = EXIT_NO;
  } else if (isatty(STDOUT_FILENO)) {
    quote(&out, from_library(row->cells[0].value), QUOTE_PROSE);
    if (!out.size || out.data[out.size - 1] != '\n') buffer_append_byte(&out, '\n');
  } else {
    buffer_append(&out, from_library(row->cells[0].value));
  }
  return status_first(status_of(stele_scan_close(rows)), print_buffer(&out));
}

// As a scan, so that the row need not fit in memory.
status *run_get(invocation *request) {
  TRY(options_exclude(request, OPTION_RAW, OPTION_JSON));
  bool is_raw = request->given[OPTION_RAW];
  stele_bytes row;
  stele_filter *filter;
  TRY(parse_row(request, &row));
  TRY(select_cells(request, request->operands + 2, request->operand_count - 2,
                   is_raw ? stele_filter_first_cells(1) : NULL, &filter));
  stele_key *key = stele_key_new();
  stele_key_raw(key, row);
  stele_scan_options scan = {.range = stele_key_row_range(key), .filter = filter};
  status *failure = is_raw ? print_raw_value(request, &scan) : print_rows(request, &scan);
  stele_key_free(key);
  stele_filter_free(filter);
  return failure;
}

static status *run_over_rows(invocation *request, bool keys_only,
                             status *run(invocation *, stele_scan_options *)) {
  stele_scan_options scan = {.after = to_library(option_bytes(request, OPTION_AFTER)),
                             .row_limit = (uint64_t)option_number(request, OPTION_LIMIT, 0),
                             .reversed = request->given[OPTION_REVERSE]};
  stele_filter *filter;
  TRY(select_ranges(request, &scan));
  TRY(select_cells(request, NULL, 0, keys_only ? keys_only_filter() : NULL, &filter));
  scan.filter = filter;
  status *failure = check_full_scan(request, &scan);
  if (!failure) failure = run(request, &scan);
  stele_filter_free(filter);
  return failure;
}

status *run_scan(invocation *request) {
  return run_over_rows(request, request->given[OPTION_KEYS_ONLY], print_rows);
}

static bool count_row(void *count, const stele_row *row) {
  (void)row;
  ++*(int64_t *)count;
  return true;
}

static status *print_count(invocation *request, stele_scan_options *scan) {
  enum { CACHE_LINE_COUNTS = 8 };
  size_t workers = job_count(request);
  void **counts = ARENA_NEW(&request->pool, void *, workers);
  for (size_t i = 0; i < workers; i++) {
    counts[i] = ARENA_NEW(&request->pool, int64_t, CACHE_LINE_COUNTS);
  }
  TRY(status_of(
      stele_scan_parallel(request->table, scan, &request->call, count_row, counts, workers)));
  int64_t total = 0;
  for (size_t i = 0; i < workers; i++) total += *(int64_t *)counts[i];
  return print_number(request, "rows", total);
}

status *run_count(invocation *request) {
  return run_over_rows(request, true, print_count);
}
