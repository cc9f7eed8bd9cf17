// The servers' command lines. Each flag can also come from the environment: --store from
// STELE_STORE, and so on.
#pragma once

#include "common/base/status.h"

// The groups of flags that not every server has.
enum { TAKES_CLUSTER = 1 << 0, TAKES_MEMORY = 1 << 1, TAKES_POLICY = 1 << 2 };

typedef struct daemon_kind {
  const char *name, *purpose;
  unsigned takes;
  const char *default_listen; // NULL makes --listen required.
} daemon_kind;

// The strings are borrowed from the command line or the environment.
typedef struct daemon_settings {
  const char *zookeeper, *store, *listen, *advertise, *http, *security;
  int64_t lease_us, observation_us;
  uint64_t memory_bytes;
  bool insecure;
} daemon_settings;

// Prints the help or the version, and exits, if asked to.
MUST_USE status *daemon_parse_settings(const daemon_kind *kind, int argc, char **argv,
                                       daemon_settings *out);
