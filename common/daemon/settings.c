#include "common/daemon/settings.h"

#include "common/base/clock.h"
#include "common/base/escape.h"
#include "common/base/units.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>

#define MIN_MEMORY_BYTES (32 * MIB)
#define MIN_LEASE_US (100 * MILLISECOND_US)
#define MAX_LEASE_US (10 * MINUTE_US)

typedef enum flag_id {
  FLAG_ZOOKEEPER,
  FLAG_STORE,
  FLAG_LISTEN,
  FLAG_ADVERTISE,
  FLAG_HTTP,
  FLAG_LEASE,
  FLAG_MEMORY,
  FLAG_OBSERVE,
  FLAG_SECURITY,
  FLAG_INSECURE,
  FLAG_HELP,
  FLAG_VERSION,
  FLAG_COUNT,
} flag_id;

typedef struct flag {
  const char *name, *argument;
  unsigned group;
  bool required;
  const char *fallback, *help;
} flag;

static const flag flags[FLAG_COUNT] = {
    [FLAG_ZOOKEEPER] = {"zookeeper", "HOST:PORT[,...][/path]", TAKES_CLUSTER, true, NULL,
                        "the cluster's ZooKeeper"},
    [FLAG_STORE] = {"store", "STORE", 0, true, NULL,
                    "a directory or, in a cluster, rados://POOL/PREFIX"},
    [FLAG_LISTEN] = {"listen", "HOST:PORT", 0, true, NULL, "where to serve; port 0 picks one"},
    [FLAG_ADVERTISE] = {"advertise", "HOST:PORT", 0, false, NULL,
                        "where others reach it, if that is not --listen"},
    [FLAG_HTTP] = {"http", "HOST:PORT", 0, false, NULL,
                   "where to serve the status page, metrics and health checks"},
    [FLAG_LEASE] = {"lease", "DURATION", TAKES_CLUSTER, false, "4s",
                    "how long after a crash it is replaced"},
    [FLAG_MEMORY] = {"memory", "SIZE", TAKES_MEMORY, false, "2GiB",
                     "for memtables, cache and requests together"},
    [FLAG_OBSERVE] = {"observe", "DURATION", TAKES_POLICY, false, "10s",
                      "how long a load must last before tablets are moved or split for it"},
    [FLAG_SECURITY] = {"security", "DIR", 0, false, NULL,
                       "require TLS and users; 'stele security init' makes the directory"},
    [FLAG_INSECURE] = {"insecure", NULL, 0, false, NULL,
                       "be open to anyone, even beyond loopback or on a store that has users"},
    [FLAG_HELP] = {"help", NULL, 0, false, NULL, "show this"},
    [FLAG_VERSION] = {"version", NULL, 0, false, NULL, "show the version"},
};

static bool applies(const daemon_kind *kind, flag_id id) {
  return (flags[id].group & ~kind->takes) == 0;
}

static const char *fallback_of(const daemon_kind *kind, flag_id id) {
  return id == FLAG_LISTEN ? kind->default_listen : flags[id].fallback;
}

static void print_help(const daemon_kind *kind) {
  printf("Usage: %s", kind->name);
  for (flag_id id = 0; id < FLAG_COUNT; id++) {
    if (applies(kind, id) && flags[id].required && !fallback_of(kind, id)) {
      printf(" --%s %s", flags[id].name, flags[id].argument);
    }
  }
  printf(" [FLAG]...\n\n%s\n\n", kind->purpose);
  for (flag_id id = 0; id < FLAG_COUNT; id++) {
    if (!applies(kind, id)) continue;
    const char *argument = flags[id].argument, *fallback = fallback_of(kind, id);
    printf("  --%s%s%s\n        %s", flags[id].name, argument ? " " : "", argument ? argument : "",
           flags[id].help);
    if (fallback) printf(" (default %s)", fallback);
    putchar('\n');
  }
  puts("\nEach flag can also come from the environment: --store from STELE_STORE, and so on.");
}

static const char *from_environment(flag_id id) {
  char name[32];
  snprintf(name, sizeof name, "STELE_%s", flags[id].name);
  for (char *at = name; *at; at++) *at = (char)(*at == '-' ? '_' : toupper(*at));
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static status *read_command_line(const daemon_kind *kind, int argc, char **argv,
                                 const char *values[FLAG_COUNT]) {
  struct option options[FLAG_COUNT + 1] = {0};
  size_t count = 0;
  for (flag_id id = 0; id < FLAG_COUNT; id++) {
    if (!applies(kind, id)) continue;
    options[count++] = (struct option){flags[id].name, flags[id].argument != NULL, NULL, (int)id};
  }
  for (int found; (found = getopt_long(argc, argv, ":", options, NULL)) != -1;) {
    if (found >= FLAG_COUNT) {
      return status_new(STATUS_INVALID_ARGUMENT, "'%s' %s",
                        PRINTABLE(bytes_of_string(argv[optind - 1])),
                        found == ':' ? "needs a value" : "is not a flag");
    }
    values[found] = optarg ? optarg : "1";
  }
  if (optind == argc) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT, "'%s' is not a flag",
                    PRINTABLE(bytes_of_string(argv[optind])));
}

static status *convert(const char *const values[FLAG_COUNT], daemon_settings *out) {
  *out = (daemon_settings){.zookeeper = values[FLAG_ZOOKEEPER],
                           .store = values[FLAG_STORE],
                           .listen = values[FLAG_LISTEN],
                           .http = values[FLAG_HTTP],
                           .security = values[FLAG_SECURITY],
                           .advertise = values[FLAG_ADVERTISE]};
  const char *insecure = values[FLAG_INSECURE];
  out->insecure = insecure && (strcmp(insecure, "1") == 0 || strcmp(insecure, "true") == 0);
  if (out->insecure && out->security) {
    return status_new(STATUS_INVALID_ARGUMENT, "give either --security or --insecure, not both");
  }
  TRY(status_wrap(parse_duration(values[FLAG_LEASE], &out->lease_us), "--lease"));
  if (out->lease_us < MIN_LEASE_US || out->lease_us > MAX_LEASE_US) {
    return status_new(STATUS_INVALID_ARGUMENT, "--lease must be from 100ms to 10m");
  }
  TRY(status_wrap(parse_duration(values[FLAG_OBSERVE], &out->observation_us), "--observe"));
  TRY(status_wrap(parse_size(values[FLAG_MEMORY], &out->memory_bytes), "--memory"));
  if (out->memory_bytes < MIN_MEMORY_BYTES) {
    return status_new(STATUS_INVALID_ARGUMENT, "--memory must be at least 32MiB");
  }
  return NULL;
}

status *daemon_parse_settings(const daemon_kind *kind, int argc, char **argv,
                              daemon_settings *out) {
  const char *values[FLAG_COUNT] = {0};
  TRY(read_command_line(kind, argc, argv, values));
  if (values[FLAG_HELP]) print_help(kind);
  if (values[FLAG_VERSION]) printf("%s %s\n", kind->name, STELE_VERSION_STRING);
  if (values[FLAG_HELP] || values[FLAG_VERSION]) exit(EXIT_SUCCESS);

  for (flag_id id = 0; id < FLAG_HELP; id++) {
    if (!values[id] && applies(kind, id)) values[id] = from_environment(id);
    if (!values[id]) values[id] = fallback_of(kind, id);
    if (!values[id] && flags[id].required && applies(kind, id)) {
      return status_new(STATUS_INVALID_ARGUMENT, "--%s %s is required: %s", flags[id].name,
                        flags[id].argument, flags[id].help);
    }
  }
  return convert(values, out);
}
