#include "common/base/string_list.h"

#include <string.h>

static int compare_strings(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void sort_strings(string_list *list) {
  if (list->count > 1) qsort(list->items, list->count, sizeof(char *), compare_strings);
}

bool sorted_strings_contain(const string_list *list, const char *wanted) {
  return list->count && bsearch(&wanted, list->items, list->count, sizeof(char *), compare_strings);
}
