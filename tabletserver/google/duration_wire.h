// Lengths of time, between microseconds and Google's message.
#pragma once

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "google/protobuf/duration.pb-c.h"

#include <stdckdint.h>

static inline Google__Protobuf__Duration duration_to_wire(int64_t duration_us) {
  Google__Protobuf__Duration wire = GOOGLE__PROTOBUF__DURATION__INIT;
  wire.seconds = duration_us / SECOND_US;
  wire.nanos = (int32_t)(duration_us % SECOND_US * 1000);
  return wire;
}

// Drops parts of a microsecond. False if the result does not fit.
static inline bool duration_from_wire(const Google__Protobuf__Duration *wire,
                                      int64_t *duration_us) {
  return !ckd_mul(duration_us, wire->seconds, SECOND_US) &&
         !ckd_add(duration_us, *duration_us, wire->nanos / 1000);
}
