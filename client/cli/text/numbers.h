// Integers, times and sizes as people write them.
#pragma once

#include "common/base/buffer.h"
#include "common/base/status.h"

MUST_USE status *parse_integer(const char *text, int64_t *number);
void format_integer(buffer *out, int64_t number);

// "2026-03-01", "2026-03-01T12:30:05.25+01:00", "now", "2h ago", or microseconds since the epoch.
// A time without a zone is in UTC.
MUST_USE status *parse_time(const char *text, int64_t now_us, int64_t *time_us);
// The clock, rounded up to the millisecond, so that "now" suits any table.
int64_t typed_now_us(void);
// RFC 3339 in UTC, to the microsecond; parse_time reads it back.
void format_time(buffer *out, int64_t time_us);

// Such as "1.5 GiB". Valid until the end of the enclosing block.
#define ROUNDED_SIZE(size_bytes) rounded_size_into((char[ROUNDED_SIZE_BYTES]){0}, (size_bytes))
enum { ROUNDED_SIZE_BYTES = 16 };
const char *rounded_size_into(char text[ROUNDED_SIZE_BYTES], uint64_t size_bytes);

static inline const char *plural(uint64_t count) {
  return count == 1 ? "" : "s";
}
