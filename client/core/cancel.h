// What ends a call early: its deadline, or a token that any thread may trigger.
#pragma once

#include "common/base/thread.h"

#include <sys/queue.h>

// Counted and thread-safe.
typedef struct cancel_token cancel_token;

typedef struct call_limits {
  int64_t deadline_us;
  cancel_token *cancel; // Optional. Borrowed until the submitting call returns.
  uint64_t caller;      // In a server: the user for whom it calls, as in an operation.
} call_limits;

static inline call_limits until(int64_t deadline_us) {
  return (call_limits){.deadline_us = deadline_us};
}

cancel_token *cancel_token_new(void);
void cancel_token_trigger(cancel_token *token);
// These three accept NULL.
cancel_token *cancel_token_hold(cancel_token *token);
void cancel_token_release(cancel_token *token);
bool cancel_token_is_triggered(const cancel_token *token);

typedef struct cancel_watch {
  cancel_token *token;
  event *wake;
  LIST_ENTRY(cancel_watch) in_token;
} cancel_watch;

// Until the watch ends, it holds `token`, which may be NULL, and a trigger sets `wake`. Check for
// an earlier trigger after this call.
void cancel_watch_begin(cancel_watch *watch, cancel_token *token, event *wake);
void cancel_watch_end(cancel_watch *watch);
