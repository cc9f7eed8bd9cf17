#include "client/cli/transfer/http_message.h"

#include "client/cli/library.h"
#include "client/cli/text/numbers.h"
#include "client/cli/text/quoting.h"
#include "common/model/limits.h"

#include <ctype.h>
#define ZLIB_CONST
#include <zlib.h>

enum { MAX_CODINGS = 4 };

// Takes the next line, less the white space at its ends, off `*text`. False if no line end follows.
static bool take_line(bytes *text, bytes *line) {
  const uint8_t *end = text->size ? memchr(text->data, '\n', text->size) : NULL;
  if (!end) return false;
  size_t size = (size_t)(end + 1 - text->data);
  *line = trim_spaces(bytes_of(text->data, size));
  *text = bytes_of(end + 1, text->size - size);
  return true;
}

size_t header_block_size(bytes text) {
  bytes rest = text, line;
  while (take_line(&rest, &line)) {
    if (!line.size) return text.size - rest.size;
  }
  return 0;
}

const char *header_field(arena *pool, bytes block, const char *name) {
  size_t length = strlen(name);
  for (bytes line; take_line(&block, &line);) {
    if (line.size > length && line.data[length] == ':' && starts_with_word(line, name)) {
      bytes value = bytes_of(line.data + length + 1, line.size - length - 1);
      return arena_string_of(pool, trim_spaces(value));
    }
  }
  return NULL;
}

static status *undo_chunking(bytes body, buffer *out) {
  for (bytes line; take_line(&body, &line) && line.size && isxdigit(*line.data);) {
    // The line end that follows stops strtoull.
    uint64_t size = strtoull((const char *)line.data, NULL, 16);
    if (!size) return NULL;
    if (size > body.size) break;
    buffer_append(out, bytes_of(body.data, size));
    body = bytes_of(body.data + size, body.size - size);
    if (!take_line(&body, &line) || line.size) break;
  }
  return BAD_INPUT("its chunks are damaged or cut short");
}

static status *undo_deflation(bytes body, buffer *out) {
  enum { WINDOW_BITS = 15, FIND_WRAPPER = 32 };
  // Some servers send "deflate" without the zlib wrapper that it should have.
  bool is_wrapped =
      body.size >= 2 &&
      (bytes_has_prefix(body, LITERAL("\x1f\x8b")) ||
       ((body.data[0] & 15) == Z_DEFLATED && (body.data[0] << 8 | body.data[1]) % 31 == 0));
  z_stream stream = {.next_in = body.data, .avail_in = (uInt)body.size};
  INVARIANT(inflateInit2(&stream, is_wrapped ? WINDOW_BITS + FIND_WRAPPER : -WINDOW_BITS) == Z_OK);
  int code = Z_OK;
  while (code == Z_OK && out->size <= MAX_VALUE_BYTES) {
    stream.avail_out = 64 * KIB;
    stream.next_out = buffer_extend(out, stream.avail_out);
    code = inflate(&stream, Z_NO_FLUSH);
    out->size -= stream.avail_out;
    bool has_member =
        bytes_has_prefix(bytes_of(stream.next_in, stream.avail_in), LITERAL("\x1f\x8b"));
    if (code == Z_STREAM_END && has_member) code = inflateReset(&stream);
  }
  inflateEnd(&stream);
  if (out->size > MAX_VALUE_BYTES) return BAD_INPUT("it is too large for a cell");
  return code == Z_STREAM_END ? NULL : BAD_INPUT("its compressed body is damaged or cut short");
}

static status *undo_coding(arena *pool, bytes coding, bytes *body) {
  if (!coding.size || equals_word(coding, "identity") || !body->size) return NULL;
  bool is_chunked = equals_word(coding, "chunked");
  if (!is_chunked && !equals_word(coding, "gzip") && !equals_word(coding, "x-gzip") &&
      !equals_word(coding, "deflate")) {
    return BAD_INPUT("its coding, '%s', is not chunked, gzip or deflate", PRINTABLE(coding));
  }
  buffer decoded = {0};
  status *failure = (is_chunked ? undo_chunking : undo_deflation)(*body, &decoded);
  if (!failure) *body = arena_copy(pool, buffer_bytes(&decoded));
  buffer_free(&decoded);
  return failure;
}

// `codings` lists them in the order in which they were applied, and may be NULL.
static status *undo_codings(arena *pool, const char *codings, bytes *body) {
  size_t size = codings ? strlen(codings) : 0;
  for (size_t count = 0; size; count++) {
    if (count == MAX_CODINGS) return BAD_INPUT("it has more than %d codings", MAX_CODINGS);
    const char *comma = memrchr(codings, ',', size);
    size_t start = comma ? (size_t)(comma + 1 - codings) : 0;
    TRY(undo_coding(pool, trim_spaces(bytes_of(codings + start, size - start)), body));
    size = start - (start > 0);
  }
  return NULL;
}

static status *cut_to_length(const char *stated, bytes *body) {
  int64_t length;
  TRY(status_wrap(parse_integer(stated, &length), "its Content-Length"));
  if ((uint64_t)length > body->size) return BAD_INPUT("its body is cut short");
  body->size = (size_t)length;
  return NULL;
}

status *http_response_parse(arena *pool, bytes message, http_response *response) {
  bytes head;
  do {
    head = bytes_of(message.data, header_block_size(message));
    const uint8_t *space = head.size ? memchr(head.data, ' ', head.size) : NULL;
    if (!space || !starts_with_word(head, "HTTP/") || !isdigit(space[1])) {
      return BAD_INPUT("it is not an HTTP response");
    }
    *response = (http_response){.code = (int)strtol((const char *)space, NULL, 10)};
    message = bytes_of(message.data + head.size, message.size - head.size);
  } while (response->code / 100 == 1 && message.size);
  if (response->code != 200) return NULL;

  response->content_type = header_field(pool, head, "Content-Type");
  response->body = message;
  const char *transfer = header_field(pool, head, "Transfer-Encoding");
  const char *length = header_field(pool, head, "Content-Length");
  if (length && !transfer) TRY(cut_to_length(length, &response->body));
  TRY(undo_codings(pool, transfer, &response->body));
  return undo_codings(pool, header_field(pool, head, "Content-Encoding"), &response->body);
}
