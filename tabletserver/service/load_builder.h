// Checks the cells of a bulk load and builds SSTables of them, which it holds from the collector
// until it is freed. One thread at a time; the calls block. After a failure it can only be freed.
#pragma once

#include "common/model/rights.h"
#include "common/model/tablet.h"
#include "tabletserver/lsm/engine.h"

typedef struct load_builder load_builder;

// Holds `table`.
load_builder *load_builder_new(lsm_engine *engine, store *storage, schema *table);
// Deletes the files too, unless the master `may_name_files`.
void load_builder_free(load_builder *self, bool may_name_files);

// `cells` are encoded as in load_wire.h. NULL `rights` is every right.
MUST_USE status *load_builder_add(load_builder *self, bytes cells, const table_rights *rights);
MUST_USE status *load_builder_next_pass(load_builder *self);
// Makes the files durable, and lends them out. Each one's `sequence` is its pass, counted from 1.
MUST_USE status *load_builder_finish(load_builder *self, manifest *out);
// Whether what has been loaded would still be accepted under this schema and these rights.
MUST_USE status *load_builder_confirm(const load_builder *self, const schema *latest,
                                      const table_rights *rights);
