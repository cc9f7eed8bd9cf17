#include "common/daemon/daemon.h"
#include "common/http/monitor.h"
#include "common/store/any/any_store.h"
#include "master/program.h"

static const daemon_kind master_kind = {
    .name = "stele-master",
    .purpose = "Assigns a cluster's tablets, or stands by while another master does.",
    .takes = TAKES_CLUSTER | TAKES_POLICY,
};

static status *serve(daemon_process *process) {
  TRY(store_open(process->settings.store, &process->storage));
  master_options options = master_options_of(process);
  master *candidate = NULL;
  TRY(master_start(&options, &candidate));
  rpc_server_start(process->server);
  monitor *watching = monitor_start(
      process, &(monitored_role){candidate, master_is_ready, master_write_metrics}, 1);
  daemon_announce_and_wait(process);

  monitor_stop(watching);
  master_stop(candidate);
  daemon_close_server(process);
  master_free(candidate);
  return NULL;
}

int main(int argc, char **argv) {
  return daemon_main(&master_kind, serve, argc, argv);
}
