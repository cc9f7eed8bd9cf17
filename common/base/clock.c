#include "common/base/clock.h"

#include <errno.h>
#include <time.h>

static int64_t read_clock_us(clockid_t id) {
  struct timespec now;
  clock_gettime(id, &now);
  return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

int64_t wall_time_us(void) {
  return read_clock_us(CLOCK_REALTIME);
}

int64_t steady_time_us(void) {
  return read_clock_us(CLOCK_BOOTTIME);
}

int64_t thread_cpu_time_us(void) {
  return read_clock_us(CLOCK_THREAD_CPUTIME_ID);
}

void sleep_us(int64_t duration_us) {
  struct timespec left = {duration_us / SECOND_US, duration_us % SECOND_US * 1000};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}
