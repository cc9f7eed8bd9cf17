// WARC 1.0 and 1.1: records of a header block, as in HTTP, and Content-Length bytes of content.
#include "client/cli/transfer/http_message.h"
#include "client/cli/transfer/webtable.h"

#include "client/cli/text/numbers.h"
#include "client/cli/text/quoting.h"
#include "common/model/limits.h"

#include <ctype.h>
#include <inttypes.h>

#define MAX_HEADER_BYTES (128 * KIB)
#define MAX_CONTENT_BYTES (MAX_VALUE_BYTES + 4 * MIB)

static status *read_capture(parcel *part, web_page *page, bool *is_stored) {
  arena *pool = &part->pool;
  bytes record = buffer_bytes(&part->input);
  bytes head = bytes_of(record.data, header_block_size(record));
  page->body = bytes_of(record.data + head.size, record.size - head.size);
  page->content_type = header_field(pool, head, "Content-Type");
  const char *date = header_field(pool, head, "WARC-Date");
  TRY(status_wrap(parse_time(date ? date : "", 0, &page->timestamp_us), "WARC-Date"));
  if (header_field(pool, head, "WARC-Truncated") ||
      header_field(pool, head, "WARC-Segment-Number")) {
    return BAD_INPUT("the record holds only part of it");
  }
  *is_stored = true;
  if (strcasecmp(header_field(pool, head, "WARC-Type"), "resource") == 0) return NULL;
  http_response response;
  TRY(http_response_parse(pool, page->body, &response));
  page->body = response.body;
  page->content_type = response.content_type;
  *is_stored = response.code == 200;
  return NULL;
}

// One bad capture among millions is no reason to stop.
static status *parse_capture(const import_settings *settings, parcel *part) {
  web_page page = {.url = part->url};
  bool is_stored = false;
  status *unread = read_capture(part, &page, &is_stored);
  if (unread) {
    parcel_note(part, "record %" PRIu64 ": skipped %s: %s", part->position, SHOWN(part->url),
                status_message(unread));
    status_free(unread);
    is_stored = false;
  }
  if (!is_stored) {
    part->skipped_count++;
    return NULL;
  }
  page.is_html = page.content_type ? strcasestr(page.content_type, "html") != NULL
                                   : looks_like_html(page.body);
  page.timestamp_us = table_time(settings->schema, page.timestamp_us);
  return parcel_add_page(settings, part, &page);
}

// The URL of the page that the record captures; NULL for a record of any other kind.
static const char *captured_url(arena *pool, bytes head) {
  const char *type = header_field(pool, head, "WARC-Type");
  const char *target = header_field(pool, head, "WARC-Target-URI");
  if (!type || !target || (strcasecmp(type, "response") && strcasecmp(type, "resource")))
    return NULL;
  size_t length = strlen(target);
  if (length > 2 && *target == '<' && target[length - 1] == '>') { // As WARC 1.0's grammar has it.
    target = arena_string_of(pool, bytes_of(target + 1, length - 2));
  }
  return is_web_url(target) ? target : NULL;
}

// `kept` may be NULL.
static status *take_bytes(source *in, uint64_t size, buffer *kept) {
  while (size) {
    bytes ahead;
    TRY(source_peek(in, 1, &ahead));
    if (!ahead.size) return BAD_INPUT("the file ends inside it");
    ahead.size = MIN_OF(ahead.size, size);
    if (kept) buffer_append(kept, ahead);
    source_skip(in, ahead.size);
    size -= ahead.size;
  }
  return NULL;
}

// Skips the line ends between records. `*ahead` is empty at the end of the file.
static status *find_record(source *in, bytes *ahead) {
  for (;;) {
    TRY(source_peek(in, MAX_HEADER_BYTES, ahead));
    if (!ahead->size || !isspace(*ahead->data)) return NULL;
    source_skip(in, 1);
  }
}

static status *read_record(source *in, bytes ahead, parcel *part) {
  if (!starts_with_word(ahead, "WARC/")) {
    return BAD_INPUT("expected 'WARC/' at '%s'",
                     PRINTABLE(bytes_of(ahead.data, MIN_OF(ahead.size, 24))));
  }
  bytes head = bytes_of(ahead.data, MIN_OF(ahead.size, MAX_HEADER_BYTES));
  head.size = header_block_size(head);
  if (!head.size) return BAD_INPUT("its header does not end");
  const char *stated = header_field(&part->pool, head, "Content-Length");
  int64_t length;
  TRY(status_wrap(parse_integer(stated ? stated : "", &length), "Content-Length"));
  if (length < 0) return BAD_INPUT("its Content-Length is negative");

  part->url = captured_url(&part->pool, head);
  if (part->url && (uint64_t)length > MAX_CONTENT_BYTES) {
    parcel_note(part, "skipped %s: it is too large for a cell", SHOWN(part->url));
    part->skipped_count++;
  } else if (part->url) {
    part->parse = parse_capture;
  }
  return take_bytes(in, head.size + (uint64_t)length, part->parse ? &part->input : NULL);
}

status *read_warc(importer *import, source *in, const char *name) {
  TRY(check_webtable(importer_settings(import)->schema));
  for (uint64_t number = 1;; number++) {
    bytes ahead;
    TRY(find_record(in, &ahead));
    if (!ahead.size) return NULL;
    parcel *part = parcel_new(name, NULL);
    part->position = number;
    status *failure = read_record(in, ahead, part);
    if (failure) {
      parcel_free(part);
      return status_wrap(failure, "record %" PRIu64, number);
    }
    part->file_bytes = source_progress(in);
    TRY(importer_submit(import, part));
  }
}
