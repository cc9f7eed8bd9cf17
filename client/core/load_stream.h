// The client's end of a bulk load's stream to one tablet server. One thread at a time; the calls
// block. After a failure the stream can only be closed.
#pragma once

#include "client/core/router.h"
#include "common/model/schema.h"

typedef struct load_stream load_stream;

// Borrows `table` and `cancel`, which may be NULL, until it is closed. `timeout_us` bounds each
// wait for the server.
MUST_USE status *load_stream_open(router *routes, const schema *table, int64_t timeout_us,
                                  cancel_token *cancel, load_stream **out);
// Unless the load was committed, the server then discards it.
void load_stream_close(load_stream *self);

// `cell` is encoded as in load_wire.h.
MUST_USE status *load_stream_add(load_stream *self, bytes cell);
MUST_USE status *load_stream_next_pass(load_stream *self);
// Fails if the load has been cancelled.
MUST_USE status *load_stream_check(const load_stream *self);
// After any failure but OUTCOME_UNKNOWN, nothing was loaded.
MUST_USE status *load_stream_commit(load_stream *self);
