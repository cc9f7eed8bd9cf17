// A cached read takes about a microsecond, so two looks at the precise clock would show. Every
// request is timed by the kernel's coarse clock, which finds the slow ones. The precise clock times
// a thread's first few requests in each coarse tick, and a sample of the rest.
#include "tabletserver/tablet/request_meter.h"

#include "common/base/escape.h"
#include "common/base/log.h"

#include <inttypes.h>
#include <time.h>

#define SLOW_US (500 * MILLISECOND_US)
#define SLOW_LOG_INTERVAL_US (5 * SECOND_US)
// The period is a prime, so that it does not fall in step with a client's own cycle.
enum { TIMED_IN_EACH_TICK = 8, SAMPLE_PERIOD = 17, KEPT_ROW_BYTES = 48 };
// gRPC's codes keep their numbers as slots, and Stele's own follow them.
enum { FIRST_OWN_SLOT = STATUS_UNAUTHENTICATED + 1 };

typedef struct watched {
  request_meter *meter;
  tablet_set *tablets;
  operation_done *done;
  void *context;
  uint64_t tablet_id;
  int64_t began_coarse_us, began_us;
  unsigned weight; // In the histogram. If it is 0, `began_us` is not set.
  bool is_read;
  size_t row_size;
  uint8_t row[KEPT_ROW_BYTES];
} watched;

static int64_t coarse_time_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

static unsigned draw_weight(int64_t coarse_us) {
  static thread_local struct {
    int64_t tick_us;
    unsigned timed, passed;
  } sampler;
  if (coarse_us != sampler.tick_us) {
    sampler.tick_us = coarse_us;
    sampler.timed = 0;
  }
  if (sampler.timed < TIMED_IN_EACH_TICK) {
    sampler.timed++;
    return 1;
  }
  return ++sampler.passed % SAMPLE_PERIOD == 0 ? SAMPLE_PERIOD : 0;
}

static size_t slot_of(status_code code) {
  size_t slot =
      code < STATUS_OUTCOME_UNKNOWN ? code : code - STATUS_OUTCOME_UNKNOWN + FIRST_OWN_SLOT;
  return slot < METERED_CODES ? slot : STATUS_UNKNOWN;
}

static status_code code_of(size_t slot) {
  return slot < FIRST_OWN_SLOT ? slot : slot - FIRST_OWN_SLOT + STATUS_OUTCOME_UNKNOWN;
}

static char *table_name(const watched *request) {
  tablet *subject = tablet_set_enter(request->tablets, request->tablet_id);
  if (!subject) return string_copy("a tablet that has left");
  mutex_lock(&subject->lock);
  char *name = string_copy(subject->table->name);
  mutex_unlock(&subject->lock);
  tablet_leave(subject);
  return name;
}

static void note_slow(const watched *request, int64_t now_us, const status *failure) {
  request_meter *meter = request->meter;
  uint64_t count = atomic_fetch_add(&meter->slow, 1) + 1;
  int64_t quiet_until_us = meter->quiet_until_us;
  if (now_us < quiet_until_us ||
      !atomic_compare_exchange_strong(&meter->quiet_until_us, &quiet_until_us,
                                      now_us + SLOW_LOG_INTERVAL_US)) {
    return;
  }
  char *table = table_name(request);
  log_warning("slow %s: %" PRId64 " ms at row '%s%s' of %s, %s; %" PRIu64 " more since the last",
              request->is_read ? "read" : "write",
              (now_us - request->began_coarse_us) / MILLISECOND_US,
              PRINTABLE(bytes_of(request->row, MIN_OF(request->row_size, KEPT_ROW_BYTES))),
              request->row_size > KEPT_ROW_BYTES ? "..." : "", table,
              status_code_name(status_code_of(failure)),
              count - atomic_exchange(&meter->slow_when_logged, count) - 1);
  free(table);
}

static void on_done(void *argument, status *failure, const operation_result *result) {
  watched *request = argument;
  request_meter *meter = request->meter;
  counter_add(request->is_read ? &meter->reads : &meter->writes, 1);
  if (failure) {
    atomic_fetch_add(&meter->failures[slot_of(status_code_of(failure))], 1);
  } else if (request->is_read) {
    counter_add(&meter->read_bytes, result->cells.size);
  }
  if (request->weight) {
    latency_note(request->is_read ? &meter->read_latency : &meter->write_latency,
                 steady_time_us() - request->began_us, request->weight);
  }
  int64_t now_us = coarse_time_us();
  if (now_us - request->began_coarse_us >= SLOW_US) note_slow(request, now_us, failure);
  request->done(request->context, failure, result);
  free(request);
}

void request_meter_watch(request_meter *meter, tablet_set *tablets, const operation *request,
                         operation_done **done, void **context) {
  bool is_read = request->kind == OPERATION_READ;
  if (!is_read && request->kind != OPERATION_WRITE) return;
  bytes row = !is_read                   ? request->write.row
              : request->read.rows.count ? request->read.rows.ranges[0].start
                                         : NO_BYTES;
  watched *added = allocate(sizeof *added);
  added->meter = meter;
  added->tablets = tablets;
  added->done = *done;
  added->context = *context;
  added->tablet_id = request->tablet_id;
  added->is_read = is_read;
  added->row_size = row.size;
  bytes_put(added->row, bytes_of(row.data, MIN_OF(row.size, KEPT_ROW_BYTES)));
  added->began_coarse_us = coarse_time_us();
  added->weight = draw_weight(added->began_coarse_us);
  if (added->weight) added->began_us = steady_time_us();
  *done = on_done;
  *context = added;
}

void request_meter_write(const request_meter *meter, buffer *out) {
  metrics_counter(out, "reads_total", "Reads answered. Each page of a scan is one.",
                  (double)counter_read(&meter->reads));
  metrics_counter(out, "writes_total", "Writes of a row answered.",
                  (double)counter_read(&meter->writes));
  metrics_counter(out, "read_bytes_total", "Bytes of cells that reads returned.",
                  (double)counter_read(&meter->read_bytes));
  metrics_histogram(out, "read_seconds", "Time to answer a read; sampled under load.",
                    &meter->read_latency);
  metrics_histogram(out, "write_seconds", "Time to answer a write; sampled under load.",
                    &meter->write_latency);
  metrics_counter(out, "slow_requests_total", "Reads and writes that took 500 ms or more.",
                  (double)meter->slow);
  metrics_heading(out, "request_errors_total", "counter", "Reads and writes that failed.");
  for (size_t slot = 1; slot < METERED_CODES; slot++) {
    metrics_sample(out, "request_errors_total", "code", status_code_name(code_of(slot)),
                   (double)meter->failures[slot]);
  }
}
