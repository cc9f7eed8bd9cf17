// The messages of Google's data service, to and from the model. Results are made in `pool` and
// borrow from the input. Whatever needs no schema has been checked when a translation succeeds.
#pragma once

#include "common/model/operation.h"
#include "common/wire/message.h"
#include "google/bigtable/v2/bigtable.pb-c.h"

#define DATA_METHOD(name) "/google.bigtable.v2.Bigtable/" name

// A generated name, less its package.
#define DATA_TYPE(name) Google__Bigtable__V2__##name
#define DATA_CONSTANT(name) GOOGLE__BIGTABLE__V2__##name
#define DATA_DESCRIPTOR(name) (&google__bigtable__v2__##name##__descriptor)

typedef DATA_TYPE(ReadRowsRequest) ReadRowsRequest;
typedef DATA_TYPE(SampleRowKeysRequest) SampleRowKeysRequest;
typedef DATA_TYPE(MutateRowRequest) MutateRowRequest;
typedef DATA_TYPE(MutateRowsRequest) MutateRowsRequest;
typedef DATA_TYPE(CheckAndMutateRowRequest) CheckAndMutateRowRequest;
typedef DATA_TYPE(ReadModifyWriteRowRequest) ReadModifyWriteRowRequest;

MUST_USE status *read_from_wire(arena *pool, const ReadRowsRequest *wire, read_request *out);
MUST_USE status *sampled_range_from_wire(arena *pool, const SampleRowKeysRequest *wire,
                                         row_range *out);

MUST_USE status *write_from_wire(arena *pool, const MutateRowRequest *wire, write_request *out);
// One write for each entry.
MUST_USE status *writes_from_wire(arena *pool, const MutateRowsRequest *wire, write_request **out);
MUST_USE status *conditional_write_from_wire(arena *pool, const CheckAndMutateRowRequest *wire,
                                             write_request *out);
MUST_USE status *modifying_write_from_wire(arena *pool, const ReadModifyWriteRowRequest *wire,
                                           write_request *out);

// `cells` is a cell block of one row.
MUST_USE status *row_to_wire(arena *pool, bytes cells, DATA_TYPE(Row) *out);
