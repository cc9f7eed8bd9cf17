#include "client/cli/transfer/row_sink.h"

typedef struct bulk_sink {
  row_sink sink;
  stele_load *load;
} bulk_sink;

static status *put_in_load(row_sink *sink, bytes row, const import_cell *cells, size_t count) {
  stele_load *load = CONTAINER_OF(sink, bulk_sink, sink)->load;
  for (size_t i = 0; i < count; i++) {
    stele_cell cell = {.family = stele_text(cells[i].family->name),
                       .qualifier = to_library(cells[i].qualifier),
                       .timestamp_us = cells[i].timestamp_us,
                       .value = to_library(cells[i].value)};
    TRY(status_of(stele_load_add(load, to_library(row), &cell, 1)));
  }
  return NULL;
}

static status *close_load(row_sink *sink, bool commits) {
  bulk_sink *loader = CONTAINER_OF(sink, bulk_sink, sink);
  stele_load *load = loader->load;
  free(loader);
  if (commits) return status_of(stele_load_commit(load));
  stele_load_abandon(load);
  return NULL;
}

status *bulk_sink_open(stele_table *table, const stele_call *call, row_sink **out) {
  stele_load *load;
  TRY(status_of(stele_load_open(table, &(stele_load_options){.call = *call}, &load)));
  bulk_sink *loader = NEW(bulk_sink);
  *loader = (bulk_sink){{put_in_load, close_load, .writes_as_it_goes = false}, load};
  *out = &loader->sink;
  return NULL;
}
