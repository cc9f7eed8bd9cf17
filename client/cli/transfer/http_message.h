// Recorded HTTP responses, and the header blocks that they share with WARC.
#pragma once

#include "common/base/arena.h"
#include "common/base/status.h"

// The size of the header block at the start of `text`, with its empty line; 0 if it does not end.
size_t header_block_size(bytes text);
// The value of the block's first field of that name, in any case; NULL if it has none.
const char *header_field(arena *pool, bytes block, const char *name);

typedef struct http_response {
  int code;
  const char *content_type; // May be NULL.
  bytes body;               // With chunking and compression undone. Only for a code of 200.
} http_response;

// The results point into `message` and `pool`.
MUST_USE status *http_response_parse(arena *pool, bytes message, http_response *response);
