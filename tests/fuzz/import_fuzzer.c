// What the stele program parses: the files that it imports, and filters and rules in words.
#include "client/cli/text/filter_words.h"
#include "client/cli/text/gc_words.h"
#include "client/cli/text/quoting.h"
#include "client/cli/transfer/csv_lines.h"
#include "client/cli/transfer/http_message.h"
#include "client/cli/transfer/json_object.h"

#include <jansson.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static status *check_record(void *last_line, const bytes *fields, size_t count, uint64_t line) {
  INVARIANT(count > 0 && line > *(uint64_t *)last_line);
  *(uint64_t *)last_line = line;
  for (size_t i = 0; i < count; i++) utf8_valid_prefix(fields[i]);
  return NULL;
}

static void parse_csv(bytes input) {
  csv_lines *lines = csv_lines_open(',', check_record, &(uint64_t){0});
  status *failure = input.size ? csv_lines_feed(lines, input) : NULL;
  status_free(failure ? failure : csv_lines_feed(lines, NO_BYTES));
  csv_lines_close(lines);
}

// What jansson takes for an object must be read, with the same strings.
static void parse_json(arena *pool, bytes input) {
  if (utf8_valid_prefix(input) != input.size) return;
  json_members members = {0};
  status *failure = json_object_parse(pool, input, &members);
  json_t *whole = json_loadb((const char *)input.data, input.size, JSON_REJECT_DUPLICATES, NULL);
  bool has_nul = input.size && memchr(input.data, '\0', input.size); // jansson may pass over one.
  if (json_is_object(whole) && !has_nul) {
    INVARIANT(!failure && members.count == json_object_size(whole));
    for (size_t i = 0; i < members.count; i++) {
      const json_member *member = &members.items[i];
      const char *text =
          json_string_value(json_object_get(whole, arena_string_of(pool, member->name)));
      INVARIANT(text ? bytes_equal(member->value, bytes_of_string(text)) : !member->is_string);
    }
  }
  json_decref(whole);
  status_free(failure);
  ARRAY_FREE(&members);
}

static void parse_words(arena *pool, const char *text) {
  stele_filter *filter;
  status_free(filter_words_parse(pool, text, &filter));
  stele_filter_free(filter);
  stele_gc_rule rule;
  status_free(gc_words_parse(pool, text, &rule));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  bytes input = bytes_of(data, size);
  arena pool = {0};
  parse_csv(input);
  parse_json(&pool, input);
  parse_words(&pool, arena_string_of(&pool, input));
  status_free(http_response_parse(&pool, input, &(http_response){0}));
  arena_free(&pool);
  return 0;
}
