// Turns records, which are named fields such as a CSV's line or a JSON object, into rows.
#pragma once

#include "client/cli/transfer/importer.h"

typedef enum field_role {
  FIELD_IGNORED,
  FIELD_CELL,
  FIELD_KEY,
  FIELD_TIME,
} field_role;

typedef struct record_field {
  field_role role;
  size_t key_position; // For FIELD_KEY: among the settings' keys.
  import_cell cell;    // The value, and for FIELD_CELL the column.
} record_field;

typedef bool name_matcher(bytes name, const char *wanted);

// Decides what a field called `name` is for. Borrows `name`.
MUST_USE status *field_assign(const import_settings *settings, bytes name, name_matcher *matches,
                              record_field *field);
// Borrows the values for the life of the parcel.
MUST_USE status *parcel_add_record(const import_settings *settings, parcel *part,
                                   const record_field *fields, size_t count);

// Refuses text that is not UTF-8, and says what to do about it.
MUST_USE status *check_utf8(bytes text);
