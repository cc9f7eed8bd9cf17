// This server's copy of the tablet map, from which it answers look-ups with or without a master.
// All zeroes is empty. One thread changes it; any may call cluster_map_locate.
#pragma once

#include "common/base/map.h"
#include "common/lease/coordinator.h"
#include "common/wire/catalog_wire.h"

typedef struct cluster_map {
  mutex lock; // Held to change the rest, and by other threads to read it.
  // The master waits for every leaseholder to follow a change, so the map is current while this
  // lease holds. NULL until the first update.
  const lease *vouching;
  uint64_t version;
  map tables_by_id, tables_by_name, tablets_by_id;
  map servers; // Those that own tablets, by address.
} cluster_map;

MUST_USE status *cluster_map_apply(cluster_map *known, const Stele__V1__MapUpdate *update,
                                   const lease *vouching);
void cluster_map_clear(cluster_map *known);

// Borrowed until the next change. NULL if there is no such table.
schema *cluster_map_table(const cluster_map *known, uint64_t table_id);

// Appends a packed LocateResponse.
MUST_USE status *cluster_map_locate(cluster_map *known, const Stele__V1__LocateRequest *request,
                                    buffer *reply);
