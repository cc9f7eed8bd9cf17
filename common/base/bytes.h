// A borrowed run of arbitrary bytes. `data` may be NULL when `size` is 0.
#pragma once

#include "common/base/memory.h"

#include <string.h>

typedef struct bytes {
  const uint8_t *data;
  size_t size;
} bytes;

#define NO_BYTES ((bytes){NULL, 0})
// A string literal, NULs inside it included.
#define LITERAL(text) ((bytes){(const uint8_t *)"" text, sizeof(text) - 1})

static inline bytes bytes_of(const void *data, size_t size) {
  return (bytes){data, size};
}

static inline bytes bytes_of_string(const char *text) {
  return bytes_of(text, strlen(text));
}

static inline int bytes_compare(bytes a, bytes b) {
  size_t common = MIN_OF(a.size, b.size);
  int order = common ? memcmp(a.data, b.data, common) : 0;
  return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool bytes_equal(bytes a, bytes b) {
  return a.size == b.size && bytes_compare(a, b) == 0;
}

static inline bool bytes_has_prefix(bytes whole, bytes prefix) {
  return whole.size >= prefix.size && bytes_equal(bytes_of(whole.data, prefix.size), prefix);
}

static inline bool bytes_has_suffix(bytes whole, bytes suffix) {
  if (suffix.size == 0) return true;
  return whole.size >= suffix.size &&
         bytes_equal(bytes_of(whole.data + whole.size - suffix.size, suffix.size), suffix);
}

// Returns the byte after the copy.
static inline uint8_t *bytes_put(void *destination, bytes source) {
  if (source.size) memcpy(destination, source.data, source.size);
  return (uint8_t *)destination + source.size;
}

// A heap copy, for bytes_free.
static inline bytes bytes_copy(bytes source) {
  uint8_t *data = allocate(source.size);
  bytes_put(data, source);
  return bytes_of(data, source.size);
}

static inline void bytes_free(bytes copy) {
  free((void *)copy.data);
}
