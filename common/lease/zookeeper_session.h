// One ZooKeeper session, with calls that wait for a bounded time. Thread-safe.
//
// Every call is UNAVAILABLE while the session is disconnected or expired, and when no answer comes
// in time; a create that fails so may still take effect.
#pragma once

#include "common/base/arena.h"
#include "common/base/status.h"

typedef struct zookeeper_session zookeeper_session;

typedef enum session_event {
  SESSION_CHANGED, // It connected, disconnected or expired, or an answer came too late.
  SESSION_NODE_WATCH_FIRED,
  SESSION_CHILDREN_WATCH_FIRED,
} session_event;

// Starts to connect. `hosts` is borrowed. `on_event` runs on the client library's thread.
// With a `secret`, its ephemeral nodes are closed to sessions that have another.
MUST_USE status *session_open(const char *hosts, const char *secret, int64_t timeout_us,
                              void (*on_event)(void *context, session_event what), void *context,
                              zookeeper_session **out);
// Fails the calls that are waiting, and all later ones.
void session_interrupt(zookeeper_session *session);
// After the last call has returned. `on_event` does not run after this returns.
void session_close(zookeeper_session *session);

bool session_is_expired(zookeeper_session *session);
// The timeout that the server granted; 0 until the first connection.
int64_t session_granted_us(zookeeper_session *session);

// Both succeed if the node exists already, whoever made it.
MUST_USE status *session_create_persistent(zookeeper_session *session, const char *path);
MUST_USE status *session_create_ephemeral(zookeeper_session *session, const char *path,
                                          const char *data);

// Closes a node in the same way. Does nothing in a session with no secret.
MUST_USE status *session_protect(zookeeper_session *session, const char *path);

// Passes a transaction that changes nothing through the leader and a quorum. Unlike ZooKeeper's
// own sync, which a deposed leader still answers, this proves that the session is alive and that
// later reads see all that was committed before. NOT_FOUND if there is no node at `path`.
MUST_USE status *session_sync(zookeeper_session *session, const char *path);

typedef struct node_contents {
  const char *data;
  bool is_own; // Ephemeral, and made by this session.
} node_contents;

// NOT_FOUND if there is no such node.
MUST_USE status *session_read(zookeeper_session *session, const char *path, arena *pool,
                              node_contents *out);
// Each leaves a watch that fires once. A node may be watched before it exists.
MUST_USE status *session_watch_node(zookeeper_session *session, const char *path);
MUST_USE status *session_watch_children(zookeeper_session *session, const char *path,
                                        string_list *names);
