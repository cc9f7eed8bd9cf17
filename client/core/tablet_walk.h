// Runs an operation on every tablet of some rows, several at a time, through splits and merges.
#pragma once

#include "client/core/router.h"

// Hears how the operation ended on the tablet that holds `rows`; together these cover the walk's
// rows exactly once. Visits come one at a time, in no order, on any thread. Takes `failure`, and
// returns one to stop the walk.
typedef status *tablet_visitor(void *context, row_range rows, status *failure,
                               const operation_result *result);

// Blocks. With no visitor, the first failure stops it.
MUST_USE status *tablet_walk(router *routes, const char *table, row_set rows,
                             const operation *request, call_limits limits, tablet_visitor *visit,
                             void *context);
