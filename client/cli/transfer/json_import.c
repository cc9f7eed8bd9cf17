// JSON Lines: with --key an object a row, and otherwise an object a cell, as `export` writes them.
#include "client/cli/transfer/json_object.h"
#include "client/cli/transfer/records.h"

#include "client/cli/session.h"
#include "client/cli/text/numbers.h"
#include "common/model/limits.h"

#include <inttypes.h>

// The largest value, with every byte as \u00NN.
#define MAX_LINE_BYTES (6 * MAX_VALUE_BYTES + MIB)

typedef enum cell_part { PART_ROW, PART_FAMILY, PART_QUALIFIER, PART_VALUE, PART_COUNT } cell_part;
static const char *const part_names[PART_COUNT] = {"row", "family", "qualifier", "value"};

typedef struct exported_cell {
  bytes parts[PART_COUNT];
  bool has[PART_COUNT];
  int64_t timestamp_us;
} exported_cell;

static status *not_an_export(const char *problem, const char *name) {
  return BAD_INPUT("%s '%s'; JSON that 'export' did not write needs --key and --family", problem,
                   name);
}

static status *decode_part(arena *pool, const json_member *member, bool is_base64, bytes *part) {
  if (!member->is_string) return BAD_INPUT("'%s' is not a string", PRINTABLE(member->name));
  *part = member->value;
  if (!is_base64) return NULL;
  buffer raw = {0};
  bool is_valid = base64_decode(&raw, member->value);
  *part = arena_copy(pool, buffer_bytes(&raw));
  buffer_free(&raw);
  return is_valid ? NULL : BAD_INPUT("'%s' is not base64", PRINTABLE(member->name));
}

static status *take_member(arena *pool, const json_member *member, exported_cell *cell) {
  for (cell_part part = 0; part < PART_COUNT; part++) {
    bytes stem = bytes_of_string(part_names[part]);
    if (!bytes_has_prefix(member->name, stem)) continue;
    bytes suffix = bytes_of(member->name.data + stem.size, member->name.size - stem.size);
    if (suffix.size && !bytes_equal(suffix, LITERAL("_base64"))) continue;
    cell->has[part] = true;
    return decode_part(pool, member, suffix.size > 0, &cell->parts[part]);
  }
  if (bytes_equal(member->name, LITERAL("timestamp"))) {
    return parse_time(arena_string_of(pool, member->value), stele_now(), &cell->timestamp_us);
  }
  if (bytes_equal(member->name, LITERAL("label"))) return NULL;
  return not_an_export("a cell has no field", PRINTABLE(member->name));
}

static status *add_cell(const import_settings *settings, parcel *part,
                        const json_members *members) {
  exported_cell found = {.timestamp_us = settings->timestamp_us};
  for (size_t i = 0; i < members->count; i++) {
    TRY(take_member(&part->pool, &members->items[i], &found));
  }
  for (cell_part each = 0; each < PART_COUNT; each++) {
    if (!found.has[each]) return not_an_export("the object lacks", part_names[each]);
  }
  import_cell cell = {.qualifier = found.parts[PART_QUALIFIER],
                      .value = found.parts[PART_VALUE],
                      .timestamp_us = found.timestamp_us};
  TRY(find_family(settings->schema, found.parts[PART_FAMILY], &cell.family));
  return parcel_add_cell(settings, part, found.parts[PART_ROW], cell);
}

static bool is_exactly(bytes name, const char *wanted) {
  return bytes_equal(name, bytes_of_string(wanted));
}

static status *add_record(const import_settings *settings, parcel *part,
                          const json_members *members) {
  record_field *fields = ARENA_NEW(&part->pool, record_field, members->count);
  for (size_t i = 0; i < members->count; i++) {
    const json_member *member = &members->items[i];
    if (!member->is_string && is_exactly(member->value, "null")) continue;
    TRY(field_assign(settings, member->name, is_exactly, &fields[i]));
    fields[i].cell.value = member->value;
  }
  return parcel_add_record(settings, part, fields, members->count);
}

static status *add_line(const import_settings *settings, parcel *part, bytes line,
                        json_members *members) {
  if (!trim_spaces(line).size) return NULL;
  TRY(check_utf8(line));
  TRY(json_object_parse(&part->pool, line, members));
  return (settings->key_count ? add_record : add_cell)(settings, part, members);
}

static status *parse_lines(const import_settings *settings, parcel *part) {
  json_members members = {0};
  status *failure = NULL;
  const uint8_t *at = part->input.data, *end = at + part->input.size;
  for (uint64_t line = part->position; at < end && !failure; line++) {
    const uint8_t *line_end = memchr(at, '\n', (size_t)(end - at));
    size_t size = (size_t)((line_end ? line_end : end) - at);
    failure = add_line(settings, part, bytes_of(at, size), &members);
    if (failure) failure = status_wrap(failure, "%s: line %" PRIu64, part->origin, line);
    at = line_end ? line_end + 1 : end;
  }
  ARRAY_FREE(&members);
  return failure;
}

// About a parcel's worth of whole lines; none at the end.
static status *peek_lines(source *in, uint64_t line, bytes *lines) {
  for (size_t searched = 0;; searched = lines->size) {
    size_t wanted = searched + PARCEL_BYTES;
    TRY(source_peek(in, wanted, lines));
    if (lines->size < wanted) return NULL;
    const uint8_t *last = memrchr(lines->data + searched, '\n', lines->size - searched);
    if (last) {
      lines->size = (size_t)(last + 1 - lines->data);
      return NULL;
    }
    // Only an object can be this long a line, so anything else need not be read to its end.
    bytes start = trim_spaces(bytes_of(lines->data, PARCEL_BYTES));
    if (start.size && *start.data != '{') {
      lines->size = utf8_valid_prefix(*lines);
      if (lines->size) return NULL;
      return BAD_INPUT("line %" PRIu64 ": this is not JSON", line);
    }
    if (lines->size > MAX_LINE_BYTES) {
      return BAD_INPUT("line %" PRIu64 " is longer than %zu MiB", line, MAX_LINE_BYTES / MIB);
    }
  }
}

status *read_json_lines(importer *import, source *in, const char *name) {
  TRY(source_decode(in, importer_settings(import)->encoding));
  for (uint64_t line = 1;;) {
    bytes lines;
    TRY(peek_lines(in, line, &lines));
    if (!lines.size) return NULL;
    parcel *part = parcel_new(name, parse_lines);
    buffer_append(&part->input, lines);
    part->position = line;
    line += count_line_feeds(lines);
    source_skip(in, lines.size);
    part->file_bytes = source_progress(in);
    TRY(importer_submit(import, part));
  }
}
