// Mutations and filters, between the model and the messages that both APIs share. Results are made
// in `pool` and borrow bytes from the input.
#pragma once

#include "common/model/row_filter.h"
#include "common/wire/message.h"
#include "google/bigtable/v2/data.pb-c.h"

typedef Google__Bigtable__V2__Mutation WireMutation;
typedef Google__Bigtable__V2__ReadModifyWriteRule WireRule;
typedef Google__Bigtable__V2__RowFilter WireFilter;
typedef Google__Bigtable__V2__TimestampRange WireTimeRange;

#define NEW_V2_MESSAGE(pool, name) message_new((pool), &google__bigtable__v2__##name##__descriptor)

// NULL is every timestamp.
time_range time_range_from_wire(const WireTimeRange *wire);
WireTimeRange *time_range_to_wire(arena *pool, time_range times);

MUST_USE status *mutation_from_wire(const WireMutation *wire, mutation *out);
MUST_USE status *rule_from_wire(const WireRule *wire, mutation *out);
MUST_USE status *mutations_from_wire(arena *pool, WireMutation *const *wire, size_t count,
                                     mutation_list *out);
MUST_USE status *rules_from_wire(arena *pool, WireRule *const *wire, size_t count,
                                 mutation_list *out);
// NULL gives NULL. The result has passed row_filter_validate.
MUST_USE status *filter_from_wire(arena *pool, const WireFilter *wire, const row_filter **out);

// The input must be valid.
WireMutation *mutation_to_wire(arena *pool, const mutation *change);
WireRule *rule_to_wire(arena *pool, const mutation *rule);
WireFilter *filter_to_wire(arena *pool, const row_filter *filter);
