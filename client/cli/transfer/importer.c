#include "client/cli/transfer/importer.h"

#include "client/cli/session.h"
#include "client/cli/text/numbers.h"
#include "client/cli/transfer/progress.h"
#include "common/model/limits.h"

#include <inttypes.h>

// Nothing is written until this much has been read without fault, so that a small file with a
// mistake in it, or a large one of the wrong kind, changes nothing.
#define TRIAL_BYTES (4 * MIB)
// A longer run of one row's cells is cut into several writes.
#define MAX_CELLS_A_WRITE (MAX_MUTATIONS / 2)
enum { MAX_NOTES = 50 };

struct importer {
  const import_settings *settings;
  pipeline *line;

  // The pipeline's finishing thread owns the rest.
  row_sink *sink;
  ARRAY(parcel *) held;
  size_t seen_bytes, note_count;
  import_totals totals;
  progress meter;
};

parcel *parcel_new(const char *origin, parcel_parser *parse) {
  parcel *part = NEW(parcel);
  part->parse = parse;
  part->origin = arena_copy_string(&part->pool, origin);
  return part;
}

void parcel_free(parcel *part) {
  if (!part) return;
  buffer_free(&part->input);
  arena_free(&part->pool);
  ARRAY_FREE(&part->rows);
  ARRAY_FREE(&part->cells);
  string_list_free(&part->notes);
  free(part);
}

static status *check_size(const char *what, bytes text, size_t max_bytes) {
  if (text.size <= max_bytes) return NULL;
  return BAD_INPUT("the %s has %zu bytes; the limit is %zu", what, text.size, max_bytes);
}

int64_t table_time(const stele_schema *schema, int64_t time_us) {
  return schema->millisecond_timestamps ? time_us - time_us % MILLISECOND_US : time_us;
}

status *parcel_add_cell(const import_settings *settings, parcel *part, bytes row,
                        import_cell cell) {
  if (!row.size) return BAD_INPUT("the row key is empty");
  TRY(check_size("row key", row, MAX_ROW_KEY_BYTES));
  TRY(check_size("qualifier", cell.qualifier, MAX_QUALIFIER_BYTES));
  TRY(check_size("value", cell.value, MAX_VALUE_BYTES));
  if (table_time(settings->schema, cell.timestamp_us) != cell.timestamp_us) {
    return BAD_INPUT("the timestamp has microseconds, and the table keeps only milliseconds");
  }
  parcel_row *last = part->rows.count ? &part->rows.items[part->rows.count - 1] : NULL;
  if (last && last->cell_count < MAX_CELLS_A_WRITE && bytes_equal(last->key, row)) {
    last->cell_count++;
  } else {
    ARRAY_PUSH(&part->rows, (parcel_row){row, 1});
  }
  ARRAY_PUSH(&part->cells, cell);
  return NULL;
}

void parcel_note(parcel *part, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  ARRAY_PUSH(&part->notes, string_format_list(format, arguments));
  va_end(arguments);
}

static status *parse_parcel(void *context, pipeline_job *job) {
  const importer *import = context;
  parcel *part = CONTAINER_OF(job, parcel, job);
  return part->parse ? part->parse(import->settings, part) : NULL;
}

static status *write_parcel(importer *import, const parcel *part) {
  const import_cell *cells = part->cells.items;
  for (size_t i = 0; i < part->rows.count; i++) {
    const parcel_row *row = &part->rows.items[i];
    import->totals.rows++;
    TRY(import->sink->put(import->sink, row->key, cells, row->cell_count));
    cells += row->cell_count;
  }
  import->totals.cells += part->cells.count;
  import->totals.pages += part->page_count;
  import->totals.links += part->link_count;
  import->totals.skipped += part->skipped_count;
  progress_advance(&import->meter, part->file_bytes, import->totals.rows);
  return NULL;
}

// Takes `failure`, and after one only frees the parcels.
static status *release_held(importer *import, status *failure) {
  for (size_t i = 0; i < import->held.count; i++) {
    if (!failure) failure = write_parcel(import, import->held.items[i]);
    parcel_free(import->held.items[i]);
  }
  import->held.count = 0;
  return failure;
}

static status *finish_parcel(void *context, pipeline_job *job) {
  importer *import = context;
  parcel *part = CONTAINER_OF(job, parcel, job);
  for (size_t i = 0; i < part->notes.count && import->note_count <= MAX_NOTES; i++) {
    progress_hide(&import->meter);
    if (import->note_count++ < MAX_NOTES) {
      tell("%s: %s", part->origin, part->notes.items[i]);
    } else {
      tell("Further notes are left out.");
    }
  }
  import->seen_bytes += job->weight_bytes;
  ARRAY_PUSH(&import->held, part);
  return import->seen_bytes > TRIAL_BYTES ? release_held(import, NULL) : NULL;
}

static void discard_parcel(pipeline_job *job) {
  parcel_free(CONTAINER_OF(job, parcel, job));
}

importer *importer_open(const import_settings *settings, row_sink *sink) {
  importer *import = NEW(importer);
  import->settings = settings;
  import->sink = sink;
  import->meter = progress_start(settings->total_bytes);
  import->line = pipeline_open(
      &(pipeline_steps){parse_parcel, finish_parcel, discard_parcel, import}, settings->threads);
  return import;
}

const import_settings *importer_settings(const importer *import) {
  return import->settings;
}

status *importer_submit(importer *import, parcel *part) {
  part->job.weight_bytes += part->input.size + KIB;
  bool goes_on = pipeline_submit(import->line, &part->job);
  const atomic_bool *interrupted = import->settings->interrupted;
  // If a parcel has failed, importer_close reports that instead.
  return goes_on && !(interrupted && *interrupted) ? NULL
                                                   : status_new(STATUS_CANCELLED, "interrupted");
}

status *importer_close(importer *import, status *failure, import_totals *totals) {
  failure = release_held(import, status_first(pipeline_close(import->line), failure));
  bool has_written = import->totals.rows && import->sink->writes_as_it_goes;
  failure = status_first(failure, import->sink->close(import->sink, !failure));
  progress_hide(&import->meter);
  *totals = import->totals;
  ARRAY_FREE(&import->held);
  free(import);
  if (!failure || (!has_written && status_is(failure, STATUS_OUTCOME_UNKNOWN))) return failure;
  return has_written ? status_wrap(failure, "stopped after %" PRIu64 " row%s", totals->rows,
                                   plural(totals->rows))
                     : status_wrap(failure, "nothing was imported");
}
