// A load lives as long as its stream, and this server holds its files from the collector meanwhile.
//
// The master adds them only while the incarnation that began the load is alive, and so is still
// asked by the collector. In return the hold outlasts every request that the master might yet carry
// out: once one has gone unanswered, it is repeated until it succeeds or never can.
#include "tabletserver/service/load_service.h"

#include "common/base/random.h"
#include "common/base/worker_pool.h"
#include "common/wire/catalog_wire.h"
#include "common/wire/load_wire.h"
#include "stele/v1/cluster.pb-c.h"
#include "tabletserver/service/load_builder.h"

#define FIRST_ATTEMPT_US (10 * SECOND_US)
#define LAST_ATTEMPT_US (10 * MINUTE_US)
#define RETRY_US (100 * MILLISECOND_US)
enum { MAX_LOADS = 16 };

struct load_service {
  node *home;
  rpc_client *calls;
  worker_pool *workers;
  atomic_size_t load_count;
  atomic_bool stopping;
};

// Belongs to one thread at a time: a poller while a message is awaited, and then a worker.
typedef struct load {
  load_service *service;
  rpc_call *call;
  buffer message;
  bool stream_has_ended;
  uint64_t steps_done;

  // From the first step on.
  uint64_t table_id;
  char *holder; // The incarnation's name.
  load_builder *builder;
  bool may_be_added, is_added;
} load;

// ---- The steps

static status *find_rights(const load *self, arena *pool, const table_rights **out) {
  access_guard *guard = self->service->home->runner.guard;
  uint64_t caller = rpc_caller(self->call);
  *out = NULL;
  if (!guard || !caller) return NULL;
  return guard_table_rights(guard, caller, self->table_id, RIGHT_WRITE, pool, out);
}

// Counts `*out`.
static status *find_schema(const load *self, schema **out) {
  cluster_map *known = &self->service->home->known;
  mutex_lock(&known->lock);
  bool has_map = known->vouching != NULL;
  *out = has_map ? cluster_map_table(known, self->table_id) : NULL;
  if (*out) schema_hold(*out);
  mutex_unlock(&known->lock);
  if (*out) return NULL;
  if (has_map) return status_new(STATUS_NOT_FOUND, "the table has been deleted");
  return status_new(self->builder ? STATUS_ABORTED : STATUS_UNAVAILABLE,
                    "the tablet server is out of touch with the cluster");
}

static status *begin(load *self, uint64_t table_id, arena *pool) {
  node *home = self->service->home;
  self->table_id = table_id;
  const table_rights *rights;
  TRY(find_rights(self, pool, &rights));
  mutex_lock(&home->lock);
  self->holder = string_copy(home->name ? home->name : "");
  mutex_unlock(&home->lock);
  schema *table;
  TRY(find_schema(self, &table));
  self->builder = load_builder_new(home->engine, home->storage, table);
  schema_release(table);
  return NULL;
}

// Sets `may_be_added` if the master may have got the request, and has not refused it.
static status *ask_master(load *self, const Stele__V1__AddFilesRequest *request, int64_t time_us) {
  char *address = node_master_address(self->service->home);
  if (!address) return status_new(STATUS_UNAVAILABLE, "no master is running");
  arena pool = {0};
  Stele__V1__Done *reply;
  status *failure =
      rpc_invoke(self->service->calls, address, ADD_FILES_METHOD, &request->base,
                 deadline_after(time_us), &pool, &stele__v1__done__descriptor, &reply);
  self->may_be_added |= !rpc_is_unreachable(failure) && !load_was_refused(failure);
  arena_free(&pool);
  free(address);
  return failure;
}

static status *have_files_added(load *self, const manifest *files, arena *pool) {
  Stele__V1__AddFilesRequest request = STELE__V1__ADD_FILES_REQUEST__INIT;
  request.server = self->holder;
  request.table_id = self->table_id;
  request.files = manifest_to_wire(pool, files);
  request.request_id = random_id();
  for (int64_t attempt_us = FIRST_ATTEMPT_US;; sleep_us(RETRY_US)) {
    status *failure = ask_master(self, &request, attempt_us);
    // A dead server and a deleted table stay so.
    if (!failure || status_is(failure, STATUS_ABORTED) || status_is(failure, STATUS_NOT_FOUND)) {
      return failure;
    }
    if (self->service->stopping) return status_recode(failure, STATUS_UNAVAILABLE);
    bool is_wanted = status_is(failure, STATUS_UNAVAILABLE) && !rpc_is_cancelled(self->call);
    if (!self->may_be_added && !is_wanted) return failure;
    if (status_is(failure, STATUS_DEADLINE_EXCEEDED)) {
      attempt_us = MIN_OF(2 * attempt_us, LAST_ATTEMPT_US);
    }
    status_free(failure);
  }
}

static status *commit(load *self, arena *pool) {
  manifest files;
  TRY(status_recode(load_builder_finish(self->builder, &files), STATUS_ABORTED));
  const table_rights *rights;
  TRY(find_rights(self, pool, &rights));
  schema *latest;
  TRY(find_schema(self, &latest));
  status *failure = load_builder_confirm(self->builder, latest, rights);
  schema_release(latest);
  TRY(failure);
  if (files.file_count > 0) TRY(have_files_added(self, &files, pool));
  self->is_added = true;
  return NULL;
}

static status *malformed(void) {
  return status_new(STATUS_INVALID_ARGUMENT, "a step of the load is malformed, or out of turn");
}

static status *take_step(load *self, bytes encoded, arena *pool) {
  decoder in = decoder_of(encoded);
  wire_field step;
  if (!field_next(&in, &step) || in.rest.size > 0 || self->is_added) return malformed();
  if (!self->builder) {
    return step.key == LOAD_TABLE_ID_KEY ? begin(self, step.number, pool) : malformed();
  }
  if (step.key == LOAD_NEXT_PASS_KEY && step.number) return load_builder_next_pass(self->builder);
  if (step.key == LOAD_COMMIT_KEY && step.number) return commit(self, pool);
  if (step.key != LOAD_CELLS_KEY) return malformed();
  const table_rights *rights;
  TRY(find_rights(self, pool, &rights));
  return load_builder_add(self->builder, step.content, rights);
}

static status *take_steps(load *self) {
  decoder in = decoder_of(buffer_bytes(&self->message));
  for (wire_field field; field_next(&in, &field);) {
    if (field.key != LOAD_STEPS_KEY) continue;
    arena pool = {0};
    status *failure = take_step(self, field.content, &pool);
    arena_free(&pool);
    TRY(failure);
    buffer progress = {0};
    field_put_number(&progress, LOAD_STEPS_DONE_KEY, ++self->steps_done);
    rpc_stream_write(rpc_call_stream(self->call), buffer_bytes(&progress));
    buffer_free(&progress);
  }
  return in.failed ? malformed() : NULL;
}

// ---- The stream

static void receive_next(void *argument);

static void work(void *argument) {
  load *self = argument;
  status *failure = self->stream_has_ended
                        ? status_new(STATUS_ABORTED, "the load ended without a commit")
                        : take_steps(self);
  if (!failure && !self->is_added) {
    rpc_when_drained(self->call, receive_next, self);
    return;
  }
  load_builder_free(self->builder, self->may_be_added);
  self->service->load_count--;
  rpc_finish(self->call, failure);
  buffer_free(&self->message);
  free(self->holder);
  free(self);
}

static void on_message(void *argument, const bytes *message) {
  load *self = argument;
  self->stream_has_ended = !message;
  if (message) buffer_assign(&self->message, *message);
  worker_pool_submit(self->service->workers, work, self);
}

static void receive_next(void *argument) {
  load *self = argument;
  rpc_receive(self->call, on_message, self);
}

static void handle_load(void *context, rpc_call *call) {
  load_service *service = context;
  if (service->load_count++ >= MAX_LOADS) {
    service->load_count--;
    rpc_finish(call, status_new(STATUS_UNAVAILABLE, "the server is busy with %d other bulk loads",
                                MAX_LOADS));
    return;
  }
  load *self = NEW(load);
  *self = (load){.service = service, .call = call};
  receive_next(self);
}

load_service *load_service_new(rpc_server *server, node *home, rpc_client *calls) {
  load_service *self = NEW(load_service);
  self->home = home;
  self->calls = calls;
  self->workers = worker_pool_new("loader", MAX_LOADS);
  rpc_server_add_stream(server, LOAD_METHOD, handle_load, self);
  return self;
}

void load_service_stop(load_service *self) {
  self->stopping = true;
}

void load_service_free(load_service *self) {
  if (!self) return;
  worker_pool_free(self->workers);
  free(self);
}
