#include "common/model/names.h"

#include "common/base/escape.h"
#include "common/model/limits.h"

enum { MAX_NAMESPACE_LENGTH = 256 };

status *identifier_validate(const char *what, const char *name, size_t max_length) {
  static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  size_t length = strlen(name);
  if (length > 0 && length <= max_length && strspn(name, allowed) == length && name[0] != '-' &&
      name[0] != '.') {
    return NULL;
  }
  return status_new(STATUS_INVALID_ARGUMENT,
                    "'%s' is not a valid %s name: use 1 to %zu letters, digits, '_', '-' and '.', "
                    "and do not begin with '-' or '.'",
                    PRINTABLE(bytes_of_string(name)), what, max_length);
}

// Steps over "LABEL/NAME/". NULL if `rest` is, or if it begins otherwise.
static const char *skip_namespace(const char *rest, const char *label) {
  if (!rest || strncmp(rest, label, strlen(label)) != 0) return NULL;
  rest += strlen(label);
  size_t length = strcspn(rest, "/");
  if (length == 0 || length > MAX_NAMESPACE_LENGTH || rest[length] != '/') return NULL;
  for (size_t i = 0; i < length; i++) {
    if ((uint8_t)rest[i] < ' ' || (uint8_t)rest[i] > '~') return NULL;
  }
  return rest + length + 1;
}

status *table_name_validate(const char *name) {
  static const char label[] = "tables/";
  const char *rest = skip_namespace(skip_namespace(name, "projects/"), "instances/");
  if (!rest || strncmp(rest, label, strlen(label)) != 0) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "'%s' is not a table name: the form is "
                      "projects/PROJECT/instances/INSTANCE/tables/TABLE, in printable ASCII",
                      PRINTABLE(bytes_of_string(name)));
  }
  return identifier_validate("table", rest + strlen(label), MAX_TABLE_ID_LENGTH);
}

status *backup_name_validate(const char *name) {
  static const char label[] = "backups/";
  const char *rest = skip_namespace(skip_namespace(name, "projects/"), "instances/");
  if (rest && strncmp(rest, label, strlen(label)) == 0) {
    return identifier_validate("backup", rest + strlen(label), MAX_TABLE_ID_LENGTH);
  }
  return status_new(STATUS_INVALID_ARGUMENT, "'%s' is not the name of a backup in an instance",
                    PRINTABLE(bytes_of_string(name)));
}
