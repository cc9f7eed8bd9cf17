// Splits, merges, dropped rows and loads, as edits of manifests with no log. No file is touched.
// Results are made in `pool` and borrow from the arguments.
#pragma once

#include "common/model/tablet.h"

// What a child that takes `part` of the tablet's range inherits.
manifest manifest_narrow(arena *pool, const manifest *parent, row_range whole, row_range part);
// `lower` and `upper` are neighbours' manifests.
manifest manifest_join(arena *pool, const manifest *lower, row_range lower_range,
                       const manifest *upper, row_range upper_range);
// The manifest without `rows`, which is not empty.
manifest manifest_cut(arena *pool, const manifest *original, row_range rows);
// The manifest with what of `loaded` lies in the tablet's `range`, as later writes than any before.
// The sequences in `loaded` count from 1.
manifest manifest_add(arena *pool, const manifest *original, row_range range,
                      const manifest *loaded);
