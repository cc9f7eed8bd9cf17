// Allocation that cannot fail, growable arrays, and invariants.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
// Both evaluate an argument twice.
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

// For bugs, never for bad input or bad luck. Aborts in every build type.
#define INVARIANT(condition)                                                                       \
  (__builtin_expect(!!(condition), 1) ? (void)0 : invariant_failed(__FILE__, __LINE__, #condition))
[[noreturn]] void invariant_failed(const char *file, int line, const char *condition);

// These abort when memory runs out. Release their results with free().
#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))
NEVER_NULL void *allocate(size_t size);
NEVER_NULL void *allocate_zeroed(size_t count, size_t size);
NEVER_NULL char *string_copy(const char *text);
NEVER_NULL char *string_format(const char *format, ...) PRINTF_LIKE(1);
NEVER_NULL char *string_format_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));
#define NEW(type) ((type *)allocate_zeroed(1, sizeof(type)))

// A growable array; all zeroes is empty.
#define ARRAY(type)                                                                                \
  struct {                                                                                         \
    type *items;                                                                                   \
    size_t count, capacity;                                                                        \
  }
#define ARRAY_RESERVE(array, wanted)                                                               \
  ((array)->items =                                                                                \
       array_reserve((array)->items, &(array)->capacity, (wanted), sizeof(*(array)->items)))
#define ARRAY_PUSH(array, ...)                                                                     \
  (ARRAY_RESERVE(array, (array)->count + 1), (array)->items[(array)->count] = (__VA_ARGS__),       \
   (void)(array)->count++)
#define ARRAY_FREE(array)                                                                          \
  (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

NEVER_NULL void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

static inline void *array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size) {
  return items && wanted <= *capacity ? items : array_grow(items, capacity, wanted, item_size);
}

typedef ARRAY(char *) string_list;
// Frees the strings too.
void string_list_free(string_list *list);
