// Forces splits, merges, moves, flushes and compactions at random, so that faults land in them.
#pragma once

#include "common/base/buffer.h"
#include "tests/chaos/load/run.h"

typedef struct reshaper reshaper;

reshaper *reshaper_start(chaos_run *run);
// Appends how many of each have succeeded, as members of a JSON object, each after a comma.
void reshaper_report(const reshaper *self, buffer *out);
void reshaper_join(reshaper *self);
void reshaper_free(reshaper *self);
