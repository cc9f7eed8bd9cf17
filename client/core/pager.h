// Reads a set of rows across tablets, a page at a time, resuming after any move or failover with
// no row missed or repeated.
#pragma once

#include "client/core/router.h"

typedef struct pager pager;

typedef struct page {
  bytes cells;       // A cell block; may be empty.
  bool restarts_row; // Forget the unfinished row of the earlier pages: it is being read again.
  bytes last_row;    // If not empty: every row up to this one, in read order, has been dealt with.
  bool is_last;
  read_stats stats;
} page;

// As operation_done. It may call pager_next or pager_close; recursion stays bounded.
typedef void page_done(void *context, status *failure, const page *fetched);

// Copies what it needs. `request->rows` may span tablets.
pager *pager_open(router *routes, const char *table, const read_request *request);
// One at a time, and none after the last page or a failure.
void pager_next(pager *pages, call_limits limits, page_done *done, void *context);
// Makes a pending page, and any later one, end soon with CANCELLED. From any thread.
void pager_cancel(pager *pages);
// Not while a page is pending.
void pager_close(pager *pages);
