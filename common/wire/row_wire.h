// Mutations and filters, between the model and the messages that both APIs share. Results are made
// in `pool` and borrow bytes from the input.
#pragma once

#include "common/model/row_filter.h"
#include "common/wire/message.h"
#include "google/bigtable/v2/data.pb-c.h"

typedef Google__Bigtable__V2__Mutation WireMutation;
typedef Google__Bigtable__V2__ReadModifyWriteRule WireRule;
typedef Google__Bigtable__V2__RowFilter WireFilter;

MUST_USE status *mutations_from_wire(arena *pool, WireMutation *const *wire, size_t count,
                                     mutation_list *out);
MUST_USE status *rules_from_wire(arena *pool, WireRule *const *wire, size_t count,
                                 mutation_list *out);
// NULL gives NULL. Enforces the limits on a filter's size and depth.
MUST_USE status *filter_from_wire(arena *pool, const WireFilter *wire, const row_filter **out);

WireMutation **mutations_to_wire(arena *pool, mutation_list mutations);
WireRule **rules_to_wire(arena *pool, mutation_list rules);
WireFilter *filter_to_wire(arena *pool, const row_filter *filter);
