// The links of an HTML page, as a browser finds them.
#pragma once

#include "common/base/arena.h"
#include "common/base/status.h"

// Links past this point of a page are not looked for.
#define MAX_PARSED_PAGE_BYTES (16 * MIB)
#define MAX_LINK_TEXT_BYTES KIB

typedef struct page_link {
  const char *href;
  bytes text; // UTF-8, with each run of white space as one space. An image counts as its alt text.
} page_link;

typedef struct page_links {
  const char *base; // The href of <base>, or NULL.
  ARRAY(page_link) found;
} page_links;

// `content_type` is HTTP's header, or NULL. The strings go in `pool`; the caller frees
// `links->found`. Fails for a page that would cost far more time or memory than its size suggests.
MUST_USE status *find_links(arena *pool, bytes page, const char *content_type, page_links *links);
