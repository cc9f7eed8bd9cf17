// What the three server programs share: flags, signals, the port, the coordinator, the exit code.
#pragma once

#include "common/base/thread.h"
#include "common/daemon/security.h"
#include "common/daemon/settings.h"
#include "common/lease/coordinator.h"
#include "common/rpc/server.h"
#include "common/store/store.h"

typedef struct daemon_process {
  const daemon_kind *kind;
  daemon_settings settings;
  server_security security;
  coordinator *coordination;
  rpc_server *server; // Bound, for `serve` to start.
  const char *address;
  store *storage; // For `serve` to open.

  status *_Atomic fatal;
  bool signalled;
} daemon_process;

// Sets the process up, runs `serve`, and closes what is left open. The exit code is 0 after a
// signal, 2 for bad flags, and 1 for any other failure.
int daemon_main(const daemon_kind *kind, status *(*serve)(daemon_process *process), int argc,
                char **argv);

// From any thread: takes `failure`, and has the process, which is `argument`, stop with it.
void daemon_fail(void *argument, status *failure);
// Whether SIGTERM, SIGINT or a fatal failure has come.
bool daemon_should_stop(daemon_process *process);
// Logs that the server is ready, and blocks until it should stop.
void daemon_announce_and_wait(daemon_process *process);

// Turns new calls away, and gives those in progress a moment to finish.
void daemon_stop_accepting(daemon_process *process);
void daemon_close_server(daemon_process *process);
