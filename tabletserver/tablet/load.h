// Opening tablets: their files, their saved results, and the logs of owners that died.
#pragma once

#include "tabletserver/tablet/tablet_set.h"

// Loads the LOADING tablets in the background; each ends up SERVING or FAILED. Those that need the
// same log share one pass over it. Takes the list.
void tablets_load(tablet_list *tablets);
