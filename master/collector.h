// The thread that deletes the files and logs that nobody needs. It also answers Check.
#pragma once

#include "master/leader.h"

typedef struct collector collector;

collector *collector_start(leader *active);
// Without the leader's lock. Answers the waiting checks with `reason`, and frees the collector.
void collector_stop(collector *self, const status *reason);

// Something may have become garbage.
void collector_wake(collector *self);
void collector_take_check(collector *self, request *call);
