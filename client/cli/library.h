// Joins libstele's public types to the ones that the rest of the program uses.
#pragma once

#include "common/base/bytes.h"
#include "common/base/status.h"

#include <errno.h>
#include <stele.h>

static inline stele_bytes to_library(bytes raw) {
  return (stele_bytes){raw.data, raw.size};
}

static inline bytes from_library(stele_bytes raw) {
  return bytes_of(raw.data, raw.size);
}

// Takes `error`. The two sets of codes have the same numbers.
MUST_USE static inline status *status_of(stele_error *error) {
  if (!error) return NULL;
  status *failure =
      status_new((status_code)stele_error_code(error), "%s", stele_error_message(error));
  stele_error_free(error);
  return failure;
}

#define BAD_INPUT(...) status_new(STATUS_INVALID_ARGUMENT, __VA_ARGS__)

// Of this machine's files. UNAVAILABLE is kept for servers, since it tells a script to try again.
#define FILE_FAILURE(...) not_unavailable(status_from_errno(errno, __VA_ARGS__))
NEVER_NULL static inline status *not_unavailable(status *failure) {
  return status_is(failure, STATUS_UNAVAILABLE) ? status_recode(failure, STATUS_UNKNOWN) : failure;
}
