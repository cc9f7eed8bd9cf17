#include "client/cli/transfer/webtable.h"

#include "client/cli/session.h"
#include "client/cli/transfer/links.h"
#include "common/base/map.h"
#include "common/model/limits.h"

#include <ctype.h>
#include <curl/curl.h>

#define CONTENTS_FAMILY LITERAL("contents")
#define ANCHOR_FAMILY LITERAL("anchor")
// The longest URL that HTTP asks servers to accept is 8000 bytes. A long <base> or source would
// otherwise cost its length again for each link.
#define MAX_LINKED_URL_BYTES (8 * KIB)
#define ANCHOR_BYTES_A_BYTE 30
#define SNIFFED_BYTES KIB

status *check_webtable(const stele_schema *schema) {
  TRY(find_family(schema, CONTENTS_FAMILY, NULL));
  return find_family(schema, ANCHOR_FAMILY, NULL);
}

bool is_web_url(const char *url) {
  bytes text = trim_spaces(bytes_of_string(url));
  return starts_with_word(text, "http://") || starts_with_word(text, "https://");
}

void append_url_path(buffer *out, bytes path) {
  for (size_t i = 0; i < path.size; i++) {
    uint8_t byte = path.data[i];
    if (byte > ' ' && byte < 0x7f && !strchr("\"#%<>?\\`{}", byte)) {
      buffer_append_byte(out, byte);
    } else {
      buffer_printf(out, "%%%02X", byte);
    }
  }
}

bool looks_like_html(bytes start) {
  take_byte_order_mark(&start);
  start = trim_spaces(bytes_of(start.data, MIN_OF(start.size, SNIFFED_BYTES)));
  return starts_with_word(start, "<!doctype html") || starts_with_word(start, "<html");
}

// Relative, or else HTTP. Browsers ignore tabs and line ends in a URL.
static bool leads_to_web(const char *href) {
  while (*href && (uint8_t)*href <= ' ') href++;
  const char *end = href;
  while (isalnum((uint8_t)*end) || (*end && strchr("+-.\t\r\n", *end))) end++;
  return *end != ':' || end == href || is_web_url(href);
}

// The URL that the page's links are relative to; NULL if they lead nowhere on the web.
static const char *resolve_base(arena *pool, const char *page_url, const char *href) {
  if (!href) return page_url;
  if (!leads_to_web(href)) return NULL;
  CURLU *parsed = curl_url();
  INVARIANT(parsed);
  char *resolved = NULL;
  const char *trimmed = arena_string_of(pool, trim_spaces(bytes_of_string(href)));
  bool is_valid = *trimmed && !curl_url_set(parsed, CURLUPART_URL, page_url, CURLU_ALLOW_SPACE) &&
                  !curl_url_set(parsed, CURLUPART_URL, trimmed, CURLU_ALLOW_SPACE) &&
                  !curl_url_get(parsed, CURLUPART_URL, &resolved, 0);
  const char *base = is_valid ? arena_copy_string(pool, resolved) : page_url;
  curl_free(resolved);
  curl_url_cleanup(parsed);
  return strlen(base) <= MAX_LINKED_URL_BYTES ? base : NULL;
}

typedef struct anchor {
  bytes target, text;
} anchor;

typedef struct anchor_set {
  ARRAY(anchor *) in_order;
  map by_target, by_href;
  stele_key *key;
  bytes site_key; // Empty unless the page is of a mirrored site.
} anchor_set;

// Empty if the URL has none.
static bytes key_of(arena *pool, stele_key *scratch, const char *url, const char *base) {
  stele_key_clear(scratch);
  stele_error_free(stele_key_url(scratch, url, base));
  return arena_copy(pool, from_library(stele_key_bytes(scratch)));
}

// To a server of files, c%2B%2B.html is c++.html. Spells the key as that file's page has it.
static bytes as_file_key(arena *pool, bytes key, bytes site_key) {
  if (!site_key.size || !bytes_has_prefix(key, site_key)) return key;
  const char *path = arena_string_of(pool, key) + site_key.size;
  size_t length = strcspn(path, "?");
  if (!memchr(path, '%', length)) return key;
  int size;
  char *name = curl_easy_unescape(NULL, path, (int)length, &size);
  INVARIANT(name);
  buffer spelled = {0};
  buffer_append(&spelled, site_key);
  append_url_path(&spelled, bytes_of(name, (size_t)size));
  buffer_append(&spelled, bytes_of_string(path + length));
  key = arena_copy(pool, buffer_bytes(&spelled));
  buffer_free(&spelled);
  curl_free(name);
  return key;
}

// NULL for a link that leads to no page.
static anchor *anchor_for(arena *pool, anchor_set *anchors, const char *href, const char *base) {
  bytes address = trim_spaces(bytes_of(href, strcspn(href, "#")));
  if (!address.size || !(base ? leads_to_web(href) : is_web_url(href))) return NULL;
  anchor *found = map_get(&anchors->by_href, address);
  if (found) return found;
  bytes target = as_file_key(pool, key_of(pool, anchors->key, href, base), anchors->site_key);
  if (!target.size || target.size > MAX_LINKED_URL_BYTES) return NULL;
  found = map_get(&anchors->by_target, target);
  if (!found) {
    found = ARENA_NEW(pool, anchor, 1);
    found->target = target;
    map_put(&anchors->by_target, found->target, found);
    ARRAY_PUSH(&anchors->in_order, found);
  }
  map_put(&anchors->by_href, address, found);
  return found;
}

// Of several links to one target, the first that has any text gives it.
static status *add_anchors(const import_settings *settings, parcel *part, const web_page *page,
                           bytes source_key, const page_links *links) {
  import_cell cell = {.qualifier = source_key, .timestamp_us = page->timestamp_us};
  TRY(find_family(settings->schema, ANCHOR_FAMILY, &cell.family));
  const char *base = resolve_base(&part->pool, page->url, links->base);
  anchor_set anchors = {.key = stele_key_new()};
  if (page->site_url) anchors.site_key = key_of(&part->pool, anchors.key, page->site_url, NULL);
  // A link may be far shorter than the URL that it stands for.
  size_t max_pool_bytes = part->pool.heap_bytes + ANCHOR_BYTES_A_BYTE * page->body.size + 4 * MIB;
  for (size_t i = 0; i < links->found.count; i++) {
    if (part->pool.heap_bytes > max_pool_bytes) {
      parcel_note(part, "took only the first %zu links of %s, whose URLs are very long", i,
                  SHOWN(page->url));
      break;
    }
    anchor *found = anchor_for(&part->pool, &anchors, links->found.items[i].href, base);
    if (found && !found->text.size) found->text = links->found.items[i].text;
  }
  status *failure = NULL;
  for (size_t i = 0; i < anchors.in_order.count && !failure; i++) {
    cell.value = anchors.in_order.items[i]->text;
    failure = parcel_add_cell(settings, part, anchors.in_order.items[i]->target, cell);
  }
  part->link_count += anchors.in_order.count;
  ARRAY_FREE(&anchors.in_order);
  map_free(&anchors.by_target);
  map_free(&anchors.by_href);
  stele_key_free(anchors.key);
  return failure;
}

static status *add_links(const import_settings *settings, parcel *part, const web_page *page,
                         bytes key) {
  page_links links = {0};
  status *unread = key.size > MAX_LINKED_URL_BYTES
                       ? BAD_INPUT("its URL is too long")
                       : find_links(&part->pool, page->body, page->content_type, &links);
  if (unread) {
    parcel_note(part, "stored %s without its links: %s", SHOWN(page->url), status_message(unread));
  } else if (page->body.size > MAX_PARSED_PAGE_BYTES) {
    parcel_note(part, "took links only from the first %zu MiB of %s", MAX_PARSED_PAGE_BYTES / MIB,
                SHOWN(page->url));
  }
  status_free(unread);
  status *failure = add_anchors(settings, part, page, key, &links);
  ARRAY_FREE(&links.found);
  return failure;
}

status *parcel_add_page(const import_settings *settings, parcel *part, const web_page *page) {
  import_cell cell = {.value = page->body, .timestamp_us = page->timestamp_us};
  TRY(find_family(settings->schema, CONTENTS_FAMILY, &cell.family));
  stele_key *made = stele_key_new();
  status *unfit = status_of(stele_key_url(made, page->url, NULL));
  bytes key = arena_copy(&part->pool, from_library(stele_key_bytes(made)));
  stele_key_free(made);
  if (!unfit) unfit = parcel_add_cell(settings, part, key, cell);
  if (unfit) {
    parcel_note(part, "skipped %s: %s", SHOWN(page->url), status_message(unfit));
    part->skipped_count++;
    status_free(unfit);
    return NULL;
  }
  cell.qualifier = LITERAL("url");
  cell.value = bytes_of_string(page->url);
  TRY(parcel_add_cell(settings, part, key, cell));
  part->page_count++;
  return page->is_html ? add_links(settings, part, page, key) : NULL;
}
