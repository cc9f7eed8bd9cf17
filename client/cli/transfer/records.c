#include "client/cli/transfer/records.h"

#include "client/cli/session.h"
#include "client/cli/text/numbers.h"

status *field_assign(const import_settings *settings, bytes name, name_matcher *matches,
                     record_field *field) {
  *field = (record_field){.role = FIELD_KEY};
  for (; field->key_position < settings->key_count; field->key_position++) {
    if (matches(name, settings->keys[field->key_position])) return NULL;
  }
  field->role = FIELD_TIME;
  if (settings->time_column && matches(name, settings->time_column)) return NULL;
  field->role = FIELD_CELL;
  field->cell = (import_cell){.family = settings->family, .qualifier = name};
  if (settings->family) return NULL;
  const uint8_t *colon = name.size ? memchr(name.data, ':', name.size) : NULL;
  if (!colon) {
    return BAD_INPUT("'%s' is not of the form FAMILY:QUALIFIER, so name a family with --family",
                     PRINTABLE(name));
  }
  bytes family = bytes_of(name.data, (size_t)(colon - name.data));
  field->cell.qualifier = bytes_of(colon + 1, name.size - family.size - 1);
  return find_family(settings->schema, family, &field->cell.family);
}

// Since 1973, a count of seconds has had 9 to 11 digits, and each finer unit three more.
static status *parse_record_time(arena *pool, bytes value, int64_t *time_us) {
  const char *text = arena_string_of(pool, trim_spaces(value));
  size_t digits = strspn(text, "0123456789");
  if (!digits || text[digits]) return parse_time(text, stele_now(), time_us);
  if (digits < 9) return BAD_INPUT("'%s' is not a time; write it like 2026-03-01T12:30:00Z", text);
  TRY(parse_integer(text, time_us));
  *time_us = digits <= 11   ? *time_us * STELE_SECOND
             : digits <= 14 ? *time_us * STELE_MILLISECOND
             : digits <= 17 ? *time_us
                            : *time_us / 1000;
  return NULL;
}

static const record_field *find_field(const record_field *fields, size_t count, field_role role,
                                      size_t key_position) {
  for (const record_field *field = fields; field < fields + count; field++) {
    if (field->role == role && (role != FIELD_KEY || field->key_position == key_position)) {
      return field;
    }
  }
  return NULL;
}

// Appends one of several parts of a key.
static status *append_key_part(const import_settings *settings, size_t position, bytes value,
                               buffer *joined) {
  bytes separator = settings->key_separator;
  bool is_last = position + 1 == settings->key_count;
  if (!is_last && separator.size &&
      memmem(value.data, value.size, separator.data, separator.size)) {
    return BAD_INPUT("'%s' holds '%s', so two keys could be confused; choose another "
                     "--key-separator",
                     PRINTABLE(value), PRINTABLE(separator));
  }
  buffer_append(joined, value);
  if (!is_last) buffer_append(joined, separator);
  return NULL;
}

static status *make_key(const import_settings *settings, arena *pool, const record_field *fields,
                        size_t count, bytes *key) {
  buffer joined = {0};
  status *failure = NULL;
  for (size_t i = 0; i < settings->key_count && !failure; i++) {
    const record_field *field = find_field(fields, count, FIELD_KEY, i);
    if (!field || !field->cell.value.size) {
      failure = BAD_INPUT("the key '%s' is %s", settings->keys[i], field ? "empty" : "missing");
    } else if (settings->key_count == 1) {
      *key = field->cell.value;
    } else {
      failure = append_key_part(settings, i, field->cell.value, &joined);
    }
  }
  if (joined.size) *key = arena_copy(pool, buffer_bytes(&joined));
  buffer_free(&joined);
  return failure;
}

status *parcel_add_record(const import_settings *settings, parcel *part, const record_field *fields,
                          size_t count) {
  bytes key = NO_BYTES;
  TRY(make_key(settings, &part->pool, fields, count, &key));
  int64_t time_us = settings->timestamp_us;
  if (settings->time_column) {
    const record_field *time = find_field(fields, count, FIELD_TIME, 0);
    if (!time) return BAD_INPUT("the time '%s' is missing", settings->time_column);
    TRY(parse_record_time(&part->pool, time->cell.value, &time_us));
  }
  size_t cells_before = part->cells.count;
  for (size_t i = 0; i < count; i++) {
    if (fields[i].role != FIELD_CELL) continue;
    import_cell cell = fields[i].cell;
    cell.timestamp_us = table_time(settings->schema, time_us);
    TRY(parcel_add_cell(settings, part, key, cell));
  }
  if (part->cells.count == cells_before) {
    parcel_note(part, "skipped '%s', which has no value beside its key", PRINTABLE(key));
    part->skipped_count++;
  }
  return NULL;
}

status *check_utf8(bytes text) {
  size_t valid = utf8_valid_prefix(text);
  if (valid == text.size) return NULL;
  size_t start = valid - MIN_OF(valid, 16);
  return BAD_INPUT("'%s' is not UTF-8; name the file's encoding, as in --encoding windows-1252",
                   PRINTABLE(bytes_of(text.data + start, MIN_OF(text.size - start, 32))));
}
