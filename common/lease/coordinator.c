#include "common/base/escape.h"
#include "common/lease/backend.h"

void coordinator_close(coordinator *service) {
  if (service) service->methods->close(service);
}

status *lease_acquire(coordinator *service, int64_t deadline_us, void (*on_change)(void *context),
                      void *context, lease **out) {
  lease blank = {.service = service, .on_change = on_change, .context = context};
  return service->methods->acquire(service, deadline_us, &blank, out);
}

void lease_release(lease *held) {
  if (held) held->service->methods->release(held);
}

bool lease_is_valid(const lease *held) {
  return steady_time_us() < held->valid_until_us && !held->lost;
}

bool lease_is_lost(const lease *held) {
  return held->lost;
}

status *lease_register_server(lease *held, server_entry self) {
  if (!*self.name || strpbrk(self.name, "/@") || strchr(self.address, '/')) {
    return status_new(STATUS_INVALID_ARGUMENT, "cannot register a server named \"%s\" at \"%s\"",
                      PRINTABLE(bytes_of_string(self.name)),
                      PRINTABLE(bytes_of_string(self.address)));
  }
  return held->service->methods->register_server(held, self);
}

status *lease_list_servers(lease *held, arena *pool, server_entry **servers, size_t *count) {
  return held->service->methods->list_servers(held, pool, servers, count);
}

status *lease_campaign(lease *held, const char *address, bool *elected) {
  *elected = false;
  return held->service->methods->campaign(held, address, elected);
}

status *lease_find_master(lease *held, arena *pool, const char **address) {
  return held->service->methods->find_master(held, pool, address);
}

status *no_master_failure(void) {
  return status_new(STATUS_NOT_FOUND, "no master is running");
}

status *name_taken_failure(const char *name) {
  return status_new(STATUS_ALREADY_EXISTS, "another lease has registered the server %s", name);
}
