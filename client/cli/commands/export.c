// The rows are cut into pieces, which threads scan and format, and which are written in key order.
#include "client/cli/commands/commands.h"
#include "client/cli/commands/selection.h"
#include "client/cli/text/numbers.h"
#include "client/cli/transfer/file_format.h"
#include "client/cli/transfer/pipeline.h"
#include "client/cli/transfer/progress.h"
#include "client/cli/transfer/spool.h"
#include "client/cli/transfer/wide_csv.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

// As stored, so compressed.
#define PIECE_BYTES (2 * MIB)

typedef struct export_run {
  invocation *request;
  stele_scan_options scan;
  cell_printer printer; // Each piece starts from a copy.
  wide_columns columns;

  // The pipeline's finishing thread owns these.
  FILE *out;
  progress meter;
  uint64_t row_count;
} export_run;

typedef struct piece {
  pipeline_job job;
  buffer start, end;
  uint64_t stored_bytes;
  spool text;
} piece;

static status *scan_piece(void *context, pipeline_job *job) {
  const export_run *run = context;
  piece *part = CONTAINER_OF(job, piece, job);
  stele_scan_options scan = run->scan;
  scan.range =
      (stele_range){to_library(buffer_bytes(&part->start)), to_library(buffer_bytes(&part->end))};
  cell_printer printer = run->printer;
  status *failure =
      spool_scan(&part->text, stele_scan_open(run->request->table, &scan, &run->request->call),
                 &printer, NULL);
  cell_printer_free(&printer);
  return failure;
}

static void free_piece(pipeline_job *job) {
  piece *part = CONTAINER_OF(job, piece, job);
  buffer_free(&part->start);
  buffer_free(&part->end);
  spool_free(&part->text);
  free(part);
}

static status *write_piece(void *context, pipeline_job *job) {
  export_run *run = context;
  piece *part = CONTAINER_OF(job, piece, job);
  status *failure = spool_drain(&part->text, run->out);
  run->row_count += part->text.row_count;
  progress_advance(&run->meter, part->stored_bytes, run->row_count);
  free_piece(job);
  return failure;
}

static status *export_pieces(export_run *run, stele_range span, const stele_sample *samples,
                             size_t count) {
  run->meter = progress_start(count ? samples[count - 1].offset_bytes : 0);
  run->meter.is_wanted &= !isatty(fileno(run->out));
  pipeline *line = pipeline_open(&(pipeline_steps){scan_piece, write_piece, free_piece, run},
                                 job_count(run->request));
  stele_sample previous = {.row = span.start};
  for (size_t i = 0; i < count; previous = samples[i++]) {
    piece *part = NEW(piece);
    buffer_assign(&part->start, from_library(previous.row));
    buffer_assign(&part->end, from_library(samples[i].row));
    part->stored_bytes = samples[i].offset_bytes - previous.offset_bytes;
    if (!pipeline_submit(line, &part->job)) break;
  }
  status *failure = pipeline_close(line);
  progress_hide(&run->meter);
  return failure;
}

static status *export_rows(export_run *run, bytes heading) {
  if (heading.size) fwrite(heading.data, 1, heading.size, run->out);
  if (fflush(run->out)) return FILE_FAILURE("write the output");
  if (!run->scan.range_count) return NULL;
  stele_range span = {run->scan.ranges[0].start, run->scan.ranges[run->scan.range_count - 1].end};
  stele_sample *samples;
  size_t count;
  TRY(status_of(stele_table_sample(run->request->table, span, PIECE_BYTES, &run->request->call,
                                   &samples, &count)));
  status *failure = export_pieces(run, span, samples, count);
  stele_free(samples);
  return failure ? failure : wide_columns_check(&run->columns);
}

// A file appears under its name only once it is complete.
static status *export_to_file(export_run *run, bytes heading, const char *path) {
  struct stat old;
  bool exists = lstat(path, &old) == 0, is_direct = exists && !S_ISREG(old.st_mode);
  char *partial = string_format("%s%s", path, is_direct ? "" : ".partial");
  if (!is_direct) unlink(partial);
  run->out = fopen(partial, is_direct ? "we" : "wex");
  status *failure = run->out ? NULL : FILE_FAILURE("create %s", partial);
  if (run->out) {
    if (exists && !is_direct) fchmod(fileno(run->out), old.st_mode & ACCESSPERMS);
    failure = export_rows(run, heading);
    if (!failure && !is_direct && (fdatasync(fileno(run->out)) || rename(partial, path))) {
      failure = FILE_FAILURE("write %s", path);
    }
    if (fclose(run->out) && !failure) failure = FILE_FAILURE("write %s", path);
    if (failure && !is_direct) unlink(partial);
  }
  free(partial);
  if (!failure) tell("Exported %" PRIu64 " row%s.", run->row_count, plural(run->row_count));
  return failure;
}

static status *find_columns(export_run *run) {
  invocation *request = run->request;
  stele_filter *filter;
  TRY(select_cells(request, NULL, 0,
                   STELE_CHAIN(stele_filter_latest(1), stele_filter_strip_values()), &filter));
  stele_scan_options scan = run->scan;
  scan.filter = filter;
  scan.in_parts = true;
  status *failure =
      wide_columns_find(&run->columns, stele_scan_open(request->table, &scan, &request->call));
  stele_filter_free(filter);
  return failure;
}

// Unless --format says otherwise, a file holds what import would take it for.
static status *choose_format(const invocation *request, const char *path, bool *is_csv) {
  if (is_gzip_name(path)) {
    return BAD_INPUT("export does not compress; leave out the file, and pipe the output to gzip");
  }
  file_format named = format_of_name(path);
  if (!request->given[OPTION_EXPORT_FORMAT] && (named == FORMAT_TSV || named == FORMAT_WARC)) {
    return BAD_INPUT("the name '%s' says %s, which export does not write; end it in .jsonl or .csv",
                     path, named == FORMAT_TSV ? "TSV" : "WARC");
  }
  bool csv_by_default =
      named == FORMAT_CSV || (named == FORMAT_UNKNOWN && request->given[OPTION_WIDE]);
  *is_csv = option_number(request, OPTION_EXPORT_FORMAT, csv_by_default);
  return NULL;
}

status *run_export(invocation *request) {
  const char *path = request->operands[1] ? request->operands[1] : "-";
  bool is_wide = request->given[OPTION_WIDE], is_csv = false;
  TRY(choose_format(request, path, &is_csv));
  if (is_wide && !is_csv) return BAD_INPUT("--wide is for CSV, not for JSON Lines");
  export_run run = {.request = request, .out = stdout, .scan.in_parts = !is_wide};
  run.printer = (cell_printer){.format = is_csv ? format_cells_as_csv : format_cells_as_json,
                               .list.style = LISTING_TABS};
  stele_filter *filter;
  TRY(select_ranges(request, &run.scan));
  TRY(select_cells(request, NULL, 0, is_wide ? stele_filter_latest(1) : NULL, &filter));
  run.scan.filter = filter;

  buffer heading = {0};
  status *failure = NULL;
  if (is_wide) {
    failure = find_columns(&run);
    if (!failure) wide_columns_use(&run.columns, &run.printer, &heading);
  } else if (is_csv) {
    buffer_append(&heading, LITERAL(CSV_CELL_HEADING));
  }
  if (!failure) {
    failure = strcmp(path, "-") == 0 ? export_rows(&run, buffer_bytes(&heading))
                                     : export_to_file(&run, buffer_bytes(&heading), path);
  }
  wide_columns_free(&run.columns);
  buffer_free(&heading);
  stele_filter_free(filter);
  return failure;
}
