// A line on standard error, if that is a terminal, that says how far a transfer has come.
#pragma once

#include <stdint.h>

typedef struct progress {
  uint64_t total_bytes; // 0 if unknown.
  uint64_t done_bytes;
  int64_t started_us, shown_us;
  bool is_wanted, is_showing;
} progress;

progress progress_start(uint64_t total_bytes);
void progress_advance(progress *meter, uint64_t added_bytes, uint64_t row_count);
// Erases the line, so that something else can be printed.
void progress_hide(progress *meter);
