// Where an import's rows go. A sink is used by one thread at a time.
#pragma once

#include "client/cli/library.h"

typedef struct import_cell {
  const stele_family *family;
  bytes qualifier, value;
  int64_t timestamp_us;
} import_cell;

typedef struct row_sink row_sink;

struct row_sink {
  // Borrows its arguments, which are within the data model's limits. Rows come in any order, and a
  // row may come again; of two cells with the same column and timestamp, the later one wins.
  status *(*put)(row_sink *sink, bytes row, const import_cell *cells, size_t count);
  // Frees the sink. If `commits`, success means that every row is durable. If not, the import has
  // failed, and the sink drops what it still can.
  status *(*close)(row_sink *sink, bool commits);
  // Whether rows that were put may be in the table after a failure.
  bool writes_as_it_goes;
};

// Writes through libstele's batch writer. Borrows `schema` until it is closed.
row_sink *batch_sink_open(stele_table *table, const stele_schema *schema, const stele_call *call);
// Writes through libstele's bulk loader: everything when it is closed, or nothing.
MUST_USE status *bulk_sink_open(stele_table *table, const stele_call *call, row_sink **out);
// Writes nothing.
row_sink *null_sink_open(void);
