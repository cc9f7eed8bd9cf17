// A file is born in a server's hands, may be named by the catalog, and passes from there into the
// hands of its tablets' next owners. So a listed file is garbage if no server holds it when asked,
// and the catalog names it at no moment from before the first server is asked until the last has
// answered. That holds only if this catalog was the true one throughout, so the fence is checked
// last. Garbage stays garbage, however long the master then sleeps before deleting it.
#include "master/garbage.h"

#include "common/base/string_list.h"
#include "common/wire/catalog_wire.h"
#include "master/catalog_record.h"

#define ASK_TIMEOUT_US (3 * SECOND_US)

// Asks all servers at once.
typedef struct inquiry {
  mutex lock; // Guards the rest.
  condition answered;
  size_t unanswered;
  map *suspects; // Each answer removes the names that it holds.
  status *failure;
} inquiry;

static void take_answer(void *context, status *failure, bytes reply) {
  inquiry *asking = context;
  arena pool = {0};
  Stele__V1__HeldFilesResponse *held = NULL;
  if (!failure) {
    failure = message_unpack(&pool, &stele__v1__held_files_response__descriptor, reply, &held);
  }
  mutex_lock(&asking->lock);
  for (size_t i = 0; !failure && i < held->n_names; i++) {
    map_remove(asking->suspects, bytes_of_string(held->names[i]));
  }
  asking->failure = status_first(asking->failure, failure);
  if (--asking->unanswered == 0) condition_signal(&asking->answered);
  mutex_unlock(&asking->lock);
  arena_free(&pool);
}

static void ask_server(inquiry *asking, rpc_client *calls, const catalog_server *server) {
  Stele__V1__HeldFilesRequest question = STELE__V1__HELD_FILES_REQUEST__INIT;
  question.server = server->name;
  buffer packed = {0};
  message_pack(&packed, &question.base);
  mutex_lock(&asking->lock);
  asking->unanswered++;
  mutex_unlock(&asking->lock);
  rpc_start(calls, server->address, HELD_FILES_METHOD, buffer_bytes(&packed),
            deadline_after(ASK_TIMEOUT_US), take_answer, asking);
  buffer_free(&packed);
}

static bool is_named(const catalog *state, const char *name) {
  return map_get(&state->files, bytes_of_string(name));
}

// Called with the leader's lock, which it gives up while it waits.
static status *clear_suspects(leader *active, rpc_client *calls, map *suspects) {
  string_list dropped = {0};
  active->state->dropped_files = &dropped;
  inquiry asking = {.suspects = suspects};
  MAP_FOREACH (catalog_server, server, &active->state->servers) {
    if (!server->dead) ask_server(&asking, calls, server);
  }
  mutex_unlock(&active->lock);
  mutex_lock(&asking.lock);
  while (asking.unanswered > 0) condition_wait(&asking.answered, &asking.lock);
  mutex_unlock(&asking.lock);
  mutex_lock(&active->lock);

  active->state->dropped_files = NULL;
  for (size_t i = 0; i < dropped.count; i++) {
    map_remove(suspects, bytes_of_string(dropped.items[i]));
  }
  string_list_free(&dropped);
  TRY(status_wrap(asking.failure, "asking the tablet servers which files they hold"));
  return leader_check_fence(active);
}

status *garbage_narrow_blobs(leader *active, rpc_client *calls, string_list *blobs, size_t *held) {
  map suspects = {0};
  mutex_lock(&active->lock);
  for (size_t i = 0; i < blobs->count; i++) {
    char *name = blobs->items[i];
    bool from_server = bytes_has_suffix(bytes_of_string(name), LITERAL(SSTABLE_SUFFIX)) ||
                       bytes_has_suffix(bytes_of_string(name), LITERAL(RESULT_FILE_SUFFIX));
    if (from_server && !is_named(active->state, name)) {
      map_put(&suspects, bytes_of_string(name), name);
    }
  }
  size_t suspect_count = suspects.count;
  status *failure = suspect_count ? clear_suspects(active, calls, &suspects) : NULL;
  *held = suspect_count - suspects.count;

  size_t kept = 0;
  for (size_t i = 0; i < blobs->count; i++) {
    char *name = blobs->items[i];
    if (map_remove(&suspects, bytes_of_string(name)) && !failure &&
        !is_named(active->state, name)) {
      blobs->items[kept++] = name;
    } else {
      free(name);
    }
  }
  blobs->count = kept;
  mutex_unlock(&active->lock);
  map_free(&suspects);
  return failure;
}

// A server takes its lease before it creates its log, so a log that is older than a list of leases
// without it will never have one. It is buried like any other, which makes the verdict binding on
// later masters.
static status *bury_strays(leader *active) {
  string_list journals = {0};
  arena pool = {0};
  map leases = {0};
  status *failure = store_list_journals(active->options->storage, &journals);
  if (!failure) failure = leader_list_leases(active, &pool, &leases);

  buffer record = {0};
  mutex_lock(&active->lock);
  for (size_t i = 0; i < journals.count && !failure; i++) {
    const char *name = journals.items[i];
    if (bytes_has_prefix(bytes_of_string(name), LITERAL(SERVER_NAME_PREFIX)) &&
        !map_get(&leases, bytes_of_string(name)) && !catalog_server_named(active->state, name)) {
      record_server(&record, (server_record){.name = name, .address = "", .dead = true});
    }
  }
  failure = status_first(failure, leader_write(active, &record));
  mutex_unlock(&active->lock);
  map_free(&leases);
  arena_free(&pool);
  string_list_free(&journals);
  return failure;
}

// No record can name such a log again, and the record that let it go is durable.
static status *delete_dead_logs(leader *active) {
  string_list names = {0};
  mutex_lock(&active->lock);
  MAP_FOREACH (catalog_server, server, &active->state->servers) {
    if (server->dead && !server->log_references) ARRAY_PUSH(&names, string_copy(server->name));
  }
  mutex_unlock(&active->lock);

  status *failure = NULL;
  buffer record = {0};
  for (size_t i = 0; i < names.count; i++) {
    status *undeleted = store_delete_journal(active->options->storage, names.items[i]);
    if (!undeleted) record_dropped_server(&record, names.items[i]);
    failure = status_first(failure, undeleted);
  }
  mutex_lock(&active->lock);
  failure = status_first(failure, leader_write(active, &record));
  mutex_unlock(&active->lock);
  string_list_free(&names);
  return failure;
}

status *garbage_delete_journals(leader *active) {
  mutex_lock(&active->lock);
  uint64_t generation = catalog_journal_generation(active->journal);
  mutex_unlock(&active->lock);
  // Each goes ahead whatever became of the last: on a full store, deleting is what helps.
  status *failure = catalog_journal_prune(active->options->storage, generation);
  failure = status_first(failure, bury_strays(active));
  return status_first(failure, delete_dead_logs(active));
}
