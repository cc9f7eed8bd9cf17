#include "common/daemon/daemon.h"

#include "common/base/log.h"
#include "common/rpc/address.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define CALL_GRACE_US (2 * SECOND_US)
enum { EXIT_USAGE = 2 };

static sigset_t stop_signals(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

static void prepare_process(void) {
  // Before any thread starts, so that they all inherit the mask.
  sigset_t signals = stop_signals();
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  signal(SIGPIPE, SIG_IGN);

  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

static status *check_addresses(const daemon_settings *settings) {
  address_reach reach = REACH_LOOPBACK;
  TRY(status_wrap(rpc_address_reach(settings->listen, &reach), "--listen"));
  if (reach != REACH_LOOPBACK && !settings->insecure && !settings->security) {
    return status_new(
        STATUS_INVALID_ARGUMENT,
        "anyone who can reach %s could read and change all data; listen on 127.0.0.1, "
        "or pass --security DIR (see 'stele security init'), or --insecure on a network that you "
        "trust",
        settings->listen);
  }
  if (settings->advertise) {
    return status_wrap(rpc_address_validate(settings->advertise), "--advertise");
  }
  if (reach != REACH_WILDCARD) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT,
                    "%s does not tell clients where to connect; add --advertise HOST:PORT",
                    settings->listen);
}

static status *check_http_address(const daemon_settings *settings) {
  address_reach reach = REACH_LOOPBACK;
  if (settings->http) TRY(status_wrap(rpc_address_reach(settings->http, &reach), "--http"));
  if (reach == REACH_LOOPBACK || settings->insecure || settings->security) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT,
                    "anyone who can reach %s could see table names and row keys; give --http an "
                    "address on 127.0.0.1, or pass --security DIR or --insecure",
                    settings->http);
}

static status *configure(daemon_process *process, int argc, char **argv) {
  daemon_settings *settings = &process->settings;
  TRY(daemon_parse_settings(process->kind, argc, argv, settings));
  TRY(check_addresses(settings));
  TRY(check_http_address(settings));
  if (settings->security) {
    TRY(status_wrap(server_security_load(settings->security, &process->security), "--security"));
  }
  if (settings->zookeeper) {
    return coordinator_open_zookeeper(settings->zookeeper, settings->lease_us,
                                      process->security.zookeeper_secret, &process->coordination);
  }
  process->coordination = coordinator_open_local();
  return NULL;
}

int daemon_main(const daemon_kind *kind, status *(*serve)(daemon_process *process), int argc,
                char **argv) {
  prepare_process();
  daemon_process process = {.kind = kind};
  status *failure = configure(&process, argc, argv);
  if (failure) {
    fprintf(stderr, "%s: %s\nSee '%s --help'.\n", kind->name, status_message(failure), kind->name);
    status_free(failure);
    server_security_free(&process.security);
    return EXIT_USAGE;
  }
  failure = rpc_server_open(process.settings.listen, process.security.credentials, &process.server);
  if (!failure) {
    if (process.security.credentials) process.security.guard = guard_new(process.server);
    const char *advertised = process.settings.advertise;
    process.address = advertised ? advertised : rpc_server_address(process.server);
    failure = serve(&process);
  }
  daemon_close_server(&process);
  coordinator_close(process.coordination);
  server_security_free(&process.security);
  if (process.storage) store_close(process.storage);

  failure = status_first(process.fatal, failure);
  if (!failure) return EXIT_SUCCESS;
  fprintf(stderr, "%s: %s\n", kind->name, status_message(failure));
  status_free(failure);
  return EXIT_FAILURE;
}

void daemon_fail(void *argument, status *failure) {
  daemon_process *process = argument;
  status *none = NULL;
  if (atomic_compare_exchange_strong(&process->fatal, &none, failure)) {
    kill(getpid(), SIGTERM);
  } else {
    status_free(failure);
  }
}

bool daemon_should_stop(daemon_process *process) {
  sigset_t signals = stop_signals();
  if (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0) process->signalled = true;
  return process->signalled;
}

void daemon_announce_and_wait(daemon_process *process) {
  if (daemon_should_stop(process)) return;
  log_info("%s ready on %s", process->kind->name, rpc_server_address(process->server));
  sigset_t signals = stop_signals();
  int received;
  sigwait(&signals, &received);
  log_info("stopping");
}

void daemon_stop_accepting(daemon_process *process) {
  rpc_server_stop_accepting(process->server, deadline_after(CALL_GRACE_US));
}

void daemon_close_server(daemon_process *process) {
  rpc_server_close(process->server);
  process->server = NULL;
}
