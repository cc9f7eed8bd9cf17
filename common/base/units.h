// Sizes and durations as people write them. What is formatted parses back to the same value.
#pragma once

#include "common/base/buffer.h"
#include "common/base/status.h"

// "65536", "64KiB", "64k", "1.5 GB". K, M, G and T alone are powers of 1024; KB is 1000.
MUST_USE status *parse_size(const char *text, uint64_t *size_bytes);
// "250ms", "4s", "1h30m", "7d", "2 weeks".
MUST_USE status *parse_duration(const char *text, int64_t *duration_us);

void format_size(buffer *out, uint64_t size_bytes);
void format_duration(buffer *out, int64_t duration_us);
