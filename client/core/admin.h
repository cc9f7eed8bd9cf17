// Administration, through any server. These calls block, and retry until the deadline while there
// is no master. Tables go by their full names. Schemas that come back are counted; the
// `out` of a change may be NULL.
#pragma once

#include "client/core/router.h"
#include "common/model/schema_change.h"
#include "common/wire/message.h"

typedef struct table_plan {
  const char *name;
  granularity granularity;
  const bytes *splits;
  size_t split_count;
  const schema_change *changes;
  size_t change_count;
} table_plan;

typedef ARRAY(schema *) schema_list;
void schema_list_free(schema_list *tables);

typedef struct admin_call {
  const char *method;
  const ProtobufCMessage *request;
  const ProtobufCMessageDescriptor *reply_type;
  bool is_change; // It then ends in OUTCOME_UNKNOWN if it is cut short after it was sent.
} admin_call;

// Any call of the Admin service; each is safe to repeat. `reply` is as for message_unpack.
MUST_USE status *admin_invoke(router *routes, admin_call call, call_limits limits, arena *pool,
                              void *reply);
// One attempt, at one server.
MUST_USE status *admin_invoke_at(router *routes, const char *address, admin_call call,
                                 call_limits limits, arena *pool, void *reply);
// A change whose reply is Done.
MUST_USE status *admin_command(router *routes, const char *method, const ProtobufCMessage *request,
                               call_limits limits);

MUST_USE status *admin_create_table(router *routes, const table_plan *plan, call_limits limits,
                                    schema **out);
MUST_USE status *admin_get_table(router *routes, const char *table, call_limits limits,
                                 schema **out);
// By name. `instance` is projects/P/instances/I.
MUST_USE status *admin_list_tables(router *routes, const char *instance, call_limits limits,
                                   schema_list *out);
MUST_USE status *admin_change_table(router *routes, const char *table, const schema_change *changes,
                                    size_t count, call_limits limits, schema **out);
MUST_USE status *admin_delete_table(router *routes, const char *table, call_limits limits);
MUST_USE status *admin_drop_rows(router *routes, const char *table, row_range rows,
                                 call_limits limits);

// Every tablet's end within `rows`, and rows about `interval_bytes` apart between them, with
// offsets counted from the start. The last sample is the end of `rows`. Needs no master.
MUST_USE status *admin_sample_rows(router *routes, const char *table, row_range rows,
                                   uint64_t interval_bytes, call_limits limits, arena *pool,
                                   key_sample **samples, size_t *count);
