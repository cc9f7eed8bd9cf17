#include "client/cli/transfer/row_sink.h"

typedef struct batch_sink {
  row_sink sink;
  stele_batch *batch;
  stele_mutation *changes;
  int64_t tick_us; // The table's unit of time.
} batch_sink;

static void add_cell(batch_sink *writer, const import_cell *cell) {
  const char *family = cell->family->name;
  stele_bytes qualifier = to_library(cell->qualifier), value = to_library(cell->value);
  int64_t time_us = cell->timestamp_us, amount;
  if (cell->family->aggregate && stele_cell_int64(&(stele_cell){.value = value}, &amount)) {
    // Replaces the cell, so that importing twice does not add twice.
    int64_t end_us = time_us > INT64_MAX - writer->tick_us ? 0 : time_us + writer->tick_us;
    stele_mutation_delete_versions(writer->changes, family, qualifier, time_us, end_us);
    stele_mutation_aggregate(writer->changes, family, qualifier, time_us, amount);
  } else {
    stele_mutation_set_at(writer->changes, family, qualifier, time_us, value);
  }
}

static status *put_in_batch(row_sink *sink, bytes row, const import_cell *cells, size_t count) {
  batch_sink *writer = CONTAINER_OF(sink, batch_sink, sink);
  stele_mutation_reset(writer->changes, to_library(row));
  for (size_t i = 0; i < count; i++) add_cell(writer, &cells[i]);
  if (stele_batch_add(writer->batch, writer->changes, 0)) return NULL;
  return status_of(stele_batch_flush(writer->batch));
}

static status *close_batch(row_sink *sink, bool commits) {
  (void)commits;
  batch_sink *writer = CONTAINER_OF(sink, batch_sink, sink);
  status *failure = status_of(stele_batch_close(writer->batch));
  stele_mutation_free(writer->changes);
  free(writer);
  return failure;
}

row_sink *batch_sink_open(stele_table *table, const stele_schema *schema, const stele_call *call) {
  batch_sink *writer = NEW(batch_sink);
  writer->sink = (row_sink){put_in_batch, close_batch, .writes_as_it_goes = true};
  writer->batch = stele_batch_open(table, &(stele_batch_options){.call = *call});
  writer->changes = stele_mutation_new(stele_text(""));
  writer->tick_us = schema->millisecond_timestamps ? STELE_MILLISECOND : 1;
  return &writer->sink;
}

static status *put_nowhere(row_sink *sink, bytes row, const import_cell *cells, size_t count) {
  (void)sink, (void)row, (void)cells, (void)count;
  return NULL;
}

static status *close_nothing(row_sink *sink, bool commits) {
  (void)commits;
  free(sink);
  return NULL;
}

row_sink *null_sink_open(void) {
  row_sink *sink = NEW(row_sink);
  *sink = (row_sink){put_nowhere, close_nothing, .writes_as_it_goes = false};
  return sink;
}
