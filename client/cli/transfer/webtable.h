// Pages as rows. Under a page's reversed URL, `contents:` is the page and `contents:url` its URL.
// The text of a link goes in the row of its target, as `anchor:KEY`, KEY being the source's row.
#pragma once

#include "client/cli/transfer/importer.h"

#include <sys/stat.h>

typedef struct web_page {
  const char *url;
  bytes body;
  const char *content_type; // HTTP's header, or NULL.
  bool is_html;
  const char *site_url; // If the page is a file of a mirrored site; otherwise NULL.
  int64_t timestamp_us;
} web_page;

// Whether the table has the two families.
MUST_USE status *check_webtable(const stele_schema *schema);
// Borrows the page's URL and body for the life of the parcel. A page that cannot be stored is
// skipped with a note.
MUST_USE status *parcel_add_page(const import_settings *settings, parcel *part,
                                 const web_page *page);
// Appends a file's path as part of a URL, escaping what browsers escape and what would end it.
void append_url_path(buffer *out, bytes path);
bool is_web_url(const char *url);
// Whether the start of a file says that it is HTML.
bool looks_like_html(bytes start);

// `relative` is the file's path within the site. `problem` is NULL, or why the entry is left out.
typedef status *site_visitor(void *context, const char *path, const char *relative,
                             const struct stat *file, const char *problem);
// Visits the files under `directory` in the order of their names. Follows a symbolic link only
// within `directory`, and a link to a directory only if no other led there.
MUST_USE status *walk_site(const char *directory, site_visitor *visit, void *context);
MUST_USE status *read_site(importer *import, const char *directory, const char *url);
