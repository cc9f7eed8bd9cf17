#include "common/store/any/any_store.h"

#include "common/store/rados/rados_store.h"

#ifndef STELE_HAS_RADOS
status *store_open_rados(const char *location, store **out) {
  (void)out;
  return status_new(STATUS_UNIMPLEMENTED,
                    "cannot open the store %s: this Stele was built without librados; install "
                    "librados-dev and build it again",
                    location);
}
#endif

status *store_open(const char *location, store **out) {
  if (bytes_has_prefix(bytes_of_string(location), LITERAL(RADOS_SCHEME))) {
    return store_open_rados(location, out);
  }
  return store_open_directory(location, STORE_SHARED, out);
}
