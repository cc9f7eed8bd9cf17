// Rows as lines of text.
#pragma once

#include "client/cli/library.h"
#include "client/cli/text/listing.h"

typedef struct cell_printer cell_printer;
// Appends a row, or a part of one, to `printer->list.out`.
typedef void row_format(cell_printer *printer, const stele_row *row);

struct cell_printer {
  row_format *format;
  listing list;
  bool shows_integers;
  void *context; // For a format's own use.
  buffer scratch;
};

extern const char *const cell_columns[], *const key_columns[];

// A line a cell: row, column, time and value, in the listing's style.
row_format format_cells;
// An object a cell. Bytes that are not UTF-8 go, in base64, under the name with "_base64" added.
row_format format_cells_as_json;
row_format format_key;
// A line a cell, with CSV_CELL_HEADING's fields.
row_format format_cells_as_csv;
#define CSV_CELL_HEADING "row,family,qualifier,timestamp,value\r\n"

// Appends a field that a spreadsheet will not take for a formula.
void append_csv_field(cell_printer *printer, bytes raw);

void cell_printer_free(cell_printer *printer);
