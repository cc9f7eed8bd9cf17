// The timestamp for cells whose input gives none.
//
// It is the time at which the same input was first imported into the same table. So a second run
// overwrites the first one's cells in place, while changed input is newer than all that came
// before. That time is kept for a week, as decimal microseconds, in
// $XDG_STATE_HOME/stele/imports/HASH.
#pragma once

#include "client/cli/library.h"

#include <sys/stat.h>

// Each folds more of the input's identity into a hash.
uint64_t fingerprint_text(uint64_t fingerprint, const char *text);
uint64_t fingerprint_file(uint64_t fingerprint, const struct stat *file);

// If the time cannot be kept, sets `*timestamp_us` to `now_us` and fails.
MUST_USE status *import_clock_read(const stele_schema *schema, uint64_t fingerprint, int64_t now_us,
                                   int64_t *timestamp_us);

// $XDG_STATE_HOME/stele/`folder`, which is made if need be. `*path` is the caller's to free.
MUST_USE status *make_state_directory(const char *folder, char **path);
