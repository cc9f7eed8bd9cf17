// Servers on loopback that speak the data protocol from a script, and a client of them.
//
// They share one table, "t". Its rows are given by the test, and never change. A write only counts:
// its result has the number of writes applied so far. Like real servers, they apply a write id
// once.
#pragma once

#include "client/core/router.h"
#include "common/base/map.h"
#include "common/base/random.h"
#include "common/model/tablet_index.h"
#include "common/rpc/server.h"
#include "tests/support/testing.h"

#include <stele.h>

#define FAKE_TABLE "projects/local/instances/default/tables/t"

#define ASSERT_DONE(call) ASSERT_OK((status *)(call))
#define ASSERT_ERROR(call, code, text) ASSERT_FAILS((status *)(call), (status_code)(code), text)

enum { FAKE_SERVERS = 3, NO_OWNER = -1 };

typedef enum fake_action {
  SERVE,
  REFUSE,       // With `code`, applying nothing.
  FAIL_AFTER,   // With `code`, having applied it.
  IGNORE,       // Neither applies it nor answers.
  LOSE_REPLY,   // Applies it, and does not answer.
  BREAK_STREAM, // Applies it, and ends the stream.
  GARBLE_REPLY, // Applies it, and sends a malformed message.
} fake_action;

typedef struct fake_step {
  fake_action action;
  status_code code;
} fake_step;

typedef struct fake_row {
  bytes key;
  size_t cell_count; // Its qualifiers are 0, 1, ... in 4 big-endian bytes.
} fake_row;

typedef struct fake_write {
  bytes row, value;
  write_id id;
} fake_write;

typedef struct fake_cluster fake_cluster;

typedef struct fake_server {
  fake_cluster *cluster;
  int number;
  rpc_server *rpc;
  char *address;
  bool frozen; // Answers nothing.
  bool stale;  // Tells every look-up that it has the whole table.
} fake_server;

// Tests change it between fake_lock and fake_unlock, or while no call is in flight.
struct fake_cluster {
  mutex lock;
  arena pool;
  fake_server servers[FAKE_SERVERS];
  tablet_index tablets;
  uint64_t last_id;
  bool dropped;
  ARRAY(fake_row) rows; // Ascending.
  size_t cells_per_page;

  // Decides, under the lock, the fate of each operation that reaches its tablet's owner.
  fake_step (*script)(fake_cluster *cluster, const operation *request);
  rng chance;

  ARRAY(fake_write) applied;
  size_t operations, lookups, streams, most_ranges;
  uint64_t lowest_pending;
  ARRAY(rpc_call *) stalled;

  stele_client *client; // Its only seed is server 0.
  stele_table *table;
};

// One tablet, on server 1.
fake_cluster *fake_start(uint64_t seed);
void fake_stop(fake_cluster *cluster);
void fake_lock(fake_cluster *cluster);
void fake_unlock(fake_cluster *cluster);
// Reads a counter of the cluster under its lock.
size_t fake_count(fake_cluster *cluster, const size_t *counter);

// These need the lock.
void fake_add_row(fake_cluster *cluster, bytes key, size_t cell_count);
void fake_split(fake_cluster *cluster, bytes row);
void fake_move(fake_cluster *cluster, bytes row, int server);
void fake_merge_all(fake_cluster *cluster);

void fake_kill(fake_cluster *cluster, int server);
// Server 1 as a local_server, which answers before it returns.
local_server fake_local_server(fake_cluster *cluster);

// A script that splits, merges and moves tablets, and makes every kind of retryable trouble.
fake_step fake_turmoil(fake_cluster *cluster, const operation *request);
