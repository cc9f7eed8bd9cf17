// Chooses owners for tablets that have none.
#pragma once

#include "master/catalog_record.h"

// A tablet in want of an owner. It may be one that the same record creates.
typedef struct placing {
  tablet_entry entry;
  const catalog_table *table;
  double rate, bytes;
  const char *preferred; // A server's name, or NULL. Taken if that server is fully fit.
  const char *avoided;   // Likewise; taken only if no other is as fit.
  int64_t pin_us;        // How long the balancer is then to leave it alone.
  const catalog_server *chosen;
} placing;

typedef ARRAY(placing) placing_list;

// For a tablet as it stands. It prefers its last owner, whose cache is warm.
placing placing_of(const catalog_tablet *tablet, int64_t now_us);

// Fills in `chosen`, unless no server can take tablets, and reorders the list. Spreads each table,
// the load, the bytes and the replaying of logs.
void placement_choose(const catalog *state, int64_t now_us, placing_list *placings);
