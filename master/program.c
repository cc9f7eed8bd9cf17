#include "master/program.h"

master_options master_options_of(daemon_process *process) {
  return (master_options){.storage = process->storage,
                          .coordination = process->coordination,
                          .server = process->server,
                          .address = process->address,
                          .observation_us = process->settings.observation_us,
                          .security = {.guard = process->security.guard,
                                       .first_token = process->security.first_token,
                                       .may_ignore_users = process->settings.insecure,
                                       .shares_policy = process->kind->takes & TAKES_CLUSTER},
                          .on_fatal = daemon_fail,
                          .context = process};
}
