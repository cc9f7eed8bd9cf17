// A growable run of bytes; all zeroes is empty.
#pragma once

#include "common/base/bytes.h"

typedef struct buffer {
  uint8_t *data;
  size_t size, capacity;
} buffer;

// Makes room for `extra` more bytes and returns where they go, leaving `size` as it is.
static inline uint8_t *buffer_reserve(buffer *out, size_t extra) {
  out->data = array_reserve(out->data, &out->capacity, out->size + extra, 1);
  return out->data + out->size;
}

// Grows by `extra` bytes, for the caller to fill.
static inline uint8_t *buffer_extend(buffer *out, size_t extra) {
  uint8_t *added = buffer_reserve(out, extra);
  out->size += extra;
  return added;
}

// `source` must not point into `out`.
static inline void buffer_append(buffer *out, bytes source) {
  bytes_put(buffer_extend(out, source.size), source);
}

static inline void buffer_append_byte(buffer *out, uint8_t byte) {
  *buffer_extend(out, 1) = byte;
}

static inline void buffer_assign(buffer *out, bytes source) {
  out->size = 0;
  buffer_append(out, source);
}

// Valid until the buffer next changes.
static inline bytes buffer_bytes(const buffer *in) {
  return bytes_of(in->data, in->size);
}

// Returns the contents and leaves `in` empty.
static inline buffer buffer_take(buffer *in) {
  buffer taken = *in;
  *in = (buffer){0};
  return taken;
}

static inline void buffer_free(buffer *in) {
  free(buffer_take(in).data);
}

void buffer_printf(buffer *out, const char *format, ...) PRINTF_LIKE(2);
// The contents with a NUL after them; valid until the buffer next changes.
const char *buffer_string(buffer *in);
