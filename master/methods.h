// The first steps of the master's methods, and the work that a turn does for many calls at once.
#pragma once

#include "master/leader.h"

// ---- membership.c

// Refuses a caller that uses another store, is unknown, or has been declared dead.
MUST_USE status *find_caller(const leader *self, uint64_t caller_store, const char *name,
                             catalog_server **out);
// Admits the new servers among the heartbeats, and buries those whose lease has gone.
void update_membership(leader *self, request_queue *arrivals);

// ---- heartbeat.c

request_step begin_heartbeat;

// ---- commit.c

// Records the commits among the arrivals, sharing syncs.
void record_commits(leader *self, request_queue *arrivals);
request_step acknowledge_commit;

// ---- queries.c

MUST_USE status *find_table(const leader *self, const char *name, catalog_table **out);
request_step answer_locate, answer_get_table, answer_list_tables, answer_list_tablets,
    answer_list_servers;

// ---- overview.c

request_step answer_overview;

// ---- admin.c

// Has the call answered once every live server has the map as it is after this turn.
MUST_USE status *await_servers(request *call);
// Has the planner carry `wanted` out, and the call answered once every live server has the change.
MUST_USE status *submit_change(leader *self, request *call, const char *table_name,
                               intent_request wanted);
request_step begin_create_table, begin_change_table, begin_delete_table;
request_step begin_drop_rows, begin_split, begin_merge, begin_move, begin_drain;

// ---- bulk_load.c

request_step begin_add_files;

// ---- access.c

// Makes an admin of a new --security directory's first token. Refuses to open a store with users.
MUST_USE status *admit_first_token(leader *self);
MUST_USE status *authorize_request(const leader *self, request *call);
// The table with only the families on which the caller has a right; NULL if it has none there.
const schema *schema_for_caller(request *call, const schema *table);
request_step begin_change_user, begin_change_grant, answer_list_users;

// ---- check.c

request_step begin_check;
