// What a tablet server keeps from one incarnation to the next, and its services share.
#pragma once

#include "tabletserver/cluster/cluster_map.h"
#include "tabletserver/tablet/executor.h"

typedef struct node {
  // Fixed.
  store *storage;
  coordinator *coordination;
  const char *address;
  const struct rpc_server *server;
  uint64_t memory_bytes;
  lsm_engine *engine;

  executor runner;
  cluster_map known;
  log_meter logged;
  _Atomic uint64_t leases_lost;
  atomic_bool draining;
  event joined; // Set whenever the master has answered.

  mutex lock;                      // Guards the rest.
  char *name;                      // Of the present incarnation, or NULL.
  char *master_address;            // NULL while it is not known.
  string_list uncommitted_results; // Result files written for a commit that is not yet answered.
} node;

// A copy, for free(); NULL while it is not known.
char *node_master_address(node *self);
// Copies `address`, which may be NULL.
void node_set_master_address(node *self, const char *address);
void node_set_name(node *self, const char *name);

// The blobs that the collector must spare. ABORTED unless `name` is the present incarnation.
MUST_USE status *node_list_held_files(node *self, const char *name, string_list *files);
