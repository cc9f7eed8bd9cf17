// The frame that every format's reader works in. A reader cuts its input into parcels; threads turn
// them into rows; and the rows reach a sink in the order of the input.
#pragma once

#include "client/cli/transfer/pipeline.h"
#include "client/cli/transfer/row_sink.h"
#include "client/cli/transfer/source.h"
#include "common/base/arena.h"

#include <stdatomic.h>

// About how much input a parcel should hold.
#define PARCEL_BYTES (256 * KIB)

// Immutable while an import runs.
typedef struct import_settings {
  const stele_schema *schema;
  int64_t timestamp_us; // For cells whose input gives none.
  size_t threads;
  uint64_t total_bytes;           // Of the input; 0 if unknown.
  const atomic_bool *interrupted; // Optional.

  // For records, which are CSV's lines and JSON's objects.
  const char *const *keys;
  size_t key_count;
  bytes key_separator;
  const stele_family *family;       // NULL if each name is FAMILY:QUALIFIER.
  const char *time_column;          // Optional.
  const char *const *known_columns; // Some qualifiers that `family` has already.
  size_t known_column_count;
  bool keeps_empty;
  char delimiter; // 0 to find it.
  const char *encoding;

  bool all_files;
} import_settings;

typedef struct import_totals {
  uint64_t rows, cells, pages, links, skipped;
} import_totals;

typedef struct parcel_row {
  bytes key;
  size_t cell_count;
} parcel_row;

typedef struct parcel parcel;
typedef status *parcel_parser(const import_settings *settings, parcel *part);

struct parcel {
  parcel_parser *parse;       // NULL if the reader has made the rows itself.
  const char *origin;         // The file's name, for messages.
  const char *url, *site_url; // Of a page.
  uint64_t position;          // Of the input's first line or record.
  uint64_t file_bytes;        // How far it takes the import through its files.
  buffer input;

  // Rows and cells may point into `input` and `pool`.
  arena pool;
  ARRAY(parcel_row) rows;
  ARRAY(import_cell) cells;
  string_list notes;
  uint64_t page_count, link_count, skipped_count;
  pipeline_job job;
};

parcel *parcel_new(const char *origin, parcel_parser *parse);
void parcel_free(parcel *part);
// Goes on with the last row if it has the same key. Checks the data model's limits.
MUST_USE status *parcel_add_cell(const import_settings *settings, parcel *part, bytes row,
                                 import_cell cell);
// A line for the user about something that does not stop the import.
void parcel_note(parcel *part, const char *format, ...) PRINTF_LIKE(2);

// Rounds down to what the table can store.
int64_t table_time(const stele_schema *schema, int64_t time_us);

typedef struct importer importer;

// Borrows `settings`, and takes `sink`.
importer *importer_open(const import_settings *settings, row_sink *sink);
const import_settings *importer_settings(const importer *import);
// Takes the parcel. If it fails, the reader must stop and pass the failure to importer_close.
MUST_USE status *importer_submit(importer *import, parcel *part);
// Takes the reader's outcome and returns the import's.
MUST_USE status *importer_close(importer *import, status *failure, import_totals *totals);

// The readers. `name` is for messages.
typedef status *file_reader(importer *import, source *in, const char *name);
file_reader read_csv, read_json_lines, read_warc;
