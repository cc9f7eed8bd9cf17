// What an implementation of coordinator.h provides. Each embeds these structs in its own.
#pragma once

#include "common/base/thread.h"
#include "common/lease/coordinator.h"

typedef struct coordinator_methods {
  // Fills in `out`'s lease from `blank`.
  status *(*acquire)(coordinator *service, int64_t deadline_us, const lease *blank, lease **out);
  void (*release)(lease *held);
  status *(*register_server)(lease *held, server_entry self);
  status *(*list_servers)(lease *held, arena *pool, server_entry **servers, size_t *count);
  status *(*campaign)(lease *held, const char *address, bool *elected);
  status *(*find_master)(lease *held, arena *pool, const char **address);
  void (*close)(coordinator *service);
} coordinator_methods;

struct coordinator {
  const coordinator_methods *methods;
};

struct lease {
  coordinator *service;
  void (*on_change)(void *context);
  void *context;
  _Atomic int64_t valid_until_us;
  atomic_bool lost;
};

static inline void lease_notify(const lease *held) {
  if (held->on_change) held->on_change(held->context);
}

NEVER_NULL status *no_master_failure(void);
NEVER_NULL status *name_taken_failure(const char *name);
