// What parallel scans need of scan.c.
#pragma once

#include "client/library/library.h"

// The stored rows that `options` selects under one salt, which is ignored if it has none. They are
// made in `pool`, and borrow from `options`.
row_set scan_rows(arena *pool, const stele_scan_options *options, uint8_t salt);
