#include "client/cli/transfer/progress.h"

#include "client/cli/text/numbers.h"
#include "common/base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define REDRAW_US (200 * MILLISECOND_US)
#define ERASE_LINE "\r\033[K"

progress progress_start(uint64_t total_bytes) {
  return (progress){.total_bytes = total_bytes,
                    .started_us = steady_time_us(),
                    .is_wanted = isatty(STDERR_FILENO)};
}

static double progress_seconds(const progress *meter) {
  return (double)(steady_time_us() - meter->started_us + 1) / SECOND_US;
}

void progress_advance(progress *meter, uint64_t added_bytes, uint64_t row_count) {
  meter->done_bytes += added_bytes;
  if (!meter->is_wanted || steady_time_us() - meter->shown_us < REDRAW_US) return;
  meter->shown_us = steady_time_us();
  meter->is_showing = true;
  double per_second = (double)meter->done_bytes / progress_seconds(meter);
  buffer line = {0};
  buffer_printf(&line, "%" PRIu64 " rows, %s, %s/s", row_count, ROUNDED_SIZE(meter->done_bytes),
                ROUNDED_SIZE((uint64_t)per_second));
  if (meter->done_bytes && meter->done_bytes <= meter->total_bytes) {
    uint64_t left = (uint64_t)((double)(meter->total_bytes - meter->done_bytes) / per_second);
    buffer_printf(&line, ", %.0f%%, %" PRIu64 "m%02" PRIu64 "s left",
                  100.0 * (double)meter->done_bytes / (double)meter->total_bytes, left / 60,
                  left % 60);
  }
  fprintf(stderr, ERASE_LINE "%s", buffer_string(&line));
  buffer_free(&line);
}

void progress_hide(progress *meter) {
  if (meter->is_showing) fputs(ERASE_LINE, stderr);
  meter->is_showing = false;
}
