// The messages of Google's table administration, to and from the model. Results are made in `pool`
// and borrow from the input. A change sets only what Google's API can express, so whatever else a
// table or family has, such as its locality group, stays as it is.
#pragma once

#include "client/core/admin.h"
#include "common/wire/message.h"
#include "google/bigtable/admin/v2/bigtable_table_admin.pb-c.h"

#define TABLE_METHOD(name) "/google.bigtable.admin.v2.BigtableTableAdmin/" name

// To Google's clients, a Stele cluster is an instance with one cluster.
#define CLUSTER_ID "stele"

// A generated name, less its package.
#define ADMIN_TYPE(name) Google__Bigtable__Admin__V2__##name
#define ADMIN_CONSTANT(name) GOOGLE__BIGTABLE__ADMIN__V2__##name
#define ADMIN_DESCRIPTOR(name) (&google__bigtable__admin__v2__##name##__descriptor)

typedef ADMIN_TYPE(Table) Table;
typedef ADMIN_TYPE(Table__View) TableView;
typedef ADMIN_TYPE(CreateTableRequest) CreateTableRequest;
typedef ADMIN_TYPE(ModifyColumnFamiliesRequest) ModifyColumnFamiliesRequest;
typedef ADMIN_TYPE(UpdateTableRequest) UpdateTableRequest;

// Checks both parts. `parent` is projects/P/instances/I.
MUST_USE status *table_name_from_wire(arena *pool, const char *parent, const char *id,
                                      const char **out);
MUST_USE status *table_plan_from_wire(arena *pool, const CreateTableRequest *wire, table_plan *out);
// One change for each modification.
MUST_USE status *family_changes_from_wire(arena *pool, const ModifyColumnFamiliesRequest *wire,
                                          schema_change **out);
MUST_USE status *table_change_from_wire(const UpdateTableRequest *wire, schema_change *out);

// Puts `fallback` in place of an unspecified view.
MUST_USE status *view_from_wire(TableView wire, TableView fallback, TableView *out);
Table *table_to_wire(arena *pool, const schema *table, TableView view);
