// A fault at every change that a cluster makes to its disk during each kind of work. What crashes
// is restarted at once, and the client must notice nothing: every acknowledged write is there, none
// in part or twice, and nothing deleted returns.
#include "common/base/thread.h"
#include "common/rpc/client.h"
#include "ledger.h"

#include <stdio.h>

typedef struct trial {
  local_cluster *cluster;
  ledger book;
  mutex members_lock;
  event finished;
} trial;

static void keep_reviving(void *argument) {
  trial *self = argument;
  while (!event_wait(&self->finished, deadline_after(MILLISECOND_US))) {
    mutex_lock(&self->members_lock);
    cluster_revive(self->cluster);
    mutex_unlock(&self->members_lock);
  }
}

// An I/O error may fail the administration that meets it, which then succeeds when asked again.
#define ADMINISTER(call)                                                                           \
  do {                                                                                             \
    status *first_ = as_status(call);                                                              \
    if (first_) SUCCEEDS(call);                                                                    \
    status_free(first_);                                                                           \
  } while (0)

static void write_and_roll(trial *self) {
  ledger_write(&self->book, 10);
}

static void flush(trial *self) {
  ADMINISTER(stele_table_flush(self->cluster->table, NULL));
}

static void compact(trial *self) {
  ADMINISTER(stele_table_compact(self->cluster->table, NULL));
}

static void recover(trial *self) {
  int owner = cluster_owner(self->cluster, "d");
  mutex_lock(&self->members_lock);
  cluster_kill(self->cluster, owner);
  mutex_unlock(&self->members_lock);
  ledger_write(&self->book, 1);
  flush(self);
}

static void split(trial *self) {
  ADMINISTER(stele_table_split(self->cluster->table, stele_text("g"), NULL));
}

static void merge(trial *self) {
  ADMINISTER(stele_table_merge(self->cluster->table, stele_text("m"), NULL));
}

static void move(trial *self) {
  int other = FIRST_SERVER + SECOND_SERVER - cluster_owner(self->cluster, "d");
  // It fails if the destination is the one to crash.
  stele_error_free(stele_table_move(self->cluster->table, stele_text("d"),
                                    self->cluster->members[other].address, NULL));
}

static const struct {
  const char *name;
  void (*run)(trial *self);
} phases[] = {
    {"writes and log rolls", write_and_roll},
    {"flush", flush},
    {"compaction", compact},
    {"recovery", recover},
    {"split", split},
    {"merge", merge},
    {"move", move},
};

// False if the work ended before that step.
static bool run_trial(size_t phase, disk_fault_effect effect, uint64_t step) {
  trial self = {.cluster = cluster_start(test_seed() + step)};
  local_cluster *cluster = self.cluster;
  self.book.table = cluster->table;
  cluster_create_table(cluster);
  ledger_write(&self.book, 6);
  SUCCEEDS(stele_table_flush(cluster->table, NULL));
  ledger_write(&self.book, 5);

  pthread_t reviver = thread_start("reviver", keep_reviving, &self);
  size_t fault = simulated_disk_arm(
      cluster->disk, (disk_fault){.effect = effect, .calls = CALL_CHANGES, .skip = step});
  phases[phase].run(&self);
  simulated_disk_resume(cluster->disk, fault);
  bool struck = simulated_disk_struck(cluster->disk, fault);
  ledger_verify(&self.book);

  // What was put right after the fault must be durable too.
  simulated_disk_cut_power(cluster->disk);
  ledger_verify(&self.book);
  ledger_write(&self.book, 1);
  cluster_assert_sound(cluster);
  event_set(&self.finished);
  thread_join(reviver);
  cluster_free(cluster);
  return struck;
}

START_TEST(nothing_is_lost_at_any_step) {
  // Keeps gRPC from starting and stopping with each trial.
  rpc_client *bystander = rpc_client_new(NULL);
  uint64_t step = 0;
  for (; run_trial((size_t)_i, DISK_POWER_CUT, step); step++) {
    // One process crashes, or only sees an I/O error; which of the two goes by the seed.
    run_trial((size_t)_i, (test_seed() + step) % 2 ? DISK_CRASH : DISK_FAIL, step);
  }
  printf("%s: %llu steps\n", phases[_i].name, (unsigned long long)step);
  ck_assert_uint_gt(step, 10);
  rpc_client_free(bystander);
}

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, nothing_is_lost_at_any_step, 0, COUNT_OF(phases));
}
