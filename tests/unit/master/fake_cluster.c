#include "fake_cluster.h"

#include "common/base/string_list.h"
#include "tests/support/testing.h"

// A connection made to a master as it closes may never be answered.
#define HEARTBEAT_TIMEOUT_US (3 * SECOND_US)
#define RETRY_US (2 * MILLISECOND_US)

fake_cluster cluster;

static store *open_store(simulated_process *process) {
  store *storage;
  ASSERT_OK(simulated_store_open(process, &storage));
  return storage;
}

// ---- Masters

static void keep_fatal(void *self, status *failure) {
  ((test_master *)self)->fatal = failure;
}

test_master *start_master(coordinator *coordination) {
  test_master *self = NEW(test_master);
  self->process = simulated_process_new(cluster.disk);
  self->storage = open_store(self->process);
  ASSERT_OK(rpc_server_open("127.0.0.1:0", NULL, &self->server));
  self->address = arena_copy_string(&cluster.pool, rpc_server_address(self->server));
  ASSERT_OK(master_start(&(master_options){.storage = self->storage,
                                           .coordination = coordination,
                                           .server = self->server,
                                           .address = self->address,
                                           .on_fatal = keep_fatal,
                                           .context = self},
                         &self->running));
  rpc_server_start(self->server);
  ARRAY_PUSH(&cluster.masters, self);
  return self;
}

void stop_master(test_master *self) {
  if (!self->running) return;
  master_stop(self->running);
  rpc_server_close(self->server);
  master_free(self->running);
  store_close(self->storage);
  self->running = NULL;
}

static bool is_active(const test_master *self) {
  Stele__V1__ListServersRequest request = STELE__V1__LIST_SERVERS_REQUEST__INIT;
  Stele__V1__ListServersResponse *reply = NULL;
  status *failure = call_master(ADMIN_METHOD("ListServers"), &request,
                                &stele__v1__list_servers_response__descriptor, &reply);
  bool active = !failure && strcmp(reply->master, self->address) == 0;
  status_free(failure);
  return active;
}

void await_active(const test_master *self) {
  cluster.master_address = self->address;
  WAIT_UNTIL(is_active(self));
}

// ---- Fake servers

static void answer_inquiry(fake_server *self, rpc_call *call) {
  char *name = (char *)self->held_file;
  Stele__V1__HeldFilesResponse reply = STELE__V1__HELD_FILES_RESPONSE__INIT;
  reply.names = &name;
  reply.n_names = name != NULL;
  if (self->inquiries_fail) {
    rpc_finish(call, status_new(STATUS_UNAVAILABLE, "not now"));
  } else {
    rpc_reply(call, &reply.base);
  }
}

static void receive_inquiry(void *context, rpc_call *call, bytes request) {
  (void)request;
  fake_server *self = context;
  mutex_lock(&self->lock);
  if (self->inquiries_wait) {
    ARRAY_PUSH(&self->waiting_inquiries, call);
  } else {
    answer_inquiry(self, call);
  }
  self->inquiries++;
  mutex_unlock(&self->lock);
}

void fake_answer_inquiries(fake_server *self) {
  mutex_lock(&self->lock);
  self->inquiries_wait = false;
  while (self->waiting_inquiries.count > 0) {
    answer_inquiry(self, self->waiting_inquiries.items[--self->waiting_inquiries.count]);
  }
  mutex_unlock(&self->lock);
}

static void forget_tablet(fake_server *self, uint64_t id) {
  for (size_t i = 0; i < self->tablets.count; i++) {
    if (self->tablets.items[i]->id != id) continue;
    self->tablets.items[i] = self->tablets.items[--self->tablets.count];
  }
}

static void apply_update(fake_server *self, const Stele__V1__MapUpdate *update) {
  INVARIANT(update->version >= self->version);
  mutex_lock(&self->lock);
  self->whole_maps += update->complete;
  if (update->complete || update->n_dropped_tables) self->tablets.count = 0;
  for (size_t i = 0; i < update->n_dropped_tablets; i++) {
    forget_tablet(self, update->dropped_tablets[i]);
  }
  for (size_t i = 0; i < update->n_tablets; i++) {
    forget_tablet(self, update->tablets[i]->id);
    ARRAY_PUSH(&self->tablets, update->tablets[i]);
  }
  self->version = update->version;
  mutex_unlock(&self->lock);
}

static status *heartbeat(fake_server *self) {
  Stele__V1__HeartbeatRequest request = STELE__V1__HEARTBEAT_REQUEST__INIT;
  request.store_id = store_id(cluster.storage);
  request.server = self->name;
  request.address = (char *)self->address;
  request.map_version = self->version;
  Stele__V1__MapUpdate *update = NULL;
  TRY(rpc_invoke(self->calls, cluster.master_address, HEARTBEAT_METHOD, &request.base,
                 deadline_after(HEARTBEAT_TIMEOUT_US), &self->updates,
                 &stele__v1__map_update__descriptor, &update));
  apply_update(self, update);
  return NULL;
}

static void follow(void *argument) {
  fake_server *self = argument;
  while (!self->stopping) {
    status *failure = self->frozen ? status_new(STATUS_CANCELLED, "frozen") : heartbeat(self);
    self->last_answer = status_code_of(failure);
    if (failure) sleep_us(RETRY_US);
    status_free(failure);
  }
}

static void ignore_change(void *context) {
  (void)context;
}

fake_server *fake_new(void) {
  fake_server *self = NEW(fake_server);
  self->name = string_format(SERVER_NAME_PREFIX "%zu", cluster.servers.count);
  ASSERT_OK(rpc_server_open("127.0.0.1:0", NULL, &self->server));
  self->address = rpc_server_address(self->server);
  rpc_server_add(self->server, HELD_FILES_METHOD, receive_inquiry, self);
  rpc_server_start(self->server);
  ASSERT_OK(lease_acquire(cluster.coordination, NO_DEADLINE, ignore_change, NULL, &self->held));
  ASSERT_OK(lease_register_server(self->held, (server_entry){self->name, self->address}));
  ASSERT_OK(journal_create(cluster.storage, self->name, &self->log));
  self->calls = rpc_client_new(NULL);
  self->frozen = true;
  self->follower = thread_start("fake", follow, self);
  ARRAY_PUSH(&cluster.servers, self);
  return self;
}

fake_server *fake_start(void) {
  fake_server *self = fake_new();
  self->frozen = false;
  WAIT_UNTIL(self->version > 0);
  return self;
}

void fake_kill(fake_server *self) {
  self->frozen = true;
  if (self->held) lease_release(self->held);
  self->held = NULL;
}

static void fake_free(fake_server *self) {
  self->stopping = true;
  rpc_client_cancel(self->calls);
  thread_join(self->follower);
  rpc_client_free(self->calls);
  fake_kill(self);
  fake_answer_inquiries(self);
  rpc_server_close(self->server);
  journal_close(self->log);
  arena_free(&self->updates);
  ARRAY_FREE(&self->tablets);
  ARRAY_FREE(&self->waiting_inquiries);
  free(self->name);
  free(self);
}

const Stele__V1__TabletState *fake_tablet(fake_server *self, const char *start) {
  const Stele__V1__TabletState *found = NULL;
  mutex_lock(&self->lock);
  for (size_t i = 0; i < self->tablets.count; i++) {
    const Stele__V1__TabletState *each = self->tablets.items[i];
    if (bytes_equal(bytes_from_wire(each->start), bytes_of_string(start))) found = each;
  }
  mutex_unlock(&self->lock);
  return found;
}

const Stele__V1__TabletState *fake_await(fake_server *self, const char *start, uint64_t epoch) {
  const Stele__V1__TabletState *tablet;
  WAIT_UNTIL((tablet = fake_tablet(self, start)) && tablet->epoch == epoch && tablet->manifest);
  ck_assert_str_eq(tablet->owner, self->name);
  return tablet;
}

const Stele__V1__TabletState *fake_await_release(fake_server *self, const char *start) {
  const Stele__V1__TabletState *tablet;
  WAIT_UNTIL((tablet = fake_tablet(self, start)) && tablet->release && tablet->manifest);
  return tablet;
}

status *fake_commit(fake_server *self, const Stele__V1__TabletState *tablet, const char *file,
                    bool release) {
  file_ref named = {file, {bytes_from_wire(tablet->start), bytes_from_wire(tablet->end)}, 1000, 0};
  Stele__V1__TabletCommit commit = STELE__V1__TABLET_COMMIT__INIT, *commits[] = {&commit};
  commit.id = tablet->id;
  commit.epoch = tablet->epoch;
  commit.release = release;
  commit.manifest =
      manifest_to_wire(&cluster.pool, &(manifest){.files = &named, .file_count = file != NULL});
  Stele__V1__CommitRequest request = STELE__V1__COMMIT_REQUEST__INIT;
  request.store_id = store_id(cluster.storage);
  request.server = self->name;
  request.sequence = ++self->commit_sequence;
  request.log_floor = self->log_floor;
  request.n_tablets = 1;
  request.tablets = commits;
  return ask_master(COMMIT_METHOD, &request);
}

// ---- Calls

status *call_master(const char *method, const void *request,
                    const ProtobufCMessageDescriptor *reply_type, void *reply) {
  return rpc_invoke(cluster.calls, cluster.master_address, method, request,
                    deadline_after(MINUTE_US), &cluster.pool, reply_type, reply);
}

static void note_answer(void *context, status *failure, bytes reply) {
  (void)reply;
  background_call *call = context;
  call->failure = failure;
  call->finished = true;
}

background_call *start_call(const char *method, const void *request, int64_t timeout_us) {
  background_call *call = ARENA_NEW(&cluster.pool, background_call, 1);
  buffer packed = {0};
  message_pack(&packed, request);
  rpc_start(cluster.calls, cluster.master_address, method, buffer_bytes(&packed),
            deadline_after(timeout_us), note_answer, call);
  buffer_free(&packed);
  return call;
}

status *finish_call(background_call *call) {
  WAIT_UNTIL(call->finished);
  return call->failure;
}

status *ask_master(const char *method, const void *request) {
  Stele__V1__Done *ignored;
  return call_master(method, request, &stele__v1__done__descriptor, &ignored);
}

void create_table(const char *split) {
  ProtobufCBinaryData key = bytes_to_wire(bytes_of_string(split ? split : ""));
  Stele__V1__CreateTableRequest request = STELE__V1__CREATE_TABLE_REQUEST__INIT;
  request.table = TABLE;
  request.splits = &key;
  request.n_splits = split != NULL;
  ASSERT_OK(ask_master(ADMIN_METHOD("CreateTable"), &request));
}

Stele__V1__TabletRequest tablet_request(const char *row) {
  Stele__V1__TabletRequest request = STELE__V1__TABLET_REQUEST__INIT;
  request.table = TABLE;
  request.row = bytes_to_wire(bytes_of_string(row));
  return request;
}

Stele__V1__ListTabletsResponse *list_tablets(void) {
  Stele__V1__ListTabletsRequest request = STELE__V1__LIST_TABLETS_REQUEST__INIT;
  request.table = TABLE;
  Stele__V1__ListTabletsResponse *reply = NULL;
  ASSERT_OK(call_master(ADMIN_METHOD("ListTablets"), &request,
                        &stele__v1__list_tablets_response__descriptor, &reply));
  return reply;
}

Stele__V1__CheckResponse *check_cluster(void) {
  Stele__V1__CheckRequest request = STELE__V1__CHECK_REQUEST__INIT;
  Stele__V1__CheckResponse *reply = NULL;
  ASSERT_OK(
      call_master(ADMIN_METHOD("Check"), &request, &stele__v1__check_response__descriptor, &reply));
  return reply;
}

// ---- The store

void write_blob(const char *name) {
  ASSERT_OK(store_write_blob(cluster.storage, name, LITERAL("contents")));
}

static bool is_listed(status *(*list)(store *storage, string_list *names), const char *name) {
  string_list names = {0};
  ASSERT_OK(list(cluster.storage, &names));
  bool found = sorted_strings_contain(&names, name);
  string_list_free(&names);
  return found;
}

bool blob_exists(const char *name) {
  return is_listed(store_list_blobs, name);
}

bool journal_exists(const char *name) {
  return is_listed(store_list_journals, name);
}

void cluster_set_up(void) {
  cluster = (fake_cluster){.disk = simulated_disk_new(test_seed()),
                           .coordination = coordinator_open_local(),
                           .calls = rpc_client_new(NULL)};
  cluster.storage = open_store(simulated_process_new(cluster.disk));
  await_active(start_master(cluster.coordination));
}

void cluster_tear_down(void) {
  for (size_t i = 0; i < cluster.masters.count; i++) {
    stop_master(cluster.masters.items[i]);
    status_free(cluster.masters.items[i]->fatal);
    free(cluster.masters.items[i]);
  }
  for (size_t i = 0; i < cluster.servers.count; i++) fake_free(cluster.servers.items[i]);
  ARRAY_FREE(&cluster.masters);
  ARRAY_FREE(&cluster.servers);
  rpc_client_free(cluster.calls);
  coordinator_close(cluster.coordination);
  store_close(cluster.storage);
  simulated_disk_free(cluster.disk);
  arena_free(&cluster.pool);
}
