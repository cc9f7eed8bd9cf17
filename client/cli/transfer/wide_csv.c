#include "client/cli/transfer/wide_csv.h"

enum { MAX_WIDE_COLUMNS = 16383 }; // With the key, as many as spreadsheets hold.

typedef struct wide_column {
  bytes name;
  size_t position;
} wide_column;

// Leaves the column's name in `name`.
static wide_column *column_of(const wide_columns *columns, const stele_cell *cell, buffer *name) {
  buffer_assign(name, from_library(cell->family));
  buffer_append_byte(name, ':');
  buffer_append(name, from_library(cell->qualifier));
  return map_get(&columns->by_name, buffer_bytes(name));
}

static int compare_columns(const void *a, const void *b) {
  return bytes_compare((*(wide_column *const *)a)->name, (*(wide_column *const *)b)->name);
}

status *wide_columns_find(wide_columns *columns, stele_scan *scan) {
  buffer name = {0};
  const stele_row *row;
  while (columns->in_order.count <= MAX_WIDE_COLUMNS && (row = stele_scan_next(scan))) {
    for (size_t i = 0; i < row->cell_count; i++) {
      if (column_of(columns, &row->cells[i], &name)) continue;
      wide_column *added = ARENA_NEW(&columns->pool, wide_column, 1);
      added->name = arena_copy(&columns->pool, buffer_bytes(&name));
      map_put(&columns->by_name, added->name, added);
      ARRAY_PUSH(&columns->in_order, added);
    }
  }
  buffer_free(&name);
  TRY(status_of(stele_scan_close(scan)));
  if (columns->in_order.count <= MAX_WIDE_COLUMNS) return NULL;
  return BAD_INPUT("the rows have more than %d columns; pick some with --family or --column, or "
                   "leave out --wide",
                   MAX_WIDE_COLUMNS);
}

static void format_wide_row(cell_printer *printer, const stele_row *row) {
  wide_columns *columns = printer->context;
  bytes *values = allocate_zeroed(columns->in_order.count + 1, sizeof *values);
  for (size_t i = 0; i < row->cell_count; i++) {
    const wide_column *column = column_of(columns, &row->cells[i], &printer->scratch);
    if (column) values[column->position] = from_library(row->cells[i].value);
    if (!column) columns->has_missed = true;
  }
  append_csv_field(printer, from_library(row->key));
  for (size_t i = 0; i < columns->in_order.count; i++) {
    buffer_append_byte(printer->list.out, ',');
    append_csv_field(printer, values[i]);
  }
  buffer_append(printer->list.out, LITERAL("\r\n"));
  free(values);
}

void wide_columns_use(wide_columns *columns, cell_printer *printer, buffer *heading) {
  size_t count = columns->in_order.count;
  if (count) qsort(columns->in_order.items, count, sizeof(wide_column *), compare_columns);
  cell_printer names = {.list.out = heading};
  buffer_append(heading, LITERAL("row"));
  for (size_t i = 0; i < count; i++) {
    columns->in_order.items[i]->position = i;
    buffer_append_byte(heading, ',');
    append_csv_field(&names, columns->in_order.items[i]->name);
  }
  buffer_append(heading, LITERAL("\r\n"));
  cell_printer_free(&names);
  printer->format = format_wide_row;
  printer->context = columns;
}

status *wide_columns_check(const wide_columns *columns) {
  if (!columns->has_missed) return NULL;
  return status_new(STATUS_ABORTED, "a new column was written during the export; run it again");
}

void wide_columns_free(wide_columns *columns) {
  ARRAY_FREE(&columns->in_order);
  map_free(&columns->by_name);
  arena_free(&columns->pool);
}
