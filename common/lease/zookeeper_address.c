#include "common/lease/zookeeper_address.h"

#include "common/base/escape.h"

#include <ctype.h>

static const char DEFAULT_ROOT[] = "/stele";

static bool is_host_and_port(const char *text) {
  const char *colon = strrchr(text, ':');
  if (!colon || colon == text || !isdigit((unsigned char)colon[1])) return false;
  char *end;
  unsigned long port = strtoul(colon + 1, &end, 10);
  return !*end && port >= 1 && port <= UINT16_MAX;
}

static bool is_path_component(const char *text) {
  return *text && strcmp(text, ".") != 0 && strcmp(text, "..") != 0;
}

static bool every_piece(const char *text, const char *separator, bool (*accept)(const char *)) {
  char *copy = string_copy(text), *rest = copy;
  bool accepted = true;
  while (accepted && rest) accepted = accept(strsep(&rest, separator));
  free(copy);
  return accepted;
}

static const char *find_problem(const char *text, const zookeeper_address *address) {
  for (const char *at = text; *at; at++) {
    if (*at <= ' ' || *at > '~') return "it may hold only printable ASCII, with no spaces";
  }
  if (!every_piece(address->hosts, ",", is_host_and_port)) {
    return "each server needs a host and a port from 1 to 65535";
  }
  if (!every_piece(address->root + 1, "/", is_path_component)) {
    return "the path has an empty or relative part";
  }
  return NULL;
}

status *zookeeper_address_parse(const char *text, zookeeper_address *out) {
  size_t hosts_size = strcspn(text, "/");
  const char *path = text + hosts_size;
  size_t path_size = strlen(path);
  if (path_size && path[path_size - 1] == '/') path_size--;

  out->hosts = string_format("%.*s", (int)hosts_size, text);
  out->root = path_size ? string_format("%.*s", (int)path_size, path) : string_copy(DEFAULT_ROOT);
  const char *problem = find_problem(text, out);
  if (!problem) return NULL;
  zookeeper_address_free(out);
  return status_new(STATUS_INVALID_ARGUMENT,
                    "\"%s\" is not a ZooKeeper address: %s; write HOST:PORT[,HOST:PORT...][/path]",
                    PRINTABLE(bytes_of_string(text)), problem);
}

void zookeeper_address_free(zookeeper_address *address) {
  free(address->hosts);
  free(address->root);
  *address = (zookeeper_address){0};
}
