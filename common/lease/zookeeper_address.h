// The value of --zookeeper: HOST:PORT[,...][/path].
#pragma once

#include "common/base/status.h"

typedef struct zookeeper_address {
  char *hosts; // HOST:PORT[,...]
  char *root;  // Starts with a slash and does not end with one. /stele unless given.
} zookeeper_address;

MUST_USE status *zookeeper_address_parse(const char *text, zookeeper_address *out);
void zookeeper_address_free(zookeeper_address *address);
