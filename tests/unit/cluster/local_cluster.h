// A master and two tablet servers inside the test, each on its own handle to one simulated disk,
// and a libstele client of them.
#pragma once

#include "master/master.h"
#include "tabletserver/tablet_server.h"
#include "tests/support/simulated_disk.h"
#include "tests/support/testing.h"

#include <stele.h>

enum { MASTER, FIRST_SERVER, SECOND_SERVER, MEMBERS };

typedef struct member {
  char address[32];
  simulated_process *process; // NULL while it is stopped.
  store *storage;
  rpc_server *server;
  master *catalog;
  tablet_server *tablets;
  _Atomic bool gave_up;
} member;

typedef struct local_cluster {
  simulated_disk *disk;
  coordinator *coordination;
  member members[MEMBERS];
  stele_client *client;
  stele_table *table; // "t", not yet created.
} local_cluster;

// Returns once the master has both servers.
local_cluster *cluster_start(uint64_t seed);
void cluster_free(local_cluster *cluster);

// As SIGKILL would, unless it is stopped already.
void cluster_kill(local_cluster *cluster, int index);
// May leave it stopped, if a fault strikes it as it starts.
void cluster_launch(local_cluster *cluster, int index);
// Restarts the members that have crashed or given up, and starts those that are stopped.
void cluster_revive(local_cluster *cluster);

// The member that owns the row, once one does.
int cluster_owner(local_cluster *cluster, const char *row);
// Creates the table, with the families "a" and "b" in two locality groups, and a split at "m".
void cluster_create_table(local_cluster *cluster);
// That the catalog and every file are sound.
void cluster_assert_sound(local_cluster *cluster);

// Takes `error`.
MUST_USE status *as_status(stele_error *error);
#define SUCCEEDS(call) ASSERT_OK(as_status(call))
