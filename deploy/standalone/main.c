// A master and a tablet server in one process, on one port.
#include "common/base/clock.h"
#include "common/daemon/daemon.h"
#include "common/heap/heap.h"
#include "common/http/monitor.h"
#include "master/program.h"
#include "tabletserver/program.h"

#define JOIN_POLL_US (50 * MILLISECOND_US)

static const daemon_kind standalone_kind = {
    .name = "stele-standalone",
    .purpose = "Runs a whole Stele database in one process.",
    .takes = TAKES_MEMORY | TAKES_POLICY,
    .default_listen = "127.0.0.1:8086",
};

static status *start_roles(daemon_process *process, master **catalog, tablet_server **tablets) {
  master_options for_master = master_options_of(process);
  tablet_server_options for_tablets = tablet_server_options_of(process, heap_resident_bytes);
  // The master first, so that it answers administration itself.
  TRY(master_start(&for_master, catalog));
  return tablet_server_start(&for_tablets, tablets);
}

static status *serve(daemon_process *process) {
  TRY(store_open_directory(process->settings.store, STORE_EXCLUSIVE, &process->storage));
  master *catalog = NULL;
  tablet_server *tablets = NULL;
  status *failure = start_roles(process, &catalog, &tablets);
  if (!failure) {
    rpc_server_start(process->server);
    monitored_role roles[] = {{catalog, master_is_ready, master_write_metrics},
                              {tablets, tablet_server_is_ready, tablet_server_write_metrics}};
    monitor *watching = monitor_start(process, roles, COUNT_OF(roles));
    while (!daemon_should_stop(process) &&
           !tablet_server_await_master(tablets, deadline_after(JOIN_POLL_US))) {
    }
    daemon_announce_and_wait(process);
    tablet_server_leave(tablets);
    monitor_stop(watching);
    tablet_server_stop(tablets);
  }
  if (catalog) master_stop(catalog);
  daemon_close_server(process);
  tablet_server_free(tablets);
  if (catalog) master_free(catalog);
  return failure;
}

int main(int argc, char **argv) {
  return daemon_main(&standalone_kind, serve, argc, argv);
}
