// What --http serves: health, readiness, metrics and the status page.
#pragma once

#include "common/base/buffer.h"
#include "common/daemon/daemon.h"

// A master or a tablet server in this process. The functions run on any thread.
typedef struct monitored_role {
  void *role;
  bool (*is_ready)(void *role);
  void (*write_metrics)(void *role, buffer *out);
} monitored_role;

typedef struct monitor monitor;

// NULL if there is no --http, or if it cannot be served, which fails the process. `roles` is
// copied; what it points to is borrowed.
monitor *monitor_start(daemon_process *process, const monitored_role *roles, size_t role_count);
// Before the roles are freed, and before the gRPC server closes.
void monitor_stop(monitor *self);
