// What a tablet server tells those who watch it. Neither call waits for the store or the network.
#pragma once

#include "tabletserver/cluster/node.h"

// It holds a valid lease, has the tablet map, and is not leaving.
bool node_is_ready(node *self);
void node_write_metrics(node *self, buffer *out);
