#include "tabletserver/tablet_server.h"

#include "common/base/log.h"
#include "tabletserver/cluster/incarnation.h"
#include "tabletserver/cluster/node_metrics.h"
#include "tabletserver/google/service.h"
#include "tabletserver/service/backup_files.h"
#include "tabletserver/service/data_service.h"
#include "tabletserver/service/load_service.h"
#include "tabletserver/service/master_service.h"

#define FIRST_REJOIN_US (10 * MILLISECOND_US)
#define LAST_REJOIN_US (2 * SECOND_US)
#define MIN_CALL_MEMORY_BYTES (64 * MIB)

struct tablet_server {
  tablet_server_options options;
  node home;
  master_service to_master;
  router *routes;
  google_service *google;
  backup_files *backups;
  load_service *loads;

  pthread_t supervisor;
  bool supervised;
  incarnation *life; // The supervisor's.
  event wake;
  atomic_bool leaving, hand_over;
};

// Returns once the incarnation has ended, with the failure if it is fatal.
static status *live(tablet_server *self) {
  while (!self->leaving && !incarnation_is_over(self->life)) event_wait(&self->wake, NO_DEADLINE);
  if (incarnation_is_over(self->life)) {
    self->home.leases_lost++;
    log_warning("%s has lost its lease or its log, and drops its tablets", self->life->host.name);
  } else if (self->hand_over) {
    incarnation_drain(self->life);
  }
  status *fatal = incarnation_end(self->life);
  self->life = NULL;
  return fatal;
}

static void supervise(void *argument) {
  tablet_server *self = argument;
  int64_t pause_us = 0;
  while (self->life || !self->leaving) {
    int64_t began_us = steady_time_us();
    status *fatal = self->life ? live(self) : NULL;
    if (fatal) {
      self->options.on_fatal(self->options.context, fatal);
      return;
    }
    bool lasted = steady_time_us() - began_us > LAST_REJOIN_US;
    pause_us = lasted ? 0 : MIN_OF(MAX_OF(2 * pause_us, FIRST_REJOIN_US), LAST_REJOIN_US);
    int64_t rejoin_us = deadline_after(pause_us);
    while (!self->leaving && event_wait(&self->wake, rejoin_us)) continue;
    if (self->leaving) return;
    log_failure(incarnation_begin(&self->home, &self->wake, &self->life), "cannot join yet");
  }
}

static void execute_locally(void *runner, const operation *request, operation_done *done,
                            void *context) {
  lanes_note_read(&((executor *)runner)->threads, runner, request);
  executor_run(runner, request, done, context);
}

static worker_pool *lane_for_request(void *argument, size_t request_bytes) {
  const lanes *threads = argument;
  bool gives_way = request_bytes >= BULK_MESSAGE_BYTES && lanes_must_give_way(threads, NULL);
  return gives_way ? threads->bulk : NULL;
}

static status *join_and_serve(tablet_server *self) {
  const tablet_server_options *options = &self->options;
  router_options routing = {.servers = options->address,
                            .beside = options->server,
                            .local = {options->address, execute_locally, &self->home.runner}};
  TRY(router_open(&routing, &self->routes));
  status *failure = incarnation_begin(&self->home, &self->wake, &self->life);
  // A full store is waited out: the supervisor goes on trying.
  if (!status_is(failure, STATUS_RESOURCE_EXHAUSTED)) TRY(failure);
  log_failure(failure, "cannot join until the store has room");
  self->supervisor = thread_start("supervisor", supervise, self);
  self->supervised = true;

  self->to_master = (master_service){&self->home, rpc_client_beside(options->server)};
  rpc_server_share(options->server, (rpc_sharing){.method_prefix = "/google.",
                                                  .limit_bytes = MAX_OF(options->memory_bytes / 8,
                                                                        MIN_CALL_MEMORY_BYTES),
                                                  .divert = lane_for_request,
                                                  .context = &self->home.runner.threads});
  data_service_add(options->server, &self->home);
  master_service_add(options->server, &self->to_master);
  self->loads = load_service_new(options->server, &self->home, self->to_master.calls);
  self->backups = backup_files_new(options->server, options->storage);
  self->google = google_service_new(options->server, self->routes);
  return NULL;
}

status *tablet_server_start(const tablet_server_options *options, tablet_server **out) {
  tablet_server *self = NEW(tablet_server);
  self->options = *options;
  node *home = &self->home;
  home->storage = options->storage;
  home->coordination = options->coordination;
  home->address = options->address;
  home->server = options->server;
  home->runner.guard = options->guard;
  home->memory_bytes = options->memory_bytes;
  home->engine = lsm_engine_new(&(lsm_options){.storage = options->storage,
                                               .memory_bytes = options->memory_bytes,
                                               .resident_bytes = options->resident_bytes});
  executor_init(&home->runner, home->engine, options->memory_bytes / 16);

  status *failure = join_and_serve(self);
  if (failure) {
    tablet_server_free(self);
    return failure;
  }
  *out = self;
  return NULL;
}

bool tablet_server_await_master(tablet_server *self, int64_t deadline_us) {
  return event_wait(&self->home.joined, deadline_us);
}

bool tablet_server_is_ready(void *self) {
  return node_is_ready(&((tablet_server *)self)->home);
}

void tablet_server_write_metrics(void *self, buffer *out) {
  node_write_metrics(&((tablet_server *)self)->home, out);
}

static void leave(tablet_server *self, bool hand_over) {
  if (!self->supervised) return;
  self->hand_over = hand_over;
  self->leaving = true;
  event_set(&self->wake);
  thread_join(self->supervisor);
  self->supervised = false;
}

void tablet_server_leave(tablet_server *self) {
  leave(self, true);
}

void tablet_server_stop(tablet_server *self) {
  leave(self, false);
  load_service_stop(self->loads);
  router_cancel(self->routes);
  rpc_client_cancel(self->to_master.calls);
}

void tablet_server_free(tablet_server *self) {
  if (!self) return;
  backup_files_free(self->backups);
  if (self->google) google_service_free(self->google);
  load_service_free(self->loads);
  if (self->routes) router_close(self->routes);
  rpc_client_free(self->to_master.calls);
  executor_destroy(&self->home.runner);
  lsm_engine_free(self->home.engine);
  free(self);
}
