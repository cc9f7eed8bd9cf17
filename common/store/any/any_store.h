// Opens a store of either kind. Only programs that use this link librados.
#pragma once

#include "common/store/store.h"

// `location` is a directory or rados://POOL/PREFIX. The store is shared with the other processes
// of a cluster, and created if need be.
MUST_USE status *store_open(const char *location, store **out);
