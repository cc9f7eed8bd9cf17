#include "common/base/status.h"

#include <errno.h>
#include <string.h>

struct status {
  status_code code;
  char *message;
};

static const status would_block = {STATUS_WOULD_BLOCK, "the operation has to wait"};

static status *status_adopt(status_code code, char *message) {
  status *failure = NEW(status);
  *failure = (status){code, message};
  return failure;
}

static status *status_with_cause(status_code code, const char *cause, const char *format,
                                 va_list arguments) __attribute__((format(printf, 3, 0)));
static status *status_with_cause(status_code code, const char *cause, const char *format,
                                 va_list arguments) {
  char *context = string_format_list(format, arguments);
  status *failure = status_adopt(code, string_format("%s: %s", context, cause));
  free(context);
  return failure;
}

status *status_new(status_code code, const char *format, ...) {
  INVARIANT(code != STATUS_OK);
  va_list arguments;
  va_start(arguments, format);
  status *failure = status_adopt(code, string_format_list(format, arguments));
  va_end(arguments);
  return failure;
}

static status_code code_for_errno(int error_number) {
  switch (error_number) {
    case ENOENT:
      return STATUS_NOT_FOUND;
    case EEXIST:
      return STATUS_ALREADY_EXISTS;
    case EACCES:
    case EPERM:
    case EROFS:
      return STATUS_PERMISSION_DENIED;
    case ENOSPC:
    case EDQUOT:
    case EMFILE:
    case ENFILE:
      return STATUS_RESOURCE_EXHAUSTED;
    case ENOTDIR:
    case EISDIR:
    case ENAMETOOLONG:
      return STATUS_INVALID_ARGUMENT;
    default:
      return STATUS_UNAVAILABLE;
  }
}

status *status_from_errno(int error_number, const char *format, ...) {
  char space[128];
  const char *cause = strerror_r(error_number, space, sizeof space);
  va_list arguments;
  va_start(arguments, format);
  status *failure = status_with_cause(code_for_errno(error_number), cause, format, arguments);
  va_end(arguments);
  return failure;
}

status *status_would_block(void) {
  return (status *)&would_block;
}

status *status_wrap(status *cause, const char *format, ...) {
  if (!cause || cause == &would_block) return cause;
  va_list arguments;
  va_start(arguments, format);
  status *failure = status_with_cause(cause->code, cause->message, format, arguments);
  va_end(arguments);
  status_free(cause);
  return failure;
}

status *status_recode(status *cause, status_code code) {
  if (!cause) return NULL;
  status *failure = status_new(code, "%s", cause->message);
  status_free(cause);
  return failure;
}

status *status_first(status *earlier, status *later) {
  if (!earlier) return later;
  status_free(later);
  return earlier;
}

status *status_unless(status *failure, status_code harmless) {
  if (!status_is(failure, harmless)) return failure;
  status_free(failure);
  return NULL;
}

status *status_copy(const status *original) {
  return original ? status_adopt(original->code, string_copy(original->message)) : NULL;
}

void status_free(status *failure) {
  if (!failure || failure == &would_block) return;
  free(failure->message);
  free(failure);
}

status_code status_code_of(const status *failure) {
  return failure ? failure->code : STATUS_OK;
}

const char *status_message(const status *failure) {
  return failure ? failure->message : "";
}

const char *status_code_name(status_code code) {
#define NAME(suffix) [STATUS_##suffix] = #suffix
  static const char *const names[] = {
      NAME(OK),
      NAME(CANCELLED),
      NAME(UNKNOWN),
      NAME(INVALID_ARGUMENT),
      NAME(DEADLINE_EXCEEDED),
      NAME(NOT_FOUND),
      NAME(ALREADY_EXISTS),
      NAME(PERMISSION_DENIED),
      NAME(RESOURCE_EXHAUSTED),
      NAME(FAILED_PRECONDITION),
      NAME(ABORTED),
      NAME(OUT_OF_RANGE),
      NAME(UNIMPLEMENTED),
      NAME(INTERNAL),
      NAME(UNAVAILABLE),
      NAME(DATA_LOSS),
      NAME(UNAUTHENTICATED),
      NAME(OUTCOME_UNKNOWN),
      NAME(NOT_SERVING),
      NAME(FENCED),
      NAME(WOULD_BLOCK),
  };
#undef NAME
  return (size_t)code < COUNT_OF(names) && names[code] ? names[code] : "UNKNOWN";
}
