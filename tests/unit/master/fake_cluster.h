// Real masters on a simulated disk, and scripted tablet servers that reach them over gRPC.
#pragma once

#include "common/base/thread.h"
#include "common/rpc/client.h"
#include "common/wire/catalog_wire.h"
#include "master/master.h"
#include "stele/v1/admin.pb-c.h"
#include "tests/support/simulated_disk.h"

#define TABLE "projects/p/instances/i/tables/t"

typedef struct test_master {
  simulated_process *process;
  store *storage;
  rpc_server *server;
  const char *address;
  master *running;
  status *_Atomic fatal;
} test_master;

// It heartbeats by itself, and commits only when the test says so.
typedef struct fake_server {
  char *name;
  const char *address;
  lease *held;
  journal *log;
  rpc_server *server;
  rpc_client *calls;
  pthread_t follower;
  uint64_t commit_sequence, log_floor; // For the next commit.

  atomic_bool stopping;
  atomic_bool frozen; // It sends no more heartbeats.
  _Atomic uint64_t version;
  _Atomic status_code last_answer;
  atomic_size_t whole_maps, inquiries;
  const char *_Atomic held_file; // Or NULL.
  atomic_bool inquiries_fail, inquiries_wait;

  mutex lock; // Guards the rest.
  arena updates;
  ARRAY(Stele__V1__TabletState *) tablets; // The map, of one table.
  ARRAY(rpc_call *) waiting_inquiries;
} fake_server;

typedef struct fake_cluster {
  simulated_disk *disk;
  store *storage; // The fake servers' and the test's.
  coordinator *coordination;
  rpc_client *calls;
  arena pool; // Holds replies until the test ends.
  ARRAY(test_master *) masters;
  ARRAY(fake_server *) servers;
  const char *_Atomic master_address; // Where all calls go.
} fake_cluster;

extern fake_cluster cluster;

// A fixture, with one master.
void cluster_set_up(void);
void cluster_tear_down(void);

test_master *start_master(coordinator *coordination);
void stop_master(test_master *self);
// Sends calls to `self` from now on, once it is the active master.
void await_active(const test_master *self);

// With a lease and a log, but no heartbeat yet.
fake_server *fake_new(void);
// Returns once the master has admitted it.
fake_server *fake_start(void);
// Gives up the lease, as a crash does in the end. The log stays open.
void fake_kill(fake_server *self);
// The tablet that starts at `start` in the server's map, or NULL. Valid until the test ends.
const Stele__V1__TabletState *fake_tablet(fake_server *self, const char *start);
// Waits until the tablet is the server's, at `epoch`.
const Stele__V1__TabletState *fake_await(fake_server *self, const char *start, uint64_t epoch);
const Stele__V1__TabletState *fake_await_release(fake_server *self, const char *start);
// Commits a manifest with no log and with `file`, which may be NULL.
MUST_USE status *fake_commit(fake_server *self, const Stele__V1__TabletState *tablet,
                             const char *file, bool release);
void fake_answer_inquiries(fake_server *self);

// `reply` is as for rpc_invoke.
MUST_USE status *call_master(const char *method, const void *request,
                             const ProtobufCMessageDescriptor *reply_type, void *reply);

// A call that goes on beside the test.
typedef struct background_call {
  atomic_bool finished;
  status *failure;
} background_call;

background_call *start_call(const char *method, const void *request, int64_t timeout_us);
MUST_USE status *finish_call(background_call *call);
// For a call whose reply is of no interest.
MUST_USE status *ask_master(const char *method, const void *request);

// Creates TABLE, split at `split` unless that is NULL.
void create_table(const char *split);
Stele__V1__TabletRequest tablet_request(const char *row);
Stele__V1__ListTabletsResponse *list_tablets(void);
Stele__V1__CheckResponse *check_cluster(void);

void write_blob(const char *name);
bool blob_exists(const char *name);
bool journal_exists(const char *name);
