#include "client/cli/text/cell_formats.h"

#include "client/cli/text/numbers.h"

#include <csv.h>
#include <ctype.h>

const char *const cell_columns[] = {"row", "column", "time", "value", NULL};
const char *const key_columns[] = {"row", NULL};

// Makes the scratch text the next field.
static void take_scratch(cell_printer *printer) {
  listing_quoted(&printer->list, buffer_bytes(&printer->scratch));
  printer->scratch.size = 0;
}

void format_cells(cell_printer *printer, const stele_row *row) {
  buffer *text = &printer->scratch;
  for (const stele_cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
    quote(text, from_library(row->key), QUOTE_TYPED);
    take_scratch(printer);
    quote(text, from_library(cell->family), QUOTE_TYPED);
    buffer_append_byte(text, ':');
    quote(text, from_library(cell->qualifier), QUOTE_QUALIFIER);
    take_scratch(printer);
    format_time(text, cell->timestamp_us);
    take_scratch(printer);
    int64_t number;
    if (printer->shows_integers && stele_cell_int64(cell, &number)) {
      format_integer(text, number);
    } else {
      // No more of a value that will be cut is quoted than could show, at 4 bytes a character.
      size_t shown = printer->list.line_columns ? 4 * printer->list.line_columns + 256 : SIZE_MAX;
      quote(text, bytes_of(cell->value.data, MIN_OF(cell->value.size, shown)), QUOTE_TYPED);
    }
    take_scratch(printer);
  }
}

// `opening` runs up to the end of the member's name.
static void append_member(buffer *out, bytes opening, stele_bytes raw) {
  buffer_append(out, opening);
  buffer_append(out, LITERAL("\":"));
  if (quote_json(out, from_library(raw))) return;
  out->size -= 2;
  buffer_append(out, LITERAL("_base64\":\""));
  base64_append(out, from_library(raw));
  buffer_append_byte(out, '"');
}

void format_cells_as_json(cell_printer *printer, const stele_row *row) {
  buffer *out = printer->list.out;
  for (const stele_cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
    append_member(out, LITERAL("{\"row"), row->key);
    append_member(out, LITERAL(",\"family"), cell->family);
    append_member(out, LITERAL(",\"qualifier"), cell->qualifier);
    buffer_append(out, LITERAL(",\"timestamp\":"));
    format_integer(out, cell->timestamp_us);
    int64_t number;
    if (printer->shows_integers && stele_cell_int64(cell, &number)) {
      buffer_append(out, LITERAL(",\"value\":"));
      format_integer(out, number);
    } else {
      append_member(out, LITERAL(",\"value"), cell->value);
    }
    if (cell->label.size) append_member(out, LITERAL(",\"label"), cell->label);
    buffer_append(out, LITERAL("}\n"));
  }
}

void format_key(cell_printer *printer, const stele_row *row) {
  if (row->continues) return;
  if (printer->list.style == LISTING_JSON) {
    append_member(printer->list.out, LITERAL("{\"row"), row->key);
    buffer_append(printer->list.out, LITERAL("}\n"));
  } else {
    listing_bytes(&printer->list, from_library(row->key));
  }
}

static bool looks_like_formula(bytes raw) {
  if (raw.size && (raw.data[0] == '\t' || raw.data[0] == '\r')) return true;
  bytes text = trim_spaces(raw);
  if (!text.size || !text.data[0] || !strchr("=+-@", text.data[0])) return false;
  size_t end = 1;
  while (end < text.size && (isdigit(text.data[end]) || text.data[end] == '.')) end++;
  bool is_negative_number = text.data[0] == '-' && end > 1 && end == text.size;
  return !is_negative_number;
}

void append_csv_field(cell_printer *printer, bytes raw) {
  buffer *text = &printer->scratch, *out = printer->list.out;
  text->size = 0;
  if (looks_like_formula(raw)) buffer_append_byte(text, '\'');
  quote(text, raw, QUOTE_PROSE);
  const char *field = buffer_string(text);
  // Semicolons and tabs separate fields for some spreadsheets, so they are quoted too.
  if (field[strcspn(field, "\",;\t\r\n")] || trim_spaces(raw).size != raw.size) {
    size_t room = 2 * text->size + 2;
    uint8_t *quoted = buffer_reserve(out, room);
    out->size += csv_write(quoted, room, field, text->size);
  } else {
    buffer_append(out, buffer_bytes(text));
  }
}

void format_cells_as_csv(cell_printer *printer, const stele_row *row) {
  buffer *out = printer->list.out;
  for (const stele_cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
    const stele_bytes names[] = {row->key, cell->family, cell->qualifier};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
      append_csv_field(printer, from_library(names[i]));
      buffer_append_byte(out, ',');
    }
    format_time(out, cell->timestamp_us);
    buffer_append_byte(out, ',');
    append_csv_field(printer, from_library(cell->value));
    buffer_append(out, LITERAL("\r\n"));
  }
}

void cell_printer_free(cell_printer *printer) {
  buffer_free(&printer->scratch);
}
