// Holds one ZooKeeper lease, and answers a command a line: lease ZOOKEEPER LEASE PATIENCE
#include "common/base/thread.h"
#include "common/base/units.h"
#include "common/lease/coordinator.h"

#include <stdio.h>

static void count_change(void *context) {
  (*(atomic_int *)context)++;
}

static status *list_servers(lease *held, arena *pool, buffer *reply) {
  server_entry *servers = NULL;
  size_t count = 0;
  TRY(lease_list_servers(held, pool, &servers, &count));
  for (size_t i = 0; i < count; i++) {
    buffer_printf(reply, "%s%s=%s", i ? " " : "", servers[i].name, servers[i].address);
  }
  return NULL;
}

static status *answer(lease *held, int changes, const char *line, arena *pool, buffer *reply) {
  char command[64] = "", first[64] = "", second[64] = "";
  sscanf(line, "%63s %63s %63s", command, first, second);
  const char *text = "";
  if (strcmp(command, "register") == 0) {
    TRY(lease_register_server(held, (server_entry){first, second}));
  } else if (strcmp(command, "servers") == 0) {
    TRY(list_servers(held, pool, reply));
  } else if (strcmp(command, "campaign") == 0) {
    bool elected = false;
    TRY(lease_campaign(held, first, &elected));
    text = elected ? "elected" : "standby";
  } else if (strcmp(command, "master") == 0) {
    TRY(lease_find_master(held, pool, &text));
  } else if (strcmp(command, "changes") == 0) {
    buffer_printf(reply, "%d", changes);
  } else {
    INVARIANT(strcmp(command, "state") == 0);
    text = lease_is_valid(held) ? "valid" : lease_is_lost(held) ? "lost" : "invalid";
  }
  buffer_append(reply, bytes_of_string(text));
  return NULL;
}

static void print_reply(status *failure, const char *text) {
  if (failure) printf("%s ", status_code_name(status_code_of(failure)));
  puts(failure ? status_message(failure) : text);
  fflush(stdout);
  status_free(failure);
}

int main(int argc, char **argv) {
  int64_t lease_us = 0, patience_us = 0;
  INVARIANT(argc == 4 && !parse_duration(argv[2], &lease_us) &&
            !parse_duration(argv[3], &patience_us));
  coordinator *service = NULL;
  lease *held = NULL;
  atomic_int changes = 0;
  status *failure = coordinator_open_zookeeper(argv[1], lease_us, NULL, &service);
  if (!failure) {
    failure = lease_acquire(service, deadline_after(patience_us), count_change, &changes, &held);
  }
  print_reply(failure, "acquired");

  char line[256];
  while (held && fgets(line, sizeof line, stdin)) {
    arena pool = {0};
    buffer reply = {0};
    failure = answer(held, changes, line, &pool, &reply);
    print_reply(failure, buffer_string(&reply));
    buffer_free(&reply);
    arena_free(&pool);
  }
  lease_release(held);
  coordinator_close(service);
  return 0;
}
