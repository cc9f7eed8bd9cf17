#include "common/store/rados/rados_store.h"

#include "common/base/random.h"
#include "common/store/rados/ceph.h"

#define MARKER_OBJECT "stele-store"

static void ceph_close(store *storage) {
  pool_disconnect(pool_of(storage));
  free(CONTAINER_OF(storage, ceph_store, base));
}

// Only Ceph's manager daemon could say, and then without regard to quotas.
static uint64_t ceph_free_bytes(store *storage) {
  (void)storage;
  return UINT64_MAX;
}

static const store_backend ceph_backend = {ceph_close, ceph_free_bytes, &ceph_blobs,
                                           &ceph_journals};

static status *read_marker(pool *objects, uint64_t *id) {
  uint8_t marker[STORE_MARKER_BYTES];
  size_t size;
  TRY(pool_read(objects, MARKER_OBJECT, sizeof marker, marker, &size));
  return store_marker_decode(bytes_of(marker, size), "the object " MARKER_OBJECT, id);
}

static status *load_marker(pool *objects, uint64_t *id) {
  status *failure = read_marker(objects, id);
  if (!status_is(failure, STATUS_NOT_FOUND)) return failure;
  status_free(failure);
  TRY(index_create(objects));
  uint8_t marker[STORE_MARKER_BYTES];
  store_marker_encode(random_id(), marker);
  rados_write_op_t operation = rados_create_write_op();
  rados_write_op_create(operation, LIBRADOS_CREATE_EXCLUSIVE, NULL);
  rados_write_op_write_full(operation, (const char *)marker, sizeof marker);
  TRY(status_unless(pool_write(objects, MARKER_OBJECT, operation), STATUS_ALREADY_EXISTS));
  return read_marker(objects, id);
}

status *store_open_rados(const char *location, store **out) {
  ceph_store *ceph = NEW(ceph_store);
  uint64_t id = 0;
  status *failure = pool_connect(&ceph->objects, location);
  if (!failure) failure = load_marker(&ceph->objects, &id);
  if (failure) {
    ceph_close(&ceph->base);
    return status_wrap(failure, "cannot open the store %s", location);
  }
  store_init(&ceph->base, &ceph_backend, id);
  ceph->base.read_ahead_bytes = 8 * MIB;
  *out = &ceph->base;
  return NULL;
}
