#pragma once

#include "common/base/arena.h"
#include "common/model/row_filter.h"

// A deep copy. NULL gives NULL.
const row_filter *filter_copy(arena *pool, const row_filter *filter);
