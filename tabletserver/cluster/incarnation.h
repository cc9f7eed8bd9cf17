// One life of a tablet server: a name, a lease and a commit log. Three threads tend it: the
// follower takes the master's map, the committer tells the master of new files, and the housekeeper
// does what depends on time. When it ends, all its tablets are dropped, and the master recovers
// them.
#pragma once

#include "common/rpc/client.h"
#include "tabletserver/cluster/node.h"

typedef struct incarnation {
  node *home;
  tablet_host host;
  rpc_client *calls;
  pthread_t follower, committer, housekeeper;

  atomic_bool ending;
  event *supervisor; // Set when it may be over.
  event follower_wake, housekeeper_wake;
  status *fatal; // Why another incarnation would fare no better. The follower's until it ends.
  atomic_int_fast64_t master_heard_us;
} incarnation;

// Takes a lease and creates the log.
MUST_USE status *incarnation_begin(node *home, event *supervisor, incarnation **out);
// Any thread may call for the end.
void incarnation_give_up(incarnation *self);
bool incarnation_is_over(const incarnation *self);
// Hands every tablet over, for as long as a master answers.
void incarnation_drain(incarnation *self);
// Frees it, and returns its fatal failure, if any.
MUST_USE status *incarnation_end(incarnation *self);

// One try at a call to the master. Gives up the incarnation if the master says that it is over.
MUST_USE status *incarnation_call_master(incarnation *self, const char *method,
                                         const ProtobufCMessage *request, arena *pool,
                                         const ProtobufCMessageDescriptor *reply_type, void *reply);

// The bodies of the three threads.
void follow_master(void *argument);
void commit_tablets(void *argument);
void keep_house(void *argument);
