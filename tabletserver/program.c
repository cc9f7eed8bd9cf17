#include "tabletserver/program.h"

tablet_server_options tablet_server_options_of(daemon_process *process,
                                               size_t (*resident_bytes)(size_t limit_bytes)) {
  return (tablet_server_options){.storage = process->storage,
                                 .coordination = process->coordination,
                                 .server = process->server,
                                 .address = process->address,
                                 .memory_bytes = process->settings.memory_bytes,
                                 .resident_bytes = resident_bytes,
                                 .guard = process->security.guard,
                                 .on_fatal = daemon_fail,
                                 .context = process};
}
