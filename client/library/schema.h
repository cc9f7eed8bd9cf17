// The passage from a public GC rule to the model's.
#pragma once

#include "client/include/stele.h"
#include "common/model/gc_rule.h"

// A copy in `pool`. It stops once it has spent `*nodes_left`, which bounds its depth too.
gc_rule gc_rule_from_public(arena *pool, const stele_gc_rule *rule, size_t *nodes_left);
