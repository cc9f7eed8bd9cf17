// The client library's blocking calls have no time limit, so each call here is an asynchronous one
// and a timed wait.
#include "common/lease/zookeeper_session.h"

#include "common/base/thread.h"

#include <errno.h>
#include <sys/queue.h>

#define THREADED
#include <zookeeper/zookeeper.h>

#define CALL_TIMEOUT_US (3 * SECOND_US)
#define CLOSE_GRACE_US (250 * MILLISECOND_US)

// Outlives its caller's wait, since the answer may come later.
typedef struct call {
  zookeeper_session *session;
  LIST_ENTRY(call) link;
  bool answered, abandoned;
  int result;
  string_list strings; // A node's data, or its children.
  int64_t owner_id;
  zoo_op_result_t operation_result;
} call;

struct zookeeper_session {
  const char *hosts;
  zhandle_t *handle;
  bool has_secret;
  void (*on_event)(void *context, session_event what);
  void *context;

  mutex lock; // Guards the fields below, and the calls. Not held across the library's functions.
  condition changed;
  LIST_HEAD(, call) calls;
  int64_t id, granted_us;
  bool connected, expired, interrupted;
};

static void on_watch(zhandle_t *handle, int type, int state, const char *path, void *context) {
  (void)path;
  zookeeper_session *session = context;
  session_event what =
      type == ZOO_CHILD_EVENT ? SESSION_CHILDREN_WATCH_FIRED : SESSION_NODE_WATCH_FIRED;
  if (type == ZOO_SESSION_EVENT) {
    what = SESSION_CHANGED;
    mutex_lock(&session->lock);
    session->connected = state == ZOO_CONNECTED_STATE;
    session->expired |= state == ZOO_EXPIRED_SESSION_STATE || state == ZOO_AUTH_FAILED_STATE;
    if (session->connected) {
      session->id = zoo_client_id(handle)->client_id;
      session->granted_us = zoo_recv_timeout(handle) * MILLISECOND_US;
    }
    condition_broadcast(&session->changed);
    mutex_unlock(&session->lock);
  }
  session->on_event(session->context, what);
}

// Left alone, the library writes a hundred lines a second during an outage.
static void silence_library(void) {
  zoo_set_debug_level((ZooLogLevel)0);
}

status *session_open(const char *hosts, const char *secret, int64_t timeout_us,
                     void (*on_event)(void *context, session_event what), void *context,
                     zookeeper_session **out) {
  static pthread_once_t silenced = PTHREAD_ONCE_INIT;
  pthread_once(&silenced, silence_library);

  zookeeper_session *session = NEW(zookeeper_session);
  *session = (zookeeper_session){.hosts = hosts, .on_event = on_event, .context = context};

  // The library's threads inherit this mask.
  sigset_t before = thread_block_signals();
  session->handle =
      zookeeper_init(hosts, on_watch, (int)(timeout_us / MILLISECOND_US), NULL, session, 0);
  int error_number = errno;
  pthread_sigmask(SIG_SETMASK, &before, NULL);

  if (!session->handle) {
    free(session);
    bool unresolved = error_number == ENOENT || error_number == EINVAL;
    return status_new(STATUS_UNAVAILABLE, "cannot reach ZooKeeper at %s: %s", hosts,
                      unresolved ? "a host name does not resolve" : strerror(error_number));
  }
  if (secret) {
    // The library keeps this, and sends it first on each connection.
    char *login = string_format("stele:%s", secret);
    zoo_add_auth(session->handle, "digest", login, (int)strlen(login), NULL, NULL);
    free(login);
    session->has_secret = true;
  }
  *out = session;
  return NULL;
}

void session_interrupt(zookeeper_session *session) {
  mutex_lock(&session->lock);
  session->interrupted = true;
  condition_broadcast(&session->changed);
  mutex_unlock(&session->lock);
}

static void call_free(call *finished) {
  string_list_free(&finished->strings);
  free(finished);
}

void session_close(zookeeper_session *session) {
  if (!session) return;
  // The library forgets to free a call that is unanswered when it closes.
  int64_t deadline_us = deadline_after(CLOSE_GRACE_US);
  mutex_lock(&session->lock);
  while (!LIST_EMPTY(&session->calls) &&
         condition_wait_until(&session->changed, &session->lock, deadline_us)) {
  }
  mutex_unlock(&session->lock);

  zookeeper_close(session->handle);
  for (call *next, *each = LIST_FIRST(&session->calls); each; each = next) {
    next = LIST_NEXT(each, link);
    call_free(each);
  }
  free(session);
}

bool session_is_expired(zookeeper_session *session) {
  mutex_lock(&session->lock);
  bool expired = session->expired;
  mutex_unlock(&session->lock);
  return expired;
}

int64_t session_granted_us(zookeeper_session *session) {
  mutex_lock(&session->lock);
  int64_t granted_us = session->granted_us;
  mutex_unlock(&session->lock);
  return granted_us;
}

static status *status_of_result(const zookeeper_session *session, int result, const char *path) {
  switch (result) {
    case ZOK:
      return NULL;
    case ZNONODE:
      return status_new(STATUS_NOT_FOUND, "ZooKeeper at %s has no node %s", session->hosts, path);
    case ZNOAUTH:
    case ZINVALIDACL:
      return status_new(STATUS_PERMISSION_DENIED, "ZooKeeper at %s denies access to %s",
                        session->hosts, path);
    case ZBADARGUMENTS:
    case ZNOCHILDRENFOREPHEMERALS:
      return status_new(STATUS_INVALID_ARGUMENT, "ZooKeeper at %s refuses the path %s: %s",
                        session->hosts, path, zerror(result));
    default:
      return status_new(STATUS_UNAVAILABLE, "cannot reach ZooKeeper at %s: %s", session->hosts,
                        result == ZCONNECTIONLOSS ? "not connected" : zerror(result));
  }
}

// Why no answer can be expected, or ZOK. Needs the lock.
static int obstacle(const zookeeper_session *session) {
  if (session->interrupted) return ZCLOSING;
  if (session->expired) return ZSESSIONEXPIRED;
  return session->connected ? ZOK : ZCONNECTIONLOSS;
}

// Asks the library too: it learns of an expiry before on_watch does, and leaks a multi that it
// then refuses.
static status *check_connected(zookeeper_session *session) {
  mutex_lock(&session->lock);
  int result = obstacle(session);
  mutex_unlock(&session->lock);
  if (zoo_state(session->handle) == ZOO_EXPIRED_SESSION_STATE) result = ZSESSIONEXPIRED;
  return status_of_result(session, result, "");
}

static call *call_start(zookeeper_session *session) {
  call *pending = NEW(call);
  pending->session = session;
  mutex_lock(&session->lock);
  LIST_INSERT_HEAD(&session->calls, pending, link);
  mutex_unlock(&session->lock);
  return pending;
}

typedef struct answer {
  string_list strings;
  bool is_own;
} answer;

// `submitted` is what the library returned for the request. Fills `out`, if given, on success.
static int call_finish(call *pending, int submitted, answer *out) {
  zookeeper_session *session = pending->session;
  int64_t deadline_us = deadline_after(CALL_TIMEOUT_US);
  mutex_lock(&session->lock);
  // Only these two mean for certain that the library kept no reference to the call.
  bool refused = submitted == ZBADARGUMENTS || submitted == ZINVALIDSTATE;
  while (submitted == ZOK && !pending->answered && obstacle(session) == ZOK &&
         condition_wait_until(&session->changed, &session->lock, deadline_us)) {
  }

  int result = submitted != ZOK ? submitted : obstacle(session);
  if (pending->answered) result = pending->result;
  if (pending->answered || refused) {
    if (out && result == ZOK) {
      *out = (answer){pending->strings, pending->owner_id == session->id};
      pending->strings = (string_list){0};
    }
    LIST_REMOVE(pending, link);
    call_free(pending);
  } else {
    pending->abandoned = true;
    if (result == ZOK) result = ZOPERATIONTIMEOUT;
  }
  mutex_unlock(&session->lock);
  return result;
}

static void on_answer(int result, const void *data) {
  call *pending = (call *)data;
  zookeeper_session *session = pending->session;
  mutex_lock(&session->lock);
  pending->answered = true;
  pending->result = result;
  bool late = pending->abandoned;
  if (late) {
    LIST_REMOVE(pending, link);
    call_free(pending);
  }
  condition_broadcast(&session->changed);
  mutex_unlock(&session->lock);
  if (late) session->on_event(session->context, SESSION_CHANGED);
}

static void on_created(int result, const char *path, const void *data) {
  (void)path;
  on_answer(result == ZNODEEXISTS ? ZOK : result, data);
}

static void on_watching(int result, const struct Stat *stat, const void *data) {
  (void)stat;
  on_answer(result == ZNONODE ? ZOK : result, data);
}

static void on_read(int result, const char *value, int size, const struct Stat *stat,
                    const void *data) {
  call *pending = (call *)data;
  if (result == ZOK) {
    ARRAY_PUSH(&pending->strings, size > 0 ? string_format("%.*s", size, value) : string_copy(""));
    pending->owner_id = stat->ephemeralOwner;
  }
  on_answer(result, data);
}

static void on_children(int result, const struct String_vector *names, const void *data) {
  call *pending = (call *)data;
  for (int i = 0; result == ZOK && i < names->count; i++) {
    ARRAY_PUSH(&pending->strings, string_copy(names->data[i]));
  }
  on_answer(result, data);
}

static status *create_node(zookeeper_session *session, const char *path, const char *data,
                           int mode) {
  TRY(check_connected(session));
  call *pending = call_start(session);
  bool closed = session->has_secret && mode == ZOO_EPHEMERAL;
  int submitted =
      zoo_acreate(session->handle, path, data, (int)strlen(data),
                  closed ? &ZOO_CREATOR_ALL_ACL : &ZOO_OPEN_ACL_UNSAFE, mode, on_created, pending);
  return status_of_result(session, call_finish(pending, submitted, NULL), path);
}

status *session_create_persistent(zookeeper_session *session, const char *path) {
  return create_node(session, path, "", 0);
}

status *session_create_ephemeral(zookeeper_session *session, const char *path, const char *data) {
  return create_node(session, path, data, ZOO_EPHEMERAL);
}

status *session_protect(zookeeper_session *session, const char *path) {
  if (!session->has_secret) return NULL;
  TRY(check_connected(session));
  call *pending = call_start(session);
  int submitted = zoo_aset_acl(session->handle, path, -1, &ZOO_CREATOR_ALL_ACL, on_answer, pending);
  return status_of_result(session, call_finish(pending, submitted, NULL), path);
}

status *session_sync(zookeeper_session *session, const char *path) {
  TRY(check_connected(session));
  call *pending = call_start(session);
  zoo_op_t check;
  zoo_check_op_init(&check, path, -1);
  int submitted =
      zoo_amulti(session->handle, 1, &check, &pending->operation_result, on_answer, pending);
  return status_of_result(session, call_finish(pending, submitted, NULL), path);
}

status *session_read(zookeeper_session *session, const char *path, arena *pool,
                     node_contents *out) {
  TRY(check_connected(session));
  call *pending = call_start(session);
  answer reply = {0};
  int result = call_finish(pending, zoo_aget(session->handle, path, 0, on_read, pending), &reply);
  if (reply.strings.count) {
    *out = (node_contents){arena_copy_string(pool, reply.strings.items[0]), reply.is_own};
  }
  string_list_free(&reply.strings);
  return status_of_result(session, result, path);
}

status *session_watch_node(zookeeper_session *session, const char *path) {
  TRY(check_connected(session));
  call *pending = call_start(session);
  int submitted = zoo_aexists(session->handle, path, 1, on_watching, pending);
  return status_of_result(session, call_finish(pending, submitted, NULL), path);
}

status *session_watch_children(zookeeper_session *session, const char *path, string_list *names) {
  TRY(check_connected(session));
  call *pending = call_start(session);
  answer reply = {0};
  int submitted = zoo_aget_children(session->handle, path, 1, on_children, pending);
  int result = call_finish(pending, submitted, &reply);
  *names = reply.strings;
  return status_of_result(session, result, path);
}
