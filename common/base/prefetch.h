// Data in memory is seldom in the processor's caches, and waiting for one line after another is
// most of what a read costs.
#pragma once

#include <stddef.h>

static inline void prefetch(const void *start, size_t size) {
  for (size_t at = 0; at < size; at += 64) __builtin_prefetch((const char *)start + at);
}
