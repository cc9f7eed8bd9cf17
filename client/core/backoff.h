#pragma once

#include "common/base/clock.h"

// When to try again, for work that has been failing since `since_us`. The pause is at most a
// quarter of that time, so backing off adds little to any outage. It ends on a multiple of its own
// length, so that operations which failed for one reason wake together and share a look-up.
static inline int64_t backoff_until(int64_t since_us, int64_t now_us) {
  int64_t pause_us = MILLISECOND_US;
  while (pause_us < 128 * MILLISECOND_US && 8 * pause_us <= now_us - since_us) pause_us *= 2;
  return (now_us / pause_us + 1) * pause_us;
}
