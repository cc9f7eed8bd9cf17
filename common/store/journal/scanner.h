// Walks the valid frame headers of a fenced journal, one segment at a time, passing over whatever
// lies between them. Its users judge what a gap means.
#pragma once

#include "common/store/journal/format.h"

typedef struct scanner {
  store *storage;
  char *name;
  uint64_t salt;
  segment_list indexes; // Ascending.

  size_t position; // Of the current segment, in `indexes`.
  blob *segment;
  uint64_t key, next_offset;
  buffer window; // The segment's bytes from `window_offset` on.
  uint64_t window_offset;
} scanner;

// Close it even after a failure.
MUST_USE status *scanner_open(scanner *scan, store *storage, const char *name, uint64_t salt);
void scanner_close(scanner *scan);

MUST_USE status *scanner_enter(scanner *scan, size_t position);
// Enters the last segment that is seen to start at or below record `number`, or else the first.
MUST_USE status *scanner_seek(scanner *scan, uint64_t number);
// `*found` is false at the end of the current segment.
MUST_USE status *scanner_next(scanner *scan, frame *header, bool *found);
// The whole frame, borrowed until the next call; empty if its body is not what was written.
MUST_USE status *scanner_load(scanner *scan, const frame *header, bytes *whole);
