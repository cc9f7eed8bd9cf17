#include "tabletserver/google/backup_query.h"

#include <strings.h>

enum { MAX_FILTER_BYTES = 4096 };

static status *unknown_filter(void) {
  return status_new(STATUS_UNIMPLEMENTED,
                    "a filter of backups may only test name and source_table, with : or = and no "
                    "spaces, and join such tests with AND");
}

static status *apply_term(char *term, Backup **backups, size_t *count) {
  char *sign = term + strcspn(term, ":=");
  if (!*sign) return unknown_filter();
  bool exact = *sign == '=';
  *sign = '\0';
  char *wanted = sign + 1 + (sign[1] == '"');
  wanted[strcspn(wanted, "\"")] = '\0';
  bool by_name = strcasecmp(term, "name") == 0;
  if (!*wanted || (!by_name && strcasecmp(term, "source_table") != 0)) return unknown_filter();
  size_t kept = 0;
  for (size_t i = 0; i < *count; i++) {
    const char *value = by_name ? backups[i]->name : backups[i]->source_table;
    if (exact ? strcasecmp(value, wanted) == 0 : strcasestr(value, wanted) != NULL) {
      backups[kept++] = backups[i];
    }
  }
  *count = kept;
  return NULL;
}

status *backups_filter(arena *pool, const char *filter, Backup **backups, size_t *count) {
  if (strlen(filter) > MAX_FILTER_BYTES) {
    return status_new(STATUS_INVALID_ARGUMENT, "a filter may have %d bytes", MAX_FILTER_BYTES);
  }
  // With AND as the only operator, brackets mean nothing.
  char *rest = arena_copy_string(pool, filter);
  for (char *word; (word = strsep(&rest, " ()"));) {
    if (*word && strcasecmp(word, "AND") != 0) TRY(apply_term(word, backups, count));
  }
  return NULL;
}

static int compare_names(const void *a, const void *b) {
  return strcmp((*(Backup *const *)a)->name, (*(Backup *const *)b)->name);
}

status *backups_sort(const char *order, Backup **backups, size_t count) {
  if (!*order) order = "start_time desc";
  bytes field = bytes_of(order, strcspn(order, " "));
  const char *direction = order + field.size + strspn(order + field.size, " ");
  bool by_name = bytes_equal(field, LITERAL("name")), falling = strcmp(direction, "desc") == 0;
  if ((!by_name && !bytes_equal(field, LITERAL("start_time"))) ||
      (*direction && !falling && strcmp(direction, "asc") != 0)) {
    return status_new(STATUS_UNIMPLEMENTED, "backups can be ordered by name or by start_time only");
  }
  if (by_name) qsort(backups, count, sizeof(void *), compare_names);
  for (size_t i = 0; falling && i < count / 2; i++) {
    Backup *swapped = backups[i];
    backups[i] = backups[count - 1 - i];
    backups[count - 1 - i] = swapped;
  }
  return NULL;
}
