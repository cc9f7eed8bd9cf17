// CSV and TSV. The header is the first line that names the key columns, under any of the usual
// delimiters; that finds the delimiter too, and passes over titles.
#include "client/cli/transfer/csv_lines.h"
#include "client/cli/transfer/records.h"

#include "client/cli/text/numbers.h"
#include "client/cli/text/quoting.h"
#include "common/base/map.h"

#include <ctype.h>
#include <inttypes.h>

#define HEADER_SEARCH_BYTES MIB
enum { HEADER_SEARCH_LINES = 30 };

// Without the no-break spaces, zero-width spaces and stray byte-order marks at its ends, either.
static bytes clean_name(bytes name) {
  const bytes strays[] = {LITERAL("\xc2\xa0"), LITERAL("\xe2\x80\x8b"), LITERAL("\xef\xbb\xbf")};
  for (size_t size_before = SIZE_MAX; name.size < size_before;) {
    size_before = name.size;
    name = trim_spaces(name);
    for (const bytes *stray = strays; stray < strays + COUNT_OF(strays); stray++) {
      if (name.size < stray->size) continue;
      size_t rest = name.size - stray->size;
      if (bytes_has_prefix(name, *stray)) {
        name = bytes_of(name.data + stray->size, rest);
      } else if (bytes_equal(bytes_of(name.data + rest, stray->size), *stray)) {
        name.size = rest;
      }
    }
  }
  return name;
}

static int name_letter(uint8_t byte) {
  return byte == ' ' ? '_' : tolower(byte);
}

// "User ID" matches user_id.
static bool names_match(bytes name, const char *wanted) {
  bytes other = trim_spaces(bytes_of_string(wanted));
  if (name.size != other.size) return false;
  for (size_t i = 0; i < name.size; i++) {
    if (name_letter(name.data[i]) != name_letter(other.data[i])) return false;
  }
  return true;
}

// The position of the column, or `count`.
static size_t find_column(const bytes *names, size_t count, const char *wanted) {
  size_t at = 0;
  while (at < count && !names_match(clean_name(names[at]), wanted)) at++;
  return at;
}

typedef struct header_search {
  const import_settings *settings;
  char trying;

  uint64_t line; // Of the best header so far; 0 if there is none.
  size_t field_count;
  char delimiter;
  bool follows_text, has_seen_text;

  buffer widest; // The names of the line with the most fields, for a message.
  size_t widest_count;
} header_search;

static void remember_if_widest(header_search *search, const bytes *fields, size_t count) {
  size_t filled = 0;
  for (size_t i = 0; i < count; i++) filled += fields[i].size > 0;
  if (filled <= search->widest_count) return;
  search->widest_count = filled;
  search->widest.size = 0;
  for (size_t i = 0; i < count && search->widest.size < 300; i++) {
    buffer_printf(&search->widest, "%s'%s'", i ? ", " : "", PRINTABLE(fields[i]));
  }
}

static status *consider_header(void *context, const bytes *fields, size_t count, uint64_t line) {
  header_search *search = context;
  if (line > HEADER_SEARCH_LINES) return status_new(STATUS_CANCELLED, "too far down");
  remember_if_widest(search, fields, count);
  bool follows_text = search->has_seen_text;
  search->has_seen_text = true;
  for (size_t i = 0; i < search->settings->key_count; i++) {
    if (find_column(fields, count, search->settings->keys[i]) == count) return NULL;
  }
  // A title may be the key's own name, so a line with more fields is better than an earlier one.
  bool is_wider = count > search->field_count && (search->field_count == 1 || line == search->line);
  if (!search->line || is_wider || (line < search->line && count > 1)) {
    search->line = line;
    search->field_count = count;
    search->delimiter = search->trying;
    search->follows_text = follows_text;
  }
  return NULL;
}

static status *header_not_found(header_search *search, bytes start) {
  const import_settings *settings = search->settings;
  if (!search->widest_count) return BAD_INPUT("the file is empty");
  if (memchr(start.data, '\0', MIN_OF(start.size, KIB))) {
    return BAD_INPUT(
        "this is not UTF-8 text; save it as CSV, or name its encoding with --encoding");
  }
  const char *names = buffer_string(&search->widest);
  if (!settings->key_count) {
    return BAD_INPUT("say which column holds the row key, with --key; the columns are %s", names);
  }
  return BAD_INPUT("none of the first %d lines is a header with the column '%s'%s; the columns "
                   "seem to be %s",
                   HEADER_SEARCH_LINES, SHOWN(settings->keys[0]),
                   settings->key_count > 1 ? " and the other keys" : "", names);
}

static status *find_header(source *in, header_search *search) {
  bytes start;
  TRY(source_peek(in, HEADER_SEARCH_BYTES, &start));
  char chosen[] = {search->settings->delimiter, '\0'};
  for (const char *delimiter = *chosen ? chosen : ",;\t|"; *delimiter; delimiter++) {
    search->trying = *delimiter;
    search->has_seen_text = false;
    csv_lines *reader = csv_lines_open(*delimiter, consider_header, search);
    status *stop = csv_lines_feed(reader, start);
    if (!stop && start.size < HEADER_SEARCH_BYTES) stop = csv_lines_feed(reader, NO_BYTES);
    status_free(stop);
    csv_lines_close(reader);
  }
  return search->line && search->settings->key_count ? NULL : header_not_found(search, start);
}

typedef struct csv_reader {
  importer *import;
  const import_settings *settings;
  uint64_t header_line;
  parcel *part; // Being filled.

  arena pool;
  bytes *names;
  record_field *columns; // As the header assigns them.
  size_t column_count;   // Up to the last that has a name.
  record_field *record;
} csv_reader;

// A header that writes the key otherwise than --key does, as "User ID" for user_id, is taken to
// write its other names that way too. A column that the table has already keeps its spelling.
static bytes usual_spelling(const csv_reader *reader, arena *pool, bytes name, bytes key_name) {
  const import_settings *settings = reader->settings;
  const char *known = NULL, *key = settings->keys[0];
  for (size_t i = 0; i < settings->known_column_count; i++) {
    if (bytes_equal(name, bytes_of_string(settings->known_columns[i]))) return name;
    if (names_match(name, settings->known_columns[i])) known = settings->known_columns[i];
  }
  if (known) return bytes_of_string(known);
  bool has_upper = strpbrk(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  bool has_lower = strpbrk(key, "abcdefghijklmnopqrstuvwxyz");
  if (bytes_equal(key_name, bytes_of_string(key)) || has_upper == has_lower) return name;
  bool joins_words = strchr(key, '_') && !memchr(key_name.data, '_', key_name.size);
  char *spelled = arena_string_of(pool, name);
  for (size_t i = 0; i < name.size; i++) {
    spelled[i] = (char)(has_upper ? toupper(name.data[i]) : tolower(name.data[i]));
    if (joins_words && spelled[i] == ' ') spelled[i] = '_';
  }
  return bytes_of(spelled, name.size);
}

static status *assign_column(csv_reader *reader, bytes name, bytes key_name, map *seen,
                             record_field *column) {
  TRY(check_utf8(name));
  TRY(field_assign(reader->settings, name, names_match, column));
  if (column->role == FIELD_CELL && reader->settings->family) {
    bytes spelled = usual_spelling(reader, &reader->pool, name, key_name);
    if (!bytes_equal(spelled, name)) {
      parcel_note(reader->part, "column '%s' is stored as '%s'", PRINTABLE(name),
                  PRINTABLE(spelled));
    }
    name = column->cell.qualifier = spelled;
  } else if (column->role != FIELD_CELL) {
    name = bytes_of_string(column->role == FIELD_KEY ? reader->settings->keys[column->key_position]
                                                     : reader->settings->time_column);
  }
  return map_put(seen, name, column) ? BAD_INPUT("two columns are called '%s'", PRINTABLE(name))
                                     : NULL;
}

static status *take_header(csv_reader *reader, const bytes *names, size_t count) {
  const char *time_column = reader->settings->time_column;
  if (time_column && find_column(names, count, time_column) == count) {
    return BAD_INPUT("the header has no column '%s'", SHOWN(time_column));
  }
  bytes key_name = clean_name(names[find_column(names, count, reader->settings->keys[0])]);
  reader->names = ARENA_NEW(&reader->pool, bytes, count);
  reader->columns = ARENA_NEW(&reader->pool, record_field, count);
  reader->record = ARENA_NEW(&reader->pool, record_field, count);
  map seen = {0};
  status *failure = NULL;
  for (size_t i = 0; i < count && !failure; i++) {
    bytes name = reader->names[i] = arena_copy(&reader->pool, clean_name(names[i]));
    if (!name.size) continue;
    failure = assign_column(reader, name, key_name, &seen, &reader->columns[i]);
    reader->column_count = i + 1;
  }
  map_free(&seen);
  return failure;
}

// As where several files were put end to end.
static bool repeats_header(const csv_reader *reader, const bytes *fields, size_t count) {
  if (count < reader->column_count) return false;
  for (size_t i = 0; i < reader->column_count; i++) {
    if (!bytes_equal(clean_name(fields[i]), reader->names[i])) return false;
  }
  return true;
}

static status *take_record(void *context, const bytes *fields, size_t count, uint64_t line) {
  csv_reader *reader = context;
  if (line < reader->header_line) return NULL;
  if (line == reader->header_line) return take_header(reader, fields, count);
  if (repeats_header(reader, fields, count)) return NULL;
  if (count < reader->column_count) {
    return BAD_INPUT("it has %zu field%s, and the header has %zu", count, plural(count),
                     reader->column_count);
  }
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    field_role role = i < reader->column_count ? reader->columns[i].role : FIELD_IGNORED;
    if (role == FIELD_IGNORED && fields[i].size) {
      return BAD_INPUT("field %zu, '%s', has no name in the header; a value that holds the "
                       "delimiter needs quotes",
                       i + 1, PRINTABLE(fields[i]));
    }
    if (role == FIELD_IGNORED) continue;
    if (role == FIELD_CELL && !fields[i].size && !reader->settings->keeps_empty) continue;
    TRY(check_utf8(fields[i]));
    record_field *field = &reader->record[kept++];
    *field = reader->columns[i];
    field->cell.value = arena_copy(&reader->part->pool, fields[i]);
    field->cell.qualifier = arena_copy(&reader->part->pool, field->cell.qualifier);
  }

  if (equals_word(fields[0], "total") || equals_word(fields[0], "grand total")) {
    parcel_note(reader->part, "line %" PRIu64 " looks like a total, and is imported as a row",
                line);
  }
  return parcel_add_record(reader->settings, reader->part, reader->record, kept);
}

static status *read_records(csv_reader *reader, csv_lines *lines, source *in, const char *name) {
  bytes text;
  do {
    TRY(source_peek(in, 1, &text));
    text.size = MIN_OF(text.size, PARCEL_BYTES);
    TRY(csv_lines_feed(lines, text));
    source_skip(in, text.size);
    parcel *full = reader->part;
    reader->part = parcel_new(name, NULL);
    full->file_bytes = source_progress(in);
    full->job.weight_bytes = text.size;
    TRY(importer_submit(reader->import, full));
  } while (text.size);
  return NULL;
}

status *read_csv(importer *import, source *in, const char *name) {
  const import_settings *settings = importer_settings(import);
  TRY(source_decode(in, settings->encoding));
  header_search search = {.settings = settings};
  status *failure = find_header(in, &search);
  buffer_free(&search.widest);
  TRY(failure);

  csv_reader reader = {import, settings, search.line, .part = parcel_new(name, NULL)};
  if (search.follows_text) {
    parcel_note(reader.part, "the header is line %" PRIu64 "; what is above it is left out",
                search.line);
  }
  csv_lines *lines = csv_lines_open(search.delimiter, take_record, &reader);
  failure = read_records(&reader, lines, in, name);
  csv_lines_close(lines);
  parcel_free(reader.part);
  arena_free(&reader.pool);
  return failure;
}
