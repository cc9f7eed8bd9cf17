// Records what tablet servers have flushed, compacted and released.
#include "common/wire/catalog_wire.h"
#include "master/catalog_record.h"
#include "master/methods.h"

// Commits that share a record. They are from different servers, and so about different tablets.
typedef struct batch {
  buffer record;
  map calls; // By their server's name.
} batch;

static bool names_log(const manifest *contents, log_ref wanted) {
  for (size_t i = 0; i < contents->log_count; i++) {
    if (contents->logs[i].epoch == wanted.epoch && !strcmp(contents->logs[i].name, wanted.name)) {
      return true;
    }
  }
  return false;
}

// A commit can only drop logs, and cannot drop the one that the owner goes on writing to.
static void keep_logs(arena *pool, const catalog_tablet *tablet, bool release,
                      manifest *committed) {
  log_ref *logs = ARENA_NEW(pool, log_ref, tablet->contents.log_count);
  size_t count = 0;
  for (size_t i = 0; i < tablet->contents.log_count; i++) {
    log_ref log = tablet->contents.logs[i];
    if (names_log(committed, log) || (!release && log.epoch == tablet->epoch)) logs[count++] = log;
  }
  committed->logs = logs;
  committed->log_count = count;
}

static void add_tablet(const leader *self, buffer *record, const catalog_server *server,
                       const Stele__V1__TabletCommit *commit) {
  const catalog_tablet *tablet = catalog_tablet_by_id(self->state, commit->id);
  if (!tablet || tablet->owner != server || tablet->epoch != commit->epoch) return;
  arena pool = {0};
  tablet_entry entry = tablet_entry_of(tablet);
  entry.contents = manifest_from_wire(&pool, commit->manifest);
  keep_logs(&pool, tablet, commit->release, &entry.contents);
  if (commit->release) {
    entry.owner = "";
    entry.release = false;
  }
  record_tablet(record, &entry);
  arena_free(&pool);
}

static void write_batch(leader *self, batch *pending) {
  status *failure = leader_write(self, &pending->record);
  MAP_FOREACH (request, call, &pending->calls) call->failure = status_copy(failure);
  status_free(failure);
  map_free(&pending->calls);
}

static status *add_commit(leader *self, batch *pending, request *call) {
  const Stele__V1__CommitRequest *commit = call->message;
  catalog_server *server;
  TRY(find_caller(self, commit->store_id, commit->server, &server));
  for (size_t i = 0; i < commit->n_tablets; i++) {
    if (commit->tablets[i]->manifest) continue;
    return status_new(STATUS_INVALID_ARGUMENT, "a tablet is committed without a manifest");
  }
  if (map_get(&pending->calls, bytes_of_string(server->name))) write_batch(self, pending);
  server->leaving = server->leaving || commit->draining;
  if (commit->sequence <= server->commit_sequence) return NULL;

  server_record advanced = server_record_of(server);
  advanced.commit_sequence = commit->sequence;
  advanced.log_floor = MAX_OF(server->log_floor, commit->log_floor);
  record_server(&pending->record, advanced);
  for (size_t i = 0; i < commit->n_tablets; i++) {
    add_tablet(self, &pending->record, server, commit->tablets[i]);
  }
  map_put(&pending->calls, bytes_of_string(server->name), call);
  return NULL;
}

void record_commits(leader *self, request_queue *arrivals) {
  batch pending = {0};
  request *call;
  TAILQ_FOREACH (call, arrivals, link) {
    if (call->method->caller != FROM_COMMIT || call->failure) continue;
    call->failure = add_commit(self, &pending, call);
  }
  write_batch(self, &pending);
}

status *acknowledge_commit(leader *self, request *call) {
  (void)self;
  call->reply = message_new(&call->pool, &stele__v1__commit_response__descriptor);
  return NULL;
}
