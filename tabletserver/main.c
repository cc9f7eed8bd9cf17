#include "common/daemon/daemon.h"
#include "common/heap/heap.h"
#include "common/http/monitor.h"
#include "common/store/any/any_store.h"
#include "tabletserver/program.h"

static const daemon_kind tablet_server_kind = {
    .name = "stele-tabletserver",
    .purpose = "Serves the tablets that a cluster's master assigns to it.",
    .takes = TAKES_CLUSTER | TAKES_MEMORY,
};

static status *serve(daemon_process *process) {
  TRY(store_open(process->settings.store, &process->storage));
  tablet_server_options options = tablet_server_options_of(process, heap_resident_bytes);
  tablet_server *tablets = NULL;
  TRY(tablet_server_start(&options, &tablets));
  rpc_server_start(process->server);
  monitor *watching = monitor_start(
      process, &(monitored_role){tablets, tablet_server_is_ready, tablet_server_write_metrics}, 1);
  daemon_announce_and_wait(process);

  tablet_server_leave(tablets);
  monitor_stop(watching);
  daemon_stop_accepting(process);
  tablet_server_stop(tablets);
  daemon_close_server(process);
  tablet_server_free(tablets);
  return NULL;
}

int main(int argc, char **argv) {
  return daemon_main(&tablet_server_kind, serve, argc, argv);
}
