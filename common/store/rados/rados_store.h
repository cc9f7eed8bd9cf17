// The store on Ceph. Programs reach it through any/any_store.h.
#pragma once

#include "common/store/store.h"

#define RADOS_SCHEME "rados://"

MUST_USE status *store_open_rados(const char *location, store **out);
