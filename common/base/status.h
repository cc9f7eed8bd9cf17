// The one error type. A `status *` is NULL for success; otherwise its holder must return it, hand
// it over or free it.
#pragma once

#include "common/base/memory.h"

typedef enum status_code {
  // gRPC's codes, with its numbers.
  STATUS_OK = 0,
  STATUS_CANCELLED = 1,
  STATUS_UNKNOWN = 2,
  STATUS_INVALID_ARGUMENT = 3,
  STATUS_DEADLINE_EXCEEDED = 4,
  STATUS_NOT_FOUND = 5,
  STATUS_ALREADY_EXISTS = 6,
  STATUS_PERMISSION_DENIED = 7,
  STATUS_RESOURCE_EXHAUSTED = 8,
  STATUS_FAILED_PRECONDITION = 9,
  STATUS_ABORTED = 10,
  STATUS_OUT_OF_RANGE = 11,
  STATUS_UNIMPLEMENTED = 12,
  STATUS_INTERNAL = 13,
  STATUS_UNAVAILABLE = 14,
  STATUS_DATA_LOSS = 15,
  STATUS_UNAUTHENTICATED = 16,
  // Stele's own. As the status of a whole gRPC call they become UNAVAILABLE.
  STATUS_OUTCOME_UNKNOWN = 100, // A write may or may not have taken effect.
  STATUS_NOT_SERVING = 101,     // Nothing was done: look the tablet up again and retry.
  STATUS_FENCED = 102,          // The journal was sealed; its writer has been replaced.
  STATUS_WOULD_BLOCK = 103,     // Nothing was done: repeat on a thread that may wait.
} status_code;

typedef struct status status;

NEVER_NULL status *status_new(status_code code, const char *format, ...) PRINTF_LIKE(2);
// Appends strerror's text. A full disk is RESOURCE_EXHAUSTED, a missing file NOT_FOUND, and so on.
NEVER_NULL status *status_from_errno(int error_number, const char *format, ...) PRINTF_LIKE(2);
// Allocates nothing.
NEVER_NULL status *status_would_block(void);

// Takes `cause` and puts "context: " before its message. NULL stays NULL.
MUST_USE status *status_wrap(status *cause, const char *format, ...) PRINTF_LIKE(2);
// Takes `cause` and gives it another code. NULL stays NULL.
MUST_USE status *status_recode(status *cause, status_code code);
// Takes both and keeps the earlier failure.
MUST_USE status *status_first(status *earlier, status *later);
// Takes `failure`, and makes it a success if it has the code `harmless`.
MUST_USE status *status_unless(status *failure, status_code harmless);
MUST_USE status *status_copy(const status *original);
void status_free(status *failure);

status_code status_code_of(const status *failure);
// Borrowed from `failure`; empty for success.
const char *status_message(const status *failure);
const char *status_code_name(status_code code);

static inline bool status_is(const status *failure, status_code code) {
  return failure && status_code_of(failure) == code;
}

// Returns from the calling function if `expression` fails.
#define TRY(expression)                                                                            \
  do {                                                                                             \
    status *failure_ = (expression);                                                               \
    if (failure_) return failure_;                                                                 \
  } while (0)
