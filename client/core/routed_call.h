// The router's general form of a call, on which writes, pages and tablet walks are built.
#pragma once

#include "client/core/router.h"
#include "common/model/tablet.h"

typedef struct routed_call routed_call;

typedef struct call_type {
  // Optional: fits the call's request to the tablet that holds its row, before each attempt. It
  // runs under the router's lock, and borrows `tablet` until it returns.
  void (*prepare)(routed_call *call, const tablet_location *tablet);
  // As operation_done. It may free the call, or submit it again.
  void (*finish)(routed_call *call, status *failure, const operation_result *result);
  bool is_write; // Gets a write id, and ends in OUTCOME_UNKNOWN when in doubt.
} call_type;

// Sits inside its owner's struct, zeroed but for the first five fields.
struct routed_call {
  const call_type *type;
  bytes row;            // Borrowed until `finish`.
  bool backwards;       // Aim at the keys just below `row`, where empty is the table's end.
  operation request;    // The router fills in the tablet's id, and a write's.
  size_t request_bytes; // Roughly, if it may be large.

  // The rest is the router's, under its lock.
  bool abandoned;
  struct call_progress {
    struct table_routes *table; // Set while the call is in the router.
    int64_t deadline_us;
    cancel_watch watch;
    write_id id;

    // The current attempt. It has been sent if it has a tag.
    struct server_link *link;
    uint64_t tablet_id, tag;
    bool lent;            // The local server may be reading the operation.
    uint64_t parked_at;   // If it waits for a look-up: the number of the first that began later.
    int64_t attend_at_us; // When its pause ends, or its server has been silent too long.

    bool maybe_applied;
    int64_t failing_since_us;
    status *failure; // The latest.

    TAILQ_ENTRY(routed_call) in_router, in_writes, in_link, in_table;
    STAILQ_ENTRY(routed_call) in_errands;
  } progress;
};

// Borrows `table`, a full name, until it returns.
void router_submit(router *routes, const char *table, routed_call *call, call_limits limits);
// Finishes a call that was not submitted, with no result and with bounded recursion.
void router_finish_early(routed_call *call, status *failure);
// Makes the call end soon with CANCELLED, if it is in the router now or is submitted later.
void router_abandon(router *routes, routed_call *call);

// A write's own copy of its request.
typedef struct routed_write {
  routed_call call;
  operation_done *done;
  void *context;
  size_t held_bytes;
  arena pool;
} routed_write;

// Checks and copies the request. Submit `call`, or finish it early; the write frees itself once
// `done` has returned.
MUST_USE status *routed_write_new(const write_request *request, operation_done *done, void *context,
                                  routed_write **out);
// Passes `failure`, which may be NULL, and no result to `done`, with bounded recursion.
void router_defer(status *failure, operation_done *done, void *context);
