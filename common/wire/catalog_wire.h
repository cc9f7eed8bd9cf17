// Schemas, manifests and locations, between the model and their messages. Results are made in
// `pool` and borrow from the input.
#pragma once

#include "common/model/schema_change.h"
#include "common/model/tablet_index.h"
#include "common/wire/message.h"
#include "stele/v1/cluster.pb-c.h"
#include "stele/v1/data.pb-c.h"

#define LOCATE_METHOD "/stele.v1.Data/Locate"
#define ADMIN_METHOD(name) "/stele.v1.Admin/" name
#define HEARTBEAT_METHOD "/stele.v1.Master/Heartbeat"
#define COMMIT_METHOD "/stele.v1.Master/Commit"
#define HELD_FILES_METHOD "/stele.v1.TabletServer/ListHeldFiles"

Stele__V1__Schema *schema_to_wire(arena *pool, const schema *table);
// The result is counted, and borrows nothing.
MUST_USE status *schema_from_wire(const Stele__V1__Schema *wire, schema **out);

Stele__V1__SchemaChange **schema_changes_to_wire(arena *pool, const schema_change *changes,
                                                 size_t count);
MUST_USE status *schema_changes_from_wire(arena *pool, Stele__V1__SchemaChange *const *wire,
                                          size_t count, schema_change **out);

Stele__V1__Manifest *manifest_to_wire(arena *pool, const manifest *contents);
// NULL gives an empty manifest.
manifest manifest_from_wire(arena *pool, const Stele__V1__Manifest *wire);

// Fills in the tablets that answer `request`.
void locate_answer(arena *pool, const tablet_index *tablets,
                   const Stele__V1__LocateRequest *request, Stele__V1__LocateResponse *response);
// The NOT_FOUND that every server gives for a table that does not exist.
NEVER_NULL status *table_not_found(const char *name);
