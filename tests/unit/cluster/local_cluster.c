#include "local_cluster.h"

#include "common/base/clock.h"
#include "common/base/random.h"

#include <stdio.h>

enum { FIRST_PORT = 18086 };

status *as_status(stele_error *error) {
  if (!error) return NULL;
  status *failure =
      status_new((status_code)stele_error_code(error), "%s", stele_error_message(error));
  stele_error_free(error);
  return failure;
}

static void note_fatal(void *context, status *failure) {
  ((member *)context)->gave_up = true;
  status_free(failure);
}

static status *start_role(local_cluster *cluster, member *self) {
  TRY(simulated_store_open(self->process, &self->storage));
  if (self == &cluster->members[MASTER]) {
    return master_start(&(master_options){.storage = self->storage,
                                          .coordination = cluster->coordination,
                                          .server = self->server,
                                          .address = self->address,
                                          .on_fatal = note_fatal,
                                          .context = self},
                        &self->catalog);
  }
  return tablet_server_start(&(tablet_server_options){.storage = self->storage,
                                                      .coordination = cluster->coordination,
                                                      .server = self->server,
                                                      .address = self->address,
                                                      .memory_bytes = 64 * MIB,
                                                      .on_fatal = note_fatal,
                                                      .context = self},
                             &self->tablets);
}

void cluster_launch(local_cluster *cluster, int index) {
  member *self = &cluster->members[index];
  self->process = simulated_process_new(cluster->disk);
  ASSERT_OK(rpc_server_open(self->address, NULL, &self->server));
  status *failure = start_role(cluster, self);
  if (failure) {
    status_free(failure);
    cluster_kill(cluster, index);
  } else {
    rpc_server_start(self->server);
  }
}

void cluster_kill(local_cluster *cluster, int index) {
  member *self = &cluster->members[index];
  if (!self->process) return;
  simulated_process_crash(self->process);
  if (self->catalog) master_stop(self->catalog);
  if (self->tablets) tablet_server_stop(self->tablets);
  rpc_server_close(self->server);
  if (self->catalog) master_free(self->catalog);
  tablet_server_free(self->tablets);
  if (self->storage) store_close(self->storage);
  memset(&self->process, 0, sizeof *self - offsetof(member, process));
}

void cluster_revive(local_cluster *cluster) {
  for (int i = 0; i < MEMBERS; i++) {
    member *each = &cluster->members[i];
    if (each->process && (each->gave_up || simulated_process_crashed(each->process))) {
      cluster_kill(cluster, i);
    }
  }
  for (int i = 0; i < MEMBERS; i++) {
    if (!cluster->members[i].process) cluster_launch(cluster, i);
  }
}

local_cluster *cluster_start(uint64_t seed) {
  local_cluster *cluster = NEW(local_cluster);
  cluster->disk = simulated_disk_new(seed);
  cluster->coordination = coordinator_open_local();
  // A loopback address of its own, so that a member finds its port free when it restarts.
  uint64_t host = random_id();
  for (int i = 0; i < MEMBERS; i++) {
    snprintf(cluster->members[i].address, sizeof cluster->members[i].address, "127.%d.%d.%d:%d",
             (int)(host % 200 + 1), (int)(host >> 16 & 255), (int)((host >> 32) % 200 + 1),
             FIRST_PORT + i);
  }
  cluster_revive(cluster);
  for (int i = FIRST_SERVER; i < MEMBERS; i++) {
    ck_assert(tablet_server_await_master(cluster->members[i].tablets, deadline_after(MINUTE_US)));
  }
  char *seeds = string_format("%s,%s", cluster->members[FIRST_SERVER].address,
                              cluster->members[SECOND_SERVER].address);
  SUCCEEDS(stele_client_open(&(stele_client_options){.servers = seeds, .timeout_us = STELE_MINUTE},
                             &cluster->client));
  free(seeds);
  cluster->table = stele_client_table(cluster->client, "t");
  return cluster;
}

void cluster_free(local_cluster *cluster) {
  stele_client_close(cluster->client);
  for (int i = MEMBERS - 1; i >= 0; i--) cluster_kill(cluster, i);
  coordinator_close(cluster->coordination);
  simulated_disk_free(cluster->disk);
  free(cluster);
}

static int present_owner(local_cluster *cluster, bytes row) {
  stele_tablet *tablets = NULL;
  size_t count = 0;
  SUCCEEDS(stele_table_tablets(cluster->table, NULL, &tablets, &count));
  const stele_tablet *holder = &tablets[count - 1];
  while (bytes_compare(bytes_of(holder->range.start.data, holder->range.start.size), row) > 0) {
    holder--;
  }
  int owner = SECOND_SERVER;
  while (owner > MASTER && strcmp(holder->server, cluster->members[owner].address) != 0) owner--;
  stele_free(tablets);
  return owner;
}

int cluster_owner(local_cluster *cluster, const char *row) {
  int owner;
  WAIT_UNTIL((owner = present_owner(cluster, bytes_of_string(row))) != MASTER);
  return owner;
}

void cluster_create_table(local_cluster *cluster) {
  const stele_change families[] = {{.kind = STELE_CREATE_FAMILY, .name = "a"},
                                   {.kind = STELE_CREATE_FAMILY, .name = "b", .group = "other"}};
  stele_bytes split = stele_text("m");
  SUCCEEDS(stele_table_create(
      cluster->table, &(stele_table_options){families, COUNT_OF(families), &split, 1, false},
      NULL));
}

void cluster_assert_sound(local_cluster *cluster) {
  stele_check_report *report = NULL;
  SUCCEEDS(stele_check(cluster->client, NULL, &report));
  ck_assert_msg(report->fault_count == 0, "check: %s", report->fault_count ? *report->faults : "");
  stele_free(report);
}
