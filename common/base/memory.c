#include "common/base/memory.h"

#include <stdio.h>
#include <string.h>

void invariant_failed(const char *file, int line, const char *condition) {
  fprintf(stderr, "stele: internal error at %s:%d: %s\n", file, line, condition);
  abort();
}

static void *allocated_or_abort(void *block) {
  if (!block) {
    fputs("stele: out of memory\n", stderr);
    abort();
  }
  return block;
}

void *allocate(size_t size) {
  return allocated_or_abort(malloc(size ? size : 1));
}

void *allocate_zeroed(size_t count, size_t size) {
  return allocated_or_abort(calloc(count ? count : 1, size ? size : 1));
}

char *string_copy(const char *text) {
  return allocated_or_abort(strdup(text));
}

char *string_format_list(const char *format, va_list arguments) {
  char *text;
  return allocated_or_abort(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *string_format(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = string_format_list(format, arguments);
  va_end(arguments);
  return text;
}

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
  *capacity = MAX_OF(MAX_OF(wanted, *capacity * 2), 4);
  return allocated_or_abort(reallocarray(items, *capacity, item_size));
}

void string_list_free(string_list *list) {
  for (size_t i = 0; i < list->count; i++) free(list->items[i]);
  ARRAY_FREE(list);
}
