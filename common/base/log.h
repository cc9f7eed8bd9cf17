// The servers' log: one event a line on standard error, with control characters escaped.
#pragma once

#include "common/base/status.h"

void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
// Takes `failure` and, unless it is NULL, logs it as a warning after the given context.
void log_failure(status *failure, const char *format, ...) PRINTF_LIKE(2);
