// The answer to a heartbeat.
#pragma once

#include "master/catalog.h"
#include "stele/v1/cluster.pb-c.h"

// What `recipient` needs to get from `known_version` to the catalog's: the differences if the
// history has them, and otherwise the whole map. Borrows from the catalog.
Stele__V1__MapUpdate *map_update_build(arena *pool, const catalog *state,
                                       const catalog_server *recipient, uint64_t known_version);
