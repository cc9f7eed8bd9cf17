// jansson reads each name and value, but for strings and integers that have nothing to decode.
#include "client/cli/transfer/json_object.h"

#include "client/cli/library.h"
#include "client/cli/text/quoting.h"

#include <ctype.h>
#include <jansson.h>

static void advance(bytes *rest, size_t size) {
  *rest = bytes_of(rest->data + size, rest->size - size);
}

static bool comes_next(bytes *rest, char mark) {
  while (rest->size && isspace(*rest->data)) advance(rest, 1);
  return rest->size && *rest->data == mark;
}

static bool take_mark(bytes *rest, char mark) {
  if (!comes_next(rest, mark)) return false;
  advance(rest, 1);
  return true;
}

static status *expected(bytes rest, const char *what) {
  if (!rest.size)
    return BAD_INPUT("expected %s, but the line ends; each object takes one line", what);
  rest.size = MIN_OF(rest.size, 24);
  return BAD_INPUT("expected %s at '%s'", what, PRINTABLE(rest));
}

// The size of the string or unsigned integer at the start, if it needs no decoding; otherwise 0.
static size_t plain_size(bytes rest) {
  if (*rest.data == '"') {
    size_t end = plain_run_end(rest, 1, '"');
    while (end < rest.size && rest.data[end] >= 0x7f) end = plain_run_end(rest, end + 1, '"');
    return end < rest.size && rest.data[end] == '"' ? end + 1 : 0;
  }
  size_t end = 0;
  while (end < rest.size && isdigit(rest.data[end])) end++;
  bool ends_there = end < rest.size && (rest.data[end] == ',' || rest.data[end] == '}');
  return ends_there && *rest.data != '0' ? end : 0;
}

static status *take_value(arena *pool, bytes *rest, bytes *value, bool *is_string) {
  *is_string = comes_next(rest, '"');
  if (!rest->size) return expected(*rest, "a value");
  size_t size = plain_size(*rest);
  if (size) {
    *value = *is_string ? bytes_of(rest->data + 1, size - 2) : bytes_of(rest->data, size);
    advance(rest, size);
    return NULL;
  }
  json_error_t error;
  json_t *parsed = json_loadb(
      (const char *)rest->data, rest->size,
      JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
  if (!parsed) return BAD_INPUT("this is not JSON: %s", error.text);
  *value = *is_string
               ? arena_copy(pool, bytes_of(json_string_value(parsed), json_string_length(parsed)))
               : bytes_of(rest->data, (size_t)error.position);
  json_decref(parsed);
  advance(rest, (size_t)error.position);
  return NULL;
}

status *json_object_parse(arena *pool, bytes text, json_members *members) {
  members->count = 0;
  if (comes_next(&text, '[')) {
    return BAD_INPUT("this is a JSON array, not an object a line; jq -c '.[]' converts it");
  }
  if (!take_mark(&text, '{')) return expected(text, "a JSON object");
  while (!take_mark(&text, '}')) {
    if (members->count && !take_mark(&text, ',')) return expected(text, "',' or '}'");
    if (!comes_next(&text, '"')) return expected(text, "a name in double quotes");
    json_member member;
    TRY(take_value(pool, &text, &member.name, &member.is_string));
    if (!take_mark(&text, ':')) return expected(text, "':'");
    TRY(take_value(pool, &text, &member.value, &member.is_string));
    ARRAY_PUSH(members, member);
  }
  return trim_spaces(text).size ? expected(text, "the end of the line") : NULL;
}
