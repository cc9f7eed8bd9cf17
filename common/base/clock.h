// Time, always in microseconds.
#pragma once

#include <stdint.h>

#define MILLISECOND_US INT64_C(1000)
#define SECOND_US INT64_C(1000000)
#define MINUTE_US (60 * SECOND_US)
#define NO_DEADLINE INT64_MAX

// Since the Unix epoch. May step either way.
int64_t wall_time_us(void);
// CLOCK_BOOTTIME: never steps, and counts suspension. Every deadline is on this clock.
int64_t steady_time_us(void);
// What the calling thread has used.
int64_t thread_cpu_time_us(void);

static inline int64_t deadline_after(int64_t timeout_us) {
  int64_t now = steady_time_us();
  return timeout_us >= NO_DEADLINE - now ? NO_DEADLINE : now + timeout_us;
}

void sleep_us(int64_t duration_us);
